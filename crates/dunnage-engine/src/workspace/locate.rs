//! From a name to a file that may go into a prompt.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::{MEMORY_FILE, WorkspaceError};
use crate::config::Config;
use crate::text::{Stamp, TextError};

#[derive(Debug)]
pub(super) struct Locator {
    root: PathBuf,
    /// The root with its links resolved.
    real_root: PathBuf,
    holds_config: bool,
    /// The config, credentials and our own data.
    protected: Vec<PathBuf>,
    listings: Mutex<HashMap<PathBuf, (Stamp, Vec<Entry>)>>,
}

#[derive(Clone, Debug)]
struct Entry {
    name: OsString,
    lowercase: String,
    kind: fs::FileType,
}

pub(super) struct Located {
    pub(super) path: PathBuf,
    pub(super) private: bool,
}

pub(super) fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl Locator {
    pub(super) fn new(config: &Config, root: PathBuf) -> Self {
        let real_root = real(&root);
        let homes = [real(config.home()), real(config.folder())];
        let private_folders = [homes[0].join("credentials"), real(&config.data_dir())];
        Self {
            holds_config: homes.iter().any(|home| home.starts_with(&real_root)),
            protected: (config.files().map(real))
                .chain(private_folders.into_iter().filter(|folder| !real_root.starts_with(folder)))
                .collect(),
            root,
            real_root,
            listings: Mutex::default(),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn holds_config(&self) -> bool {
        self.holds_config
    }

    pub(super) fn find(&self, name: &str) -> Result<Option<Located>, WorkspaceError> {
        let refuse = |reason| WorkspaceError::Refused { name: name.to_owned(), reason };
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(refuse("it is outside the workspace"));
        }
        let (mut path, mut linked, mut is_file) = (self.real_root.clone(), false, false);
        for part in Path::new(name) {
            let Some(entry) = self.entry(&path, &part.to_string_lossy())? else { return Ok(None) };
            path.push(entry.name);
            linked |= entry.kind.is_symlink();
            is_file = entry.kind.is_file();
        }
        if linked {
            let Ok(target) = fs::canonicalize(&path) else { return Ok(None) };
            (is_file, path) = (target.is_file(), target);
        }
        if !is_file {
            return Err(refuse("it is not a file"));
        }
        self.permit(&path).map_err(refuse)?;
        let private = is_memory(Path::new(name)) || self.is_private(&path);
        Ok(Some(Located { path, private }))
    }

    /// Judges a path whose links are resolved. People link their Markdown files in from elsewhere,
    /// but an agent that can write a link must not reach a key by it.
    pub(super) fn permit(&self, real: &Path) -> Result<(), &'static str> {
        let name = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let inside = real.strip_prefix(&self.real_root).ok();
        let in_credentials = inside.is_some_and(|inside| {
            inside.iter().any(|part| part.eq_ignore_ascii_case("credentials"))
        });
        let is_dotenv = name.starts_with(".env") || name.ends_with(".env");
        if is_dotenv || in_credentials || self.protected.iter().any(|path| real.starts_with(path)) {
            Err("it may hold keys")
        } else if name.ends_with(".md") || name.ends_with(".markdown") {
            Ok(())
        } else if inside.is_none() {
            Err("it links to a file outside the workspace that is not Markdown")
        } else if self.holds_config {
            Err("the workspace also holds the config, so only its Markdown files are read")
        } else {
            Ok(())
        }
    }

    /// Outside the workspace, a link may lead to the memory of another agent.
    pub(super) fn is_private(&self, real: &Path) -> bool {
        match real.strip_prefix(&self.real_root) {
            Ok(inside) => is_memory(inside),
            Err(_) => real.iter().rev().take(2).any(|part| is_memory(Path::new(part))),
        }
    }

    /// The entry of that exact name, or else of that name in other letter case.
    fn entry(&self, folder: &Path, name: &str) -> Result<Option<Entry>, TextError> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if !listings.get(folder).is_some_and(|(stamp, _)| stamp.holds(folder)) {
            listings.insert(folder.to_owned(), (Stamp::take(folder), list(folder)?));
        }
        let (entries, lowercase) = (&listings[folder].1, name.to_lowercase());
        let alike = entries.iter().filter(|entry| entry.lowercase == lowercase);
        Ok(alike.min_by_key(|entry| (entry.name != name, &entry.name)).cloned())
    }
}

fn list(folder: &Path) -> Result<Vec<Entry>, TextError> {
    let entry = |entry: io::Result<fs::DirEntry>| {
        let (name, kind) =
            entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))).ok()?;
        Some(Entry { lowercase: name.to_string_lossy().to_lowercase(), name, kind })
    };
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.filter_map(entry).collect()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(TextError::Io { path: folder.to_owned(), cause }),
    }
}

pub(crate) fn is_memory(inside: &Path) -> bool {
    let first = inside.iter().next().unwrap_or_default();
    first.eq_ignore_ascii_case(MEMORY_FILE) || first.eq_ignore_ascii_case("memory")
}
