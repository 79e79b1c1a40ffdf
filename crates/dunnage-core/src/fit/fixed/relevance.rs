//! Which tools and skills a message calls for.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use super::{Fixed, Subject};
use crate::fit::epoch::Choices;
use crate::memo::Memo;
use crate::rank::{Index, describe_tool, terms};
use crate::report::Kind;

/// Under `auto`, a match that scores less than this share of the best is not sent.
const WEAKEST_MATCH: f32 = 0.1;
/// Under `auto`, the most skills that one message brings.
const MOST_SKILLS_ON_DEMAND: usize = 8;
/// Shared terms that make a match clear even though none is in the tool's name.
const CLEAR_MATCH_TERMS: usize = 3;

impl Fixed<'_> {
    fn candidates(&self) -> impl Iterator<Item = usize> {
        self.allowed(0..self.items.len())
            .filter(|&item| self.items[item].subject.kind() != Kind::Section)
    }

    pub(in crate::fit) fn allows_any(&self, kind: Kind) -> bool {
        self.candidates().any(|item| self.items[item].subject.kind() == kind)
    }

    /// What is compared with a message, for each tool and skill that the model may use.
    pub(in crate::fit) fn candidate_texts(&self) -> Vec<String> {
        self.candidates().map(|item| searchable(self.items[item].subject)).collect()
    }

    /// Positions in [`Self::candidate_texts`] with their scores, best first.
    pub(in crate::fit) fn rank(
        &self,
        query: &str,
        likeness: &[f32],
        basis: &str,
    ) -> Vec<(usize, f32)> {
        static INDEXES: LazyLock<Memo<Arc<Index>>> = LazyLock::new(|| Memo::new(16));
        let key = self
            .candidates()
            .flat_map(|item| self.key(&self.items[item]).to_le_bytes())
            .chain(basis.bytes());
        let index = INDEXES
            .get(&key.collect::<Vec<u8>>(), || Arc::new(self.candidate_texts().iter().collect()));
        index.search_with(query, likeness)
    }

    /// The items that a ranking names, best first.
    pub(in crate::fit) fn relevant(&self, ranking: &[(usize, f32)]) -> Vec<usize> {
        let candidates: Vec<usize> = self.candidates().collect();
        let mut relevant = Vec::new();
        for (kind, most) in [(Kind::Tool, usize::MAX), (Kind::Skill, MOST_SKILLS_ON_DEMAND)] {
            let ranked = ranking
                .iter()
                .filter_map(|&(position, score)| Some((*candidates.get(position)?, score)));
            let ranked: Vec<_> =
                ranked.filter(|&(item, _)| self.items[item].subject.kind() == kind).collect();
            let is_worth_it = |&(place, &(item, score)): &(usize, &(usize, f32))| {
                !self.is_on_demand(item) || (place < most && score >= WEAKEST_MATCH * ranked[0].1)
            };
            relevant
                .extend(ranked.iter().enumerate().filter(is_worth_it).map(|(_, &(item, _))| item));
        }
        relevant
    }

    pub(in crate::fit) fn shown(&self, choices: &Choices) -> Vec<usize> {
        let rungs = self.rungs(choices);
        self.candidates().filter(|&item| self.items[item].subject.is_shown(rungs[item])).collect()
    }

    /// The names of the tools with schemas that the model may use, but that `choices` does not offer.
    pub(in crate::fit) fn hidden_tools(&self, choices: &Choices) -> Vec<&str> {
        let rungs = self.rungs(choices);
        let subjects =
            self.hidden(0..self.items.len(), &rungs).map(|item| self.items[item].subject);
        subjects.filter(|subject| matches!(subject, Subject::Tool(_))).map(Subject::name).collect()
    }

    /// The best match of its kind, if it is beyond doubt: nearly every sentence shares a word
    /// with one of 500 tools.
    pub(in crate::fit) fn clear_match(
        &self,
        kind: Kind,
        query: &str,
        relevant: &[usize],
    ) -> Option<&str> {
        let item = relevant
            .iter()
            .map(|&item| &self.items[item])
            .find(|item| item.subject.kind() == kind)?;
        let asked: HashSet<String> = terms(query).into_iter().collect();
        let shared = |text: &str| {
            terms(text)
                .into_iter()
                .filter(|term| asked.contains(term))
                .collect::<HashSet<_>>()
                .len()
        };
        let (in_name, in_all) = (shared(item.subject.name()), shared(&searchable(item.subject)));
        // Half of a short request counts as much as several words of a long one.
        let is_clear = in_all >= CLEAR_MATCH_TERMS.max(asked.len() / 4)
            || (in_name > 0 && 4 * (in_all + in_name) >= asked.len());
        is_clear.then(|| item.subject.name())
    }
}

fn searchable(subject: Subject) -> String {
    match subject {
        Subject::Tool(tool) => describe_tool(tool),
        Subject::Entry(_, entry) => entry.describe(),
        Subject::Section(_, section) => section.name.clone(),
    }
}
