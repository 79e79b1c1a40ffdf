//! Text as the terms that a search compares.

use rust_stemmers::{Algorithm, Stemmer};

/// English words too common to tell one text from another. Sorted.
const FILLER: &[&str] = &[
    "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can",
    "could", "d", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "him",
    "his", "how", "i", "if", "in", "into", "is", "it", "its", "ll", "m", "me", "my", "of", "on",
    "or", "our", "please", "re", "s", "she", "should", "so", "some", "t", "than", "that", "the",
    "their", "them", "then", "there", "these", "they", "this", "those", "to", "us", "ve", "was",
    "we", "were", "what", "when", "where", "which", "who", "why", "will", "with", "would", "you",
    "your",
];

/// Lower-case stems, with names split at `_`, `-` and capitals. Chinese and Japanese have no
/// spaces, so each pair of neighbouring characters is a term.
pub fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    let add_word = |word: &[char], terms: &mut Vec<String>| {
        let word: String = word.iter().flat_map(|c| c.to_lowercase()).collect();
        if FILLER.binary_search(&word.as_str()).is_err() {
            terms.push(stemmer.stem(&word).into_owned());
        }
    };
    let mut chars = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        chars.clear();
        chars.extend(word.chars());
        for run in chars.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)) {
            if is_unspaced(run[0]) {
                terms.extend(run.windows(run.len().min(2)).map(String::from_iter));
                continue;
            }
            add_word(run, &mut terms);
            // Both forms are kept, so that `GitHub` is found by `github` and `getWeather` by `weather`.
            let humps = run.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
            for hump in humps.filter(|hump| hump.len() < run.len()) {
                add_word(hump, &mut terms);
            }
        }
    }
    terms
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}
