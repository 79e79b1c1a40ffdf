//! `model`: one turn, tools included.

use std::io::{self, BufRead, IsTerminal};
use std::sync::Arc;

use clap::Args;
use dunnage_engine::agent::{Agent, Ending, Progress};
use serde_json::json;

use crate::cli::{Global, Session};
use crate::show::turn::TurnView;
use crate::terminal;

#[derive(Debug, Args)]
pub(crate) struct ModelArgs {
    /// The alias [default: the default alias]
    alias: Option<String>,
    /// The message, or - to read it from standard input
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    #[command(flatten)]
    session: Session,
}

pub(crate) async fn run(global: &Global, args: ModelArgs) -> anyhow::Result<()> {
    let engine = global.engine()?;
    let alias = engine.config().alias(args.alias.as_deref())?;
    let prompt = if args.prompt == "-" { io::read_to_string(io::stdin())? } else { args.prompt };
    anyhow::ensure!(!prompt.trim().is_empty(), "the prompt is empty");
    let mut agent = match args.session.is_named() {
        true => Agent::resume(&engine, args.session.key()?).await?,
        false => Agent::unstored(&engine, args.session.key()?),
    };
    ask_before_unconfined_commands(&mut agent);

    let ending = if global.json {
        let (mut reply, mut calls, mut last, mut usage) = (String::new(), Vec::new(), None, None);
        let gather = |progress: Progress| match progress {
            Progress::Text(text) => reply.push_str(text),
            Progress::Calling(call) => calls.push(call.clone()),
            Progress::Fitted(report) => last = Some(report.clone()),
            Progress::Warning(warning) => terminal::note(format_args!("Warning: {warning}")),
            Progress::Used(used) => usage = Some(used),
            Progress::Returned(_) | Progress::Corrected => {}
        };
        let ending = agent.turn(alias, &prompt, gather, ctrl_c()).await?;
        terminal::json(
            &json!({"alias": alias.name, "reply": reply, "calls": calls, "usage": usage, "report": last}),
        )?;
        ending
    } else {
        terminal::line(format_args!("[{} via {}]", alias.name, alias.provider))?;
        let mut view = TurnView::quoting();
        view.begin(alias);
        let ending = agent.turn(alias, &prompt, |progress| view.show(progress), ctrl_c()).await;
        view.end(ending.as_ref().ok())?;
        if alias.policy.is_chat_only() && matches!(ending, Ok(Ending::Finished(_))) {
            terminal::line(view.verdict())?;
        }
        ending?
    };
    anyhow::ensure!(ending != Ending::Stopped, "interrupted");
    Ok(())
}

pub(super) async fn ctrl_c() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// Where there is no sandbox, a person at the terminal decides.
pub(super) fn ask_before_unconfined_commands(agent: &mut Agent) {
    let ask = |command: String| {
        terminal::note(format_args!(
            "There is no sandbox on this system. Run this command? [y/N]\n  {command}"
        ));
        let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    };
    if io::stdin().is_terminal() {
        agent.approve_with(Arc::new(move |command| Box::pin(std::future::ready(ask(command)))));
    }
}
