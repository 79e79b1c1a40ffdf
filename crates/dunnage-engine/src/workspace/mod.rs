//! An agent's workspace: the files and skills that its prompts are made of.
//!
//! Keep a [`Workspace`] for as long as its config. Each call sees the latest edits, and costs only
//! a `stat` for each thing that has not changed.

mod front_matter;
mod gates;
mod locate;
mod skills;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dunnage_core::outline::Outline;
use dunnage_core::policy::{FileSelector, Policy};
use dunnage_core::report::{Decision, Kind, Outcome};
use locate::Locator;
pub(crate) use locate::is_memory;
use skills::SkillIndex;
pub use skills::{Skills, SkipReason, SkippedSkill};

use crate::config::{Config, ConfigError};
use crate::text::{FileCache, TextError};

pub const MEMORY_FILE: &str = "MEMORY.md";

/// The files that a prompt holds unless a profile lists others, in the order of the prompt.
pub const DEFAULT_FILES: [&str; 7] =
    ["SOUL.md", "IDENTITY.md", "AGENTS.md", "USER.md", "TOOLS.md", "SKILLS.md", MEMORY_FILE];

#[derive(Debug)]
pub struct Workspace {
    locator: Locator,
    outlines: FileCache<Outline>,
    skills: SkillIndex,
}

/// What a workspace has to offer a prompt. The fit decides what goes in.
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// The default files that exist, then the other listed ones.
    pub found: Vec<File>,
    /// Listed by the policy, but not there.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct File {
    /// A default file's usual spelling, or else the path as it is listed.
    pub name: String,
    /// Where it really is, with links followed.
    pub path: PathBuf,
    pub outline: Arc<Outline>,
    /// The owner's memory, which only a private session may see.
    pub private: bool,
}

impl File {
    /// The report's account of a private file in a session that is not.
    pub(crate) fn withheld(self) -> Decision {
        Decision::withheld(Kind::File, self.name, Outcome::Excluded, "the session is not private")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error(
        "Workspace file '{}' not found in {} (WORKSPACE_FILE_NOT_FOUND)\n\
         Hint: Create the file, remove it from workspaceFiles, or point --workspace at its folder",
        names.join("', '"), folder.join("").display()
    )]
    NotFound { names: Vec<String>, folder: PathBuf },
    #[error("Workspace file '{name}' cannot go into a prompt: {reason}")]
    Refused { name: String, reason: &'static str },
    #[error(transparent)]
    Unreadable(#[from] TextError),
}

impl Workspace {
    /// Reads nothing yet. A folder that does not exist is an empty workspace.
    pub fn open(config: &Config, agent: &str) -> Result<Self, ConfigError> {
        Ok(Self::at(config, agent, config.workspace_dir(agent)?))
    }

    pub(crate) fn at(config: &Config, agent: &str, root: PathBuf) -> Self {
        Self {
            skills: SkillIndex::new(config, agent, &root),
            locator: Locator::new(config, root),
            outlines: FileCache::default(),
        }
    }

    pub fn root(&self) -> &Path {
        self.locator.root()
    }

    /// Whether the config, and so keys, may lie among the workspace's files.
    pub fn holds_config(&self) -> bool {
        self.locator.holds_config()
    }

    pub fn files(&self, policy: &Policy) -> Result<Files, WorkspaceError> {
        self.files_by(policy, &[], |name| self.file(name))
    }

    /// With `more` files if they exist, and with `open` to say which file a name stands for.
    pub(crate) fn files_by(
        &self,
        policy: &Policy,
        more: &[String],
        open: impl Fn(&str) -> Result<Option<File>, WorkspaceError>,
    ) -> Result<Files, WorkspaceError> {
        let listed = policy.files.as_ref().map(|files| files.value.as_slice());
        let is_listed = |name: &str| listed.unwrap_or_default().iter().any(|file| file.names(name));
        let mut files = Files::default();
        for name in candidates(listed.unwrap_or_default(), more) {
            match open(name) {
                Ok(Some(file)) => files.found.push(file),
                Ok(None) if is_listed(name) => files.missing.push(name.to_owned()),
                Err(error) if listed.is_none() || is_listed(name) => return Err(error),
                // A broken file that this model would not be sent is no reason to fail it.
                Ok(None) | Err(_) => {}
            }
        }
        if !files.missing.is_empty() && !files.found.iter().any(|file| is_listed(&file.name)) {
            let folder = self.root().to_owned();
            return Err(WorkspaceError::NotFound { names: files.missing, folder });
        }
        Ok(files)
    }

    /// One file by its path in the workspace, in any letter case.
    pub fn file(&self, name: &str) -> Result<Option<File>, WorkspaceError> {
        let Some(found) = self.locator.find(name)? else { return Ok(None) };
        let outline = self.outlines.get(&found.path, Outline::parse)?;
        Ok(Some(File { name: name.to_owned(), path: found.path, outline, private: found.private }))
    }

    /// Whether [`Self::file`] would find it. This reads nothing.
    pub(crate) fn has(&self, name: &str) -> bool {
        matches!(self.locator.find(name), Ok(Some(_)))
    }

    /// A skill that is broken, or whose needs are not met, is set aside without harming the rest.
    pub fn skills(&self) -> Arc<Skills> {
        self.skills.current(&self.locator)
    }
}

fn candidates<'a>(listed: &'a [FileSelector], more: &'a [String]) -> Vec<&'a str> {
    let mut names = DEFAULT_FILES.to_vec();
    for file in listed.iter().map(|selector| &selector.file).chain(more) {
        if !names.iter().any(|name| name.to_lowercase() == file.to_lowercase()) {
            names.push(file);
        }
    }
    names
}
