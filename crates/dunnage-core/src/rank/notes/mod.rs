//! Recall from Markdown: `split` a text into units, `score` them for a `query`, `judge` which are
//! relevant, and `pack` those into a budget.

mod dates;
mod judge;
mod note;
mod pack;
mod query;
mod score;
mod split;

use std::borrow::Cow;
use std::ops::Range;

use jiff::civil::Date;
pub use note::Note;
use query::Query;

/// An indexed note, and the way to its text.
pub trait Source {
    fn note(&self) -> &Note;

    /// The text that the note was made from, or `None` if that is gone. A search asks only the
    /// sources that it means to quote, once each.
    fn text(&self) -> Option<Cow<'_, str>>;

    /// How close each of [`Note::passages`] is to the query in meaning: 0 for unrelated, 1 for the
    /// same. Empty if that is not known.
    fn likeness(&self) -> &[f32] {
        &[]
    }
}

/// What to look for, and how much of it to bring.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub query: &'a str,
    /// The most tokens that the recalled text may take, labels included.
    pub budget: usize,
    pub count: &'a (dyn Fn(&str) -> usize + Sync),
    /// Whether the request holds an excerpt already, so that it is not repeated.
    pub held: &'a (dyn Fn(&Excerpt) -> bool + Sync),
    /// Gives "yesterday" and "last week" their meaning.
    pub today: Option<Date>,
    /// Someone asked for this search, so give the closest there is. Otherwise the query is just
    /// a message, and gets nothing unless something is relevant to it.
    pub explicit: bool,
    /// The notes are rules that the model was once given, so a miss costs more than a needless quote.
    pub is_for_rules: bool,
}

/// A unit of a note, word for word.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Excerpt {
    /// The note's label.
    pub source: String,
    /// The nearest headings above it, joined by ` > `.
    pub heading: String,
    /// The bytes of the note's text that it covers.
    pub range: Range<usize>,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Recalled {
    /// The excerpts under labels that name their sources. Empty if nothing was found.
    pub text: String,
    pub tokens: usize,
    /// In the order of `text`.
    pub excerpts: Vec<Excerpt>,
}

impl<'a> Search<'a> {
    /// Recall for a message, in a request that holds none of the notes.
    pub fn new(query: &'a str, budget: usize, count: &'a (dyn Fn(&str) -> usize + Sync)) -> Self {
        Self {
            query,
            budget,
            count,
            held: &|_| false,
            today: None,
            explicit: false,
            is_for_rules: false,
        }
    }

    /// True if no note could match, as for "thanks": there is no need to load any.
    pub fn is_idle(&self) -> bool {
        self.parse().is_none()
    }

    pub fn run(&self, sources: &[impl Source]) -> Recalled {
        let Some(query) = self.parse() else { return Recalled::default() };
        let hits = score::best(sources, &query);
        let mut reader = pack::Reader::new(sources);
        let wanted = judge::choose(hits, &query, self, |hit| {
            reader.excerpt(hit.source, hit.unit).is_some_and(|excerpt| !(self.held)(&excerpt))
        });
        pack::pack(&wanted, &mut reader, self)
    }

    fn parse(&self) -> Option<Query> {
        let query = Query::parse(self.query, self.today);
        let has_words = self.query.contains(char::is_alphanumeric);
        (if self.explicit { has_words } else { !query.is_small_talk() }).then_some(query)
    }
}

/// Texts in memory, each with a label, indexed once to be searched many times.
#[derive(Debug, Default)]
pub struct Notes(Vec<(Note, String)>);

impl<L: Into<String>, T: Into<String>> FromIterator<(L, T)> for Notes {
    fn from_iter<I: IntoIterator<Item = (L, T)>>(texts: I) -> Self {
        let texts = texts.into_iter().map(|(label, text)| (label, text.into()));
        Self(texts.map(|(label, text)| (Note::new(label, &text), text)).collect())
    }
}

impl Notes {
    pub fn recall(&self, search: &Search) -> Recalled {
        search.run(&self.0)
    }
}

impl Source for (Note, String) {
    fn note(&self) -> &Note {
        &self.0
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.1))
    }
}

#[cfg(test)]
mod tests;
