//! The files that progressive context names, and the MCP servers, which are not started.

use std::env;

use indexmap::IndexSet;

use super::{FILE_NOT_FOUND, Finding, Severity};
use crate::config::{Config, ConfigError};
use crate::progressive::plan::{EVERY_AGENT, Plan, Text};
use crate::session::SessionKey;
use crate::workspace::Workspace;

const SETTINGS: &str = "plugins.entries.progressive-context.config";

/// Checks the plan of `agent`, and of each agent that the settings name.
pub(super) fn check(config: &Config, agent: &str) -> Result<Vec<Finding>, ConfigError> {
    let Some(settings) = config.settings.progressive_context() else { return Ok(Vec::new()) };
    let mut findings = Vec::new();
    let named = settings.agents.keys().map(String::as_str).filter(|id| *id != EVERY_AGENT);
    for id in IndexSet::<&str>::from_iter([agent].into_iter().chain(named)) {
        match SessionKey::parse(None, Some(id.trim())) {
            Ok(key) => {
                let workspace = Workspace::open(config, key.agent())?;
                files(&Plan::new(config, key.agent(), &workspace), &workspace, &mut findings);
            }
            Err(problem) => {
                findings.push(error(problem, format!("Rename it in {SETTINGS}.agents")))
            }
        }
    }
    let wants_index =
        settings.agents.values().any(|it| it.inject_routing_index.is_some_and(|it| it.0));
    if wants_index
        && settings.context_routing_index.is_none()
        && settings.context_routing_index_file.is_none()
    {
        findings.push(Finding::warning(
            "injectRoutingIndex is set, but there is no routing index",
            format!("Set contextRoutingIndex or contextRoutingIndexFile in {SETTINGS}"),
        ));
    }
    for id in settings.agent_files.keys().filter(|id| settings.global_files.contains_key(*id)) {
        findings.push(Finding::warning(
            format!(
                "The id '{id}' is in both globalFiles and agentFiles, and means the global file"
            ),
            "Give one of them another id",
        ));
    }
    Ok(findings)
}

fn files(plan: &Plan, workspace: &Workspace, findings: &mut Vec<Finding>) {
    let texts = [&plan.routing_index, &plan.reminder].into_iter().filter_map(|text| match text {
        Some(Text::File(path)) => Some(path),
        _ => None,
    });
    let references = plan.references.iter().map(|reference| {
        reference.own_path.as_ref().filter(|own| workspace.has(own)).unwrap_or(&reference.path)
    });
    let needed = plan.first_turn_files.iter().chain(texts).chain(references).map(|it| (it, true));
    // A workspace need not have every file that would be kept or stubbed.
    let stubbed = plan.bootstrap.stubs.iter().map(|(name, _)| name);
    let optional = plan.bootstrap.keep.iter().chain(stubbed).map(|it| (it, false));
    for (path, is_needed) in needed.chain(optional) {
        let hint = format!("Create or repair the file, or remove it from {SETTINGS}");
        match workspace.file(path) {
            Ok(None) if is_needed => {
                let folder = workspace.root().join("");
                let message = format!("Workspace file '{path}' not found in {}", folder.display());
                findings.push(Finding::warning(message, hint).coded(FILE_NOT_FOUND));
            }
            Ok(_) => {}
            Err(problem) => findings.push(error(problem, hint)),
        }
    }
}

fn error(problem: impl ToString, hint: String) -> Finding {
    Finding { severity: Severity::Error, ..Finding::warning(problem.to_string(), hint) }
}

pub(super) fn mcp_servers(config: &Config) -> impl Iterator<Item = Finding> {
    let is_installed = |program: &String| {
        let mut folders = env::split_paths(config.env().get("PATH").unwrap_or_default());
        folders.any(|folder| folder.join(program).is_file())
    };
    config.mcp_servers().filter_map(move |(name, server)| {
        let problem = match (server.problem(), config.mcp_command(server)) {
            (Some(problem), _) => problem.to_owned(),
            (_, Err(ConfigError::Mistake(mistake))) => mistake.problem,
            (_, words) => {
                let words = words.ok().filter(|_| !server.env.contains_key("PATH"))?;
                format!("{} is not installed", words.first().filter(|it| !is_installed(it))?)
            }
        };
        Some(Finding::warning(
            format!("MCP server '{name}' will give no tools: {problem}"),
            format!("Repair mcp.servers.{name}, or set its enabled to false"),
        ))
    })
}
