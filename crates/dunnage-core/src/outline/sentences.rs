//! Sentences, found in one pass. (Unicode's own algorithm is quadratic in a run of spaces.)

use std::ops::Range;

/// No span is longer than this, however little punctuation a text has.
const LONGEST: usize = 600;

/// Spans that cover `text`. A sentence may run over line ends; one that is too long is taken as its
/// lines, and such a line as runs of words.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let (mut after_stop, mut may_end) = (false, false);
    for (at, c) in text.char_indices() {
        match c {
            '.' | '!' | '?' => (after_stop, may_end) = (true, false),
            '。' | '！' | '？' => (after_stop, may_end) = (true, true),
            '"' | '\'' | ')' | '*' | '_' | '”' | '」' | '）'
                if after_stop && !text[..at].ends_with(char::is_whitespace) => {}
            _ if c.is_whitespace() => may_end |= after_stop,
            _ => {
                // "e.g. this" goes on.
                if may_end && !(c.is_lowercase() && text[..at].ends_with(". ")) {
                    add(text, start..at, &mut spans);
                    start = at;
                }
                (after_stop, may_end) = (false, false);
            }
        }
    }
    add(text, start..text.len(), &mut spans);
    spans
}

fn add(text: &str, Range { mut start, end }: Range<usize>, spans: &mut Vec<Range<usize>>) {
    let is_too_long = end - start > LONGEST;
    while start < end {
        let rest = &text[start..end];
        let most = &rest[..rest.floor_char_boundary(LONGEST)];
        let line = most.find('\n').filter(|_| is_too_long);
        let words = most.rfind(' ').filter(|_| most.len() < rest.len());
        let length = line.or(words).map_or(most.len(), |last| last + 1);
        spans.push(start..start + length);
        start += length;
    }
}
