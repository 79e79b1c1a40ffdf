//! Tells prose from written calls in a text that arrives in pieces of any size.

use super::place::Place;
use super::syntax::{End, Match, SYNTAXES, Syntax, opens};

/// A written call that is longer than this is let go as text, or refused.
pub const LONGEST_WRITTEN_CALL: usize = 256 * 1024;

/// The first bytes of all the openings.
const OPENING_BYTES: &[u8] = b"<[{`cf";

pub(super) enum Found {
    Prose(String),
    Written(Written),
}

/// Text that begins as a call does.
pub(super) struct Written {
    pub(super) syntax: &'static Syntax,
    pub(super) text: String,
    /// Where the call ends and its trailer begins. `None` if it never ended.
    pub(super) end: Option<usize>,
}

#[derive(Default)]
pub(super) struct Scanner {
    /// The few bytes that could start a marker or, once one has matched, the candidate.
    held: String,
    candidate: Option<Candidate>,
    place: Place,
}

struct Candidate {
    syntax: &'static Syntax,
    /// How much of the held text has been searched for the end, which keeps the search linear.
    searched: usize,
    end: Option<usize>,
    json: Brackets,
}

#[derive(Default)]
struct Brackets {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// `is_last` lets go of everything.
    pub(super) fn push(&mut self, mut text: String, is_last: bool, mut found: impl FnMut(Found)) {
        if self.held.is_empty() {
            std::mem::swap(&mut self.held, &mut text);
        }
        self.held.push_str(&text);
        loop {
            if self.candidate.is_none() {
                let length = self.read_prose(is_last);
                if length > 0 {
                    found(Found::Prose(self.take(length)));
                }
            }
            let Some(candidate) = &mut self.candidate else { return };
            let (syntax, is_over) =
                (candidate.syntax, is_last || self.held.len() > LONGEST_WRITTEN_CALL);
            let end = candidate.find_end(&self.held);
            let length =
                match end.map(|end| (end, trailer_length(syntax, &self.held[end..], is_over))) {
                    Some((end, Some(trailer))) => end + trailer,
                    None if is_over => self.held.len(),
                    _ => return,
                };
            self.candidate = None;
            let is_in_company = syntax.stands_alone && !self.held[length..].trim().is_empty();
            let text = self.take(length);
            if is_in_company {
                text.chars().for_each(|c| self.place.pass(c));
                found(Found::Prose(text));
            } else {
                self.place.pass_call();
                found(Found::Written(Written { syntax, text, end }));
            }
        }
    }

    fn take(&mut self, length: usize) -> String {
        let rest = self.held.split_off(length);
        std::mem::replace(&mut self.held, rest)
    }

    /// How much of the held text is surely prose. If a marker follows that, it becomes the candidate.
    fn read_prose(&mut self, is_last: bool) -> usize {
        let bytes = self.held.as_bytes();
        for (at, c) in self.held.char_indices() {
            let byte = bytes[at];
            if OPENING_BYTES.contains(&byte) && self.place.may_start_call(c) {
                let mut is_unsure = false;
                for syntax in
                    SYNTAXES.iter().filter(|syntax| !(syntax.stands_alone && self.place.has_words))
                {
                    for opening in
                        syntax.openings.iter().filter(|opening| opening.as_bytes()[0] == byte)
                    {
                        match opens(opening, &bytes[at..]) {
                            Match::Yes => {
                                self.candidate = Some(Candidate {
                                    syntax,
                                    searched: 0,
                                    end: None,
                                    json: Brackets::default(),
                                });
                                return at;
                            }
                            verdict => is_unsure |= verdict == Match::Perhaps,
                        }
                    }
                }
                if is_unsure && !is_last {
                    return at;
                }
            }
            self.place.pass(c);
        }
        bytes.len()
    }
}

/// How much of `rest` belongs to the call before it, once that can be told.
fn trailer_length(syntax: &Syntax, rest: &str, is_over: bool) -> Option<usize> {
    let words = rest.trim_start();
    let after = words.strip_prefix(syntax.trailer).filter(|_| !syntax.trailer.is_empty());
    let is_open = match after {
        Some(after) => syntax.stands_alone && after.trim().is_empty(),
        None if syntax.trailer.is_empty() => syntax.stands_alone && words.is_empty(),
        None => syntax.trailer.starts_with(words),
    };
    (is_over || !is_open).then(|| after.map_or(0, |after| rest.len() - after.len()))
}

impl Candidate {
    fn find_end(&mut self, held: &str) -> Option<usize> {
        self.end = self.end.or_else(|| match self.syntax.end {
            End::Tag(tag) => self.find_tag(held, tag, 0),
            End::Closing(tag) => self.find_tag(held, tag, held.find(tag)? + tag.len()),
            End::Json(after) => {
                let start = self.searched.max(held.find(after)? + after.len());
                self.searched = held.len();
                held.as_bytes()[start..]
                    .iter()
                    .position(|&byte| self.json.closes_with(byte))
                    .map(|at| start + at + 1)
            }
        });
        self.end
    }

    fn find_tag(&mut self, held: &str, tag: &str, from: usize) -> Option<usize> {
        let start = held.floor_char_boundary(self.searched.saturating_sub(tag.len())).max(from);
        self.searched = held.len();
        held[start..].find(tag).map(|at| start + at + tag.len())
    }
}

impl Brackets {
    fn closes_with(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' if self.depth > 0 => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 0 => {
                self.depth -= 1;
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}
