//! A message as what it asks for: terms, the sentences that they stand in, and dates.

use jiff::civil::Date;

use super::dates::{Period, WEEKDAYS};
use crate::count::O200K;
use crate::outline::sentences;
use crate::rank::ends;
use crate::rank::index::Key;
use crate::rank::terms::{Script, words};

/// Of a long message, this many bytes are read at each end.
const END_LENGTH: usize = 2_000;

/// Words that keep a conversation going or frame a question, and say nothing of its subject.
#[rustfmt::skip]
const SMALL_TALK: &[&str] = &[
    "afternoon", "again", "ah", "ahead", "all", "alright", "also", "anything", "awesome",
    "bye", "cheers", "continue", "cool", "current", "currently", "don", "done", "evening",
    "exactly", "fine", "get", "give", "go", "going", "good", "goodbye", "got", "great",
    "haha", "happen", "happened", "hello", "help", "helps", "hey", "hi", "hmm", "hope",
    "just", "kind", "know", "later", "let", "like", "likely", "lol", "looks", "lot", "make",
    "makes", "many", "maybe", "mention", "mentioned", "might", "more", "morning", "next",
    "much", "need", "nevermind", "nice", "night", "no", "nope", "not", "now", "oh", "ok",
    "okay", "perfect", "proceed", "really", "recall", "remember", "remind", "right", "said",
    "say", "see", "sense", "something", "sorry", "sounds", "still", "supposed", "sure",
    "tell", "thank", "thanks", "thing", "things", "think", "thx", "today", "told", "too",
    "try", "use", "very", "want", "wants", "welcome", "well", "worked", "works", "wow",
    "yeah", "yep", "yes", "今天", "今日", "再见", "可以", "多少", "好", "嗯", "早上", "上好", "时候", "继续",
    "记得", "谢谢", "里", "个", "何", "了解", "願",
];

/// Small talk too, unless they are part of a date.
const VAGUE_TIMES: &[&str] = &["day", "soon", "tomorrow", "week", "weekend"];

/// Some of a query's terms, as one bit for each.
pub(super) type TermSet = u128;

pub(super) struct Query {
    pub terms: Vec<Term>,
    pub sentences: Vec<TermSet>,
    pub periods: Vec<Period>,
    pub asks_when: bool,
    /// Its writer speaks of themselves, as they do when they ask about their own affairs.
    pub is_personal: bool,
}

pub(super) struct Term {
    pub key: Key,
    pub word: String,
    stem: String,
    pub is_variant: bool,
    /// It is part of a date, so a note of that date has it.
    pub names_period: bool,
}

impl Query {
    pub(super) fn parse(message: &str, today: Option<Date>) -> Self {
        let text = ends(message, END_LENGTH);
        let lower = text.trim_start().to_lowercase();
        let mut query = Self {
            terms: Vec::new(),
            sentences: Vec::new(),
            periods: Period::named_in(&text, today),
            asks_when: lower.starts_with("when ") || lower.starts_with("how long "),
            is_personal: is_personal(&lower),
        };
        // From both ends inwards, since there may be more terms than there is room for.
        let mut spans = sentences(&text).into_iter();
        while let Some(last) = spans.next_back() {
            for span in [Some(last), spans.next()].into_iter().flatten() {
                query.add_sentence(&text[span.clone()], span.start);
            }
        }
        query
    }

    fn add_sentence(&mut self, sentence: &str, offset: usize) {
        let mut set: TermSet = 0;
        for word in words(sentence) {
            let stem = word.term();
            let key = Key::of(&stem);
            let position =
                self.terms.iter().position(|term| term.key == key).unwrap_or(self.terms.len());
            if position == TermSet::BITS as usize {
                continue;
            }
            if position == self.terms.len() {
                let start = offset + word.range.start;
                let names_period = self.periods.iter().any(|period| period.range.contains(&start));
                self.terms.push(Term {
                    key,
                    word: word.plain,
                    stem,
                    is_variant: word.is_variant,
                    names_period,
                });
            }
            set |= 1 << position;
        }
        self.sentences.push(set);
    }

    pub(super) fn is_small_talk(&self) -> bool {
        self.terms.iter().all(Term::is_small_talk)
    }

    pub(super) fn terms_that(&self, test: impl Fn(&Term) -> bool) -> TermSet {
        (0..)
            .zip(&self.terms)
            .filter(|(_, term)| test(term))
            .map(|(position, _)| 1 << position)
            .sum()
    }
}

impl Term {
    fn script(&self) -> Option<Script> {
        self.word.chars().next().and_then(Script::of)
    }

    /// Hiragana mostly spells grammar.
    fn is_small_talk(&self) -> bool {
        SMALL_TALK.contains(&self.word.as_str())
            || (VAGUE_TIMES.contains(&self.word.as_str()) && !self.names_period)
            || self.script() == Some(Script::Hiragana)
    }

    /// Whether it is a pair of Chinese characters that only happen to be neighbours. A tokenizer's
    /// vocabulary lists the pairs that are words.
    pub(super) fn straddles_words(&self) -> bool {
        self.script() == Some(Script::Han) && O200K.rank(&self.word).is_none()
    }

    /// How much the word says of a message's subject: 0 for nothing, 1 for a rare word.
    ///
    /// A few pages of notes cannot tell: in them "type" is as rare as "penicillin". A tokenizer's
    /// vocabulary can, since it lists the words of many languages roughly by how common they are.
    pub(super) fn specificity(&self) -> f32 {
        const LEAST: f32 = 0.15;
        const UNSPACED: f32 = 0.6;
        const COMMONEST_RANK: f32 = 500.0;
        const RARE_RANK: f32 = 50_000.0;
        const TOO_RARE_TO_LIST: f32 = 1.3;
        if self.is_small_talk() {
            return 0.0;
        }
        if self.script() != Some(Script::Spaced) {
            return UNSPACED;
        }
        let is_short_number = self.word.len() < 5 && self.word.chars().all(char::is_numeric);
        if is_short_number || WEEKDAYS.contains(&self.word.as_str()) {
            return LEAST;
        }
        let of_word = |word: &str| match O200K.rank(&format!(" {word}")) {
            Some(rank) => {
                (rank as f32 / COMMONEST_RANK).log(RARE_RANK / COMMONEST_RANK).clamp(LEAST, 1.0)
            }
            None => TOO_RARE_TO_LIST,
        };
        // "Watered" is a rare word, but says no more than "water".
        let is_inflected = ["s", "ed", "ing"].iter().any(|ending| self.word.ends_with(ending));
        of_word(&self.word).min(if is_inflected { of_word(&self.stem) } else { f32::MAX })
    }
}

fn is_personal(lower: &str) -> bool {
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphabetic()).collect();
    let is_about_writer = |(at, word): (usize, &&str)| match (&words[..at], *word) {
        ([.., "how", "do" | "can" | "would" | "should"], "i") => false,
        ([.., "tell" | "give" | "show" | "help"], "me") => false,
        _ => matches!(*word, "i" | "me" | "my" | "mine" | "we" | "our"),
    };
    lower.contains(['我', '私']) || words.iter().enumerate().any(is_about_writer)
}
