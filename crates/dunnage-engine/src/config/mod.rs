//! The config: found, layered, checked, and settled into one [`Alias`] for each model.
//!
//! A setting is one field in [`settings`]. If OpenClaw has it too, it is also one line in the table
//! of what is taken from openclaw.json.

mod agent_profiles;
mod alias;
mod catalogue;
mod cost;
mod document;
mod env;
mod error;
mod layers;
mod profile;
mod providers;
mod quirks;
pub mod settings;
mod starter;
mod tools;
mod values;

use std::fmt;
use std::path::{self, Path, PathBuf};

pub use alias::{Alias, OURSELVES, TokenizerSpec};
use document::{Document, Watched};
pub use env::Env;
pub use error::{ConfigError, Mistake, Place, nearest};
pub(crate) use error::{choose, is_safe_to_show};
use indexmap::IndexMap;
use layers::Layers;
pub use profile::Breadth;
use serde_json::Value;
pub use settings::{Compat, ContextProfile, Settings};
pub use starter::{NewModel, Starter, StarterError};
pub use tools::ConfiguredTool;
pub use values::{
    Allowed, Count, Embeddings, Flag, Parameters, PrimaryModel, Template, Variable, WorkspaceFile,
    WorkspacePath,
};

use crate::packs::{Bindings, Snapshot};
use crate::secret::Secret;
use crate::session::{Privacy, SessionKey};
use crate::syntax::Syntax;
use crate::text;

/// What the command line says about where things are.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub config: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
}

pub struct Config {
    /// As written. [`Self::expand`], [`Self::secret`] and [`Self::path`] read a [`Template`].
    pub settings: Settings,
    pub tools: IndexMap<String, ConfiguredTool>,
    aliases: Vec<Alias>,
    bindings: Bindings,
    packs: Snapshot,
    home: PathBuf,
    folder: PathBuf,
    workspace: Option<PathBuf>,
    env: Env,
    layers: Layers,
    watched: Watched,
}

impl Config {
    /// A home without a config gives an empty one, which serves whatever needs no model.
    pub fn load(sources: &Sources) -> Result<Self, ConfigError> {
        Self::load_with(sources, Env::of_process())
    }

    pub fn load_with(sources: &Sources, mut env: Env) -> Result<Self, ConfigError> {
        let absolute = |path: &PathBuf| path::absolute(path).unwrap_or_else(|_| path.clone());
        let file = sources.config.as_ref().map(absolute);
        let beside_file = file.as_deref().and_then(Path::parent).map(Path::to_owned);
        let home = env.home().or(beside_file.clone()).ok_or(ConfigError::NoHome)?;
        let folder = beside_file.unwrap_or_else(|| home.clone());

        let mut watched = Watched::default();
        let layers = match &file {
            Some(file) => named_layer(file, &mut watched)?,
            None => Layers {
                openclaw: first_present(&home, &["openclaw.json"], &mut watched)?,
                own: first_present(&home, &["config.yaml", "config.yml"], &mut watched)?,
            },
        };
        let dotenv = folder.join(".env");
        if !dotenv.is_dir()
            && let Some(text) = text::read_if_present(watched.add(&dotenv))?
        {
            env.add_dotenv(&dotenv, &text)?;
        }
        if let Some(openclaw) = &layers.openclaw {
            env.add_openclaw(&openclaw.value["env"]);
        }

        let mut config = Self {
            settings: layers.settings()?,
            tools: IndexMap::new(),
            aliases: Vec::new(),
            bindings: Bindings::default(),
            packs: Snapshot::default(),
            workspace: sources.workspace.as_ref().map(absolute),
            home,
            folder,
            env,
            layers,
            watched,
        };
        config.tools = config.resolve_tools()?;
        config.aliases = config.resolve_aliases()?;
        config.check_own_apis()?;
        config.check_named_aliases()?;
        config.load_packs()?;
        Ok(config)
    }

    /// In the order of the config.
    pub fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    /// The alias of that name or `provider/model`, or without one the default.
    pub fn alias(&self, name: Option<&str>) -> Result<&Alias, ConfigError> {
        let first = self.aliases.first().ok_or_else(|| match self.layers {
            Layers { openclaw: None, own: None } => ConfigError::NotFound(self.home.clone()),
            _ => ConfigError::NoAliases,
        })?;
        match (name, &self.settings.models.default) {
            (Some(name), _) => self.find(name),
            (None, Some(default)) => self.find(&self.fill(default)?),
            (None, None) => {
                let primary = self.primary_model().unwrap_or_default();
                let of_primary = self.aliases.iter().find(|alias| alias.reference() == primary);
                Ok(self.find(&primary).ok().or(of_primary).unwrap_or(first))
            }
        }
    }

    /// The alias that `compaction.model` names.
    pub(crate) fn summariser(&self) -> Option<Result<&Alias, ConfigError>> {
        self.settings.compaction.model.as_ref().map(|name| self.find(&self.fill(name)?))
    }

