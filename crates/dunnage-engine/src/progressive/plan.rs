//! What the progressive-context settings mean for one agent.

use dunnage_core::policy::Bootstrap;

use crate::config::settings::{ProgressiveAgent, ProgressiveContext};
use crate::config::{Config, WorkspacePath};
use crate::workspace::Workspace;

/// The key of the settings that every agent starts from.
pub(crate) const EVERY_AGENT: &str = "*";
const USUAL_SHARED_FOLDER: &str = "agents";

/// Every path here is relative to the workspace. The default plan changes nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub(crate) references: Vec<Reference>,
    pub(crate) first_turn_files: Vec<String>,
    pub(crate) routing_index: Option<Text>,
    pub(crate) reminder: Option<Text>,
    pub(crate) bootstrap: Bootstrap,
    /// Where the agent keeps its own copies of the prompt's files, if it has settings.
    pub(super) own_folder: Option<String>,
    pub(super) dedup: bool,
}

/// A file that has an id.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) id: String,
    pub(crate) path: String,
    /// The agent's own copy, which is used if it exists.
    pub(crate) own_path: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Text {
    Inline(String),
    File(String),
}

/// The settings, unless progressive context is off or skips this agent.
pub(crate) fn settings_for<'c>(config: &'c Config, agent: &str) -> Option<&'c ProgressiveContext> {
    let skips = |settings: &&ProgressiveContext| {
        settings.skip_agents.iter().any(|skipped| is_same_agent(skipped, agent))
    };
    config.settings.progressive_context().filter(|settings| !skips(settings))
}

fn is_same_agent(written: &str, agent: &str) -> bool {
    written.trim().to_lowercase() == agent.to_lowercase()
}

impl Plan {
    pub(crate) fn new(config: &Config, agent: &str, workspace: &Workspace) -> Self {
        let Some(settings) = settings_for(config, agent) else { return Self::default() };
        let shared = match &settings.shared_dir {
            Some(folder) => &folder.0,
            None if workspace.root().join(USUAL_SHARED_FOLDER).is_dir() => USUAL_SHARED_FOLDER,
            None => "",
        };
        let own_folder = join(shared, agent);
        let global = settings.global_files.iter().map(|(id, file)| Reference {
            id: id.clone(),
            path: join(shared, &file.0),
            own_path: None,
        });
        let own = settings.agent_files.iter().map(|(id, file)| Reference {
            id: id.clone(),
            path: file.0.clone(),
            own_path: Some(join(&own_folder, &file.0)),
        });
        let references = global.chain(own).collect();
        let Some(agent) = overlaid(settings, agent) else {
            return Self { references, ..Self::default() };
        };

        let paths = |files: Option<Vec<WorkspacePath>>| files.into_iter().flatten().map(|it| it.0);
        let routing_index =
            Text::of(&settings.context_routing_index, &settings.context_routing_index_file);
        Self {
            references,
            first_turn_files: paths(agent.first_turn_files).map(|it| join(shared, &it)).collect(),
            routing_index: routing_index
                .filter(|_| agent.inject_routing_index.is_some_and(|flag| flag.0)),
            reminder: Text::of(&settings.compact_reminder, &settings.compact_reminder_file),
            bootstrap: Bootstrap {
                keep: paths(agent.bootstrap_keep).collect(),
                stubs: agent.bootstrap_compact.into_iter().flatten().collect(),
            },
            own_folder: Some(own_folder),
            dedup: settings.bootstrap_dedup.is_none_or(|flag| flag.0),
        }
    }

    /// Where the agent's own copy of a file of the prompt would be.
    pub(super) fn own_path(&self, name: &str) -> Option<String> {
        self.own_folder.as_ref().map(|folder| join(folder, name))
    }
}

impl Text {
    fn of(inline: &Option<String>, file: &Option<WorkspacePath>) -> Option<Self> {
        let inline = inline.clone().filter(|text| !text.trim().is_empty());
        inline.map(Self::Inline).or_else(|| Some(Self::File(file.clone()?.0)))
    }
}

/// The agent's own keys over those of `"*"`, one level deep.
fn overlaid(settings: &ProgressiveContext, agent: &str) -> Option<ProgressiveAgent> {
    let find = |id| settings.agents.iter().find(|(key, _)| is_same_agent(key, id)).map(|it| it.1);
    let (own, every) = (find(agent), find(EVERY_AGENT));
    let (own, every) = (own.or(every)?.clone(), every.cloned().unwrap_or_default());
    Some(ProgressiveAgent {
        first_turn_files: own.first_turn_files.or(every.first_turn_files),
        inject_routing_index: own.inject_routing_index.or(every.inject_routing_index),
        bootstrap_keep: own.bootstrap_keep.or(every.bootstrap_keep),
        bootstrap_compact: own.bootstrap_compact.or(every.bootstrap_compact),
    })
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
