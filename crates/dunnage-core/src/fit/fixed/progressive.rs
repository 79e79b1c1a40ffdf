//! Progressive context: what is sent on one turn only, and what a stub stands in for.
//!
//! A deferred document keeps its items, on the lowest rung. So it is recalled and reached exactly
//! as a section that the window cut, and is under the same profile.

use super::render::Ways;
use super::{Fixed, Rung};
use crate::count::Counter;
use crate::draft::{Document, Draft, Loss, Piece, Standing, Turns, WORKSPACE_CONTEXT};
use crate::outline::sentences;
use crate::policy::Fate;
use crate::request::Role;

/// Whether the draft has text for the first turn, and no reply precedes the current request.
pub(super) fn is_first_turn(draft: &Draft, counter: &Counter) -> bool {
    let facts = draft.request.messages.iter().map(|message| counter.facts(message));
    let mut after_reply = facts.skip_while(|facts| facts.role != Role::Assistant);
    draft.pieces().any(|piece| piece.turns() != Turns::All)
        && !draft.request.history_is_remote
        && !after_reply.any(|facts| facts.role == Role::User && !facts.is_answer)
}

impl<'a> Fixed<'a> {
    pub(super) fn fate(&self, document: &Document) -> Fate<'a> {
        let is_bootstrap = document.standing == Standing::File && document.turns == Turns::All;
        if is_bootstrap { self.policy.bootstrap.fate(&document.name) } else { Fate::Keep }
    }

    /// Why a document is held back until it is needed, if it is.
    pub(super) fn deferral(&self, document: &Document) -> Option<&'static str> {
        match self.fate(document) {
            Fate::Stub(_) => Some("a stub, by progressive-context.bootstrapCompact"),
            _ => (document.turns == Turns::First && !self.is_first_turn)
                .then_some("progressive-context sends it on the first turn, then as needed"),
        }
    }

    pub(super) fn defer(&mut self) {
        for group in &self.groups {
            if let Some(Piece::Document(document)) = group.piece
                && self.deferral(document).is_some()
            {
                self.items[group.items.clone()].iter_mut().for_each(|it| it.ceiling = Rung::Out);
            }
        }
    }

    /// What stands in for a group's file, if the profile allows the file and a stub replaces it.
    pub(super) fn stub(&self, group: usize, ways: &Ways) -> Option<String> {
        let Some(Piece::Document(file)) = self.groups[group].piece else { return None };
        let Fate::Stub(stub) = self.fate(file) else { return None };
        self.allowed(self.groups[group].items.clone()).next()?;
        let stub = pointing_at(ways.to(Loss::Sections), stub);
        (!stub.is_empty()).then(|| format!("{}{stub}", self.frame(group).0))
    }
}

/// `text` as it is true for a model that reaches files with `tool`, or with none.
pub fn pointing_at(tool: Option<&str>, text: &str) -> String {
    let without_pointers = |line: &str| {
        if !line.contains(WORKSPACE_CONTEXT) {
            return Some(line.to_owned());
        }
        let sentences = sentences(line).into_iter().map(|sentence| line[sentence].trim());
        let kept: Vec<&str> = sentences.filter(|it| !it.contains(WORKSPACE_CONTEXT)).collect();
        Some(kept.join(" ")).filter(|line| line.contains(char::is_alphabetic))
    };
    let text = match tool {
        Some(tool) => text.replace(WORKSPACE_CONTEXT, tool),
        None => text.lines().filter_map(without_pointers).collect::<Vec<_>>().join("\n"),
    };
    text.trim().to_owned()
}
