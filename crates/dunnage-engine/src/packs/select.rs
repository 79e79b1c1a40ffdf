//! Which profile a model gets: one that the config names, else a binding's, else the base.

use std::collections::HashMap;
use std::fmt;

use dunnage_core::policy::{BASE_PROFILE, Setting};

use crate::config::settings::{Agents, BindingSelector};
use crate::config::{Alias, choose};

/// In place of an id, it lets the built-in size bindings apply too.
const AUTO: &str = "auto";
const SMALL_PROFILE: &str = "openclaw/small";

/// What bindings know of a model. None of it is guessed from a name.
#[derive(Clone, Debug, Default)]
pub struct ModelIdentity {
    pub artifact_digest: Option<String>,
    pub canonical_id: String,
    pub family: Option<String>,
    pub size_class: Option<Setting<SizeClass>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SizeClass {
    Tiny,
    Small,
    Medium,
    Large,
}

/// Written in lower case, so that letter case never decides a match.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    Digest(String),
    Model(String),
    Family { provider: String, family: String },
    Size(SizeClass),
}

/// Why a profile applies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Alias,
    Agent,
    Default,
    Binding(Selector),
    BuiltInBinding(SizeClass),
    Fallback,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub rule: Rule,
    pub id: String,
}

/// Profile ids by selector.
#[derive(Default)]
pub(crate) struct Bindings(pub(crate) HashMap<Selector, String>);

impl Bindings {
    /// Every rule that applies, the winner first.
    pub(crate) fn candidates(&self, alias: &Alias, agents: &Agents, agent: &str) -> Vec<Candidate> {
        let written = [
            (Rule::Alias, alias.agent_profile.as_ref()),
            (Rule::Agent, agents.get(agent).and_then(|agent| agent.agent_profile.as_ref())),
            (Rule::Default, agents.defaults.agent_profile.as_ref()),
        ];
        let written = written.into_iter().filter_map(|(rule, id)| Some((rule, plain(id?))));
        let (auto, named): (Vec<_>, Vec<_>) = written.partition(|(_, id)| id == AUTO);

        let identity = &alias.identity;
        let size = identity.size_class.as_ref().map(|size| size.value);
        let family = |family| Selector::Family { provider: plain(&alias.provider), family };
        let selectors = [
            identity.artifact_digest.as_deref().map(plain).map(Selector::Digest),
            Some(Selector::Model(plain(&identity.canonical_id))),
            identity.family.as_deref().map(plain).map(family),
            size.map(Selector::Size),
        ];
        let bound = selectors.into_iter().flatten().filter_map(|selector| {
            let id = self.0.get(&selector)?.clone();
            Some((Rule::Binding(selector), id))
        });
        let built_in = size
            .filter(|size| !auto.is_empty() && matches!(size, SizeClass::Tiny | SizeClass::Small))
            .map(|size| (Rule::BuiltInBinding(size), SMALL_PROFILE.to_owned()));
        (named.into_iter().chain(bound).chain(built_in))
            .chain([(Rule::Fallback, BASE_PROFILE.to_owned())])
            .map(|(rule, id)| Candidate { rule, id })
            .collect()
    }

    /// Every id that [`Self::candidates`] could give, whatever is later learnt of a model.
    pub(crate) fn selectable(&self, aliases: &[Alias], agents: &Agents) -> Vec<String> {
        let of_agents = agents.entries.values().chain(&agents.list).map(|it| &it.agent_profile);
        let written = (aliases.iter().map(|alias| &alias.agent_profile))
            .chain(of_agents)
            .chain([&agents.defaults.agent_profile]);
        (written.flatten().map(|id| plain(id)))
            .map(|id| if id == AUTO { SMALL_PROFILE.to_owned() } else { id })
            .chain(self.0.values().cloned())
            .chain([BASE_PROFILE.to_owned()])
            .collect()
    }
}

impl SizeClass {
    const ALL: [Self; 4] = [Self::Tiny, Self::Small, Self::Medium, Self::Large];

    /// By total parameters, also for a mixture of experts.
    pub fn of(parameters: u64) -> Self {
        match parameters {
            ..=1_000_000_000 => Self::Tiny,
            1_000_000_001..=20_000_000_000 => Self::Small,
            20_000_000_001..=50_000_000_000 => Self::Medium,
            _ => Self::Large,
        }
    }
}

impl Selector {
    /// The error is a hint.
    pub(crate) fn read(written: &BindingSelector) -> Result<Self, String> {
        let BindingSelector {
            artifact_digest: digest,
            canonical_model_id: model,
            provider_id: provider,
            canonical_model_family_id: family,
            model_size_class: size,
        } = written;
        match [digest, model, provider, family, size].map(|text| text.as_deref().map(plain)) {
            [Some(digest), None, None, None, None] => Ok(Self::Digest(digest)),
            [None, Some(model), None, None, None] => Ok(Self::Model(model)),
            [None, None, Some(provider), Some(family), None] => {
                Ok(Self::Family { provider, family })
            }
            [None, None, None, None, Some(size)] => {
                let names = SizeClass::ALL.map(|class| class.to_string());
                let found = names.iter().position(|name| *name == size);
                let hint = || choose(&size, &names.each_ref().map(String::as_str));
                found.map(|position| Self::Size(SizeClass::ALL[position])).ok_or_else(hint)
            }
            _ => Err("Give exactly one of artifactDigest, canonicalModelId, modelSizeClass, \
                      or canonicalModelFamilyId with providerId"
                .to_owned()),
        }
    }
}

impl fmt::Display for SizeClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Digest(digest) => write!(f, "artifactDigest {digest}"),
            Self::Model(model) => write!(f, "canonicalModelId {model}"),
            Self::Family { provider, family } => {
                write!(f, "canonicalModelFamilyId {family} of {provider}")
            }
            Self::Size(size) => write!(f, "modelSizeClass {size}"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alias => f.write_str("the alias's agentProfile"),
            Self::Agent => f.write_str("the agent's agentProfile"),
            Self::Default => f.write_str("agents.defaults.agentProfile"),
            Self::Binding(selector) => write!(f, "the binding on {selector}"),
            Self::BuiltInBinding(size) => {
                write!(f, "the built-in binding on modelSizeClass {size}")
            }
            Self::Fallback => f.write_str("the fallback"),
        }
    }
}

fn plain(text: &str) -> String {
    text.trim().to_lowercase()
}
