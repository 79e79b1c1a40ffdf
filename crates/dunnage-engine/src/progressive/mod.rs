//! Progressive context: shared files in full on the first turn, a reminder after it, and
//! `workspace_context` to read any of them again.
//!
//! A [`Shelf`] holds the files of one agent, as one session may see them under one policy. It
//! says what could be sent; which turn it is, and which tool the model has, is for the fit.

mod closing;
mod lookup;
pub(crate) mod plan;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use closing::Closing;
use dunnage_core::harness::Harness;
use dunnage_core::outline::Outline;
use dunnage_core::policy::{Fate, Policy};
pub use lookup::{Lookup, LookupError};
use plan::{Plan, Reference};

use crate::engine::{Engine, Home};
use crate::error::Error;
use crate::session::Privacy;
use crate::workspace::{DEFAULT_FILES, File, Files, Workspace, WorkspaceError, is_memory};

#[derive(Clone)]
pub struct Shelf {
    home: Arc<Home>,
    plan: Plan,
    privacy: Privacy,
    policy: Policy,
}

impl Shelf {
    /// Reads nothing yet. Without progressive context, it holds just the files of the prompt.
    pub fn open(
        engine: &Engine,
        agent: &str,
        privacy: Privacy,
        policy: &Policy,
    ) -> Result<Self, Error> {
        let home = engine.home(agent)?;
        let plan = Plan::new(engine.config(), agent, &home.workspace);
        let policy = Policy { bootstrap: plan.bootstrap.clone(), ..policy.clone() };
        Ok(Self { home, plan, privacy, policy })
    }

