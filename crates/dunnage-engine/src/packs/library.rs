//! Where packs are, and what one amounts to once it is laid over its ancestors.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use dunnage_core::draft::{Document, Standing};
use dunnage_core::policy::Setting;

use super::check::is_id;
use super::pack::{MANIFEST, Pack, sha256};
use super::{Broken, Profile};
use crate::config::{Config, ConfigError, Mistake, nearest};
use crate::text::Stamp;

const BUILT_IN: [(&str, &str); 4] = [
    ("openclaw/base", include_str!("builtin/base/profile.yaml")),
    ("openclaw/small", include_str!("builtin/small/profile.yaml")),
    ("openclaw/medium", include_str!("builtin/medium/profile.yaml")),
    ("openclaw/large", include_str!("builtin/large/profile.yaml")),
];

const MAX_CHAIN: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// With the text of its profile.yaml.
    BuiltIn(&'static str),
    Installed(PathBuf),
    Folder(PathBuf),
}

pub struct Library {
    /// Holds `NAMESPACE/NAME`, so that an installed pack is found without looking at the others.
    installed: PathBuf,
    /// The packs in `agentProfiles.dirs`, by id.
    folders: BTreeMap<String, Vec<PathBuf>>,
    /// Those too broken to have an id.
    nameless: Vec<PathBuf>,
    /// The ids of packs on trial, which stand in for installed ones.
    on_trial: BTreeSet<String>,
    pins: HashMap<String, String>,
    watched: HashMap<PathBuf, Stamp>,
}

impl Library {
    pub fn open(config: &Config) -> Result<Self, ConfigError> {
        let settings = &config.settings.agent_profiles;
        let lowered = |(id, pin): (&String, &String)| (id.to_lowercase(), pin.to_lowercase());
        let mut library = Self {
            installed: config.data_dir().join("profiles"),
            folders: BTreeMap::new(),
            nameless: Vec::new(),
            on_trial: BTreeSet::new(),
            pins: settings.pins.iter().map(lowered).collect(),
            watched: HashMap::new(),
        };
        for dir in &settings.dirs {
            let dir = config.path(dir)?;
            library.watch(dir.clone());
            let folders = if dir.join(MANIFEST).exists() { vec![dir] } else { sub_folders(&dir) };
            folders.iter().for_each(|folder| drop(library.add(folder)));
        }
        Ok(library)
    }

    /// Checks the packs in `folders`, which may extend each other. Pins are left aside: they say
    /// what may be used here, not what is valid.
    pub fn validate(mut self, folders: &[PathBuf]) -> Vec<Result<Profile, Broken>> {
        self.pins.clear();
        folders.iter().for_each(|folder| self.put_on_trial(folder));
        folders.iter().map(|folder| self.lay(Pack::read(folder))).collect()
    }

    /// The ids of all packs that have one.
    pub fn ids(&self) -> BTreeSet<String> {
        let installed = sub_folders(&self.installed);
        let installed = installed.iter().flat_map(|namespace| sub_folders(namespace));
        let id =
            |folder: PathBuf| Some(folder.strip_prefix(&self.installed).ok()?.to_str()?.into());
        (BUILT_IN.iter().map(|(id, _)| (*id).to_owned()))
            .chain(self.folders.keys().cloned())
            .chain(installed.filter_map(id))
            .collect()
    }

    /// The packs that are too broken to have an id, each under the name of its folder.
    pub fn nameless(&self) -> Vec<Broken> {
        let broken = |folder: &PathBuf| Broken {
            id: folder.display().to_string(),
            faults: Pack::read(folder).faults,
        };
        self.nameless.iter().map(broken).collect()
    }

    /// More than one is a fault.
    pub fn origins(&self, id: &str) -> Vec<Origin> {
        let built_in = BUILT_IN.iter().find(|(own, _)| *own == id);
        let installed = Some(self.installed_at(id))
            .filter(|folder| is_id(id) && !self.on_trial.contains(id) && folder.is_dir());
        (built_in.map(|(_, text)| Origin::BuiltIn(text)).into_iter())
            .chain(installed.map(Origin::Installed))
            .chain(self.folders.get(id).into_iter().flatten().cloned().map(Origin::Folder))
            .collect()
    }

    pub fn resolve(&mut self, id: &str) -> Result<Profile, Broken> {
        let id = id.trim().to_lowercase();
        let Some(pack) = self.read(&id) else {
            let mut broken = unknown(&id, self.ids());
            broken.faults.extend(self.nameless().into_iter().flat_map(|pack| pack.faults));
            return Err(broken);
        };
        self.lay(pack).map_err(|broken| Broken { id, ..broken })
    }

    pub(super) fn installed_at(&self, id: &str) -> PathBuf {
        self.installed.join(id)
    }

    pub(super) fn put_on_trial(&mut self, folder: &Path) {
        let id = self.add(folder);
        self.on_trial.extend(id);
    }

    /// The files that decided what was resolved.
    pub(super) fn into_watched(self) -> Vec<(PathBuf, Stamp)> {
        self.watched.into_iter().collect()
    }

    /// Lays `pack` over its ancestors. A fault in any of them is a fault of the whole.
    pub(super) fn lay(&mut self, pack: Pack) -> Result<Profile, Broken> {
        let mut chain = self.ancestry(pack);
        let mut profile = Profile::default();
        for pack in chain.iter_mut().rev() {
            profile = profile.overlaid(pack);
            if self.pins.get(profile.id()).is_some_and(|pin| *pin != profile.digest) {
                let problem = format!("'{}' does not match its pin in the config", profile.id());
                let hint = format!("If the change is meant, pin {}", profile.digest);
                pack.checker().fault(&[], problem, hint);
            }
        }
        let line = |fault: &Mistake| fault.place.as_ref().map(|place| place.line);
        chain.iter_mut().for_each(|pack| pack.faults.sort_by_key(line));
        let faults: Vec<Mistake> = chain.into_iter().flat_map(|pack| pack.faults).collect();
        if faults.is_empty() {
            Ok(profile)
        } else {
            Err(Broken { id: profile.id().into(), faults })
        }
    }

