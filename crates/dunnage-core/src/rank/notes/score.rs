//! Scores every unit by its own words, the units around it, its note, its date and its meaning.

use super::Source;
use super::note::{Note, Unit};
use super::query::Query;
use crate::rank::index::{Posting, highest, rarity, saturated};

// What each signal is worth at its best, where the unit's own words are worth one.
const SURROUNDINGS: f32 = 1.7;
const NOTE: f32 = 0.8;
const DATE: f32 = 2.5;
/// The unit follows a question that matches, and so answers it.
const ANSWER: f32 = 0.9;
/// The query names the unit's label, such as its speaker.
const LABEL: f32 = 1.0;
/// The query asks when, and the unit tells.
const TIME: f32 = 1.0;
const MEANING: f32 = 1.0;
const SURROUNDING_MEANING: f32 = 1.0;

/// How many units on each side are a unit's surroundings.
const REACH: usize = 2;
/// A unit that shares no word with the query must be at least this close to it in meaning.
const LEAST_LIKENESS: f32 = 0.2;
/// How many units go on to be judged.
const MOST_HITS: usize = 400;

#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub source: usize,
    pub note: &'a Note,
    pub unit: usize,
    pub score: f32,
    /// How near it was written to a date that the query names.
    pub nearness: f32,
    pub likeness: f32,
}

impl<'a> Hit<'a> {
    pub(super) fn facts(&self) -> &'a Unit {
        &self.note.units[self.unit]
    }
}

/// The best units, best first, and of equals the newest.
pub(super) fn best<'a>(sources: &'a [impl Source], query: &Query) -> Vec<Hit<'a>> {
    let matches = match_words(sources, query);
    let all = || matches.iter().flatten();
    let best = Match {
        own: highest(all().map(|found| found.own)),
        surroundings: highest(all().map(|found| found.surroundings)),
    };
    let closest = highest(sources.iter().flat_map(Source::likeness).copied());

    let order = |a: &Hit, b: &Hit| {
        let place = |hit: &Hit| (hit.source, hit.unit);
        let newest = || b.facts().day.cmp(&a.facts().day).then(place(a).cmp(&place(b)));
        b.score.total_cmp(&a.score).then_with(newest)
    };
    let mut hits = Vec::new();
    for (position, (source, mut matches)) in sources.iter().zip(matches).enumerate() {
        for found in &mut matches {
            found.own /= best.own;
            found.surroundings /= best.surroundings;
        }
        hits.extend(score_note(position, source, &matches, query, closest));
        if hits.len() > 4 * MOST_HITS {
            hits.select_nth_unstable_by(MOST_HITS, order);
            hits.truncate(MOST_HITS);
        }
    }
    hits.sort_unstable_by(order);
    hits.truncate(MOST_HITS);
    hits
}

/// BM25 of a unit alone, and of it and its surroundings as one text.
#[derive(Clone, Copy, Default)]
struct Match {
    own: f32,
    surroundings: f32,
}

/// For each source, a match for each unit.
fn match_words(sources: &[impl Source], query: &Query) -> Vec<Vec<Match>> {
    let notes = || sources.iter().map(Source::note);
    let units: usize = notes().map(|note| note.units.len()).sum();
    let mean_length =
        notes().map(|note| note.index.total_length()).sum::<usize>() as f32 / units as f32;
    let postings: Vec<Vec<&[Posting]>> = notes()
        .map(|note| query.terms.iter().map(|term| note.index.postings(term.key)).collect())
        .collect();
    let rarities: Vec<f32> = (0..query.terms.len())
        .map(|term| rarity(postings.iter().map(|lists| lists[term].len()).sum(), units))
        .collect();

    let match_note = |(note, lists): (&Note, Vec<&[Posting]>)| {
        let mut matches = vec![Match::default(); note.units.len()];
        let mut counts = vec![0.0; note.units.len()];
        let length = |unit| note.index.length(unit) / mean_length;
        for (postings, rarity) in lists.into_iter().zip(&rarities) {
            for posting in postings {
                let unit = posting.position();
                matches[unit].own += rarity * saturated(posting.count(), length(unit));
                note.around(unit, REACH).for_each(|near| counts[near] += posting.count());
            }
            for near in postings.iter().flat_map(|posting| note.around(posting.position(), REACH)) {
                let count = std::mem::take(&mut counts[near]);
                if count > 0.0 {
                    let length =
                        note.around(near, REACH).map(length).sum::<f32>() / (2 * REACH + 1) as f32;
                    matches[near].surroundings += rarity * saturated(count, length);
                }
            }
        }
        matches
    };
    notes().zip(postings).map(match_note).collect()
}

fn score_note<'a>(
    position: usize,
    source: &'a impl Source,
    matches: &[Match],
    query: &Query,
    closest: f32,
) -> impl Iterator<Item = Hit<'a>> {
    let note = source.note();
    let best_of_note = highest(matches.iter().map(|found| found.own));
    // For a note that is not embedded yet, words stand in for meaning, so that it is not outranked.
    let meaning = move |unit: usize| match source.likeness().get(unit) {
        Some(likeness) => likeness.max(0.0) / closest,
        None if closest > f32::EPSILON => matches[unit].own,
        None => 0.0,
    };
    note.units.iter().enumerate().filter_map(move |(unit, facts)| {
        let Match { own, surroundings } = matches[unit];
        let likeness = source.likeness().get(unit).copied().unwrap_or_default();
        let nearness = facts.day.map_or(0.0, |day| {
            query.periods.iter().map(|period| period.nearness(day)).fold(0.0, f32::max)
        });
        let in_flow = surroundings > 0.0 && facts.is_prose;
        if own == 0.0 && !in_flow && nearness == 0.0 && likeness < LEAST_LIKENESS {
            return None;
        }
        let question = unit.checked_sub(1).filter(|&before| note.units[before].asks);
        let is_named = query.terms.iter().any(|term| Some(term.key) == facts.label);
        let score = own
            + SURROUNDINGS * surroundings
            + NOTE * best_of_note
            + DATE * nearness
            + ANSWER * question.map_or(0.0, |question| matches[question].own)
            + LABEL * f32::from(is_named)
            + TIME * f32::from(query.asks_when && facts.tells_time && facts.is_prose)
            + MEANING * meaning(unit)
            + SURROUNDING_MEANING * note.around(unit, REACH).map(meaning).sum::<f32>()
                / (2 * REACH + 1) as f32;
        Some(Hit { source: position, note, unit, score, nearness, likeness })
    })
}
