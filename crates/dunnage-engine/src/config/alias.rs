//! A model alias, with everything about it settled.

use std::path::PathBuf;

use dunnage_core::count::Calibration;
use dunnage_core::policy::{FileLimits, Policy, Selection, Setting};
use indexmap::IndexMap;

use super::error::{ConfigError, nearest};
use super::profile::Breadth;
use super::settings::{AliasSettings, ContextProfile, Cost};
use super::values::Count;
use super::{Config, catalogue};
use crate::packs::{ModelIdentity, SizeClass};

/// The provider under which OpenClaw reaches our own gateway.
pub const OURSELVES: &str = "dunnage";

const CATALOGUE: &str = "catalogue";

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    /// Empty if the config names none.
    pub provider: String,
    pub policy: Policy,
    pub tokenizer: TokenizerSpec,
    pub profile: Option<ContextProfile>,
    pub inject_workspace: bool,
    /// As written: an id, or `auto`.
    pub agent_profile: Option<String>,
    pub identity: ModelIdentity,
    /// Whether the model takes a thinking level, if that is known.
    pub reasoning: Option<bool>,
    pub(crate) is_ollama: bool,
    pub cost: Cost,
    /// What `compat.supportsTools` says.
    pub(super) supports_tools: Option<bool>,
    pub(crate) calibration: Calibration,
}

/// How a model's tokens are counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TokenizerSpec {
    O200k,
    Cl100k,
    /// Holds tokenizer.json.
    Folder(PathBuf),
    /// A Hugging Face model id.
    Hub(String),
    Unknown,
}

impl TokenizerSpec {
    pub(crate) fn built_in(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "o200k_base" => Some(Self::O200k),
            "cl100k_base" => Some(Self::Cl100k),
            _ => None,
        }
    }
}

impl Alias {
    pub fn breadth(&self) -> Breadth {
        self.profile.as_ref().map_or(Breadth::Full, ContextProfile::breadth)
    }

    /// Whether memories are recalled for its messages.
    pub fn recalls(&self) -> bool {
        self.profile.as_ref().is_none_or(ContextProfile::recalls)
    }

    pub(crate) fn has_configured_window(&self) -> bool {
        self.policy.window.as_ref().is_some_and(|window| window.source != CATALOGUE)
    }

    /// Makes it chat-only, unless the config says that it has tools.
    pub(crate) fn do_without_tools(&mut self, source: &'static str) {
        let profile = self.profile.clone().unwrap_or_default();
        if profile.tools.is_none() && self.supports_tools != Some(true) {
            self.policy.tools = Setting::new(Selection::None, source);
            if profile.skills.is_none() {
                self.policy.skills = Setting::new(Selection::None, source);
            }
        }
    }

    /// `provider/model`
    pub fn reference(&self) -> String {
        format!("{}/{}", self.provider, self.policy.model)
    }
}

impl Config {
    /// Our own aliases, then OpenClaw's. One of ours with the name of one of OpenClaw's adds to it.
    pub(super) fn resolve_aliases(&self) -> Result<Vec<Alias>, ConfigError> {
        let mut written = self.settings.models.aliases.clone();
        for (reference, entry) in &self.settings.agents.defaults.models {
            add_reference(&mut written, entry.alias.as_ref().unwrap_or(reference), reference);
        }
        let mut aliases = self.resolve_each(&written)?;

        // OpenClaw needs no alias for its primary model, nor for any that a provider lists.
        let mut unnamed = IndexMap::new();
        let providers = self.settings.models.providers.iter().filter(|_| written.is_empty());
        let listed = providers.flat_map(|(name, provider)| {
            provider.models.iter().map(move |model| format!("{name}/{}", model.id))
        });
        for reference in self.primary_model().into_iter().chain(listed) {
            if !aliases.iter().any(|alias| [&alias.name, &alias.reference()].contains(&&reference))
            {
                add_reference(&mut unnamed, &reference, &reference);
            }
        }
        aliases.extend(self.resolve_each(&unnamed)?);
        Ok(aliases)
    }

    /// The model of `memory.embeddings`, which is reached like any other.
    pub(crate) fn embeddings_alias(
        &self,
        provider: &str,
        model: &str,
    ) -> Result<Alias, ConfigError> {
        let (provider, model) = (Some(provider.to_owned()), Some(model.to_owned()));
        self.resolve_alias(
            "memory.embeddings",
            &AliasSettings { provider, model, ..Default::default() },
        )
    }

    pub(super) fn primary_model(&self) -> Option<String> {
        let primary = self.settings.agents.defaults.model.as_ref()?.0.as_ref()?;
        let primary = self.env.fill(primary).0;
        // An alias that exists for being the primary model outlives being chosen through us.
        Some(primary.strip_prefix(&format!("{OURSELVES}/")).unwrap_or(&primary).to_owned())
    }

    fn resolve_each(
        &self,
        written: &IndexMap<String, AliasSettings>,
    ) -> Result<Vec<Alias>, ConfigError> {
        written.iter().map(|(name, written)| self.resolve_alias(name, written)).collect()
    }

