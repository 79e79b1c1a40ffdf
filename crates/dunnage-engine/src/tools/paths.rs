//! Where a path really leads.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// `path` with every link and `..` followed. Its end need not exist, but a link to nothing leads
/// nowhere.
pub(super) fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let mut real = existing.canonicalize().ok()?;
    for component in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = component else { return None };
        real.push(name);
    }
    Some(real)
}

/// Where each link that `path` passes through is itself kept.
pub(super) fn links_along(path: &Path) -> impl Iterator<Item = PathBuf> {
    let links = path.ancestors().filter(|ancestor| ancestor.is_symlink());
    links.filter_map(|link| Some(link.parent()?.canonicalize().ok()?.join(link.file_name()?)))
}

/// Whether `path` is `folder` or lies in it on a file system that ignores letter case. That errs
/// towards yes, so it is for denying and never for allowing.
pub(super) fn may_be_within(path: &Path, folder: &Path) -> bool {
    let mut components = path.iter();
    folder.iter().all(|name| components.next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

/// What a folder holds, in order; nothing if it cannot be listed.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = listed.map(|entry| entry.path()).collect();
    entries.sort();
    entries
}
