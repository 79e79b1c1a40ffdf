//! Which files of a workspace are its memory.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

const ROOTS: [&str; 2] = ["MEMORY.md", "memory"];
const NOTE_TYPES: [&str; 3] = ["md", "markdown", "txt"];
/// Agents keep their state among their notes, and that is no cause for a warning.
const STATE_TYPES: [&str; 2] = ["json", "jsonl"];

#[derive(Default)]
pub(super) struct Listing {
    /// Each note's path from the workspace, and its whole path.
    pub notes: Vec<(String, PathBuf)>,
    /// Why each other file is not read, with its name.
    pub skipped: Vec<String>,
}

pub(super) fn roots(workspace: &Path) -> impl Iterator<Item = fs::DirEntry> {
    let is_root = |name: &str| ROOTS.iter().any(|root| root.eq_ignore_ascii_case(name));
    let roots = fs::read_dir(workspace).into_iter().flatten().flatten();
    roots.filter(move |root| is_root(&root.file_name().to_string_lossy()))
}

pub(super) fn list(workspace: &Path) -> Listing {
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");

    let mut listing = Listing::default();
    for entry in roots(workspace)
        .flat_map(|root| WalkDir::new(root.path()).into_iter().filter_entry(is_visible))
    {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                listing.skipped.push(error.to_string());
                continue;
            }
        };
        let path = entry.path();
        let is_walked = entry.file_type().is_dir() || (entry.depth() == 0 && path.is_dir());
        if is_walked || has_type(path, &STATE_TYPES) {
            continue;
        }
        let label = path.strip_prefix(workspace).unwrap_or(path).to_string_lossy().into_owned();
        if is_note(&entry) {
            listing.notes.push((label, entry.into_path()));
        } else {
            listing.skipped.push(format!("{label} is not a Markdown or text file"));
        }
    }
    listing.skipped.sort();
    listing
}

/// A link counts only if it leads to a note, so that `x.md` cannot stand for a file of keys.
fn is_note(entry: &DirEntry) -> bool {
    if entry.path_is_symlink() {
        return fs::canonicalize(entry.path())
            .is_ok_and(|file| file.is_file() && has_type(&file, &["md", "markdown"]));
    }
    entry.file_type().is_file() && has_type(entry.path(), &NOTE_TYPES)
}

fn has_type(path: &Path, types: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| types.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}
