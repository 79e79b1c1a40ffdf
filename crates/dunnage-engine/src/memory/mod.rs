//! Recall from a workspace's MEMORY.md and `memory/`.
//!
//! Every search first brings the index up to date with the files, so words always find a note that
//! was just written. Vectors follow in the background, and a note without them is found by words.

mod cache;
mod embed;
mod files;
mod shelf;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use dunnage_core::rank::{Note, Recalled, Search, Source};
pub use embed::{EmbedError, Embedder, likeness};
use shelf::{Indexed, Shelf, Snapshot};
use xxhash_rust::xxh3::xxh3_64;

/// How much embedding work may be lost when the process ends.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// The memory of one workspace. It loads on first use, and clones share what is loaded.
///
/// It is the owner's: ask it only for a private session.
#[derive(Clone)]
pub struct Memory(Arc<Inner>);

struct Inner {
    workspace: PathBuf,
    shelf: Mutex<Shelf>,
    embedder: Option<Embedder>,
    /// Held by whoever is embedding notes.
    embedding: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Recall {
    #[serde(flatten)]
    pub recalled: Recalled,
    /// Files that were skipped, and why the search went without its embedding model.
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Status {
    pub files: usize,
    pub passages: usize,
    /// Passages of notes that the embedding model has yet to finish. Zero without a model.
    pub unembedded: usize,
    pub warnings: Vec<String>,
}

impl Memory {
    pub fn new(workspace: &Path, data_dir: &Path, embedder: Option<Embedder>) -> Self {
        let workspace = fs::canonicalize(workspace).unwrap_or_else(|_| workspace.to_owned());
        let name = format!("{:016x}", xxh3_64(workspace.as_os_str().as_encoded_bytes()));
        let shelf = Shelf::new(&workspace, &data_dir.join("memory").join(name), embedder.is_some());
        Self(Arc::new(Inner {
            workspace,
            shelf: Mutex::new(shelf),
            embedder,
            embedding: Default::default(),
        }))
    }

    /// Whether the workspace has a MEMORY.md or a `memory/` to search.
    pub fn exists(&self) -> bool {
        files::roots(&self.0.workspace).next().is_some()
    }

    pub fn has_embedder(&self) -> bool {
        self.0.embedder.is_some()
    }

    /// Runs `search` over the notes as they are now. Unless it says otherwise, today is the local date.
    pub async fn recall(&self, search: Search<'_>) -> Recall {
        let search = Search {
            today: search.today.or_else(|| Some(jiff::ZonedDateTime::now().date())),
            ..search
        };
        if search.is_idle() {
            return Recall::default();
        }
        let Snapshot { notes, mut warnings } = self.with_shelf(Shelf::refresh).await;
        let mut likeness = Vec::new();
        if let Some(embedder) = &self.0.embedder {
            match self.likeness(embedder, search.query, &notes).await {
                Ok(known) => likeness = known,
                Err(error) => warnings.push(format!("memory was searched by words alone: {error}")),
            }
        }
        let mut likeness = likeness.into_iter();
        let workspace = &self.0.workspace;
        let file = |indexed| NoteFile {
            workspace,
            indexed,
            likeness: likeness.next().unwrap_or_default(),
        };
        let files: Vec<_> = notes.into_iter().map(file).collect();
        Recall { recalled: search.run(&files), warnings }
    }

    /// Brings the index of words up to date, and says what is left for [`Self::embed`].
    pub async fn status(&self) -> Status {
        let Snapshot { notes, warnings } = self.with_shelf(Shelf::refresh).await;
        let passages = |indexed: &Indexed| indexed.note.passage_count();
        let waits = |indexed: &&Indexed| {
            self.0.embedder.as_ref().is_some_and(|embedder| !indexed.is_embedded(embedder))
        };
        Status {
            files: notes.len(),
            passages: notes.iter().map(passages).sum(),
            unembedded: notes.iter().filter(waits).map(passages).sum(),
            warnings,
        }
    }

    /// Gives every note its vectors, telling `progress` each time how many more passages are done.
    pub async fn embed(&self, progress: &(dyn Fn(usize) + Sync)) -> Result<(), EmbedError> {
        let _alone = self.0.embedding.lock().await;
        self.embed_notes(progress).await
    }

    async fn embed_notes(&self, progress: &(dyn Fn(usize) + Sync)) -> Result<(), EmbedError> {
        let Some(embedder) = &self.0.embedder else { return Ok(()) };
        let mut notes = self.with_shelf(Shelf::refresh).await.notes;
        notes.retain(|indexed| !indexed.is_embedded(embedder));
        let mut saved: Option<Instant> = None;
        let mut outcome = Ok(());
        for indexed in notes {
            let Some(text) = indexed.text(&self.0.workspace) else { continue };
            let known: HashMap<_, _> = indexed.vectors.iter().cloned().collect();
            let vectors =
                match embedder.embed_new(&indexed.note.passages(&text), known, progress).await {
                    Ok(vectors) => vectors.into(),
                    Err(error) => {
                        outcome = Err(error);
                        break;
                    }
                };
            let embedded = indexed.with_vectors(vectors, embedder.id());
            self.with_shelf(|shelf| shelf.keep_vectors(embedded)).await;
            if saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                self.with_shelf(Shelf::save).await.map_err(EmbedError::Cache)?;
                saved = Some(Instant::now());
            }
        }
        outcome.and(self.with_shelf(Shelf::save).await.map_err(EmbedError::Cache))
    }

    /// For each note, how close its passages are to `query`. Starts on the notes that lack vectors.
    async fn likeness(
        &self,
        embedder: &Embedder,
        query: &str,
        notes: &[Indexed],
    ) -> Result<Vec<Vec<f32>>, EmbedError> {
        embedder.check_rested()?;
        let done = notes.iter().filter(|indexed| indexed.is_embedded(embedder)).count();
        let aim = if done > 0 { Some(embedder.aim(query).await?) } else { None };
        if done < notes.len() {
            self.embed_in_background();
        }
        let Some(aim) = aim else {
            return if notes.is_empty() { Ok(Vec::new()) } else { Err(EmbedError::NotIndexed) };
        };
        let of_note = |indexed: &Indexed| match indexed.is_embedded(embedder) {
            true => indexed.vectors.iter().map(|(_, vector)| aim.likeness(vector)).collect(),
            false => Vec::new(),
        };
        Ok(notes.iter().map(of_note).collect())
    }

    fn embed_in_background(&self) {
        let memory = self.clone();
        tokio::spawn(async move {
            if let Ok(_alone) = memory.0.embedding.try_lock()
                && let Err(error) = memory.embed_notes(&|_| {}).await
            {
                tracing::warn!("cannot embed memory: {error}");
            }
        });
    }

    async fn with_shelf<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Shelf) -> T + Send + 'static,
    ) -> T {
        let inner = self.0.clone();
        off_thread(move || work(&mut inner.shelf.lock().unwrap_or_else(PoisonError::into_inner)))
            .await
    }
}

struct NoteFile<'a> {
    workspace: &'a Path,
    indexed: Indexed,
    likeness: Vec<f32>,
}

impl Source for NoteFile<'_> {
    fn note(&self) -> &Note {
        &self.indexed.note
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        self.indexed.text(self.workspace).map(Cow::Owned)
    }

    fn likeness(&self) -> &[f32] {
        &self.likeness
    }
}

/// Runs work that blocks where it holds up no request.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}
