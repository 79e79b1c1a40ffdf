//! Decides whether anything is relevant, which hits are worth their tokens, and which leads.
//!
//! A score only compares one unit with another, so some unit always comes first. Relevance is
//! judged apart from it, by how much of what the message is about a unit covers.

use std::cmp::Reverse;

use super::Search;
use super::query::{Query, Term, TermSet};
use super::score::Hit;
use crate::rank::index::highest;

/// A unit is relevant if it covers this share of a message, or of one of its sentences.
const RELEVANT: f32 = 0.47;
/// The same for a message about its writer, which the notes are more likely to bear on.
const RELEVANT_IF_PERSONAL: f32 = 0.4;
/// The same when the notes are rules.
const RELEVANT_AS_RULE: f32 = 0.3;
/// The same for a message that names someone whose conversations the notes record.
const RELEVANT_OF_SPEAKER: f32 = 0.2;
/// Someone is a speaker if this many of the hits are lines of theirs.
const LEAST_TURNS: usize = 10;
/// Labels in transcripts that name nobody.
const ROLES: &[&str] = &["agent", "ai", "assistant", "human", "note", "system", "tool", "user"];

/// Added to the weight of every message, so that a few common words never cover much of it.
const DOUBT: f32 = 0.35;
/// A word that no hit has weighs this much more: it suggests a subject that the notes lack.
const UNHEARD_OF: f32 = 1.3;
/// One sentence of several is weighed as if it said at least this much, so that a match for
/// "Fix this error" does not speak for all that follows it.
const LEAST_SENTENCE: f32 = 1.8;
/// What a word counts for if it is only in the line before or after.
const NEXT_LINE: f32 = 0.7;
/// Likeness above this adds to coverage, steeply enough to make a unit relevant with no word
/// in common.
const SOME_LIKENESS: f32 = 0.35;
const LIKENESS_SLOPE: f32 = 3.0;

/// A hit is not worth its tokens below these shares of the best score and the best coverage.
const LEAST_SCORE: f32 = 0.35;
const LEAST_COVERAGE: f32 = 0.65;

/// A newer unit is on the best one's subject if it has this share of the words that the best
/// matched, or the smaller share and says that something changed.
const SAME_SUBJECT: f32 = 0.75;
const CHANGED_SUBJECT: f32 = 0.35;
const MOST_UPDATES: usize = 2;

/// A hit that is worth recalling.
pub(super) struct Choice<'a> {
    pub hit: Hit<'a>,
    /// It may overrule the best hit, and so stands before it.
    pub is_update: bool,
}

/// The hits to recall, most wanted first. None if all that is relevant fails `is_new`.
pub(super) fn choose<'a>(
    hits: Vec<Hit<'a>>,
    query: &Query,
    search: &Search,
    is_new: impl FnMut(&Hit) -> bool,
) -> Vec<Choice<'a>> {
    if hits.is_empty() {
        return Vec::new();
    }
    let judge = Judge::new(query, &hits, search);
    let mut judged: Vec<(Hit, f32)> = hits.iter().map(|hit| (*hit, judge.coverage(hit))).collect();
    // Talk seldom uses the words that it is later asked about in, so there coverage sifts nothing.
    let (relevant, least_coverage) = match (judge.speakers, query.is_personal) {
        (0, _) if search.is_for_rules => (RELEVANT_AS_RULE, LEAST_COVERAGE),
        (0, false) => (RELEVANT, LEAST_COVERAGE),
        (0, true) => (RELEVANT_IF_PERSONAL, LEAST_COVERAGE),
        _ => (RELEVANT_OF_SPEAKER, 0.0),
    };
    let best_coverage = judged.iter().map(|&(_, coverage)| coverage.min(1.0)).fold(0.0, f32::max);
    judged.retain(|&(_, coverage)| coverage >= least_coverage * best_coverage);
    let best_score = highest(judged.iter().map(|(hit, _)| hit.score));
    judged.retain(|(hit, _)| hit.score >= LEAST_SCORE * best_score);
    let Some(&(best, coverage_of_best)) = judged.first() else { return Vec::new() };

    let mut updates: Vec<Hit> = hits.into_iter().filter(|hit| judge.updates(hit, &best)).collect();
    updates.sort_by_key(|hit| Reverse((hit.facts().day, hit.facts().tells_change)));
    updates.truncate(MOST_UPDATES);

    // An update is as relevant as what it overrules, even if the request holds that already.
    let wanted = judged.iter().filter(|&&(_, coverage)| coverage >= relevant).map(|(hit, _)| hit);
    let wanted_updates = updates.iter().filter(|_| coverage_of_best >= relevant);
    if !search.explicit && !wanted.chain(wanted_updates).any(is_new) {
        return Vec::new();
    }
    let updates = updates.into_iter().map(|hit| Choice { hit, is_update: true });
    updates.chain(judged.into_iter().map(|(hit, _)| Choice { hit, is_update: false })).collect()
}

