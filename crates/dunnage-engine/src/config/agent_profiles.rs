//! The config's part in Agent Profiles: its bindings, and the profile that an alias gets.

use std::sync::Arc;

use super::error::{ConfigError, Place};
use super::{Alias, Config};
use crate::packs::{Bindings, Broken, Candidate, Library, Profile, Selector, Snapshot};

impl Config {
    /// A broken pack is an error only where it is selected, and never stands in for the base.
    pub fn agent_profile(&self, alias: &Alias, agent: &str) -> Result<Arc<Profile>, Broken> {
        let winner = self.profile_candidates(alias, agent).into_iter().next();
        self.packs.get(&winner.map(|winner| winner.id).unwrap_or_default())
    }

    /// Every rule that gives `alias` a profile, the winner first.
    pub fn profile_candidates(&self, alias: &Alias, agent: &str) -> Vec<Candidate> {
        self.bindings.candidates(alias, &self.settings.agents, agent)
    }

    pub(super) fn load_packs(&mut self) -> Result<(), ConfigError> {
        self.bindings = self.read_bindings()?;
        let ids = self.bindings.selectable(&self.aliases, &self.settings.agents);
        self.packs = Snapshot::take(Library::open(self)?, ids);
        Ok(())
    }

    pub(crate) fn place_of_binding(&self, position: usize) -> Option<Place> {
        self.layers.place(&["agentProfiles", "bindings", &position.to_string()])
    }

    fn read_bindings(&self) -> Result<Bindings, ConfigError> {
        let mut bindings = Bindings::default();
        for (position, binding) in self.settings.agent_profiles.bindings.iter().enumerate() {
            let mistake = |problem: &str, hint: &str| {
                ConfigError::at(self.place_of_binding(position), problem, hint)
            };
            let selector = Selector::read(&binding.selector)
                .map_err(|hint| mistake("a binding has a bad selector", &hint))?;
            let id = binding.profile_id.trim().to_lowercase();
            if id.is_empty() {
                return Err(mistake(
                    "a binding has no profileId",
                    "Add 'profileId: namespace/name'",
                ));
            }
            if bindings.0.insert(selector.clone(), id).is_some() {
                return Err(mistake(&format!("two bindings tie on {selector}"), "Remove one"));
            }
        }
        Ok(bindings)
    }
}
