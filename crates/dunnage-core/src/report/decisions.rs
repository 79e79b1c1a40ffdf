//! The decisions of one report. A long history fares alike for hundreds of messages on end, so
//! those are kept as runs, and are listed one by one only when someone reads them.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};

use super::{Decision, Kind, Outcome, Text};
use crate::count::Facts;
use crate::fit::handle;
use crate::request::Messages;

/// Reads as a slice of [`Decision`]s.
#[derive(Clone, Default)]
pub struct Decisions {
    entries: Vec<Entry>,
    past: Past,
    listed: OnceLock<Vec<Decision>>,
}

#[derive(Clone)]
enum Entry {
    One(Decision),
    Run(Range<usize>, Fate),
}

/// What became of a message, and why.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Fate {
    pub(crate) outcome: Outcome,
    pub(crate) reason: &'static str,
}

/// The messages that came to a fit, and what is known of each.
#[derive(Clone, Default)]
pub(crate) struct Past {
    pub(crate) messages: Messages,
    pub(crate) facts: Arc<[Facts]>,
}

impl Past {
    /// A message that is sent is taken to keep all its tokens.
    pub(crate) fn decision(&self, position: usize, Fate { outcome, reason }: Fate) -> Decision {
        let facts = &self.facts[position];
        let speaker = if facts.is_answer { "tool" } else { facts.role.name() };
        Decision {
            kind: Kind::Message,
            name: format!("{} {speaker}", handle(position)),
            outcome,
            reason: reason.into(),
            tokens_before: facts.count.tokens,
            tokens_after: if outcome.is_sent() { facts.count.tokens } else { 0 },
            text: Some(Text::message(&self.messages[position])),
            sent: None,
        }
    }
}

impl Decisions {
    pub(crate) fn about(past: Past) -> Self {
        Self { past, ..Self::default() }
    }

    /// Adds a decision for each of these messages.
    pub(crate) fn push_run(&mut self, positions: Range<usize>, fate: Fate) {
        self.listed.take();
        match self.entries.last_mut() {
            Some(Entry::Run(run, same)) if run.end == positions.start && *same == fate => {
                run.end = positions.end;
            }
            _ => self.entries.push(Entry::Run(positions, fate)),
        }
    }

    pub(crate) fn prepend(&mut self, decisions: impl IntoIterator<Item = Decision>) {
        self.listed.take();
        self.entries.splice(..0, decisions.into_iter().map(Entry::One));
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Decision> {
        let all: Box<dyn Iterator<Item = &Decision> + Send> = match kind {
            Kind::Message => Box::new(self.iter()),
            _ => Box::new(self.singles()),
        };
        all.filter(move |decision| decision.kind == kind)
    }

    /// How many files, skills, tools and messages had such an outcome. Sections are not counted.
    pub fn count(&self, matches: impl Fn(Outcome) -> bool) -> usize {
        let count = |entry: &Entry| match entry {
            Entry::One(one) => usize::from(one.kind != Kind::Section && matches(one.outcome)),
            Entry::Run(run, fate) => run.len() * usize::from(matches(fate.outcome)),
        };
        self.entries.iter().map(count).sum()
    }

    pub(crate) fn are_all(&self, outcome: Outcome) -> bool {
        self.entries.iter().all(|entry| match entry {
            Entry::One(one) => one.outcome == outcome,
            Entry::Run(_, fate) => fate.outcome == outcome,
        })
    }

    /// The tokens that the inputs have lost.
    pub(crate) fn removed_tokens(&self) -> usize {
        let removed = |entry: &Entry| match entry {
            Entry::One(one) if one.kind == Kind::Section => 0,
            Entry::One(one) => one.tokens_before.saturating_sub(one.tokens_after),
            Entry::Run(_, fate) if fate.outcome.is_sent() => 0,
            Entry::Run(run, _) => {
                self.past.facts[run.clone()].iter().map(|facts| facts.count.tokens).sum()
            }
        };
        self.entries.iter().map(removed).sum()
    }

    /// About how much memory they take once they are read, besides the request's own bytes.
    pub fn bytes(&self) -> usize {
        let words: usize = self.singles().map(|one| one.name.len() + one.reason.len()).sum();
        words + (2 * self.entries.len() + self.past.facts.len()) * size_of::<Decision>()
    }

    fn singles(&self) -> impl Iterator<Item = &Decision> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::One(one) => Some(one),
            Entry::Run(..) => None,
        })
    }
}

impl Deref for Decisions {
    type Target = [Decision];

    fn deref(&self) -> &[Decision] {
        self.listed.get_or_init(|| {
            let mut listed = Vec::new();
            for entry in &self.entries {
                match entry {
                    Entry::One(one) => listed.push(one.clone()),
                    Entry::Run(run, fate) => {
                        listed.extend(run.clone().map(|at| self.past.decision(at, *fate)));
                    }
                }
            }
            listed
        })
    }
}

impl Extend<Decision> for Decisions {
    fn extend<I: IntoIterator<Item = Decision>>(&mut self, decisions: I) {
        self.listed.take();
        self.entries.extend(decisions.into_iter().map(Entry::One));
    }
}

impl<'a> IntoIterator for &'a Decisions {
    type Item = &'a Decision;
    type IntoIter = std::slice::Iter<'a, Decision>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for Decisions {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Decisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Serialize for Decisions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}
