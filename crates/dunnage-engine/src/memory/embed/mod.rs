//! Turns texts into vectors, with a model in this process or behind an endpoint.

mod descriptions;
mod local;
mod remote;
mod vector;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use descriptions::Descriptions;
pub use descriptions::likeness;
use dunnage_core::rank::ends;
use local::Local;
use remote::Remote;
use tokio::sync::OnceCell;
pub(super) use vector::Vector;
use vector::{Aim, UNRELATED};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::off_thread;
use crate::config::{Config, Embeddings};

/// How long a request waits for the embedder.
const PATIENCE: Duration = Duration::from_secs(3);
/// After a failure, requests go without the embedder for this long.
const REST: Duration = Duration::from_secs(30);
const BATCH: usize = 32;
/// Of a longer text, this many bytes are read at each end. Small models take 512 tokens at most.
const END_LENGTH: usize = 500;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("the embedding model failed: {0}")]
    Failed(String),
    #[error("the embedding model was not ready within {} seconds", PATIENCE.as_secs())]
    Slow,
    #[error("the notes are not embedded yet; `dunnage memory index` does that now")]
    NotIndexed,
    #[error("{0}")]
    Cache(String),
}

/// The embedding model that `memory.embeddings` names. It loads on first use, and clones share it.
#[derive(Clone)]
pub struct Embedder(Arc<Inner>);

struct Inner {
    model: Model,
    /// Tells this model's vectors from any other's.
    id: u64,
    unrelated: OnceCell<Vec<Vector>>,
    descriptions: Descriptions,
    last_failure: Mutex<Option<(Instant, EmbedError)>>,
}

enum Model {
    Local {
        config: Arc<Config>,
        loaded: OnceCell<Arc<Local>>,
    },
    /// A missing key is a failure like any other: search goes on, and says so.
    Remote(Result<Remote, String>),
}

impl Embedder {
    pub fn from_config(config: &Arc<Config>) -> Option<Self> {
        let (name, model) = match &config.settings.memory.embeddings {
            Embeddings::None => return None,
            Embeddings::Local => (
                local::MODEL.to_owned(),
                Model::Local { config: config.clone(), loaded: OnceCell::new() },
            ),
            Embeddings::Remote { provider, model } => {
                let remote =
                    Remote::new(config, provider, model).map_err(|error| error.to_string());
                (remote.as_ref().map(Remote::name).unwrap_or_default(), Model::Remote(remote))
            }
        };
        Some(Self(Arc::new(Inner {
            model,
            id: xxh3_64(name.as_bytes()),
            unrelated: OnceCell::new(),
            descriptions: Descriptions::new(config.data_dir().join("memory").join("descriptions")),
            last_failure: Mutex::default(),
        })))
    }

    pub(super) fn id(&self) -> u64 {
        self.0.id
    }

    fn hash(&self, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self.id())
    }

    /// The hash and vector of each text. Only those that are not `known` go to the model.
    pub(super) async fn embed_new(
        &self,
        texts: &[String],
        mut known: HashMap<u64, Vector>,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Vec<(u64, Vector)>, EmbedError> {
        let new: Vec<&str> = texts
            .iter()
            .map(String::as_str)
            .filter(|text| !known.contains_key(&self.hash(text)))
            .collect();
        progress(texts.len() - new.len());
        for batch in new.chunks(BATCH) {
            known.extend(batch.iter().map(|text| self.hash(text)).zip(self.embed(batch).await?));
            progress(batch.len());
        }
        let hashes = texts.iter().map(|text| self.hash(text));
        Ok(hashes.map(|hash| (hash, known.get(&hash).cloned().unwrap_or_default())).collect())
    }

    pub(super) async fn aim(&self, query: &str) -> Result<Aim, EmbedError> {
        let query = ends(query, END_LENGTH).into_owned();
        self.briefly(|embedder| async move { embedder.aim_patiently(&query).await }).await
    }

    async fn aim_patiently(&self, query: &str) -> Result<Aim, EmbedError> {
        let unrelated = self.0.unrelated.get_or_try_init(|| self.embed(&UNRELATED)).await?;
        Ok(Aim::new(self.embed(&[query]).await?.pop().unwrap_or_default(), unrelated))
    }

    /// Waits for `work` only as long as a request may, and then leaves it to finish.
    async fn briefly<T: Send + 'static, Work>(
        &self,
        work: impl FnOnce(Self) -> Work,
    ) -> Result<T, EmbedError>
    where
        Work: Future<Output = Result<T, EmbedError>> + Send + 'static,
    {
        self.check_rested()?;
        let (work, embedder) = (work(self.clone()), self.clone());
        let task =
            tokio::spawn(async move { work.await.inspect(|_| *embedder.last_failure() = None) });
        match tokio::time::timeout(PATIENCE, task).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(panic)) => Err(self.fail(EmbedError::Failed(panic.to_string()))),
            Err(_) => Err(self.fail(EmbedError::Slow)),
        }
    }

    /// Repeats a recent failure, so that a model which is down does not slow every request.
    pub(super) fn check_rested(&self) -> Result<(), EmbedError> {
        let recent = self.last_failure().clone().filter(|(when, _)| when.elapsed() < REST);
        recent.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn fail(&self, error: EmbedError) -> EmbedError {
        *self.last_failure() = Some((Instant::now(), error.clone()));
        error
    }

    fn last_failure(&self) -> MutexGuard<'_, Option<(Instant, EmbedError)>> {
        self.0.last_failure.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        let texts = texts.iter().map(|text| ends(text, END_LENGTH).into_owned()).collect();
        self.0.model.embed(texts).await.map_err(|cause| self.fail(EmbedError::Failed(cause)))
    }
}

impl Model {
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vector>, String> {
        match self {
            Self::Remote(remote) => remote.as_ref()?.embed(&texts).await,
            Self::Local { config, loaded } => {
                let local = loaded.get_or_try_init(|| Local::load(config)).await;
                let local = local.map_err(|error| error.to_string())?.clone();
                let embed =
                    move || texts.iter().map(|text| local.embed(text)).collect::<Result<_, _>>();
                off_thread(embed).await.map_err(|error| error.to_string())
            }
        }
    }
}
