//! Recall from a workspace's files.

mod embeddings;
mod files;
mod shared_quality;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use dunnage_core::rank::Search;
use dunnage_engine::memory::{Embedder, Memory, Recall};

use crate::home::Home;

fn home(config: &str) -> Home {
    Home::with(&[("config.yaml", config), ("memory/.keep", "")])
}

fn embedder(home: &Home) -> Option<Embedder> {
    Embedder::from_config(&Arc::new(home.config()))
}

/// Memory as a new process finds it.
fn open(home: &Home) -> Memory {
    Memory::new(&home.path(""), &home.config().data_dir(), embedder(home))
}

async fn recall(memory: &Memory, query: &str) -> Recall {
    memory.recall(Search::new(query, 500, &|text| text.len() / 4)).await
}

async fn text(memory: &Memory, query: &str) -> String {
    recall(memory, query).await.recalled.text
}
