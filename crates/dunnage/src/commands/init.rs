//! `init`: the first config, from openclaw.json or from three answers.

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;

use anyhow::Context;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use dunnage_engine::config::{NewModel, Starter};
use rustyline::DefaultEditor;
use serde_json::json;

use crate::cli::Global;
use crate::show::counted;
use crate::terminal;

const NOBODY_TO_ASK: &str = "there is no model in an openclaw.json, and no terminal to ask for one\n\
    Hint: Name it: dunnage init --endpoint ollama --model qwen3:8b --window 8192";

const NEXT: &str = "
Next:
  dunnage debug context   shows what a model would be sent
  dunnage chat            talks to it
  dunnage serve           fits the requests of other programs";

#[derive(Debug, Args)]
pub(crate) struct InitArgs {
    /// openai, anthropic, openrouter, ollama, or the address of an OpenAI-compatible server
    #[arg(long, value_name = "NAME_OR_URL", requires = "model")]
    endpoint: Option<String>,
    /// The name that the endpoint knows the model by
    #[arg(long, value_name = "NAME", requires = "endpoint", value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// The model's context window [default: the catalogue's, else unknown]
    #[arg(long, value_name = "TOKENS", requires = "model", value_parser = window)]
    window: Option<usize>,
}

pub(crate) fn run(global: &Global, args: InitArgs) -> anyhow::Result<()> {
    let starter = Starter::new(&global.sources())?;
    let new = match args.endpoint.zip(args.model) {
        Some((endpoint, model)) => Some(NewModel { endpoint, model, window: args.window }),
        None if starter.aliases().is_empty() => Some(ask()?),
        None => None,
    };
    starter.write(new.as_ref())?;

    let config = global.load_config()?;
    let aliases: Vec<&str> = config.aliases().iter().map(|alias| alias.name.as_str()).collect();
    if global.json {
        let Starter { file, workspace, .. } = starter;
        return terminal::json(
            &json!({"config": file, "workspace": workspace, "aliases": aliases}),
        );
    }
    terminal::report(format_args!(
        "✓ Wrote {} with {}: {}\n✓ The workspace, for SOUL.md, AGENTS.md and USER.md, is {}\n{NEXT}",
        starter.file.display(),
        counted(aliases.len(), "alias", "aliases"),
        aliases.join(", "),
        starter.workspace.display(),
    ))?;
    // A missing key is better met now than in the first conversation.
    if let Err(error) = config.endpoint(config.alias(None)?) {
        terminal::note(format_args!("Warning: {error}"));
    }
    Ok(())
}

fn ask() -> anyhow::Result<NewModel> {
    anyhow::ensure!(io::stdin().is_terminal(), NOBODY_TO_ASK);
    let mut editor = DefaultEditor::new()?;
    let mut answer = |question: &str| {
        let line = editor.readline(question).ok().context("nothing was written")?;
        anyhow::Ok(Some(line.trim().to_owned()).filter(|line| !line.is_empty()))
    };
    terminal::note(
        "Where does your model run? Name openai, anthropic, openrouter or ollama, or give an address.",
    );
    Ok(NewModel {
        endpoint: answer("Endpoint [ollama]: ")?.unwrap_or_else(|| "ollama".to_owned()),
        model: answer("Model: ")?.context("a model is needed, so nothing was written")?,
        window: answer("Context window in tokens, if you know it: ")?
            .as_deref()
            .map(window)
            .transpose()?,
    })
}

fn window(typed: &str) -> anyhow::Result<usize> {
    let tokens = typed.replace([',', '_'], "").parse::<NonZeroU32>().ok();
    let tokens =
        tokens.map(|tokens| tokens.get() as usize).filter(|&tokens| tokens <= 1_000_000_000);
    tokens.context("a window is a number of tokens, such as 8192")
}
