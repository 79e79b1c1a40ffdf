//! The examples that end each command's `--help`, and completions for shells.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::terminal;

/// A command shows those that start with its name, so a group shows all of its commands'.
const EXAMPLES: &str = r#"
dunnage init
dunnage init --endpoint http://127.0.0.1:8080/v1 --model qwen3-8b --window 8192
dunnage config validate
dunnage config schema > config.schema.json
dunnage debug context --model research --message "What is on today?"
dunnage debug context --session main --html context.html
dunnage analyze-prompt-size --all-models --html sizes.html
dunnage model research --prompt "Explain photosynthesis"
dunnage chat --model research
dunnage serve --listen 127.0.0.1:8787
dunnage serve --observe
dunnage mcp --session main
dunnage probe research
dunnage connect openclaw
dunnage connect openclaw --undo
dunnage profile validate ./profiles/small
dunnage profile install ./profiles/small
dunnage profile list
dunnage profile show openclaw/base
dunnage profile explain --model research
dunnage profile schema > profile.schema.json
dunnage sessions list
dunnage sessions show main
dunnage sessions search "staging database"
dunnage sessions export > sessions.jsonl
dunnage sessions import sessions.jsonl
dunnage sessions delete group:family
dunnage memory search "Which port does staging use?" --budget 250
dunnage memory index
dunnage completions bash > ~/.local/share/bash-completion/completions/dunnage
"#;

const FIRST_STEPS: &str = "\
To start:
  dunnage init
  dunnage debug context
  dunnage chat";

/// The command line, with its examples.
pub(crate) fn command() -> Command {
    Cli::command()
        .after_help(FIRST_STEPS)
        .mut_subcommands(|command| with_examples(command, "dunnage"))
}

fn with_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let lines: String = examples(&path).flat_map(|example| ["\n  ", example]).collect();
    command.after_help(format!("Examples:{lines}")).mut_subcommands(|own| with_examples(own, &path))
}

fn examples(path: &str) -> impl Iterator<Item = &'static str> {
    let is_whole_word = |rest: &str| rest.is_empty() || rest.starts_with(' ');
    EXAMPLES.lines().filter(move |line| line.strip_prefix(path).is_some_and(is_whole_word))
}

pub(crate) fn completions(shell: Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dunnage", &mut script);
    Ok(terminal::write(String::from_utf8(script)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(example: &str) -> Vec<&str> {
        let command = example.split(" > ").next().unwrap();
        let parts = command.split('"').zip([false, true].into_iter().cycle());
        parts
            .flat_map(
                |(part, is_quoted)| {
                    if is_quoted { vec![part] } else { part.split_whitespace().collect() }
                },
            )
            .collect()
    }

    fn check(parent: &Command, parent_path: &str) {
        for own in parent.get_subcommands() {
            let path = format!("{parent_path} {}", own.get_name());
            let help = own.get_after_help().unwrap().to_string();
            assert!(help.contains(&path), "add an example of `{path}` to EXAMPLES");
            for example in examples(&path) {
                let parsed = command().try_get_matches_from(words(example));
                assert!(parsed.is_ok(), "{example}: {}", parsed.unwrap_err());
            }
            check(own, &path);
        }
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        check(&command(), "dunnage");
    }
}
