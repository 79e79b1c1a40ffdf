//! What outlives a process: transcripts, and the epochs and summaries derived from histories.
//!
//! SQLite and PostgreSQL run the same queries. No row is ever updated, and every insert yields to
//! a row that is already there, so processes that share a store agree without holding locks.

mod backend;
mod derived;
mod error;
mod latest;
mod migrate;
mod transcript;
mod transfer;

use std::path::Path;
use std::sync::Arc;

use backend::Backend;
pub use derived::Derived;
use error::Fault;
pub use error::StoreError;
use jiff::Timestamp;
use latest::Latest;
use sqlx::AnyPool;
use tokio::sync::OnceCell;
pub use transcript::{Conversation, Overview, StoredMessage};
pub use transfer::Imported;

use crate::config::{Config, ConfigError};
use crate::secret::Secret;

/// A handle to the store. It connects on first use, and clones share their connections.
#[derive(Clone)]
pub struct Store {
    backend: Arc<Backend>,
    pool: Arc<OnceCell<AnyPool>>,
    latest: Arc<Latest>,
}

impl Store {
    /// The store that the config names.
    pub fn open(config: &Config) -> Result<Self, ConfigError> {
        let url = config.settings.store.url.as_ref().map(|url| config.secret(url)).transpose()?;
        Ok(Self::new(&config.data_dir(), url))
    }

    /// The PostgreSQL database at `url` or, without one, a SQLite file in `data_dir`.
    pub fn new(data_dir: &Path, url: Option<Secret>) -> Self {
        let backend =
            url.map_or_else(|| Backend::Sqlite(data_dir.join("store.db")), Backend::Postgres);
        let latest = Arc::new(Latest::new(data_dir));
        Self { backend: Arc::new(backend), pool: Arc::default(), latest }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.backend == other.backend
    }

    /// Runs `work`, first making the store if there is none. A failure to connect is not
    /// remembered, so a store that comes back is used again.
    async fn write<'a, T, F>(&'a self, work: impl FnOnce(&'a AnyPool) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let outcome = async {
            work(self.pool.get_or_try_init(|| Box::pin(self.backend.open())).await?).await
        };
        // A store that has failed may come back as another, such as its backup.
        let outcome = outcome.await.inspect_err(|_| self.latest.forget_all());
        outcome.map_err(|fault| StoreError::new(&self.backend, fault))
    }

    /// Runs `work` unless there is no store yet: looking creates nothing.
    async fn read<'a, T, F>(&'a self, work: impl FnOnce(&'a AnyPool) -> F) -> Result<T, StoreError>
    where
        T: Default,
        F: Future<Output = Result<T, Fault>>,
    {
        if !self.pool.initialized() && self.backend.is_absent() {
            return Ok(T::default());
        }
        self.write(work).await
    }
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

fn time(milliseconds: i64) -> Result<Timestamp, Fault> {
    Timestamp::from_millisecond(milliseconds).map_err(Fault::damaged)
}
