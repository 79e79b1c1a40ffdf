//! Finding skills, and choosing among those of one name.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use dunnage_core::skill::Skill;

use super::front_matter::Manifest;
use super::gates::Gates;
use super::locate::{Locator, real};
use crate::config::Config;
use crate::text::{FileCache, Stamp};

/// How many folders below a root a skill may lie.
const MAX_DEPTH: usize = 6;
/// How many folders of one root are searched.
const MAX_FOLDERS: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Skills {
    /// In the order of their names.
    pub usable: Vec<Skill>,
    pub skipped: Vec<SkippedSkill>,
    /// The folders of skills that exist, the first winning.
    pub roots: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct SkippedSkill {
    pub name: String,
    pub location: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SkipReason {
    /// It is not for this machine, this agent or any model.
    Gated(String),
    /// The skill at this location has its name.
    Shadowed(String),
    Broken(String),
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gated(reason) | Self::Broken(reason) => f.write_str(reason),
            Self::Shadowed(location) => write!(f, "{location} has the same name"),
        }
    }
}

#[derive(Debug)]
pub(super) struct SkillIndex {
    roots: Vec<PathBuf>,
    /// Entries of `extraDirs` that could not be expanded.
    bad_roots: Vec<SkippedSkill>,
    gates: Gates,
    manifests: FileCache<Manifest>,
    last: Mutex<Option<Arc<Snapshot>>>,
}

/// The skills, and every file and folder that finding them depended on.
#[derive(Debug)]
struct Snapshot {
    skills: Arc<Skills>,
    stamps: Vec<(PathBuf, Stamp)>,
}

impl SkillIndex {
    pub(super) fn new(config: &Config, agent: &str, workspace: &Path) -> Self {
        let mut roots = vec![workspace.join("skills"), workspace.join(".agents/skills")];
        roots.extend(config.env().user_home().map(|home| home.join(".agents/skills")));
        roots.push(config.home().join("skills"));
        let mut bad_roots = Vec::new();
        for folder in &config.settings.skills.load.extra_dirs {
            match config.path(folder) {
                Ok(folder) => roots.push(folder),
                Err(error) => bad_roots.push(broken("extraDirs", "skills.load", error)),
            }
        }
        let gates = Gates::new(config, agent);
        Self { roots, bad_roots, gates, manifests: FileCache::default(), last: Mutex::default() }
    }

    pub(super) fn current(&self, locator: &Locator) -> Arc<Skills> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last().clone();
        if let Some(known) = known
            && known.stamps.iter().all(|(path, stamp)| stamp.holds(path))
        {
            return known.skills.clone();
        }
        let snapshot = Search::run(self, locator);
        last().insert(Arc::new(snapshot)).skills.clone()
    }
}

struct Search<'a> {
    index: &'a SkillIndex,
    locator: &'a Locator,
    skills: Skills,
    stamps: Vec<(PathBuf, Stamp)>,
    /// With links resolved, so that a loop ends and a linked skill counts once.
    visited: HashSet<PathBuf>,
    folders_left: usize,
    /// The root and location of the skill that has each name, in lower case.
    taken: HashMap<String, (usize, String)>,
}

impl<'a> Search<'a> {
    fn run(index: &'a SkillIndex, locator: &'a Locator) -> Snapshot {
        let programs = index.gates.programs.iter();
        let mut search = Self {
            index,
            locator,
            skills: Skills { skipped: index.bad_roots.clone(), ..Skills::default() },
            stamps: programs.map(|folder| (folder.clone(), Stamp::take(folder))).collect(),
            visited: HashSet::new(),
            folders_left: 0,
            taken: HashMap::new(),
        };
        for (rank, root) in index.roots.iter().enumerate() {
            search.root(rank, root);
        }
        search.skills.usable.sort_by_cached_key(|skill| skill.name.to_lowercase());
        Snapshot { skills: Arc::new(search.skills), stamps: search.stamps }
    }

