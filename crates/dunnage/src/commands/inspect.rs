//! `debug context` and `analyze-prompt-size`. They store nothing and call no model.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{Args, Subcommand};
use dunnage_core::report::Report;
use dunnage_core::wire::Dialect;
use dunnage_engine::agent::Agent;
use dunnage_engine::config::Alias;
use dunnage_engine::context::{Caller, Context, Door, Preview};
use dunnage_engine::session::Privacy;
use dunnage_engine::{Engine, Error, text};

use crate::cli::{Global, Session};
use crate::inspector::{Listed, MOST_TURNS, Page};
use crate::show::context::Depth;
use crate::{show, terminal};

/// The first use of an open model's tokenizer may have to download it.
const MEASURING: &str = "Counting tokens";
const REPLAYED: &str =
    "Earlier requests are fitted again from the transcript, with today's files and settings.";

#[derive(Debug, Subcommand)]
pub(crate) enum DebugCommand {
    /// Show what a model would be sent, and why
    Context(ContextArgs),
}

#[derive(Debug, Args)]
pub(crate) struct ContextArgs {
    /// The alias [default: the request's model, or the default alias]
    #[arg(long, value_name = "ALIAS")]
    model: Option<String>,
    /// The user's next message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// A client's request body, to be fitted as the gateway would
    #[arg(long, value_name = "FILE", conflicts_with = "message")]
    request: Option<PathBuf>,
    /// List only the workspace files
    #[arg(long)]
    show_loaded_files: bool,
    /// List every decision with its reason
    #[arg(long, conflicts_with = "show_loaded_files")]
    detail: bool,
    /// Also write the inspector's page to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    session: Session,
}

#[derive(Debug, Args)]
pub(crate) struct AnalyzeArgs {
    /// The alias [default: the default alias]
    #[arg(long, value_name = "ALIAS")]
    model: Option<String>,
    /// Compare every alias
    #[arg(long, conflicts_with = "model")]
    all_models: bool,
    /// Also write the inspector's page to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    session: Session,
}

pub(crate) async fn debug(
    global: &Global,
    DebugCommand::Context(args): DebugCommand,
) -> anyhow::Result<()> {
    let engine = global.engine()?;
    let spinner = terminal::spinner(MEASURING);
    let mut earlier = Vec::new();
    let (alias, preview) = match &args.request {
        Some(file) => preview_request(&engine, file, &args).await?,
        None => {
            let alias = engine.config().alias(args.model.as_deref())?;
            let agent = match args.session.is_named() {
                true => Agent::look_at(&engine, args.session.key()?).await?,
                false => Agent::unstored(&engine, args.session.key()?),
            };
            if args.html.is_some() {
                earlier = agent.replay(MOST_TURNS, alias).await?;
            }
            (alias, agent.preview(alias, args.message.as_deref()).await?)
        }
    };
    drop(spinner);
    show::warnings(&preview.report);
    if let Some(file) = &args.html {
        let turns = earlier.iter().map(|(time, report)| (Some(*time), report));
        let turns = turns.chain([(None, &preview.report)]);
        let page = Page {
            reports: vec![&preview.report],
            turns: turns.map(|(time, report)| Listed { report, time, link: None }).collect(),
            notes: earlier.first().map(|_| REPLAYED).into_iter().collect(),
            ..Page::default()
        };
        page.write(file)?;
    }
    match (global.json, args.show_loaded_files) {
        (true, _) => terminal::json(&preview),
        (_, true) => Ok(terminal::report(show::context::loaded_files(&preview.report))?),
        _ => {
            let depth = if args.detail { Depth::Detail } else { Depth::List };
            Ok(terminal::report(show::context::overview(alias, &preview.report, depth))?)
        }
    }
}

async fn preview_request<'e>(
    engine: &'e Engine,
    file: &Path,
    args: &ContextArgs,
) -> anyhow::Result<(&'e Alias, Preview)> {
    let body = text::read(file)?;
    let not_a_request = || format!("{} is not a request body", file.display());
    let dialect = Dialect::of_body(&serde_json::from_str(&body).with_context(not_a_request)?);
    let request = dialect.decode_request(body.into()).with_context(not_a_request)?;
    let alias = engine.config().alias(args.model.as_deref().or(Some(&request.model)))?;

    // As at the gateway, a request is private only if its session is named.
    let session = args.session.key()?;
    let privacy =
        if args.session.is_named() { engine.config().privacy(&session) } else { Privacy::Shared };
    let caller = Caller { door: Door::Gateway, session, privacy, scope: None };
    Ok((alias, Context::new(engine, alias, request, caller).await?.preview().await?))
}

pub(crate) async fn analyze(global: &Global, args: AnalyzeArgs) -> anyhow::Result<()> {
    let engine = global.engine()?;
    let agent = Agent::unstored(&engine, args.session.key()?);
    let alias = engine.config().alias(args.model.as_deref())?;
    let write_page = |reports: Vec<&Report>| {
        args.html.as_ref().map_or(Ok(()), |file| Page { reports, ..Page::default() }.write(file))
    };
    let spinner = terminal::spinner(MEASURING);
    if !args.all_models {
        let report = agent.preview(alias, None).await?.report;
        drop(spinner);
        show::warnings(&report);
        write_page(vec![&report])?;
        return if global.json {
            terminal::json(&report)
        } else {
            Ok(terminal::report(show::sizes::one(alias, &report))?)
        };
    }

    // One alias that cannot be drafted does not hide the others.
    let (mut reports, mut failures) = (Vec::new(), Vec::<(&str, Error)>::new());
    for alias in engine.config().aliases() {
        match agent.preview(alias, None).await {
            Ok(preview) => reports.push((alias, preview.report)),
            Err(error) => failures.push((&alias.name, error)),
        }
    }
    drop(spinner);
    reports.iter().for_each(|(_, report)| show::warnings(report));
    write_page(reports.iter().map(|(_, report)| report).collect())?;
    if global.json {
        terminal::json(&reports.iter().map(|(_, report)| report).collect::<Vec<_>>())?;
    } else {
        terminal::line(show::sizes::all(&reports))?;
    }
    let failures: Vec<String> =
        failures.iter().map(|(alias, error)| format!("{alias}: {error}")).collect();
    anyhow::ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}
