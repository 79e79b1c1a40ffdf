//! Whether this machine has what a skill says it requires.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dunnage_core::policy::Selection;
use indexmap::IndexMap;
use serde_json::Value;

use crate::config::settings::SkillEntry;
use crate::config::{Config, Env};

/// The names that skills give to the system that we run on.
const THIS_SYSTEM: &[&str] =
    if cfg!(target_os = "macos") { &["darwin", "macos", "mac"] } else { &[std::env::consts::OS] };

pub(super) struct Gates {
    env: Env,
    /// The folders of PATH.
    pub(super) programs: Vec<PathBuf>,
    allowed: Selection,
    entries: IndexMap<String, SkillEntry>,
    openclaw: Value,
}

impl Gates {
    pub(super) fn new(config: &Config, agent: &str) -> Self {
        let agents = &config.settings.agents;
        let allowed = agents.get(agent).and_then(|agent| agent.skills.as_ref());
        Self {
            env: config.env().clone(),
            programs: config
                .env()
                .get("PATH")
                .into_iter()
                .flat_map(std::env::split_paths)
                .collect(),
            allowed: (allowed.or(agents.defaults.skills.as_ref()))
                .map_or(Selection::All, |allowed| allowed.0.clone()),
            entries: config.settings.skills.entries.clone(),
            openclaw: config.openclaw().clone(),
        }
    }

    /// Why the skill cannot be used here, if it cannot.
    pub(super) fn obstacle(&self, name: &str, gates: &Value) -> Option<String> {
        let entry = self.entries.get(gates["skillKey"].as_str().unwrap_or(name));
        let systems = words(&gates["os"]);
        let is_this = |system: &&str| THIS_SYSTEM.contains(&system.to_lowercase().as_str());
        if entry.and_then(|entry| entry.enabled).is_some_and(|enabled| !enabled.0) {
            Some("it is disabled in skills.entries".to_owned())
        } else if !self.allowed.allows(name) {
            Some("it is not among the agent's skills".to_owned())
        } else if !systems.is_empty() && !systems.iter().any(is_this) {
            Some(format!("it runs only on {}", systems.join(", ")))
        } else if gates["always"] == true {
            None
        } else {
            let lacking = self.lacking(gates, entry);
            (!lacking.is_empty()).then(|| format!("it requires {}", lacking.join(", ")))
        }
    }

    fn lacking(&self, gates: &Value, entry: Option<&SkillEntry>) -> Vec<String> {
        let required = |kind: &str| words(&gates["requires"][kind]).into_iter();
        let in_entry = |variable: &str| {
            entry.is_some_and(|entry| {
                entry.env.contains_key(variable)
                    || entry.api_key.is_some() && gates["primaryEnv"] == variable
            })
        };
        let is_on = |setting: &str| {
            let value = setting.split('.').fold(&self.openclaw, |value, key| &value[key]);
            !(value.is_null() || *value == false || *value == 0 || *value == "")
        };
        let any_of: Vec<&str> = required("anyBins").collect();
        let lacks_all = !any_of.is_empty() && !any_of.iter().any(|name| self.has_program(name));
        let programs = required("bins").filter(|name| !self.has_program(name));
        let variables =
            required("env").filter(|name| self.env.get(name).is_none() && !in_entry(name));
        let settings = required("config").filter(|name| !is_on(name));
        (programs.map(|name| format!("the program {name}")))
            .chain(lacks_all.then(|| format!("the program {}", any_of.join(" or "))))
            .chain(variables.map(|name| format!("the variable {name}")))
            .chain(settings.map(|name| format!("the setting {name}")))
            .collect()
    }

    fn has_program(&self, name: &str) -> bool {
        self.programs.iter().any(|folder| is_program(&folder.join(name)))
    }
}

/// It holds openclaw.json, keys and all.
impl std::fmt::Debug for Gates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gates").finish_non_exhaustive()
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A list of names, which people also write as one string.
fn words(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().filter_map(Value::as_str);
    texts.flat_map(|text| text.split([',', ' '])).filter(|word| !word.is_empty()).collect()
}