    fn resolve_alias(&self, name: &str, written: &AliasSettings) -> Result<Alias, ConfigError> {
        // A variable that is not set stays as written, and fails only a request for this alias.
        let model = self.env.fill(written.model.as_deref().unwrap_or(name)).0;
        let (provider, model) = match &written.provider {
            Some(provider) => (self.env.fill(provider).0, model.as_str()),
            None => model
                .split_once('/')
                .map_or((String::new(), &*model), |(provider, model)| (provider.to_owned(), model)),
        };
        let entry = self.model_entry(&provider, model);
        let known = catalogue::look_up(model);
        let number = |count: Option<Count>| count.map(|count| count.0);
        let windows = [
            (number(written.context_window), "contextWindow"),
            (number(entry.and_then(|entry| entry.context_window)), "provider's model entry"),
            (known.as_ref().map(|known| known.window), CATALOGUE),
        ];

        let mut policy = Policy::new(model, self.dialect_or_default(&provider, model));
        policy.alias = name.to_owned();
        policy.window =
            windows.into_iter().find_map(|(window, source)| Some(Setting::new(window?, source)));
        policy.max_tokens = number(written.max_tokens.or(entry.and_then(|entry| entry.max_tokens)))
            .or(known.as_ref().map(|known| known.max_tokens));
        policy.file_limits = self.file_limits();
        if let Some(profile) = &written.context_profile {
            const SOURCE: &str = "contextProfile";
            policy.files = profile.files().map(|files| Setting::new(files, SOURCE));
            policy.tools = Setting::new(profile.allowed_tools(), SOURCE);
            policy.skills = Setting::new(profile.allowed_skills(), SOURCE);
            policy.max_prompt_tokens = number(profile.max_prompt_tokens);
        }
        let tokenizer = match &written.tokenizer {
            Some(tokenizer) => self.tokenizer(name, tokenizer)?,
            None => known.and_then(|known| known.tokenizer).unwrap_or(TokenizerSpec::Unknown),
        };
        let size_class = written.parameters.map(|parameters| SizeClass::of(parameters.0));
        let mut alias = Alias {
            agent_profile: written.agent_profile.clone(),
            identity: ModelIdentity {
                artifact_digest: written.artifact_digest.clone(),
                canonical_id: written.canonical_model_id.as_deref().unwrap_or(model).to_owned(),
                family: written.family.clone(),
                size_class: size_class.map(|class| Setting::new(class, "parameters")),
            },
            reasoning: written
                .reasoning
                .or(entry.and_then(|entry| entry.reasoning))
                .map(|flag| flag.0),
            is_ollama: self.is_ollama(&provider, model),
            name: name.to_owned(),
            provider,
            policy,
            tokenizer,
            profile: written.context_profile.clone(),
            inject_workspace: written.inject_workspace.0,
            cost: written.cost.clone().or_else(|| entry?.cost.clone()).unwrap_or_default(),
            supports_tools: None,
            calibration: Calibration::default(),
        };
        self.settle_quirks(&mut alias, &written.compat);
        Ok(alias)
    }

    pub fn file_limits(&self) -> FileLimits {
        let (own, openclaw) = (&self.settings, &self.settings.agents.defaults);
        let each = own.bootstrap_max_chars.or(openclaw.bootstrap_max_chars);
        let total = own.bootstrap_total_max_chars.or(openclaw.bootstrap_total_max_chars);
        let default = FileLimits::default();
        FileLimits {
            chars_each: each.map_or(default.chars_each, |chars| chars.0),
            chars_total: total.map_or(default.chars_total, |chars| chars.0),
        }
    }

    fn tokenizer(&self, alias: &str, written: &str) -> Result<TokenizerSpec, ConfigError> {
        let name = self.env.fill(written).0;
        let mut folder = self.env.resolve(&self.folder, &name);
        let names_the_file = folder.ends_with("tokenizer.json") && folder.pop();
        let is_id_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_id = name.split('/').count() == 2 && name.split('/').all(is_id_part);
        if let Some(built_in) = TokenizerSpec::built_in(&name) {
            Ok(built_in)
        } else if is_id && !names_the_file && !folder.is_dir() {
            Ok(TokenizerSpec::Hub(name))
        } else if folder.is_dir() || name.contains(['/', '\\', '$']) {
            Ok(TokenizerSpec::Folder(folder))
        } else {
            let hint = match nearest(&name, ["o200k_base", "cl100k_base"]) {
                Some(near) => format!("Did you mean '{near}'?"),
                None => {
                    "Use o200k_base, cl100k_base, a Hugging Face owner/model or a folder".into()
                }
            };
            let place = self.layers.place(&["models", "aliases", alias, "tokenizer"]);
            Err(ConfigError::at(place, format!("alias '{alias}' has an unknown tokenizer"), hint))
        }
    }
}

/// Gives the alias `name` the provider and model of a `provider/model`, unless it has its own.
fn add_reference(aliases: &mut IndexMap<String, AliasSettings>, name: &str, reference: &str) {
    let Some((provider, model)) = reference.split_once('/') else { return };
    if provider != OURSELVES && model != "*" {
        let alias = aliases.entry(name.to_owned()).or_default();
        if alias.model.as_ref().is_none_or(|own| !own.contains('/')) {
            alias.provider.get_or_insert_with(|| provider.to_owned());
        }
        alias.model.get_or_insert_with(|| model.to_owned());
    }
}