    /// `pack`, then its parent, and so on, for as far as they can be followed.
    fn ancestry(&mut self, mut pack: Pack) -> Vec<Pack> {
        let mut chain = Vec::<Pack>::new();
        loop {
            let origins = self.origins(&pack.name());
            if let [first, second, ..] = &origins[..] {
                let problem = format!("two packs have the id '{}'", pack.name());
                let hint = format!("Rename or remove one of them: {first}, {second}");
                pack.checker().fault(&["metadata", "name"], problem, hint);
            }
            let mut ids: Vec<String> = chain.iter().chain([&pack]).map(Pack::name).collect();
            let parent = pack.manifest.parent.clone().map(|parent| {
                if ids.contains(&parent) {
                    ids.push(parent);
                    Err((format!("extends makes a cycle: {}", ids.join(" → ")), "Remove one link"))
                } else if ids.len() == MAX_CHAIN {
                    Err((format!("extends is more than {MAX_CHAIN} packs deep"), "Merge some"))
                } else {
                    let hint = "Install it first, or keep it in one of agentProfiles.dirs";
                    self.read(&parent).ok_or((format!("unknown parent '{parent}'"), hint))
                }
            });
            let parent = parent.and_then(|parent| {
                parent
                    .map_err(|(problem, hint)| pack.checker().fault(&["extends"], problem, hint))
                    .ok()
            });
            chain.push(pack);
            match parent {
                Some(parent) => pack = parent,
                None => return chain,
            }
        }
    }

    fn read(&mut self, id: &str) -> Option<Pack> {
        if is_id(id) && BUILT_IN.iter().all(|(own, _)| *own != id) {
            self.watch(self.installed_at(id));
        }
        let origins = self.origins(id);
        if origins.len() != 1 {
            // An edit to any of them might give it this id, or take it away.
            let folders = self.folders.values().flatten().chain(&self.nameless);
            let manifests: Vec<PathBuf> = folders.map(|folder| folder.join(MANIFEST)).collect();
            manifests.into_iter().for_each(|manifest| self.watch(manifest));
        }
        let mut pack = match origins.last()? {
            Origin::BuiltIn(text) => Pack::built_in(id, text),
            // An install swaps the link, and must not be seen halfway.
            Origin::Installed(link) => Pack::read(&link.canonicalize().ok()?),
            Origin::Folder(folder) => Pack::read(folder),
        };
        if pack.manifest.id.as_ref().is_some_and(|own| own != id) {
            let problem = format!("the pack that was installed as '{id}' now has another id");
            pack.checker().fault(&["metadata"], problem, "Install it again");
        }
        pack.manifest.id = Some(id.to_owned());
        for (path, stamp) in pack.stamps.drain(..) {
            self.watched.entry(path).or_insert(stamp);
        }
        Some(pack)
    }

    /// Returns the pack's id, if it has one.
    fn add(&mut self, folder: &Path) -> Option<String> {
        let id = Pack::read_manifest(folder).manifest.id;
        let known = match &id {
            Some(id) => self.folders.entry(id.clone()).or_default(),
            None => &mut self.nameless,
        };
        let is_same = |other: &PathBuf| other.canonicalize().ok() == folder.canonicalize().ok();
        if id.is_none() || !known.iter().any(is_same) {
            known.push(folder.to_owned());
        }
        id
    }

    fn watch(&mut self, path: PathBuf) {
        self.watched.entry(path).or_insert_with_key(|path| Stamp::take(path));
    }
}

impl Profile {
    /// Each field is inherited or replaced whole.
    fn overlaid(self, pack: &Pack) -> Self {
        fn from<T>(id: &str, value: Option<T>) -> Option<Setting<T>> {
            value.map(|value| Setting::new(value, id.to_owned()))
        }
        let (id, manifest) = (pack.name(), &pack.manifest);
        let document =
            |text| Document::instructions(format!("Agent Profile {id}"), Standing::Plain, text);
        let prompt = pack.prompt.as_deref();
        Self {
            digest: sha256([&self.digest, "\0", &pack.text, "\0", prompt.unwrap_or_default()]),
            system_prompt: from(&id, prompt.map(document)).or(self.system_prompt),
            thinking_level: from(&id, manifest.thinking_level).or(self.thinking_level),
            lean_tools: from(&id, manifest.lean_tools).or(self.lean_tools),
            context_posture: from(&id, manifest.context_posture.clone()).or(self.context_posture),
            chain: [id].into_iter().chain(self.chain).collect(),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(_) => f.write_str("built in"),
            Self::Installed(folder) | Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}

pub(super) fn unknown(id: &str, known: impl IntoIterator<Item = String>) -> Broken {
    let known = Vec::from_iter(known);
    let hint = match nearest(id, known.iter().map(String::as_str)) {
        Some(near) => format!("Did you mean '{near}'?"),
        None => "Run `dunnage profile install DIR`, or add a folder to agentProfiles.dirs".into(),
    };
    let problem = format!("no pack has the id '{id}'");
    Broken { id: id.to_owned(), faults: vec![Mistake { place: None, problem, hint }] }
}

/// In order of name, without the hidden ones.
fn sub_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut folders: Vec<PathBuf> =
        shown.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}
