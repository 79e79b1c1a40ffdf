//! Agent Profiles: packs that say how to run a model.
//!
//! A [`Library`] knows where packs are, and resolves one with its ancestors into a [`Profile`].
//! When a config loads, the profiles that it could select are resolved into a [`Snapshot`]. Requests
//! see only that, so they read no pack, and cost the same however many are installed.

mod check;
mod install;
mod library;
mod pack;
mod select;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use check::json_schema;
use dunnage_core::draft::Document;
use dunnage_core::policy::{BASE_PROFILE, Setting};
use dunnage_core::request::Request;
use dunnage_core::wire::{Level, ThinkingWish};
pub use install::{InstallError, install};
pub use library::{Library, Origin};
pub(crate) use select::Bindings;
pub use select::{Candidate, ModelIdentity, Rule, Selector, SizeClass};

use crate::config::{Alias, Mistake};
use crate::text::Stamp;

/// For each watched file, how long the last look at them all holds. A `stat` takes a few hundredths
/// of this, so looking costs a busy gateway the same small share however many packs are bound.
const TRUST_PER_FILE: Duration = Duration::from_micros(200);

/// A pack laid over its ancestors. Each field names the pack that it came from.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Its own id, then its parent's, and so on.
    pub chain: Vec<String>,
    /// Covers profile.yaml and the prompt of every pack in the chain.
    pub digest: String,
    pub system_prompt: Option<Setting<Document>>,
    pub thinking_level: Option<Setting<Level>>,
    pub lean_tools: Option<Setting<bool>>,
    /// Shown, but changes nothing.
    pub context_posture: Option<Setting<String>>,
}

/// Why a profile cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Agent Profile '{id}' cannot be used{}", faults.iter().map(|fault| format!("\n{fault}")).collect::<String>())]
pub struct Broken {
    pub id: String,
    pub faults: Vec<Mistake>,
}

impl Profile {
    pub fn id(&self) -> &str {
        self.chain.first().map_or(BASE_PROFILE, String::as_str)
    }

    /// Narrows the policy of `alias` for `request`. The prompt is added with the rest of the draft.
    pub(crate) fn apply(&self, alias: &mut Alias, request: &Request) {
        alias.policy.agent_profile = self.id().to_owned();
        alias.policy.thinking = self.thinking_level.as_ref().map(|Setting { value, source }| {
            // Ollama lets any model be told not to think, and refuses a level for most.
            let is_supported = alias.reasoning.unwrap_or(!alias.is_ollama || *value == Level::Off);
            Setting::new(ThinkingWish { level: *value, is_supported }, source.clone())
        });
        if let Some(Setting { value: true, source }) = &self.lean_tools {
            alias.policy.make_lean(source, request);
        }
    }
}

/// Every profile that a config could select, as it was when the config loaded.
#[derive(Default)]
pub(crate) struct Snapshot {
    profiles: HashMap<String, Result<Arc<Profile>, Broken>>,
    watched: Vec<(PathBuf, Stamp)>,
    trusted_until: Mutex<Option<Instant>>,
}

impl Snapshot {
    pub(crate) fn take(mut library: Library, ids: impl IntoIterator<Item = String>) -> Self {
        let mut profiles = HashMap::new();
        for id in ids {
            profiles.entry(id).or_insert_with_key(|id| library.resolve(id).map(Arc::new));
        }
        Self { profiles, watched: library.into_watched(), trusted_until: Mutex::default() }
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Profile>, Broken> {
        self.profiles.get(id).cloned().unwrap_or_else(|| Err(library::unknown(id, Vec::new())))
    }

    pub(crate) fn is_current(&self) -> bool {
        let mut trusted_until = self.trusted_until.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if trusted_until.is_some_and(|until| now < until) {
            return true;
        }
        let holds = self.watched.iter().all(|(path, stamp)| stamp.holds(path));
        *trusted_until = holds.then(|| now + TRUST_PER_FILE * self.watched.len() as u32);
        holds
    }
}
