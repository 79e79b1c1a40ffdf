//! The one engine behind every door.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dunnage_core::count::{Counter, OpenModel};

use crate::config::{Alias, Config, TokenizerSpec};
use crate::context::Outage;
use crate::error::Error;
use crate::memory::{Embedder, Memory};
use crate::provider::Lessons;
use crate::store::Store;
use crate::tokenizer_files::{self, TokenizerFiles};
use crate::tools::Servers;
use crate::workspace::Workspace;

/// The most agents whose workspaces are kept open. Clients choose the agent, so there must be a bound.
const OPEN_AGENTS: usize = 64;

/// A config, and all that is loaded for it. Everything loads on first use, and clones share it.
#[derive(Clone)]
pub struct Engine(
    Arc<Shared>,
    /// The workspace that a harness has named, in place of the config's.
    Option<Arc<Path>>,
);

struct Shared {
    config: Arc<Config>,
    store: Store,
    lessons: Lessons,
    servers: Servers,
    outage: Arc<Outage>,
    embedder: Option<Embedder>,
    counters: Arc<Mutex<HashMap<TokenizerSpec, Counter>>>,
    agents: quick_cache::sync::Cache<(String, Option<Arc<Path>>), Arc<Home>>,
}

/// What belongs to one agent.
pub(crate) struct Home {
    pub(crate) workspace: Workspace,
    pub(crate) memory: Memory,
}

impl Engine {
    pub fn new(config: Config) -> Result<Self, Error> {
        Self::following(None, config)
    }

    /// An engine for an edited config, which keeps the tokenizers and counts of this one and, if
    /// the store is the same, its connections and any outage.
    pub fn reconfigured(&self, config: Config) -> Result<Self, Error> {
        Self::following(Some(&self.0), config)
    }

    fn following(last: Option<&Shared>, config: Config) -> Result<Self, Error> {
        let named = Store::open(&config)?;
        let (store, outage) = match last.filter(|last| last.store.is_same_as(&named)) {
            Some(last) => (last.store.clone(), last.outage.clone()),
            None => (named, Arc::default()),
        };
        let counters = last.map(|last| last.counters.clone()).unwrap_or_default();
        let config = Arc::new(config);
        Ok(Self(
            Arc::new(Shared {
                store,
                outage,
                lessons: Lessons::default(),
                servers: Servers::new(&config),
                embedder: Embedder::from_config(&config),
                agents: quick_cache::sync::Cache::new(OPEN_AGENTS),
                counters,
                config,
            }),
            None,
        ))
    }

    /// This engine, for a harness of the owner's that has said where its agent's workspace is.
    pub fn in_workspace(&self, root: PathBuf) -> Self {
        Self(self.0.clone(), Some(root.into()))
    }

    pub(crate) fn harness_workspace(&self) -> Option<&Path> {
        self.1.as_deref()
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Why the gateway is doing without its store, if it is.
    pub fn store_problem(&self) -> Option<String> {
        self.0.outage.problem()
    }

    /// Finds out whether a store that failed is back. Requests may not need it for a long while.
    pub async fn recheck_store(&self) {
        if self.store_problem().is_some() {
            let _ = self.0.outage.ask(self.0.store.ping()).await;
        }
    }

    pub(crate) fn outage(&self) -> &Outage {
        &self.0.outage
    }

    /// `alias`, corrected by all that its provider has shown.
    pub fn informed(&self, alias: &Alias) -> Alias {
        self.lessons().inform(self.config(), alias)
    }

    pub(crate) fn lessons(&self) -> &Lessons {
        &self.0.lessons
    }

    pub(crate) fn mcp_servers(&self) -> &Servers {
        &self.0.servers
    }

    pub(crate) fn embedder(&self) -> Option<&Embedder> {
        self.0.embedder.as_ref()
    }

    /// The memory of an agent's workspace. It is the owner's: ask it only for a private session.
    pub fn memory(&self, agent: &str) -> Result<Memory, Error> {
        Ok(self.home(agent)?.memory.clone())
    }

    pub(crate) fn home(&self, agent: &str) -> Result<Arc<Home>, Error> {
        self.0.agents.get_or_insert_with(&(agent.to_owned(), self.1.clone()), || {
            let workspace = match self.harness_workspace() {
                Some(root) => Workspace::at(self.config(), agent, root.to_owned()),
                None => Workspace::open(self.config(), agent)?,
            };
            let memory =
                Memory::new(workspace.root(), &self.config().data_dir(), self.0.embedder.clone());
            Ok(Arc::new(Home { workspace, memory }))
        })
    }

    pub async fn counter(&self, tokenizer: &TokenizerSpec) -> Result<Counter, Error> {
        if let Some(counter) = self.counters().get(tokenizer) {
            return Ok(counter.clone());
        }
        let counter =
            match (tokenizer, Box::pin(tokenizer_files::load(self.config(), tokenizer)).await?) {
                (TokenizerSpec::Folder(folder), Some(files)) => {
                    open_model(&folder.display().to_string(), files)?
                }
                (TokenizerSpec::Hub(id), Some(files)) => open_model(id, files)?,
                (TokenizerSpec::O200k, _) => Counter::o200k(),
                (TokenizerSpec::Cl100k, _) => Counter::cl100k(),
                _ => Counter::estimating(),
            };
        Ok(self.counters().entry(tokenizer.clone()).or_insert(counter).clone())
    }

    fn counters(&self) -> MutexGuard<'_, HashMap<TokenizerSpec, Counter>> {
        self.0.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn open_model(name: &str, files: TokenizerFiles) -> Result<Counter, Error> {
    let model = OpenModel::new(
        name,
        &files.tokenizer_json,
        files.config_json.as_deref(),
        files.chat_template.as_deref(),
    )?;
    Ok(Counter::open_model(model))
}
