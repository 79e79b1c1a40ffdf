//! Copies a valid pack into the data folder, in one step that happens whole or not at all.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::pack::Pack;
use super::{Broken, Library, Origin, Profile};
use crate::config::{Config, ConfigError};
use crate::owner_only;

/// Copied beside what the profile uses. A pack may share its folder with a model's weights.
const COMPANIONS: [&str; 3] = ["README.md", "LICENSE", "LICENSE.md"];

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Broken(#[from] Broken),
    #[error("'{0}' is already in agentProfiles.dirs, so a copy would make two packs with one id")]
    AlreadyInDirs(String),
    #[error("cannot write {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

/// Returns the profile, and where it now is.
pub fn install(config: &Config, folder: &Path) -> Result<(Profile, PathBuf), InstallError> {
    let mut library = Library::open(config)?;
    let mut pack = Pack::read(folder);
    if library.origins(&pack.name()).iter().any(|origin| matches!(origin, Origin::Folder(_))) {
        return Err(InstallError::AlreadyInDirs(pack.name()));
    }
    COMPANIONS.iter().for_each(|name| drop(pack.file(name)));
    // The bytes that were checked are the bytes that are written.
    let files = std::mem::take(&mut pack.files);
    library.put_on_trial(folder);
    let profile = library.lay(pack)?;
    let path = library.installed_at(profile.id());
    match swap_in(&path, &files) {
        Ok(()) => Ok((profile, path)),
        Err(cause) => Err(InstallError::Io { path, cause }),
    }
}

/// A folder cannot be replaced in one step, but a link to it can.
fn swap_in(link: &Path, files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    const COPY: &str = ".copy";
    let namespace = link.with_file_name("");
    owner_only::create_folder(&namespace)?;
    let copy = tempfile::Builder::new().prefix(COPY).tempdir_in(&namespace)?;
    for (name, bytes) in files {
        let path = copy.path().join(name);
        owner_only::create_folder(&path.with_file_name(""))?;
        fs::write(&path, bytes)?;
        fs::File::open(&path)?.sync_all()?;
    }
    let is_our_copy =
        |old: &PathBuf| old.to_string_lossy().starts_with(COPY) && old.iter().count() == 1;
    let old = link.read_link().ok().filter(is_our_copy);
    let target = copy.path().file_name().unwrap_or_default();
    tempfile::Builder::new().make_in(&namespace, |path| symlink(target, path))?.persist(link)?;
    drop(copy.keep());
    // The install is done, whether or not the old copy can be cleared away.
    old.into_iter().for_each(|old| drop(fs::remove_dir_all(namespace.join(old))));
    Ok(())
}