struct Judge<'a> {
    query: &'a Query,
    /// For each term, how much it says.
    weights: Vec<f32>,
    speakers: TermSet,
}

impl<'a> Judge<'a> {
    fn new(query: &'a Query, hits: &[Hit], search: &Search) -> Self {
        let speakers = query.terms_that(|term| {
            let turns = hits
                .iter()
                .map(Hit::facts)
                .filter(|unit| unit.is_prose && unit.label == Some(term.key));
            turns.count() >= LEAST_TURNS && !ROLES.contains(&term.word.as_str())
        });
        let weight = |term: &Term| {
            let is_known = term.names_period
                || hits.iter().any(|hit| hit.note.index.holds(term.key, hit.unit));
            match (is_known, term.is_variant) {
                (true, _) => term.specificity(),
                (false, true) => 0.0,
                (false, false) if search.is_for_rules && term.straddles_words() => 0.0,
                (false, false) => term.specificity() * UNHEARD_OF,
            }
        };
        Self { query, weights: query.terms.iter().map(weight).collect(), speakers }
    }

    fn weights_in(&self, set: TermSet) -> impl Iterator<Item = f32> {
        (0..)
            .zip(&self.weights)
            .filter(move |(position, _)| set >> position & 1 == 1)
            .map(|(_, &weight)| weight)
    }

    fn weight(&self, set: TermSet) -> f32 {
        if set == 0 { 0.0 } else { self.weights_in(set).sum() }
    }

    fn terms_in(&self, hit: &Hit, unit: usize) -> TermSet {
        self.query.terms_that(|term| hit.note.index.holds(term.key, unit))
    }

    /// The share of the message, or of its best-covered sentence, that a hit speaks of.
    fn coverage(&self, hit: &Hit) -> f32 {
        let written = self.terms_in(hit, hit.unit);
        // A date counts whole or not at all: 14 March is not half of 8 March.
        let date = self.query.terms_that(|term| term.names_period);
        let has_date = hit.nearness == 1.0 || written & date == date;
        let own = if has_date { written | date } else { written & !date };
        let near =
            hit.note.in_flow_with(hit.unit, 1).fold(0, |set, unit| set | self.terms_in(hit, unit));
        let share = |part: TermSet, least: f32| {
            let found =
                self.weight(part & own) + NEXT_LINE * self.weight(part & near & !own & !date);
            found / (self.weight(part).max(least) + DOUBT)
        };
        let of_sentences =
            self.query.sentences.iter().map(|&sentence| share(sentence, LEAST_SENTENCE));
        let by_words = of_sentences.fold(share(TermSet::MAX, 0.0), f32::max);
        by_words + LIKENESS_SLOPE * (hit.likeness - SOME_LIKENESS).max(0.0)
    }

    /// Whether `hit` is newer than `best` and on its subject. A note without a date counts as older
    /// than any with one, and a query that names a date asks how things were then.
    fn updates(&self, hit: &Hit, best: &Hit) -> bool {
        let (new, old) = (hit.facts(), best.facts());
        let corrects = hit.source == best.source && hit.unit > best.unit && new.tells_change;
        let is_newer = new.day > old.day || (new.day == old.day && corrects);
        if !is_newer || hit.nearness < best.nearness {
            return false;
        }
        let subject = self.terms_in(best, best.unit) & !self.speakers;
        let shared = subject & self.terms_in(hit, hit.unit);
        let needed = if new.tells_change { CHANGED_SUBJECT } else { SAME_SUBJECT };
        let has_keyword =
            highest(self.weights_in(shared)) >= SAME_SUBJECT * highest(self.weights_in(subject));
        has_keyword && self.weight(shared) > needed * self.weight(subject)
    }
}
