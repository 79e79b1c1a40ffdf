//! The fixed part of a request: instructions, files, skills and tools.
//!
//! Every section, skill and tool is an [`Item`] on the same four-rung ladder. The profile and the
//! character limits set each item's ceiling; the window then decides how high each one gets. Both
//! the text and the report are made from those rungs, so they cannot disagree.

mod climb;
mod decisions;
mod left_out;
mod limits;
mod order;
mod profile;
mod progressive;
mod relevance;
mod render;
mod terse;

use std::borrow::Cow;
use std::ops::Range;

pub use left_out::LeftOut;
pub(super) use order::Interest;
pub use progressive::pointing_at;
pub(super) use render::Rendered;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::epoch::Choices;
use crate::count::Counter;
use crate::draft::{Document, Draft, Entry, Piece, Turns};
use crate::outline::Section;
use crate::policy::Policy;
use crate::report::Kind;
use crate::request::Tool;

/// | Rung | Section | Skill | Tool |
/// |---|---|---|---|
/// | `Whole` | all of it | name, description, location | full schema |
/// | `Brief` | its binding rules | | terse schema |
/// | `Named` | in the outline | name only | in the index |
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Rung {
    Out,
    Named,
    Brief,
    Whole,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Section(&'a Document, &'a Section),
    Entry(Kind, &'a Entry),
    Tool(&'a Tool),
}

impl<'a> Subject<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Section(_, section) => &section.name,
            Self::Entry(_, entry) => &entry.name,
            Self::Tool(tool) => &tool.name,
        }
    }

    fn kind(self) -> Kind {
        match self {
            Self::Section(..) => Kind::Section,
            Self::Entry(kind, _) => kind,
            Self::Tool(_) => Kind::Tool,
        }
    }
}

struct Item<'a> {
    subject: Subject<'a>,
    group: usize,
    /// Why the model may not have it at all.
    excluded: Option<Cow<'static, str>>,
    /// The highest rung that the character limits allow, and the limit that says so.
    ceiling: Rung,
    limit: Option<Cow<'static, str>>,
}

/// A piece of the prompt, or the tools (`piece` is `None`), and its run of items.
struct Group<'a> {
    piece: Option<&'a Piece>,
    items: Range<usize>,
}

pub(super) struct Fixed<'a> {
    draft: &'a Draft,
    policy: &'a Policy,
    counter: &'a Counter,
    /// In prompt order, then the tools.
    groups: Vec<Group<'a>>,
    items: Vec<Item<'a>>,
    pub(super) is_first_turn: bool,
    pub(super) warnings: Vec<String>,
}

impl<'a> Fixed<'a> {
    pub(super) fn new(draft: &'a Draft, policy: &'a Policy, counter: &'a Counter) -> Self {
        let mut fixed = Self {
            draft,
            policy,
            counter,
            groups: Vec::new(),
            items: Vec::new(),
            is_first_turn: progressive::is_first_turn(draft, counter),
            warnings: Vec::new(),
        };
        let mut pieces: Vec<&Piece> = draft.pieces().collect();
        pieces.retain(|piece| piece.turns() != Turns::Later || !fixed.is_first_turn);
        pieces.sort_by_key(|piece| piece.place());
        for piece in pieces {
            match piece {
                Piece::Document(document) => {
                    fixed.add(
                        Some(piece),
                        document
                            .outline
                            .sections()
                            .iter()
                            .map(|section| Subject::Section(document, section)),
                    );
                }
                Piece::Listing(listing) => {
                    fixed.add(
                        Some(piece),
                        listing.entries.iter().map(|entry| Subject::Entry(listing.kind, entry)),
                    );
                }
            }
        }
        fixed.add(None, draft.request.tools.iter().map(Subject::Tool));
        fixed.apply_profile();
        fixed.defer();
        fixed.apply_file_limits();
        fixed
    }

    fn add(&mut self, piece: Option<&'a Piece>, subjects: impl Iterator<Item = Subject<'a>>) {
        let (group, start) = (self.groups.len(), self.items.len());
        self.items.extend(subjects.map(|subject| Item {
            subject,
            group,
            excluded: None,
            ceiling: Rung::Whole,
            limit: None,
        }));
        self.groups.push(Group { piece, items: start..self.items.len() });
    }

    /// The positions of the items that the model may have.
    fn allowed(&self, items: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        items.filter(|&item| self.items[item].excluded.is_none())
    }

    /// The tools with schemas that the model may use.
    pub(super) fn allowed_tools(&self) -> impl Iterator<Item = &'a Tool> {
        let tools = self.groups.last().map(|tools| tools.items.clone()).unwrap_or_default();
        self.allowed(tools).filter_map(|item| match self.items[item].subject {
            Subject::Tool(tool) => Some(tool),
            _ => None,
        })
    }

    /// Names an item across requests, in which its position may differ. Epochs store it.
    fn key(&self, item: &Item) -> u64 {
        let piece =
            self.groups[item.group].piece.map_or(0, |piece| xxh3_64(piece.name().as_bytes()));
        xxh3_64_with_seed(item.subject.name().as_bytes(), piece)
    }

    fn rungs(&self, choices: &Choices) -> Vec<Rung> {
        let chosen = |item| {
            if choices.lowered.is_empty() { None } else { choices.lowered.get(&self.key(item)) }
        };
        self.items
            .iter()
            .map(|item| chosen(item).map_or(item.ceiling, |&rung| rung.min(item.ceiling)))
            .collect()
    }
}
