//! What the config and the workspace say about where things are.

use std::env;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::access::Layout;
use super::paths::resolve;
use crate::config::{Config, ConfigError, Template};
use crate::progressive::Shelf;
use crate::session::{MAIN_AGENT, SessionKey};
use crate::workspace::Workspace;

/// The folder that only this session's tools can use. It may not exist.
pub fn scratch_folder(config: &Config, session: &SessionKey) -> PathBuf {
    let digest = Sha256::digest(session.to_string());
    let name: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    real(&config.data_dir()).join("scratch").join(name)
}

impl Layout {
    pub(super) fn new(
        config: &Config,
        shelf: &Shelf,
        session: &SessionKey,
    ) -> Result<Self, ConfigError> {
        let workspace = shelf.workspace();
        let paths = |templates: &[Template]| {
            templates.iter().map(|template| config.path(template)).collect::<Result<Vec<_>, _>>()
        };
        let privacy = config.privacy(session);
        let root = real(workspace.root());
        let home = config.home();

        let mut read = paths(&config.settings.sandbox.read)?;
        read.extend(skill_folders(workspace));
        read.extend(shelf.whole_files());
        let mut secrets = vec![config.data_dir(), home.join("credentials"), home.join(".env")];
        secrets.extend(config.files().map(Path::to_owned));
        let mut closed = vec![home.to_owned()];
        closed.extend(workspaces(config).filter(|other| !real(other).starts_with(&root)));

        Ok(Self {
            privacy,
            workspace: root,
            holds_config: workspace.holds_config(),
            scratch: scratch_folder(config, session),
            read,
            write: paths(&config.settings.sandbox.write)?,
            secrets,
            closed,
            programs: programs(config),
        })
    }
}

fn real(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|| path.to_owned())
}

/// A skill may be linked in from elsewhere. A folder that really holds its SKILL.md is its own.
fn skill_folders(workspace: &Workspace) -> Vec<PathBuf> {
    let skills = workspace.skills();
    let folders = skills.usable.iter().map(|skill| {
        let mut path = real(&workspace.root().join(&skill.location));
        if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md")) {
            path.pop();
        }
        path
    });
    folders.chain(skills.roots.iter().cloned()).collect()
}

fn workspaces(config: &Config) -> impl Iterator<Item = PathBuf> {
    let agents = &config.settings.agents;
    let ids = agents.entries.keys().chain(agents.list.iter().filter_map(|agent| agent.id.as_ref()));
    let ids = ids.map(String::as_str).chain([MAIN_AGENT]);
    ids.filter_map(|agent| config.workspace_dir(agent).ok())
}

/// Whatever a command may name as a file, whether or not it exists: a tool could create it.
fn programs(config: &Config) -> Vec<PathBuf> {
    let search: Vec<_> = env::split_paths(config.env().get("PATH").unwrap_or_default()).collect();
    let mut programs = Vec::new();
    let servers = config.mcp_servers().filter_map(|(_, server)| config.mcp_command(server).ok());
    for command in config.tools.values().filter_map(|tool| tool.command.clone()).chain(servers) {
        let in_scripts = command.iter().flat_map(|word| word.split(|c| " \t\n'\";=".contains(c)));
        programs.extend(command.iter().map(String::as_str).chain(in_scripts).map(PathBuf::from));
        if let Some(program) = command.first() {
            programs.extend(search.iter().map(|folder| folder.join(program)));
        }
    }
    programs.iter().map(|path| config.folder().join(path)).filter(|path| !path.is_dir()).collect()
}
