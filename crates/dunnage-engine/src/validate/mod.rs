//! What `config validate` reports: the aliases, and the pitfalls that can be seen without a model.

mod files;
mod packs;
mod progressive;
mod prose;

use std::collections::BTreeSet;

use dunnage_core::policy::{Selection, glob_matches};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::config::{Alias, Breadth, Config, ConfigError, TokenizerSpec, nearest};
use crate::tools;
use crate::workspace::{DEFAULT_FILES, Skills, SkipReason, Workspace};

#[derive(Debug, Serialize)]
pub struct Validation {
    pub aliases: Vec<AliasSummary>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AliasSummary {
    pub name: String,
    pub has_profile: bool,
    pub breadth: Breadth,
    /// How many the profile lists or, if it lists none, how many default files exist.
    pub files: usize,
    #[serde(serialize_with = "as_written")]
    pub tools: Selection,
    #[serde(serialize_with = "as_written")]
    pub skills: Selection,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Option<Code>,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

pub type Code = &'static str;
const FILE_NOT_FOUND: Code = "WORKSPACE_FILE_NOT_FOUND";
const PROFILE_CONFLICT: Code = "PROFILE_OVERRIDE_CONFLICT";

impl Validation {
    pub fn is_valid(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity == Severity::Warning)
    }

    /// Whether a listed file is missing, or one model is under conflicting profiles.
    pub fn has_conflicts(&self) -> bool {
        let conflicts = [Some(FILE_NOT_FOUND), Some(PROFILE_CONFLICT)];
        self.findings.iter().any(|finding| conflicts.contains(&finding.code))
    }
}

impl Finding {
    fn warning(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, code: None, message: message.into(), hint: hint.into() }
    }

    fn coded(self, code: Code) -> Self {
        Self { code: Some(code), ..self }
    }
}

/// Checks the config against the workspace of `agent`. It needs no key, tokenizer or network.
pub fn validate(config: &Config, agent: &str) -> Result<Validation, ConfigError> {
    config.alias(None)?;
    let workspace = Workspace::open(config, agent)?;
    let skills = workspace.skills();
    let definitions = tools::definitions(config);
    let tools: Vec<&str> = definitions.iter().map(|tool| &*tool.name).collect();
    let skill_names: Vec<&str> = (skills.usable.iter().map(|skill| &*skill.name))
        .chain(skills.skipped.iter().map(|skill| &*skill.name))
        .collect();

    let mut findings = Vec::from_iter(doubtful_workspace(config, agent, &workspace)?);
    let mut aliases = Vec::new();
    for alias in config.aliases() {
        let policy = &alias.policy;
        let files = files::check(config, &workspace, alias, &tools, &mut findings);
        findings.extend(incomplete(config, alias));
        findings.extend(misspelt(alias, "tool", &policy.tools.value, &tools));
        findings.extend(misspelt(alias, "skill", &policy.skills.value, &skill_names));
        aliases.push(AliasSummary {
            name: alias.name.clone(),
            has_profile: alias.profile.is_some(),
            breadth: alias.breadth(),
            files,
            tools: policy.tools.value.clone(),
            skills: policy.skills.value.clone(),
        });
    }
    findings.extend(without_profile(config.aliases()));
    findings.extend(conflicting_profiles(config.aliases()));
    findings.extend(broken_skills(config, &skills));
    findings.extend(packs::check(config, agent)?);
    findings.extend(progressive::check(config, agent)?);
    findings.extend(progressive::mcp_servers(config));
    let findings = IndexSet::<Finding>::from_iter(findings).into_iter().collect();
    Ok(Validation { aliases, findings })
}

fn doubtful_workspace(
    config: &Config,
    agent: &str,
    workspace: &Workspace,
) -> Result<Option<Finding>, ConfigError> {
    let (root, folder) = (workspace.root(), config.folder());
    if !root.is_dir() {
        let message = format!("The workspace {} is not a folder", root.display());
        return Ok(Some(Finding::warning(message, "Create it, or set workspace in the config")));
    }
    let is_guessed = root != folder && config.chosen_workspace(agent)?.is_none();
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names = entries.map(|entry| entry.file_name());
    let has_files =
        names.any(|name| DEFAULT_FILES.iter().any(|file| name.eq_ignore_ascii_case(file)));
    Ok((is_guessed && has_files).then(|| {
        let (root, folder) = (root.display(), folder.display());
        Finding::warning(
            format!("The workspace is {root}, so the workspace files in {folder} are not used"),
            "Move them, or say which folder you mean with workspace in the config",
        )
    }))
}

