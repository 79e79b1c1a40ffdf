//! Text as the terms that a search compares.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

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

/// Chinese pronouns and particles. Words end at them, much as they do at a space.
const CHINESE_FILLER: &str = "的了吗嗎呢吧啊是在我你您他她它们們这這那什么麼哪谁誰怎请請和与與把被";

/// Common English forms that a stemmer cannot trace to their word. Sorted.
#[rustfmt::skip]
const IRREGULAR: &[(&str, &str)] = &[
    ("ate", "eat"), ("began", "begin"), ("bought", "buy"), ("broke", "break"),
    ("broken", "break"), ("brought", "bring"), ("built", "build"), ("came", "come"),
    ("caught", "catch"), ("children", "child"), ("chose", "choose"), ("chosen", "choose"),
    ("drank", "drink"), ("drawn", "draw"), ("drew", "draw"), ("driven", "drive"),
    ("drove", "drive"), ("eaten", "eat"), ("felt", "feel"), ("flew", "fly"),
    ("flown", "fly"), ("forgot", "forget"), ("found", "find"), ("gave", "give"),
    ("given", "give"), ("gone", "go"), ("got", "get"), ("grew", "grow"),
    ("grown", "grow"), ("heard", "hear"), ("held", "hold"), ("kept", "keep"),
    ("knew", "know"), ("known", "know"), ("lent", "lend"), ("lost", "lose"),
    ("made", "make"), ("met", "meet"), ("paid", "pay"), ("ran", "run"),
    ("said", "say"), ("sang", "sing"), ("saw", "see"), ("seen", "see"),
    ("sent", "send"), ("slept", "sleep"), ("sold", "sell"), ("spent", "spend"),
    ("spoke", "speak"), ("spoken", "speak"), ("swam", "swim"), ("taken", "take"),
    ("taught", "teach"), ("thought", "think"), ("told", "tell"), ("took", "take"),
    ("went", "go"), ("won", "win"), ("wore", "wear"), ("written", "write"),
    ("wrote", "write"),
];

/// A word of a text.
pub(super) struct Word {
    /// Where it stands. The parts of a name, and the pairs of an unspaced run, share a range.
    pub range: Range<usize>,
    /// In lower case and without accents.
    pub plain: String,
    /// Another way to read what is written, such as `wifi` for `Wi-Fi`.
    pub is_variant: bool,
}

impl Word {
    pub(super) fn term(&self) -> String {
        let base = IRREGULAR
            .binary_search_by_key(&self.plain.as_str(), |&(form, _)| form)
            .map_or(self.plain.as_str(), |found| IRREGULAR[found].1);
        Stemmer::create(Algorithm::English).stem(base).into_owned()
    }
}

/// Lower-case stems, with names split at `_`, `-` and capitals. Chinese and Japanese have no
/// spaces, so each pair of neighbouring characters of one script is a term.
pub fn terms(text: &str) -> Vec<String> {
    words(text).iter().map(Word::term).collect()
}

pub(super) fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut chars = Vec::new();
    for (range, script) in runs(text) {
        let mut add = |plain: String, is_variant: bool| {
            if !plain.is_empty() && FILLER.binary_search(&plain.as_str()).is_err() {
                words.push(Word { range: range.clone(), plain, is_variant });
            }
        };
        chars.clear();
        chars.extend(text[range.clone()].chars());
        if script != Script::Spaced {
            chars.windows(chars.len().min(2)).for_each(|pair| add(String::from_iter(pair), false));
            continue;
        }
        add(plain(&chars), false);
        // `Wi-Fi` is also found as `wifi`, and `stand-up` is told from `stand`.
        if let Some(before) = text[..range.start].strip_suffix('-')
            && let Some(first) =
                before.rsplit(|c: char| Script::of(c) != Some(Script::Spaced)).next()
            && first.starts_with(char::is_alphabetic)
        {
            add(plain(&first.chars().chain(chars.iter().copied()).collect::<Vec<_>>()), true);
        }
        // Both forms are kept, so that `GitHub` is found by `github` and `getWeather` by `weather`.
        let humps =
            chars.chunk_by(|a, b| !(a.is_lowercase() && (b.is_uppercase() || b.is_numeric())));
        humps.filter(|hump| hump.len() < chars.len()).for_each(|hump| add(plain(hump), true));
    }
    words
}

fn plain(word: &[char]) -> String {
    if word.iter().all(char::is_ascii) {
        return word.iter().map(char::to_ascii_lowercase).collect();
    }
    word.iter().copied().nfkd().flat_map(char::to_lowercase).filter(|&c| !is_accent(c)).collect()
}

fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

/// The stretches of `text` that are written in one script.
fn runs(text: &str) -> impl Iterator<Item = (Range<usize>, Script)> {
    let mut chars = text.char_indices().map(|(at, c)| (at, Script::of(c))).peekable();
    std::iter::from_fn(move || {
        let (start, script) = chars.find_map(|(at, script)| Some((at, script?)))?;
        while chars.next_if(|&(_, next)| next == Some(script)).is_some() {}
        Some((start..chars.peek().map_or(text.len(), |&(at, _)| at), script))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Script {
    Spaced,
    Han,
    Hiragana,
    Katakana,
    Hangul,
}

impl Script {
    /// `None` for what stands between words.
    pub(super) fn of(c: char) -> Option<Self> {
        match c {
            _ if !c.is_alphanumeric() && !is_accent(c) => None,
            '\u{3040}'..='\u{309f}' => Some(Self::Hiragana),
            '\u{30a0}'..='\u{30ff}' => Some(Self::Katakana),
            '\u{ac00}'..='\u{d7af}' => Some(Self::Hangul),
            '々'
            | '\u{3400}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{2ffff}' => (!CHINESE_FILLER.contains(c)).then_some(Self::Han),
            _ => Some(Self::Spaced),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_lists_are_sorted() {
        assert!(FILLER.is_sorted() && IRREGULAR.is_sorted());
    }

    #[test]
    fn spellings_of_one_word_give_one_term() {
        assert_eq!(terms("Café cafe\u{301} ＣＡＦＥ"), ["cafe"; 3]);
        assert_eq!(terms("bought buying"), ["buy"; 2]);
        assert_eq!(terms("gpt4"), ["gpt4", "gpt", "4"]);
        assert_eq!(terms("GPT-4"), ["gpt", "4", "gpt4"]);
    }

    #[test]
    fn particles_set_off_words_of_one_character() {
        assert_eq!(terms("我的猫呢"), ["猫"]);
        assert_eq!(terms("母の誕生日"), ["母", "の", "誕生", "生日"]);
    }
}
