//! BM25 over a fixed list of texts.

use borsh::{BorshDeserialize, BorshSerialize};
use xxhash_rust::xxh3::xxh3_64;

use super::terms;

/// BM25's usual constants: how soon a repeated term stops counting, and how much length matters.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// What the closest meaning is worth, where the best match of words is worth one.
const MEANING_WEIGHT: f32 = 2.0;

/// A BM25 index over a fixed list of at most 16 million texts.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Index {
    /// Sorted, and so grouped by term. One flat list loads from a cache at the speed of a copy.
    postings: Vec<Posting>,
    lengths: Vec<u32>,
}

/// A term as the index knows it: 36 bits of its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Key(u64);

impl Key {
    pub(super) fn of(term: &str) -> Self {
        Self(xxh3_64(term.as_bytes()) >> Posting::KEY_SHIFT)
    }

    pub(super) fn all_in(text: &str) -> Vec<Self> {
        terms(text).iter().map(|term| Self::of(term)).collect()
    }
}

/// From the highest bits down: a term's key, a text that holds it, and how often it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Posting(u64);

impl Posting {
    const KEY_SHIFT: u32 = 28;
    const POSITION_SHIFT: u32 = 4;
    const MAX_COUNT: usize = (1 << Self::POSITION_SHIFT) - 1;
    const POSITIONS: usize = 1 << (Self::KEY_SHIFT - Self::POSITION_SHIFT);

    fn new(key: Key, position: usize, count: usize) -> Self {
        let place = position << Self::POSITION_SHIFT | count.min(Self::MAX_COUNT);
        Self(key.0 << Self::KEY_SHIFT | place as u64)
    }

    fn key(self) -> Key {
        Key(self.0 >> Self::KEY_SHIFT)
    }

    pub(super) fn position(self) -> usize {
        (self.0 >> Self::POSITION_SHIFT) as usize % Self::POSITIONS
    }

    pub(super) fn count(self) -> f32 {
        (self.0 as usize & Self::MAX_COUNT) as f32
    }
}

impl<T: AsRef<str>> FromIterator<T> for Index {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        Self::of_keys(texts.into_iter().map(|text| Key::all_in(text.as_ref())))
    }
}

impl Index {
    pub(super) fn of_keys(texts: impl Iterator<Item = Vec<Key>>) -> Self {
        let mut index = Self::default();
        for (position, mut keys) in texts.take(Posting::POSITIONS).enumerate() {
            keys.sort_unstable();
            let repeats = keys.chunk_by(Key::eq);
            index.postings.extend(repeats.map(|same| Posting::new(same[0], position, same.len())));
            index.lengths.push(keys.len() as u32);
        }
        index.postings.sort_unstable();
        index.postings.shrink_to_fit();
        index
    }

    /// The positions of the texts that share a term with `query`, best first, with their scores.
    pub fn search(&self, query: &str) -> Vec<(usize, f32)> {
        best_first(self.scores(query))
    }

    /// Like [`Self::search`], given also how close each text is to `query` in meaning.
    pub fn search_with(&self, query: &str, likeness: &[f32]) -> Vec<(usize, f32)> {
        let mut scores = self.scores(query);
        let best = highest(scores.iter().copied());
        scores.iter_mut().for_each(|score| *score /= best);
        let closest = highest(likeness.iter().copied());
        for (score, likeness) in scores.iter_mut().zip(likeness) {
            *score += MEANING_WEIGHT * likeness / closest;
        }
        best_first(scores)
    }

    fn scores(&self, query: &str) -> Vec<f32> {
        let mean_length = self.total_length() as f32 / self.lengths.len() as f32;
        let mut keys = Key::all_in(query);
        keys.sort_unstable();
        keys.dedup();

        let mut scores = vec![0.0; self.lengths.len()];
        for postings in keys.into_iter().map(|key| self.postings(key)) {
            let rarity = rarity(postings.len(), self.lengths.len());
            for posting in postings {
                let length = self.length(posting.position()) / mean_length;
                scores[posting.position()] += rarity * saturated(posting.count(), length);
            }
        }
        scores
    }

    /// The texts that hold a term, in order.
    pub(super) fn postings(&self, key: Key) -> &[Posting] {
        let from = &self.postings[self.postings.partition_point(|posting| posting.key() < key)..];
        &from[..from.iter().take_while(|posting| posting.key() == key).count()]
    }

    pub(super) fn holds(&self, key: Key, position: usize) -> bool {
        let place = |posting: &Posting| (posting.key(), posting.position());
        self.postings.binary_search_by_key(&(key, position), place).is_ok()
    }

    pub(super) fn length(&self, position: usize) -> f32 {
        self.lengths[position] as f32
    }

    pub(super) fn total_length(&self) -> usize {
        self.lengths.iter().map(|&length| length as usize).sum()
    }
}

/// What a term is worth if `holders` of all the `texts` hold it.
pub(super) fn rarity(holders: usize, texts: usize) -> f32 {
    (1.0 + ((texts - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}

/// What `count` uses of a term are worth in a text of `length` times the mean length.
pub(super) fn saturated(count: f32, length: f32) -> f32 {
    let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length;
    count * (SATURATION + 1.0) / (count + SATURATION * length)
}

/// The highest score, and never zero, so that the others can be divided by it.
pub(super) fn highest(scores: impl Iterator<Item = f32>) -> f32 {
    scores.fold(f32::EPSILON, f32::max)
}

fn best_first(scores: Vec<f32>) -> Vec<(usize, f32)> {
    let mut found: Vec<_> =
        scores.into_iter().enumerate().filter(|&(_, score)| score > 0.0).collect();
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(texts: &[&str], query: &str) -> Option<usize> {
        texts.iter().collect::<Index>().search(query).first().map(|&(position, _)| position)
    }

    #[test]
    fn finds_other_forms_of_a_word_and_parts_of_a_name() {
        let texts = ["getWeather", "send_invoices", "the way to the station"];
        assert_eq!(best(&texts, "What is the weather?"), Some(0));
        assert_eq!(best(&texts, "sending an invoice"), Some(1));
    }

    #[test]
    fn finds_two_character_words_in_chinese_and_japanese() {
        let texts = ["明天的会议改到下午", "東京の天気は晴れです"];
        assert_eq!(best(&texts, "会议几点"), Some(0));
        assert_eq!(best(&texts, "天気は？"), Some(1));
    }

    #[test]
    fn finds_nothing_by_filler_words_alone() {
        assert_eq!(best(&["the way to the station"], "what is the"), None);
        assert_eq!(best(&[], "anything"), None);
    }

    #[test]
    fn meaning_finds_a_text_that_shares_no_word() {
        let index: Index = ["book a flight", "rain forecast", "umbrella shop"].iter().collect();
        let found = index.search_with("do I need an umbrella", &[0.0, 0.6, 0.5]);
        assert_eq!(found.iter().map(|&(position, _)| position).collect::<Vec<_>>(), [2, 1]);
    }
}
