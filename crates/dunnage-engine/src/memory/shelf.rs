//! The indexed notes of one workspace, kept in step with their files and with a cache on disk.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, mem};

use borsh::{BorshDeserialize, BorshSerialize};
use dunnage_core::rank::Note;
use xxhash_rust::xxh3::xxh3_64;

use super::embed::{Embedder, Vector};
use super::{cache, files};
use crate::text::{self, Stamp, TextError};

/// The cache is this many files, so that a changed note rewrites only a small part of it.
const SHARDS: u64 = 64;

/// A note as it was last read.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Indexed {
    pub note: Arc<Note>,
    hash: u64,
    /// Each passage's hash and vector, perhaps from an earlier text of the note.
    pub vectors: Arc<[(u64, Vector)]>,
    /// The embedding model for which `vectors` has exactly this text's passages, in order.
    embedded_by: Option<u64>,
}

impl Indexed {
    pub(super) fn with_vectors(self, vectors: Arc<[(u64, Vector)]>, model: u64) -> Self {
        Self { vectors, embedded_by: Some(model), ..self }
    }

    pub(super) fn is_embedded(&self, embedder: &Embedder) -> bool {
        self.embedded_by == Some(embedder.id())
    }

    /// `None` if the file has changed since.
    pub(super) fn text(&self, workspace: &Path) -> Option<String> {
        let text = text::read(&workspace.join(self.note.label())).ok()?;
        (xxh3_64(text.as_bytes()) == self.hash).then_some(text)
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Entry {
    /// While the file has this fingerprint, it is not read again.
    fingerprint: Option<u64>,
    /// Or why the file was skipped.
    indexed: Result<Indexed, String>,
}

pub(super) struct Snapshot {
    /// In the order of their names.
    pub notes: Vec<Indexed>,
    pub warnings: Vec<String>,
}

pub(super) struct Shelf {
    workspace: PathBuf,
    cache: PathBuf,
    /// Whether an edited note keeps its vectors, for those of its passages that did not change.
    keeps_vectors: bool,
    is_loaded: bool,
    entries: HashMap<String, Entry>,
    unsaved: BTreeSet<u64>,
}

impl Shelf {
    pub(super) fn new(workspace: &Path, cache: &Path, keeps_vectors: bool) -> Self {
        Self {
            workspace: workspace.to_owned(),
            cache: cache.to_owned(),
            keeps_vectors,
            is_loaded: false,
            entries: HashMap::new(),
            unsaved: BTreeSet::new(),
        }
    }

    /// Costs one `stat` for each file that has not changed.
    pub(super) fn refresh(&mut self) -> Snapshot {
        if !mem::replace(&mut self.is_loaded, true) {
            self.load();
        }
        let files::Listing { notes: mut files, mut skipped } = files::list(&self.workspace);
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let present: HashSet<&str> = files.iter().map(|(label, _)| label.as_str()).collect();
        let is_gone = |label: &String, _: &mut Entry| !present.contains(label.as_str());
        let mut gone = HashMap::new();
        for (label, entry) in self.entries.extract_if(is_gone) {
            self.unsaved.insert(shard_of(&label));
            gone.extend(entry.indexed.map(|indexed| (indexed.hash, indexed)));
        }

        let mut notes = Vec::with_capacity(files.len());
        for (label, path) in files {
            let fingerprint = Stamp::take(&path).fingerprint();
            let old = self.entries.get(&label);
            if fingerprint.is_none() || old.is_none_or(|old| old.fingerprint != fingerprint) {
                let old = old.and_then(|old| old.indexed.as_ref().ok());
                let indexed = text::read(&path).map(|text| self.index(&label, &text, old, &gone));
                // A failure to read may pass by itself, so it is not remembered.
                let fingerprint =
                    fingerprint.filter(|_| !matches!(indexed, Err(TextError::Io { .. })));
                self.unsaved.insert(shard_of(&label));
                let indexed = indexed.map_err(|error| error.to_string());
                self.entries.insert(label.clone(), Entry { fingerprint, indexed });
            }
            match &self.entries[&label].indexed {
                Ok(indexed) => notes.push(indexed.clone()),
                Err(reason) => skipped.push(reason.clone()),
            }
        }
        let mut warnings: Vec<_> =
            skipped.iter().map(|reason| format!("skipped in memory: {reason}")).collect();
        warnings.extend(self.save().err());
        Snapshot { notes, warnings }
    }

    /// `gone` holds the notes that were just deleted, by hash: one of them may have been renamed.
    fn index(
        &self,
        label: &str,
        text: &str,
        old: Option<&Indexed>,
        gone: &HashMap<u64, Indexed>,
    ) -> Indexed {
        let hash = xxh3_64(text.as_bytes());
        if let Some(same) = old.filter(|old| old.hash == hash) {
            return same.clone();
        }
        let earlier = gone.get(&hash).or(old).filter(|_| self.keeps_vectors);
        let vectors = earlier.map(|earlier| earlier.vectors.clone()).unwrap_or_default();
        Indexed { note: Arc::new(Note::new(label, text)), hash, vectors, embedded_by: None }
    }

    /// Takes the vectors of `embedded`, unless its note has changed meanwhile.
    pub(super) fn keep_vectors(&mut self, embedded: Indexed) {
        let label = embedded.note.label();
        if let Some(Entry { indexed: Ok(current), .. }) = self.entries.get_mut(label)
            && current.hash == embedded.hash
        {
            self.unsaved.insert(shard_of(label));
            *current = embedded;
        }
    }

    fn load(&mut self) {
        for shard in 0..SHARDS {
            let path = self.path_of(shard);
            match cache::read::<Vec<(String, Entry)>>(&path) {
                Some(entries) => self.entries.extend(entries),
                None if path.exists() => drop(self.unsaved.insert(shard)),
                None => {}
            }
        }
    }

    /// The error is a warning: without its cache, memory is only slower to start.
    pub(super) fn save(&mut self) -> Result<(), String> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let mut shards: HashMap<u64, Vec<_>> =
            mem::take(&mut self.unsaved).into_iter().map(|shard| (shard, Vec::new())).collect();
        for (label, entry) in &self.entries {
            if let Some(entries) = shards.get_mut(&shard_of(label)) {
                entries.push((label, entry));
            }
        }
        let save = |(shard, entries): (u64, Vec<_>)| -> io::Result<()> {
            let path = self.path_of(shard);
            match entries.is_empty() {
                true if path.exists() => fs::remove_file(path),
                true => Ok(()),
                false => cache::write(&path, &entries),
            }
        };
        let saved = shards.into_iter().try_for_each(save);
        saved.map_err(|error| {
            format!("cannot keep the memory index in {}: {error}", self.cache.display())
        })
    }

    fn path_of(&self, shard: u64) -> PathBuf {
        self.cache.join(format!("{shard:02}"))
    }
}

fn shard_of(label: &str) -> u64 {
    xxh3_64(label.as_bytes()) % SHARDS
}
