//! What a `contextProfile` means, with its defaults filled in.

use std::fmt;

use dunnage_core::policy::{FileSelector, Selection};

use super::settings::ContextProfile;
use crate::workspace::MEMORY_FILE;

/// A profile that lists all of these whole leaves out no instructions.
const FULL_SET: [&str; 5] = ["AGENTS.md", "SOUL.md", "USER.md", "TOOLS.md", "SKILLS.md"];

/// How much of the context a profile lets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Breadth {
    Full,
    Partial,
    Minimal,
}

impl ContextProfile {
    pub fn files(&self) -> Option<Vec<FileSelector>> {
        self.workspace_files.as_ref().map(|files| files.iter().map(|file| file.0.clone()).collect())
    }

    pub fn allowed_tools(&self) -> Selection {
        self.tools.clone().map_or(Selection::All, |tools| tools.0)
    }

    /// A model without tools could not read a skill.
    pub fn allowed_skills(&self) -> Selection {
        let default = if self.is_chat_only() { Selection::None } else { Selection::All };
        self.skills.clone().map_or(default, |skills| skills.0)
    }

    pub fn recalls(&self) -> bool {
        let lists_memory = self.listed().any(|selector| selector.names(MEMORY_FILE));
        self.memory.map_or(!self.is_chat_only() || lists_memory, |memory| memory.0)
    }

    pub fn breadth(&self) -> Breadth {
        let whole = |name| self.listed().any(|file| file.names(name) && file.section.is_none());
        let all_files = self.workspace_files.is_none() || FULL_SET.into_iter().all(whole);
        match (self.allowed_tools(), self.allowed_skills()) {
            (Selection::None, Selection::None) => Breadth::Minimal,
            (Selection::All, Selection::All) if all_files => Breadth::Full,
            _ => Breadth::Partial,
        }
    }

    fn is_chat_only(&self) -> bool {
        self.allowed_tools() == Selection::None
    }

    fn listed(&self) -> impl Iterator<Item = &FileSelector> {
        self.workspace_files.iter().flatten().map(|file| &file.0)
    }
}

/// `{workspaceFiles: ["USER.md"], tools: false, skills: false}`
impl fmt::Display for ContextProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        if self.workspace_files.is_some() {
            let files: Vec<String> = self.listed().map(ToString::to_string).collect();
            write!(f, "workspaceFiles: {files:?}, ")?;
        }
        write!(f, "tools: {}, skills: {}", self.allowed_tools(), self.allowed_skills())?;
        if let Some(memory) = self.memory {
            write!(f, ", memory: {}", memory.0)?;
        }
        if let Some(tokens) = self.max_prompt_tokens {
            write!(f, ", maxPromptTokens: {}", tokens.0)?;
        }
        f.write_str("}")
    }
}

impl fmt::Display for Breadth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "full",
            Self::Partial => "partial",
            Self::Minimal => "minimal",
        })
    }
}
