//! Files that only save work: readable by their owner alone, and ignored unless they are whole.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use dunnage_core::rank::Note;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::owner_only;

/// `None` if the file is absent, damaged, or from another version.
pub(super) fn read<T: BorshDeserialize>(path: &Path) -> Option<T> {
    let mut file = File::open(path).ok()?;
    file.lock_shared().ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (sum, body) = bytes.split_first_chunk()?;
    (*sum == checksum(body)).then(|| borsh::from_slice(body).ok())?
}

/// Writes in place, so that no temporary file is ever left holding what was since deleted.
pub(super) fn write(path: &Path, value: &impl BorshSerialize) -> io::Result<()> {
    let body = borsh::to_vec(value)?;
    let mut file = owner_only::open_file(path)?;
    file.lock()?;
    file.set_len(0)?;
    file.write_all(&checksum(&body))?;
    file.write_all(&body)
}

fn checksum(body: &[u8]) -> [u8; 8] {
    let version = xxh3_64(env!("CARGO_PKG_VERSION").as_bytes()) ^ Note::FORMAT;
    xxh3_64_with_seed(body, version).to_le_bytes()
}
