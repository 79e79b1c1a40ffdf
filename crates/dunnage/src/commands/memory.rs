//! `memory search` and `memory index`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use dunnage_core::count::Counter;
use dunnage_core::rank::Search;
use dunnage_engine::config::Config;
use dunnage_engine::memory::{EmbedError, Embedder, Memory};
use dunnage_engine::session::{Privacy, SessionKey};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;
use tokio::time::timeout;

use crate::cli::Global;
use crate::terminal;

/// A search first embeds what is new, if that is no more than this and takes no longer than this.
const SMALL_BACKLOG: usize = 1_000;
const CATCH_UP_TIME: Duration = Duration::from_secs(8);

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Print the notes that would be recalled for a message
    Search {
        #[command(flatten)]
        query: Query,
        #[command(flatten)]
        owner: Owner,
    },
    /// Index all notes now, with the embedding model if one is set
    Index(Owner),
}

#[derive(Debug, Args)]
pub(crate) struct Query {
    /// Any text
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// The most tokens to print, labels included [default: memory.maxTokens, or 500]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Print the closest notes, even if none is relevant enough to be recalled
    #[arg(long)]
    closest: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Owner {
    /// The session that asks, which must be a private one [default: main]
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// Use this agent's workspace
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

pub(crate) async fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    let config = Arc::new(global.load_config()?);
    match command {
        Command::Search { query, owner } => search(global, &config, &owner, &query).await,
        Command::Index(owner) => index(global, &config, &owner).await,
    }
}

fn open(config: &Arc<Config>, owner: &Owner) -> anyhow::Result<Memory> {
    let session = SessionKey::parse(owner.session.as_deref(), owner.agent.as_deref())?;
    ensure!(
        config.privacy(&session) == Privacy::Private,
        "memory is private, and the session '{session}' is not listed in memory.shareWith"
    );
    let workspace = config.workspace_dir(session.agent())?;
    workspace
        .read_dir()
        .with_context(|| format!("cannot read the workspace {} (`dunnage init` makes one, and --workspace names another)", workspace.display()))?;
    Ok(Memory::new(&workspace, &config.data_dir(), Embedder::from_config(config)))
}

async fn search(
    global: &Global,
    config: &Arc<Config>,
    owner: &Owner,
    query: &Query,
) -> anyhow::Result<()> {
    let memory = open(config, owner)?;
    if memory.has_embedder() {
        catch_up(&memory).await;
    }
    let counter = Counter::o200k();
    let count = |text: &str| counter.text(text);
    let budget = query.budget.unwrap_or(config.settings.memory.budget());
    let found = memory
        .recall(Search { explicit: query.closest, ..Search::new(&query.query, budget, &count) })
        .await;
    warn(&found.warnings);
    if global.json {
        return terminal::json(&found);
    }
    if found.recalled.text.is_empty() {
        let hint = if query.closest { "" } else { " --closest shows weaker matches." };
        terminal::note(format_args!(
            "Nothing relevant was found that fits in {budget} tokens.{hint}"
        ));
    }
    Ok(terminal::write(found.recalled.text)?)
}

/// If the embedder fails, the search that follows says so.
async fn catch_up(memory: &Memory) {
    let backlog = memory.status().await.unembedded;
    let is_left_over = backlog > SMALL_BACKLOG
        || (backlog > 0 && timeout(CATCH_UP_TIME, embed(memory, backlog)).await.is_err());
    if is_left_over {
        terminal::note(
            "Warning: until `dunnage memory index` has run, some notes are found by words alone",
        );
    }
}

async fn index(global: &Global, config: &Arc<Config>, owner: &Owner) -> anyhow::Result<()> {
    let memory = open(config, owner)?;
    let status = memory.status().await;
    warn(&status.warnings);
    if status.unembedded > 0 {
        embed(&memory, status.unembedded).await?;
    }
    let (files, passages, embedded) = (status.files, status.passages, memory.has_embedder());
    if global.json {
        let warnings = status.warnings;
        return terminal::json(
            &json!({"files": files, "passages": passages, "embedded": embedded, "warnings": warnings}),
        );
    }
    let by = if embedded { "words and meaning" } else { "words" };
    terminal::line(format_args!("Indexed by {by}. Files: {files}. Passages: {passages}."))?;
    if !embedded {
        terminal::note(
            "To search by meaning too, add `memory: {embeddings: local}` to config.yaml.",
        );
    }
    Ok(())
}

async fn embed(memory: &Memory, passages: usize) -> Result<(), EmbedError> {
    terminal::note(format_args!("Passages to embed: {passages}"));
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(passages as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    memory.embed(&|done| bar.inc(done as u64)).await
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        terminal::note(format_args!("Warning: {warning}"));
    }
}
