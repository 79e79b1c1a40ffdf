//! The user's words that must outlive any summary: standing instructions and identifiers.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::History;
use crate::memo::Memo;
use crate::outline::{is_binding, sentences};
use crate::request::Role;
use crate::{harness, pattern};

const HEADING: &str = "The user said, word for word:\n";

/// People write their own words within this many bytes of the start or the end of what they paste.
const OWN_WORDS: usize = 400;
/// A message that is longer than this has something pasted in it.
const LONGEST_TYPED: usize = 2_000;

const LONGEST_INSTRUCTION: usize = 600;
/// The bytes kept on each side of an identifier in a long sentence, to say what it is.
const CONTEXT: usize = 60;

static STANDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u:\b(from now on|from here on|going forward|in (the )?future|every (time|reply|answer|message)|each time|whenever",
        r"|for the rest of|until I say|call me|my name is|keep in mind|standing (rule|instruction)|I (prefer|want you to|need you to)",
        r"|I (never|always|don't|do not) want)\b|^(please,? |and |also,? )?(remember|only|avoid|stop|make sure|(reply|answer|respond|speak|write) (only|in|to me))\b)",
        "|以后|以後|今后|从现在|從現在|记住|記住|每次|叫我|今後|これから|覚えて|毎回",
    ))
});

/// "I never liked it" is worded like a rule, but tells a story.
static NARRATIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u:\b(I|he|she|they|it|that|this)('ve|'d| have| has| had| was| is| really| just)? (never|always|don't|do not)\b)",
    )
});

static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u:https?://[!-~]+|[\w.+-]+@[\w-]+\.[\w.-]+|(?:~|\.{1,2})?(?:/[\w.-]+){2,}",
        // Letters with digits, long numbers, dotted numbers, and names with underscores.
        r"|\b[A-Za-z][\w.-]*\d[\w.-]*\b|\b\d+[.-]?[A-Za-z][\w-]{3,}\b|\b\d[\d-]{3,}\d\b|\b\d{4}\b|\b\d+(?:\.\d+){2,}\b|\b[A-Za-z]+_\w+\b",
        r"|\b[A-Z]{2,}-[A-Z][A-Z-]+\b)|`[^`\n]{2,80}`",
    ))
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Instruction,
    Identifier,
    /// From the middle of a long message: a contract has many a "must", and none is the user's.
    Pasted,
}

type Span = (Worth, Range<usize>);

impl History<'_> {
    /// From the first `covers` messages, up to `tokens`: instructions first, then newest first.
    pub(super) fn verbatim(&self, covers: usize, spared: &[usize], tokens: usize) -> String {
        // Every epoch looks at the whole past again, and most of it has nothing to keep.
        static SPANS: LazyLock<Memo<Arc<[Span]>>> = LazyLock::new(|| Memo::new(50_000));

        let mut found: Vec<(Worth, usize, Range<usize>)> = Vec::new();
        let words = |position: usize| {
            harness::own_words(&self.messages[position].content().text()).to_owned()
        };
        for position in (0..covers).rev().filter(|position| {
            self.facts[*position].role != Role::Assistant && !spared.contains(position)
        }) {
            let facts = &self.facts[position];
            let spans = SPANS
                .get(&facts.fingerprint, || worth_keeping(&words(position), facts.role).into());
            found.extend(spans.iter().map(|(worth, span)| (*worth, position, span.clone())));
        }
        found.sort_by_key(|&(worth, ..)| worth);

        let mut left = tokens.saturating_sub(self.counter.text(HEADING));
        let mut seen = HashSet::new();
        let mut kept = Vec::new();
        let mut source = (usize::MAX, String::new());
        for (_, position, span) in found {
            // Even one token for every eight bytes would not fit.
            if span.len() / 8 >= left {
                continue;
            }
            if source.0 != position {
                source = (position, words(position));
            }
            let line = format!("- {}\n", source.1.get(span.clone()).unwrap_or_default().trim());
            if let Some(rest) =
                left.checked_sub(self.counter.text(&line)).filter(|_| seen.insert(line.clone()))
            {
                left = rest;
                kept.push((position, span.start, line));
            }
        }
        kept.sort();
        let heading = if kept.is_empty() { "" } else { HEADING };
        kept.into_iter().fold(heading.to_owned(), |text, (.., line)| text + &line)
    }
}

fn worth_keeping(text: &str, role: Role) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut offset = 0;
    // People end a thought with a line break as often as with a full stop.
    for line in text.split_inclusive('\n') {
        for span in sentences(line) {
            let (start, sentence) = (offset + span.start, &line[span]);
            if sentence.len() <= LONGEST_INSTRUCTION
                && (role == Role::System || is_instruction(sentence.trim()))
            {
                spans.push((Worth::Instruction, start..start + sentence.len()));
            } else {
                let around = identifiers(sentence).into_iter();
                spans.extend(
                    around.map(|span| (Worth::Identifier, start + span.start..start + span.end)),
                );
            }
        }
        offset += line.len();
    }
    if role == Role::User && text.len() > LONGEST_TYPED {
        let is_pasted = |span: &Range<usize>| {
            span.start > OWN_WORDS
                && span.end < text.len() - OWN_WORDS
                && !STANDING.is_match(&text[span.clone()])
        };
        spans
            .iter_mut()
            .filter(|(_, span)| is_pasted(span))
            .for_each(|(worth, _)| *worth = Worth::Pasted);
    }
    spans
}

fn is_instruction(sentence: &str) -> bool {
    STANDING.is_match(sentence)
        || (is_binding(sentence)
            && !sentence.ends_with(['?', '？'])
            && !NARRATIVE.is_match(sentence))
}

/// Each identifier with the words around it, joined where they overlap.
fn identifiers(sentence: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for found in IDENTIFIER.find_iter(sentence).filter(|found| found.len() >= 4) {
        let start = sentence.floor_char_boundary(found.start().saturating_sub(CONTEXT));
        let start = if start == 0 {
            0
        } else {
            sentence[start..found.start()].find(' ').map_or(start, |space| start + space)
        };
        let end = sentence.ceil_char_boundary(found.end() + CONTEXT);
        let end = if end == sentence.len() {
            end
        } else {
            sentence[found.end()..end].rfind(' ').map_or(end, |space| found.end() + space)
        };
        match spans.last_mut().filter(|last| last.end >= start && last.len() < LONGEST_INSTRUCTION)
        {
            Some(last) => last.end = last.end.max(end),
            None => spans.push(start..end),
        }
    }
    spans
}
