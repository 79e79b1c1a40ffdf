//! Homes and texts that tests of several behaviours start from.

use std::io::Write;
use std::process::Stdio;

use super::home::{Home, Run};
use super::provider::{Provider, Received};

pub(crate) const CHAT: &str = "openai-completions";
pub(crate) const RESPONSES: &str = "openai-responses";
pub(crate) const ANTHROPIC: &str = "anthropic-messages";
pub(crate) const DIALECTS: [&str; 3] = [CHAT, RESPONSES, ANTHROPIC];

/// A config whose aliases, each a name and further settings in YAML's flow style, all reach `provider`.
pub(crate) fn config(provider: &Provider, api: &str, aliases: &[(&str, &str)]) -> String {
    let head = format!(
        "models:\n  providers:\n    fake: {{baseUrl: '{}', api: {api}}}\n  aliases:\n",
        provider.url()
    );
    let alias = |(name, settings): &(&str, &str)| {
        format!(
            "    {name}: {{provider: fake, model: {name}-model, tokenizer: o200k_base, {settings}}}\n"
        )
    };
    head + &aliases.iter().map(alias).collect::<String>()
}

/// About `tokens` tokens with no rule or identifier in them.
pub(crate) fn prose(tokens: usize) -> String {
    "The garden has soil and seeds in rows. ".repeat(tokens.div_ceil(9))
}

pub(crate) fn is_summary_request(request: &Received) -> bool {
    request.text_of("system").starts_with("You write the running summary")
}

impl Home {
    /// Runs the binary with `input` on its standard input.
    pub(crate) fn pipe(&self, args: &[&str], input: &str) -> Run {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap().into()
        })
    }

    pub(crate) fn chat(&self, lines: &[impl AsRef<str>]) -> Run {
        self.pipe(
            &["chat"],
            &lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect::<String>(),
        )
    }
}
