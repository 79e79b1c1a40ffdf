//! The packs that a config can see. A broken one is an error if an alias selects it, else a warning.

use super::{Finding, Severity};
use crate::config::{Config, ConfigError};
use crate::packs::{Broken, Library};

pub(super) fn check(config: &Config, agent: &str) -> Result<Vec<Finding>, ConfigError> {
    let settings = &config.settings.agent_profiles;
    let mut library = Library::open(config)?;
    let ids = library.ids();
    let is_unknown = |id: &str| !ids.contains(&id.trim().to_lowercase());
    let (mut findings, mut selected) = (Vec::new(), Vec::new());

    let agents = &config.settings.agents;
    let listed = agents.list.iter().filter_map(|agent| agent.id.as_deref());
    let others = agents.entries.keys().map(String::as_str).chain(listed);
    for agent in [agent].into_iter().chain(others) {
        for alias in config.aliases() {
            if let Err(broken) = config.agent_profile(alias, agent) {
                let role = format!("which '{}' selects", alias.name);
                findings.extend(faults(&broken, &role, Severity::Error));
                selected.push(broken.id);
            }
        }
    }
    for (position, binding) in settings.bindings.iter().enumerate() {
        if is_unknown(&binding.profile_id) {
            let place = config.place_of_binding(position).map(|place| format!("{place}: "));
            let (place, id) = (place.unwrap_or_default(), &binding.profile_id);
            let message = format!("{place}a binding names the unknown profile '{id}'");
            let finding = Finding::warning(message, "Install it, or remove the binding");
            findings.push(Finding { severity: Severity::Error, ..finding });
        }
    }

    let mut unselected = library.nameless();
    let others = ids.iter().filter(|id| !selected.contains(id));
    unselected.extend(others.filter_map(|id| library.resolve(id).err()));
    for broken in &unselected {
        findings.extend(faults(broken, "which no alias selects", Severity::Warning));
    }
    findings.extend(settings.pins.keys().filter(|id| is_unknown(id)).map(|id| {
        Finding::warning(format!("The pinned profile '{id}' does not exist"), "Correct its id")
    }));
    let folders = settings.dirs.iter().flat_map(|dir| config.path(dir));
    findings.extend(folders.filter(|folder| !folder.is_dir()).map(|folder| {
        let message = format!("The profiles folder {} does not exist", folder.display());
        Finding::warning(message, "Create it, or remove it from agentProfiles.dirs")
    }));
    Ok(findings)
}

fn faults(broken: &Broken, role: &str, severity: Severity) -> impl Iterator<Item = Finding> {
    broken.faults.iter().map(move |fault| {
        let place = fault.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        let message = format!("Agent Profile '{}', {role}: {place}{}", broken.id, fault.problem);
        Finding { severity, ..Finding::warning(message, &fault.hint) }
    })
}