    fn find(&self, name: &str) -> Result<&Alias, ConfigError> {
        let own_name = name.strip_prefix(&format!("{}/", OURSELVES)).unwrap_or(name);
        if let Some(alias) = self.aliases.iter().find(|alias| alias.name == own_name) {
            return Ok(alias);
        }
        let (of_model, others): (Vec<_>, Vec<_>) =
            self.aliases.iter().partition(|alias| alias.reference() == name);
        let names = |aliases: &[&Alias]| aliases.iter().map(|alias| alias.name.clone()).collect();
        let name = name.to_owned();
        match of_model[..] {
            [alias] => Ok(alias),
            [] => Err(ConfigError::UnknownAlias { name, known: names(&others) }),
            _ => Err(ConfigError::AmbiguousModel { name, aliases: names(&of_model) }),
        }
    }

    fn check_named_aliases(&self) -> Result<(), ConfigError> {
        let named = [
            (["models", "default"], &self.settings.models.default),
            (["compaction", "model"], &self.settings.compaction.model),
        ];
        for (path, name) in named {
            if let Some((name, None)) = name.as_ref().map(|name| self.env.fill(name))
                && self.find(&name).is_err()
            {
                let known: Vec<&str> = self.aliases.iter().map(|alias| &*alias.name).collect();
                let problem = format!("{} does not name an alias", path.join("."));
                let hint = error::choose(&name, &known);
                return Err(ConfigError::at(self.layers.place(&path), problem, hint));
            }
        }
        Ok(())
    }

    pub fn workspace_dir(&self, agent: &str) -> Result<PathBuf, ConfigError> {
        let beside = self.folder.join("workspace");
        let default = if beside.is_dir() { beside } else { self.folder.clone() };
        Ok(self.chosen_workspace(agent)?.unwrap_or(default))
    }

    /// The workspace, if the command line or the config says where it is.
    pub(crate) fn chosen_workspace(&self, agent: &str) -> Result<Option<PathBuf>, ConfigError> {
        if self.workspace.is_some() {
            return Ok(self.workspace.clone());
        }
        let agents = &self.settings.agents;
        let shared = agents.defaults.workspace.as_ref();
        if let Some(folder) = agents.get(agent).and_then(|agent| agent.workspace.as_ref()) {
            return self.path(folder).map(Some);
        }
        if agents.is_set_apart(agent) {
            let own = match shared {
                Some(folder) => self.path(folder)?.join(agent),
                None => self.folder.join(format!("workspace-{agent}")),
            };
            if own.is_dir() {
                return Ok(Some(own));
            }
        }
        self.settings.workspace.as_ref().or(shared).map(|folder| self.path(folder)).transpose()
    }

    /// Whether a session is private, once its door has checked that the caller is the owner.
    pub fn privacy(&self, session: &SessionKey) -> Privacy {
        session.privacy(&self.settings.memory.share_with)
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The folder of the config, which its relative paths start from.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Dunnage's own folder. It may not exist yet.
    pub fn data_dir(&self) -> PathBuf {
        self.home.join("dunnage")
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    /// Every file that was read, and those that were looked for.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.watched.0.iter().map(|(file, _)| file.as_path())
    }

    /// False if loading again might give another config. It costs one `stat` a file.
    pub fn is_current(&self) -> bool {
        self.watched.0.iter().all(|(file, stamp)| stamp.holds(file)) && self.packs.is_current()
    }

    pub fn expand(&self, template: &Template) -> Result<String, ConfigError> {
        match template {
            Template::Text(text) => self.fill(text),
            Template::Reference => Err(ConfigError::at(
                None,
                "a key is kept by one of OpenClaw's secret providers, which Dunnage cannot ask",
                "Give the same setting in config.yaml, as ${NAME} of an environment variable",
            )),
        }
    }

    pub fn secret(&self, template: &Template) -> Result<Secret, ConfigError> {
        self.expand(template).map(|key| Secret::new(key.trim()))
    }

    pub fn path(&self, template: &Template) -> Result<PathBuf, ConfigError> {
        Ok(self.env.resolve(&self.folder, &self.expand(template)?))
    }

    fn fill(&self, text: &str) -> Result<String, ConfigError> {
        match self.env.fill(text) {
            (filled, None) => Ok(filled),
            (_, Some(name)) => Err(ConfigError::at(
                self.layers.place_of_text(text),
                format!("the environment variable {name} is not set"),
                format!("Export it, or put it in {}", self.folder.join(".env").display()),
            )),
        }
    }

    /// The whole of openclaw.json, which a skill's `requires.config` asks about.
    pub fn openclaw(&self) -> &Value {
        self.layers.openclaw.as_ref().map_or(&Value::Null, |document| &document.value)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = f.debug_struct("Config");
        config.field("folder", &self.folder).field("aliases", &self.aliases).finish_non_exhaustive()
    }
}

/// A JSON file is OpenClaw's, unless it has aliases where only we allow them.
fn named_layer(file: &Path, watched: &mut Watched) -> Result<Layers, ConfigError> {
    let document = Document::load(file, text::read(watched.add(file))?, watched)?;
    let is_own =
        document::syntax_of(file) == Syntax::Yaml || !document.value["models"]["aliases"].is_null();
    Ok(match is_own {
        true => Layers { own: Some(document), openclaw: None },
        false => Layers { openclaw: Some(document), own: None },
    })
}

fn first_present(
    home: &Path,
    names: &[&str],
    watched: &mut Watched,
) -> Result<Option<Document>, ConfigError> {
    for file in names.iter().map(|name| home.join(name)) {
        if let Some(text) = text::read_if_present(watched.add(&file))? {
            return Document::load(&file, text, watched).map(Some);
        }
    }
    Ok(None)
}
