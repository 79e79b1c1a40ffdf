//! One lexical ranker for everything that is chosen by relevance.

mod terms;

use std::collections::HashMap;

pub use terms::terms;

/// BM25's usual constants: how soon a repeated term stops counting, and how much length matters.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// A BM25 index over a fixed list of texts.
#[derive(Debug, Default)]
pub struct Index {
    /// For each term, the texts that hold it and how often.
    postings: HashMap<String, Vec<(usize, u32)>>,
    lengths: Vec<u32>,
}

impl<T: AsRef<str>> FromIterator<T> for Index {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut index = Self::default();
        for (position, text) in texts.into_iter().enumerate() {
            let mut length = 0;
            for term in terms(text.as_ref()) {
                length += 1;
                let postings = index.postings.entry(term).or_default();
                match postings.last_mut() {
                    Some((last, count)) if *last == position => *count += 1,
                    _ => postings.push((position, 1)),
                }
            }
            index.lengths.push(length);
        }
        index
    }
}

impl Index {
    /// The positions of the texts that share a term with `query`, best first, with their scores.
    pub fn search(&self, query: &str) -> Vec<(usize, f32)> {
        let texts = self.lengths.len() as f32;
        let mean_length = self.lengths.iter().map(|&length| length as f32).sum::<f32>() / texts;
        let mut wanted = terms(query);
        wanted.sort_unstable();
        wanted.dedup();

        let mut scores = vec![0.0; self.lengths.len()];
        for postings in wanted.iter().filter_map(|term| self.postings.get(term)) {
            let holders = postings.len() as f32;
            let rarity = (1.0 + (texts - holders + 0.5) / (holders + 0.5)).ln();
            for &(position, count) in postings {
                let count = count as f32;
                let length = 1.0 - LENGTH_WEIGHT
                    + LENGTH_WEIGHT * self.lengths[position] as f32 / mean_length;
                scores[position] +=
                    rarity * count * (SATURATION + 1.0) / (count + SATURATION * length);
            }
        }
        let mut found: Vec<_> =
            scores.into_iter().enumerate().filter(|&(_, score)| score > 0.0).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        found
    }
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
}