    /// The policy that it was opened with, and the agent's keep, stub and drop in `bootstrap`.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.home.workspace
    }

    /// The files for every turn's prompt: the workspace's, and those that are kept or stubbed.
    pub(crate) fn prompt_files(&self) -> Result<Files, WorkspaceError> {
        let (keep, stubs) = (&self.plan.bootstrap.keep, &self.plan.bootstrap.stubs);
        let mut more: Vec<String> =
            keep.iter().chain(stubs.iter().map(|(name, _)| name)).cloned().collect();
        if !self.plan.dedup {
            let names = DEFAULT_FILES.into_iter().chain(more.iter().map(String::as_str));
            more.extend(names.filter_map(|name| self.plan.own_path(name)).collect::<Vec<_>>());
        }
        let open =
            |name: &str| self.own_copy(name)?.map_or_else(|| self.file(name), |it| Ok(Some(it)));
        let mut files = self.workspace().files_by(&self.policy, &more, open)?;
        // A profile lists a shared file in order to allow it, not to have it on every turn.
        let is_shared = |name: &str| {
            let is_it = |other: &str| other.eq_ignore_ascii_case(name);
            self.plan.first_turn_files.iter().any(|path| is_it(path))
                && !DEFAULT_FILES.into_iter().chain(more.iter().map(String::as_str)).any(is_it)
        };
        files.found.retain(|file| !is_shared(&file.name));
        files.missing.retain(|name| !is_shared(name));
        Ok(files)
    }

    /// The prompt's files that a file tool may open. It cannot keep to one section of a file.
    pub(crate) fn whole_files(&self) -> Vec<PathBuf> {
        let is_whole = |file: &File| {
            self.policy.bootstrap.fate(&file.name) != Fate::Drop
                && self.visible(file).is_some_and(|allowed| Arc::ptr_eq(&allowed, &file.outline))
        };
        let files = self.prompt_files().unwrap_or_default().found;
        files.into_iter().filter(is_whole).map(|file| file.path).collect()
    }

    /// The files that a profile lists or `bootstrapKeep` keeps, and that OpenClaw does not know of.
    /// One that it knows and left out, as for a subagent, it left out on purpose.
    pub(crate) fn asked_for(&self) -> Result<Vec<File>, WorkspaceError> {
        let keep = &self.plan.bootstrap.keep;
        if self.policy.files.is_none() && keep.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = self.prompt_files()?.found;
        files.retain(|file| {
            let is_kept = keep.iter().any(|name| name.eq_ignore_ascii_case(&file.name));
            (is_kept || self.policy.files.is_some())
                && !Harness::OpenClaw.brings(&file.name)
                && self.visible(file).is_some()
        });
        Ok(files)
    }

    /// Where the agent's own copy of a file would be, and win.
    pub fn own_path(&self, name: &str) -> Option<String> {
        self.plan.own_path(name).filter(|_| self.plan.dedup)
    }

    /// The agent's own copy, under the name of the file that it replaces.
    pub(crate) fn own_copy(&self, name: &str) -> Result<Option<File>, WorkspaceError> {
        self.own_path(name).map_or(Ok(None), |path| self.file_as(&path, name))
    }

    fn reference(&self, reference: &Reference) -> Result<Option<File>, WorkspaceError> {
        let own = reference.own_path.as_ref().map(|path| self.file_as(path, &reference.path));
        own.transpose()?.flatten().map_or_else(|| self.file(&reference.path), |it| Ok(Some(it)))
    }

    fn file_as(&self, path: &str, name: &str) -> Result<Option<File>, WorkspaceError> {
        let renamed = |file: File| File {
            private: file.private || is_memory(name.as_ref()),
            name: name.to_owned(),
            ..file
        };
        Ok(self.file(path)?.map(renamed))
    }

    /// An agent's own memory lies in a folder, where the workspace would not take it for memory.
    fn file(&self, path: &str) -> Result<Option<File>, WorkspaceError> {
        let marked = |file: File| {
            let within = file
                .path
                .strip_prefix(self.workspace().root())
                .ok()
                .or(file.path.file_name().map(Path::new));
            File {
                private: file.private || is_notes(path.as_ref()) || within.is_some_and(is_notes),
                ..file
            }
        };
        Ok(self.workspace().file(path)?.map(marked))
    }

    pub(crate) fn may_see(&self, file: &File) -> bool {
        !file.private || self.privacy == Privacy::Private
    }

    fn is_listed(&self, name: &str) -> bool {
        self.policy.files.as_ref().is_none_or(|files| files.value.iter().any(|it| it.names(name)))
    }

    /// As much of a file as the profile allows.
    pub(crate) fn permitted(&self, name: &str, outline: &Arc<Outline>) -> Option<Arc<Outline>> {
        let Some(listed) = &self.policy.files else { return Some(outline.clone()) };
        let mut text = String::new();
        for selector in listed.value.iter().filter(|selector| selector.names(name)) {
            let Some(section) = &selector.section else { return Some(outline.clone()) };
            text.extend(outline.find(section).map(|sections| outline.text_across(sections)));
        }
        (!text.is_empty()).then(|| Arc::new(Outline::parse(text)))
    }

    fn visible(&self, file: &File) -> Option<Arc<Outline>> {
        self.permitted(&file.name, &file.outline).filter(|_| self.may_see(file))
    }

    /// The references that the profile and the session allow, as far as their names tell.
    fn references(&self) -> impl Iterator<Item = &Reference> {
        self.plan.references.iter().filter(|Reference { path, .. }| {
            self.is_listed(path) && (self.privacy == Privacy::Private || !is_notes(path.as_ref()))
        })
    }

    /// The ids of the reference files that exist and may be read.
    pub fn ids(&self) -> Vec<&str> {
        let exists = |it: &&Reference| {
            it.own_path.iter().chain([&it.path]).any(|path| self.workspace().has(path))
        };
        self.references().filter(exists).map(|reference| reference.id.as_str()).collect()
    }
}

/// Whether a path within the workspace is memory, of any agent.
pub(crate) fn is_notes(path: &Path) -> bool {
    path.iter().any(|part| is_memory(part.as_ref()))
}
