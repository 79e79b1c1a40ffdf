//! `sessions`: the stored conversations.

mod read;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use dunnage_engine::config::Config;
use dunnage_engine::session::{SessionKey, SessionKeyError};
use dunnage_engine::store::Store;
use dunnage_engine::tools::scratch_folder;
use serde_json::json;

use crate::cli::Global;
use crate::show::counted;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// List the sessions, most recently used first
    List(Filter),
    /// Print a conversation
    Show {
        #[command(flatten)]
        which: Which,
        /// An earlier conversation of the session, counting from 1
        #[arg(long, value_name = "N")]
        conversation: Option<i64>,
    },
    /// Find messages in any conversation
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        #[command(flatten)]
        filter: Filter,
        /// The most messages to print
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
    },
    /// Print one session, or the whole store, as JSON Lines
    Export(Which),
    /// Add an export to the store
    Import {
        /// The export, or - for standard input
        file: PathBuf,
    },
    /// Erase a session and all that was derived from it
    #[command(mut_arg("key", |key| key.required_unless_present("session")))]
    Delete(Which),
}

#[derive(Debug, Args)]
pub(crate) struct Filter {
    /// A session: main, group:ID or isolated:ID
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// The agent whose sessions are meant
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Which {
    /// The same as --session
    #[arg(conflicts_with = "session")]
    key: Option<String>,
    #[command(flatten)]
    filter: Filter,
}

/// The sessions that a command is about.
enum Wanted {
    All,
    OfAgent(SessionKey),
    One(SessionKey),
}

impl Filter {
    fn session(&self) -> Result<SessionKey, SessionKeyError> {
        SessionKey::parse(self.session.as_deref(), self.agent.as_deref())
    }

    fn wanted(&self) -> Result<Wanted, SessionKeyError> {
        Ok(match (&self.session, &self.agent) {
            (Some(_), _) => Wanted::One(self.session()?),
            (None, Some(_)) => Wanted::OfAgent(self.session()?),
            (None, None) => Wanted::All,
        })
    }
}

impl Which {
    fn filter(self) -> Filter {
        Filter { session: self.key.or(self.filter.session), ..self.filter }
    }
}

impl Wanted {
    /// The gateway's rows are of no session.
    fn includes(&self, session: Option<&SessionKey>) -> bool {
        match self {
            Self::All => true,
            Self::OfAgent(main) => session.is_some_and(|session| session.agent() == main.agent()),
            Self::One(wanted) => session == Some(wanted),
        }
    }
}

pub(crate) async fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    let config = global.load_config()?;
    let store = Store::open(&config)?;
    match command {
        Command::List(filter) => read::list(global, &store, &filter.wanted()?).await,
        Command::Show { which, conversation } => {
            read::show(global, &store, which.filter().session()?, conversation).await
        }
        Command::Search { query, filter, limit } => {
            read::search(global, &store, &filter.wanted()?, &query.join(" "), limit).await
        }
        Command::Export(which) => export(&store, &which.filter().wanted()?).await,
        Command::Import { file } => import(global, &store, &file).await,
        Command::Delete(which) => delete(global, &config, &store, &which.filter().session()?).await,
    }
}

async fn export(store: &Store, wanted: &Wanted) -> anyhow::Result<()> {
    if let Wanted::One(session) = wanted {
        store.current(session).await?.ok_or_else(|| no_such(session))?;
    }
    let mut printed = Ok(());
    let print = |line: &str| {
        if printed.is_ok() {
            printed = terminal::line(line);
        }
    };
    store.export(|session| wanted.includes(session), print).await?;
    Ok(printed?)
}

async fn import(global: &Global, store: &Store, file: &Path) -> anyhow::Result<()> {
    // Read first: the store is locked during an import, and a pipe may take any time to fill.
    let export: Box<dyn BufRead> = if file == "-" {
        Box::new(io::Cursor::new(io::read_to_string(io::stdin())?))
    } else {
        let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
        Box::new(BufReader::new(opened))
    };
    let imported = store.import(export).await?;
    if global.json {
        return terminal::json(&imported);
    }
    Ok(terminal::line(format_args!(
        "Added {}, {} and {}.",
        counted(imported.conversations as usize, "conversation", "conversations"),
        counted(imported.turns as usize, "turn", "turns"),
        counted(imported.derived as usize, "epoch or summary", "epochs and summaries"),
    ))?)
}

async fn delete(
    global: &Global,
    config: &Config,
    store: &Store,
    session: &SessionKey,
) -> anyhow::Result<()> {
    let conversations = store.delete(session).await?;
    let scratch = scratch_folder(config, session);
    match fs::remove_dir_all(&scratch) {
        Err(error) if error.kind() == ErrorKind::NotFound && conversations == 0 => {
            return Err(no_such(session));
        }
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(error).with_context(|| format!("cannot remove {}", scratch.display()));
        }
        _ => {}
    }
    if global.json {
        return terminal::json(&json!({"session": session.to_string(), "deleted": conversations}));
    }
    let conversations = counted(conversations as usize, "conversation", "conversations");
    Ok(terminal::line(format_args!("Deleted {session} ({conversations})."))?)
}

fn no_such(session: &SessionKey) -> anyhow::Error {
    anyhow::anyhow!("no session '{session}' is stored\nHint: `dunnage sessions list` names them")
}