    fn root(&mut self, rank: usize, root: &Path) {
        if root.is_dir() && !self.skills.roots.iter().any(|known| known == root) {
            self.skills.roots.push(root.to_owned());
        }
        let mut files = Vec::new();
        self.folders_left = MAX_FOLDERS;
        self.walk(root, &real(root), 0, &mut files);
        if self.folders_left == 0 {
            let problem = format!("only its first {MAX_FOLDERS} folders were searched");
            self.skills.skipped.push(broken("skills", &self.location(root), problem));
        }
        let folders: HashSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
        let is_nested = |file: &Path| file.ancestors().skip(2).any(|above| folders.contains(above));
        let mut read: Vec<_> =
            files.iter().filter_map(|file| Some((file, self.manifest(file)?))).collect();
        // A copy that kept the name of its original must not take it from the original.
        read.sort_by_cached_key(|(file, manifest)| {
            let differs = |name: &String| !name.eq_ignore_ascii_case(&folder_name(file));
            (is_nested(file), manifest.name.as_ref().is_some_and(differs))
        });
        for (file, manifest) in read {
            let declared = manifest.name.clone().unwrap_or_else(|| folder_name(file));
            // An earlier root overrides a skill, but two folders side by side are two skills.
            let name = match self.taken.get(&declared.to_lowercase()) {
                Some((root, _)) if *root == rank && !is_nested(file) => folder_name(file),
                _ => declared,
            };
            self.admit(rank, name, file, &manifest);
        }
    }

    /// `resolved` is `folder` with its links followed.
    fn walk(&mut self, folder: &Path, resolved: &Path, depth: usize, files: &mut Vec<PathBuf>) {
        self.stamps.push((folder.to_owned(), Stamp::take(folder)));
        if self.folders_left == 0 || !self.visited.insert(resolved.to_owned()) {
            return;
        }
        self.folders_left -= 1;
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(DirEntry::file_name);
        let named = |entry: &DirEntry| entry.file_name().to_ascii_lowercase();
        if let Some(file) = entries.iter().find(|entry| named(entry) == "skill.md") {
            self.stamps.push((file.path(), Stamp::take(&file.path())));
            files.push(file.path());
        }
        for entry in entries.iter().filter(|_| depth < MAX_DEPTH) {
            let (name, path) = (named(entry), entry.path());
            let resolved = match entry.file_type() {
                _ if name.as_encoded_bytes().starts_with(b".") || name == "node_modules" => {
                    continue;
                }
                Ok(kind) if kind.is_dir() => resolved.join(entry.file_name()),
                Ok(kind) if kind.is_symlink() && path.is_dir() => real(&path),
                _ => continue,
            };
            self.walk(&path, &resolved, depth + 1, files);
        }
    }

    fn manifest(&mut self, file: &Path) -> Option<Arc<Manifest>> {
        let read = self.read(file).and_then(|manifest| match manifest.description {
            Some(_) => Ok(manifest),
            None => Err("it has no description and no text".to_owned()),
        });
        let location = self.location(file);
        read.map_err(|why| self.skills.skipped.push(broken(&folder_name(file), &location, why)))
            .ok()
    }

    fn read(&self, file: &Path) -> Result<Arc<Manifest>, String> {
        if file.is_symlink() {
            let target = real(file);
            self.locator.permit(&target)?;
            if self.locator.is_private(&target) && target.file_name() != file.file_name() {
                return Err("it links to private memory".to_owned());
            }
        }
        if !file.is_file() {
            return Err("it is not a file".to_owned());
        }
        let manifest = self.index.manifests.get(file, |text| Manifest::parse(&text));
        manifest.map_err(|error| error.to_string())
    }

    fn admit(&mut self, rank: usize, name: String, file: &Path, manifest: &Manifest) {
        let location = self.location(file);
        let holder = self.taken.entry(name.to_lowercase()).or_insert((rank, location.clone()));
        let reason = if holder.1 != location {
            Some(SkipReason::Shadowed(holder.1.clone()))
        } else if manifest.for_user_only {
            Some(SkipReason::Gated("it sets disable-model-invocation".to_owned()))
        } else {
            self.index.gates.obstacle(&name, &manifest.gates).map(SkipReason::Gated)
        };
        match reason {
            Some(reason) => self.skills.skipped.push(SkippedSkill { name, location, reason }),
            None => {
                let description = manifest.description.clone().unwrap_or_default();
                self.skills.usable.push(Skill { name, description, location });
            }
        }
    }

    fn location(&self, file: &Path) -> String {
        file.strip_prefix(self.locator.root()).unwrap_or(file).display().to_string()
    }
}

fn folder_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

fn broken(name: &str, location: &str, problem: impl ToString) -> SkippedSkill {
    let reason = SkipReason::Broken(problem.to_string());
    SkippedSkill { name: name.to_owned(), location: location.to_owned(), reason }
}
