//! The meaning of short texts, such as the descriptions of tools and skills.

use std::collections::HashMap;
use std::path::PathBuf;

use tokio::sync::Mutex;

use super::{BATCH, EmbedError, Embedder, Vector};
use crate::memory::{cache, off_thread};

/// Past this many vectors, only those of the texts in hand are kept.
const MOST_KEPT: usize = 8_192;

/// How close each of `texts` is to `query` in meaning, for [`dunnage_core::rank::Index::search_with`].
/// Texts that are new to the embedder are waited for only briefly, and finished in the background.
pub async fn likeness(
    embedder: &Embedder,
    query: &str,
    texts: &[String],
) -> Result<Vec<f32>, EmbedError> {
    let (query, texts) = (query.to_owned(), texts.to_vec());
    let work = |embedder: Embedder| async move {
        let vectors = embedder.0.descriptions.vectors(&embedder, &texts).await?;
        let aim = embedder.aim_patiently(&query).await?;
        Ok(vectors.iter().map(|vector| aim.likeness(vector)).collect())
    };
    embedder.briefly(work).await
}

/// The vectors of texts that belong to no note, by hash.
pub(super) struct Descriptions {
    file: PathBuf,
    known: Mutex<Option<HashMap<u64, Vector>>>,
}

impl Descriptions {
    pub(super) fn new(file: PathBuf) -> Self {
        Self { file, known: Mutex::default() }
    }

    async fn vectors(
        &self,
        embedder: &Embedder,
        texts: &[String],
    ) -> Result<Vec<Vector>, EmbedError> {
        let mut known = self.known.lock().await;
        let known = known.get_or_insert_with(|| cache::read(&self.file).unwrap_or_default());
        let hashes: Vec<u64> = texts.iter().map(|text| embedder.hash(text)).collect();
        if known.len() > MOST_KEPT {
            *known = hashes.iter().filter_map(|hash| known.remove_entry(hash)).collect();
        }
        let new = texts.iter().zip(&hashes).filter(|(_, hash)| !known.contains_key(hash));
        let new: Vec<String> = new.map(|(text, _)| text.clone()).collect();
        for batch in new.chunks(BATCH) {
            known.extend(embedder.embed_new(batch, HashMap::new(), &|_| {}).await?);
            // Saved as it goes, so that commands which end at once still get there in the end.
            let (file, known) = (self.file.clone(), known.clone());
            if let Err(error) = off_thread(move || cache::write(&file, &known)).await {
                tracing::warn!("cannot keep vectors in {}: {error}", self.file.display());
            }
        }
        Ok(hashes.iter().map(|hash| known.get(hash).cloned().unwrap_or_default()).collect())
    }
}
