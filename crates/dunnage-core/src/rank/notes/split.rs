//! Markdown as the smallest pieces that make sense alone: a line, a list item, a table row, a
//! block of code.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::outline::sentences;

/// A longer piece is divided, so that it cannot take a whole budget. In bytes.
const LONGEST_PIECE: usize = 800;
/// Longer text is neither a heading nor a lead-in, which are repeated with all that is under them.
const LONGEST_CONTEXT: usize = 240;
/// A line of this length may have been wrapped by an editor.
const WRAPPED: Range<usize> = 60..130;

#[derive(Debug)]
pub(super) struct Piece {
    pub range: Range<usize>,
    pub kind: Kind,
    /// The earlier piece that this one needs: its parent item, its table's head, or a line that
    /// ends in a colon.
    pub lead_in: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Heading(usize),
    /// Running text, which the text around it goes on with.
    Prose,
    /// An item of a list or a row of a table, which says a thing of its own.
    Entry,
    Code,
    FrontMatter,
}

pub(super) fn split(text: &str) -> Vec<Piece> {
    let blocks = blocks(text);
    let ends = blocks.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let mut pieces: Vec<Piece> = Vec::new();
    // For each block, its last piece.
    let mut last_pieces: Vec<Option<usize>> = Vec::new();
    for (block, end) in blocks.iter().zip(ends) {
        let range = block.start..end;
        let lead_in = block.under.and_then(|under| {
            let last = last_pieces[under.block]?;
            let words = &text[pieces[last].range.clone()];
            let leads = under.nested || words.trim_end_matches('*').ends_with([':', '：']);
            (leads && words.len() <= LONGEST_CONTEXT).then_some(last)
        });
        let kind = match block.kind {
            Some(Kind::Heading(_)) if text[range.clone()].trim().len() > LONGEST_CONTEXT => {
                Kind::Prose
            }
            Some(kind) => kind,
            None => {
                last_pieces.push(None);
                continue;
            }
        };
        let before = pieces.len();
        let parts = if kind == Kind::Prose { lines(text, range) } else { vec![range] };
        for range in parts.into_iter().flat_map(|part| shorten(text, part, kind)) {
            let words = text[range.clone()].trim_end();
            if words.contains(char::is_alphanumeric) {
                pieces.push(Piece { range: range.start..range.start + words.len(), kind, lead_in });
            }
        }
        last_pieces.push((before..pieces.len()).last());
    }
    pieces
}

/// A block runs from the start of its line to the next block.
struct Block {
    start: usize,
    /// `None` for comments and rules, which a reader does not see as words.
    kind: Option<Kind>,
    under: Option<Under>,
}

#[derive(Clone, Copy)]
struct Under {
    block: usize,
    /// Inside that block, rather than just after it.
    nested: bool,
}

fn blocks(text: &str) -> Vec<Block> {
    let mut options = Options::ENABLE_TABLES;
    options.set(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS, text.starts_with("---"));
    let mut blocks: Vec<Block> = Vec::new();
    // What the blocks of each open list, item or table belong to.
    let mut open: Vec<Option<Under>> = Vec::new();
    let (mut line_start, mut scanned) = (0, 0);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let previous = blocks.len().checked_sub(1).map(|block| Under { block, nested: false });
        let inside = open.last().copied().flatten();
        let (kind, under) = match &event {
            Event::Start(Tag::List(_)) => {
                open.push(inside.or(previous));
                continue;
            }
            Event::End(TagEnd::List(_) | TagEnd::Item | TagEnd::Table) => {
                open.pop();
                continue;
            }
            Event::Start(Tag::Heading { level, .. }) if open.is_empty() => {
                (Some(Kind::Heading(*level as usize)), None)
            }
            Event::Start(Tag::MetadataBlock(_)) if range.start == 0 => {
                (Some(Kind::FrontMatter), None)
            }
            Event::Start(Tag::Item | Tag::TableHead | Tag::TableRow) => (Some(Kind::Entry), inside),
            Event::Start(Tag::CodeBlock(_)) => (Some(Kind::Code), inside.or(previous)),
            Event::Start(Tag::HtmlBlock) if is_comment(&text[range.clone()]) => (None, None),
            Event::Start(Tag::Paragraph | Tag::HtmlBlock | Tag::MetadataBlock(_)) => {
                (Some(Kind::Prose), inside)
            }
            Event::Rule => (None, None),
            _ => continue,
        };
        if let Some(newline) = text.get(scanned..range.start).and_then(|new| new.rfind('\n')) {
            line_start = scanned + newline + 1;
        }
        scanned = scanned.max(range.start);
        if blocks.last().is_none_or(|last| last.start < line_start) {
            blocks.push(Block { start: line_start, kind, under });
        }
        if matches!(event, Event::Start(Tag::Item | Tag::TableHead)) {
            open.push(Some(Under { block: blocks.len() - 1, nested: true }));
        }
    }
    blocks
}

fn is_comment(html: &str) -> bool {
    html.trim().starts_with("<!--") && html.trim().ends_with("-->")
}

/// The lines of a paragraph, with those joined that only wrap a sentence.
fn lines(text: &str, paragraph: Range<usize>) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let (mut offset, mut previous) = (paragraph.start, "");
    for line in text[paragraph].split_inclusive('\n') {
        let unfinished = !previous.trim_end().ends_with(['.', '!', '?', '。', '！', '？']);
        let goes_on =
            line.trim_start().starts_with(char::is_lowercase) || WRAPPED.contains(&previous.len());
        match lines.last_mut() {
            Some(last) if unfinished && goes_on && label(line).is_none() => last.end += line.len(),
            _ => lines.push(offset..offset + line.len()),
        }
        offset += line.len();
        previous = line;
    }
    lines
}

/// The word or two before the colon that a line opens with: who speaks, or what it is about.
pub(super) fn label(line: &str) -> Option<&str> {
    let opening = &line[..line.floor_char_boundary(40)];
    let (label, rest) = opening.split_once([':', '：'])?;
    let is_prose = rest.starts_with([' ', '*']) || !label.is_ascii();
    let label = label.trim_matches(|c: char| !c.is_alphabetic());
    (is_prose && (1..=2).contains(&label.split_whitespace().count())).then_some(label)
}

/// `range` in parts of at most [`LONGEST_PIECE`], cut between sentences or lines where it has any.
fn shorten(text: &str, range: Range<usize>, kind: Kind) -> Vec<Range<usize>> {
    if range.len() <= LONGEST_PIECE {
        return vec![range];
    }
    let whole = &text[range.clone()];
    let breaks: Vec<usize> = match kind {
        Kind::Prose | Kind::Entry => sentences(whole).iter().map(|span| span.end).collect(),
        _ => whole.match_indices('\n').map(|(newline, _)| newline + 1).collect(),
    };
    let mut parts = Vec::new();
    let mut start = 0;
    while whole.len() - start > LONGEST_PIECE {
        let limit = whole.floor_char_boundary(start + LONGEST_PIECE);
        let last_break = breaks[..breaks.partition_point(|&end| end <= limit)].last().copied();
        let last_space = || whole[start..limit].rfind(' ').map(|space| start + space + 1);
        let end = last_break.filter(|&end| end > start).or_else(last_space).unwrap_or(limit);
        parts.push(range.start + start..range.start + end);
        start = end;
    }
    parts.push(range.start + start..range.end);
    parts
}