/// What would fail, or go unfitted, once a request is made.
fn incomplete(config: &Config, alias: &Alias) -> Vec<Finding> {
    let (name, model) = (&alias.name, &alias.policy.model);
    let mut findings = Vec::new();
    if let Err(ConfigError::Mistake(mistake)) = config.endpoint_without_keys(alias) {
        let place = mistake.place.map(|place| format!("{place}: ")).unwrap_or_default();
        findings.push(Finding::warning(place + &mistake.problem, mistake.hint));
    }
    if alias.policy.window.is_none() {
        findings.push(Finding::warning(
            format!(
                "The context window of '{name}' ({model}) is unknown, so nothing is cut to fit"
            ),
            format!("Set models.aliases.{name}.contextWindow"),
        ));
    }
    if let TokenizerSpec::Folder(folder) = &alias.tokenizer
        && !folder.join("tokenizer.json").is_file()
    {
        findings.push(Finding::warning(
            format!("The tokenizer of '{name}' is not in {}", folder.display()),
            "Name a folder that holds tokenizer.json",
        ));
    }
    findings
}

/// A name that matches nothing here may be one that a gateway's client brings, so only a near miss
/// is reported.
fn misspelt(alias: &Alias, kind: &str, selection: &Selection, known: &[&str]) -> Vec<Finding> {
    let Selection::Only(patterns) = selection else { return Vec::new() };
    let unmatched =
        patterns.iter().filter(|pattern| !known.iter().any(|name| glob_matches(pattern, name)));
    let finding = |pattern: &String| {
        let hint = format!("Did you mean '{}'?", nearest(pattern, known.iter().copied())?);
        Some(Finding::warning(
            format!("'{}' lists an unknown {kind}, '{pattern}'", alias.name),
            hint,
        ))
    };
    unmatched.filter_map(finding).collect()
}

fn without_profile(aliases: &[Alias]) -> Option<Finding> {
    let bare: Vec<&Alias> = aliases.iter().filter(|alias| alias.profile.is_none()).collect();
    (!bare.is_empty()).then(|| {
        Finding::warning(
            format!("No contextProfile for {}: everything that fits is injected", quoted(&bare)),
            "Add a contextProfile to choose files, tools and skills",
        )
    })
}

fn conflicting_profiles(aliases: &[Alias]) -> Vec<Finding> {
    let mut by_model = IndexMap::<String, Vec<&Alias>>::new();
    for alias in aliases {
        by_model.entry(alias.reference()).or_default().push(alias);
    }
    by_model.retain(|_, sharing| sharing.iter().any(|alias| effect(alias) != effect(sharing[0])));
    let finding = |(model, sharing): (String, Vec<&Alias>)| {
        Finding::warning(
            format!("{} use the model {model} with different profiles", quoted(&sharing)),
            "Switching between them changes the context: give them names that say their roles",
        )
        .coded(PROFILE_CONFLICT)
    };
    by_model.into_iter().map(finding).collect()
}

/// What a profile does, whatever the order and letter case of its lists.
fn effect(alias: &Alias) -> impl PartialEq {
    fn as_set(items: &[impl ToString]) -> BTreeSet<String> {
        items.iter().map(|item| item.to_string().to_lowercase()).collect()
    }
    let selected = |selection: &Selection| match selection {
        Selection::Only(patterns) => as_set(patterns),
        all_or_none => as_set(&[all_or_none]),
    };
    let policy = &alias.policy;
    let files = policy.files.as_ref().map_or(as_set(&DEFAULT_FILES), |files| as_set(&files.value));
    let (tools, skills) = (selected(&policy.tools.value), selected(&policy.skills.value));
    (files, tools, skills, alias.recalls(), policy.max_prompt_tokens)
}

fn broken_skills(config: &Config, skills: &Skills) -> Vec<Finding> {
    let extra =
        config.settings.skills.load.extra_dirs.iter().flat_map(|folder| config.path(folder));
    let absent = extra.filter(|folder| !folder.is_dir()).map(|folder| {
        let message = format!("The skills folder {} does not exist", folder.display());
        Finding::warning(message, "Create it, or remove it from skills.load.extraDirs")
    });
    let broken =
        skills.skipped.iter().filter(|skill| matches!(skill.reason, SkipReason::Broken(_)));
    let broken = broken.map(|skill| {
        let message = format!("Skill '{}' is skipped: {}", skill.name, skill.reason);
        Finding::warning(message, format!("Repair or remove {}", skill.location))
    });
    absent.chain(broken).collect()
}

fn quoted(aliases: &[&Alias]) -> String {
    aliases.iter().map(|alias| format!("'{}'", alias.name)).collect::<Vec<_>>().join(", ")
}

fn as_written<S: serde::Serializer>(selection: &Selection, out: S) -> Result<S::Ok, S::Error> {
    match selection {
        Selection::Only(patterns) => patterns.serialize(out),
        all_or_none => out.serialize_bool(*all_or_none == Selection::All),
    }
}
