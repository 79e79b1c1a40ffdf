//! Markdown as a list of sections, which are where a file may be cut.

mod rules;
mod sentences;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
pub use rules::is_binding;
pub use sentences::sentences;

use crate::memo::fingerprint;

/// A section that holds this comment, and the sections under it, are cut last.
const KEEP_MARK: &str = "dunnage:keep";

/// Markdown also ends a line at a carriage return, which a client's prompt may hold alone.
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// A section longer than this is too coarse to keep or lose whole, and is divided.
const LONGEST_SECTION: usize = 8_000;
/// The size in bytes that a divided section's parts aim for.
const PART_SIZE: usize = 1_000;

/// A Markdown text and its sections, which cover it without gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    text: String,
    sections: Vec<Section>,
    fingerprint: u128,
}

/// The text is hashed once, however many requests it is part of.
impl Hash for Outline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

/// A heading and the text up to the next heading of any level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// The heading's words. Empty for the text before the first heading.
    pub heading: String,
    /// A name that no other section of the text has.
    pub name: String,
    /// 1 to 6, or 0 for the text before the first heading.
    pub level: usize,
    /// The section that this one lies under.
    pub parent: Option<usize>,
    pub range: Range<usize>,
    /// Where the heading ends and the body begins.
    pub body_start: usize,
    pub marked_keep: bool,
    /// The binding rules in the body, in order.
    pub rules: Vec<Range<usize>>,
}

impl Outline {
    pub fn parse(text: impl Into<String>) -> Self {
        let text = text.into();
        let blocks = Blocks::scan(&text);
        let mut sections = divide(&text, at_headings(&text, &blocks), &blocks);
        give_names(&mut sections);
        for index in 0..sections.len() {
            let inherited =
                sections[index].parent.is_some_and(|parent| sections[parent].marked_keep);
            let section = &mut sections[index];
            section.marked_keep =
                inherited || !starting_in(&blocks.keep_marks, &section.range).is_empty();
        }
        Self { fingerprint: fingerprint(&text), text, sections }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn text_of(&self, section: &Section) -> &str {
        &self.text[section.range.clone()]
    }

    /// The text of a run of sections, such as [`Self::find`] gives.
    pub fn text_across(&self, sections: Range<usize>) -> &str {
        let sections = &self.sections[sections];
        let ends = sections.first().zip(sections.last());
        ends.map_or("", |(first, last)| &self.text[first.range.start..last.range.end])
    }

    /// The sections that `wanted` names, with those under them, as a range of [`Self::sections`].
    /// A whole heading wins over part of one; letter case, numbering and emoji do not matter.
    pub fn find(&self, wanted: &str) -> Option<Range<usize>> {
        let wanted = comparable(wanted);
        if wanted.is_empty() {
            return None;
        }
        let names: Vec<String> =
            self.sections.iter().map(|section| comparable(&section.name)).collect();
        let first = (names.iter().position(|name| *name == wanted))
            .or_else(|| names.iter().position(|name| name.contains(&wanted)))?;
        let below = self.sections[first + 1..].iter();
        let under = below
            .take_while(|section| section.parent.is_some_and(|parent| parent >= first))
            .count();
        Some(first..first + 1 + under)
    }
}

fn comparable(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The ranges of a sorted list that start within `span`.
fn starting_in<'a>(ranges: &'a [Range<usize>], span: &Range<usize>) -> &'a [Range<usize>] {
    let before = |offset: usize| ranges.partition_point(|range| range.start < offset);
    &ranges[before(span.start)..before(span.end)]
}

/// Where the parser found things, so that a `#` in a code fence is never taken for a heading.
#[derive(Default)]
struct Blocks {
    headings: Vec<(Range<usize>, usize, String)>,
    /// Paragraphs, list items and table rows, each from the start of its line.
    prose: Vec<Range<usize>>,
    code: Vec<Range<usize>>,
    keep_marks: Vec<Range<usize>>,
}

impl Blocks {
    fn scan(text: &str) -> Self {
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        // Only the top of a file is front matter; further down, `---` is a rule between sections.
        let options = if text.starts_with("---") { options } else { Options::ENABLE_TABLES };
        let mut blocks = Self::default();
        let mut heading: Option<String> = None;
        let mut prose: Option<Range<usize>> = None;
        let (mut depth, mut verbatim) = (0, false);
        for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. }) if depth == 0 => heading = Some(String::new()),
                Event::End(TagEnd::Heading(level)) if depth == 0 => {
                    let words = heading.take().unwrap_or_default().trim().to_owned();
                    blocks.headings.push((
                        line_start(text, range.start)..range.end,
                        level as usize,
                        words,
                    ));
                }
                Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => {
                    blocks.prose.extend(prose.take());
                    // A fence this long is a document that was pasted with its fence, and must be divisible.
                    if range.len() > LONGEST_SECTION / 2 {
                        &mut blocks.prose
                    } else {
                        &mut blocks.code
                    }
                    .push(range);
                    verbatim = true;
                }
                Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => verbatim = false,
                Event::Start(Tag::Item | Tag::BlockQuote(_) | Tag::Table(_)) => {
                    blocks.prose.extend(prose.take());
                    depth += 1;
                }
                Event::End(TagEnd::Item | TagEnd::BlockQuote(_) | TagEnd::Table) => {
                    blocks.prose.extend(prose.take());
                    depth -= 1;
                }
                Event::End(
                    TagEnd::Paragraph | TagEnd::HtmlBlock | TagEnd::TableRow | TagEnd::TableHead,
                ) => {
                    blocks.prose.extend(prose.take());
                }
                Event::Html(html) | Event::InlineHtml(html)
                    if html.to_lowercase().contains(KEEP_MARK) =>
                {
                    blocks.keep_marks.push(range);
                }
                Event::Text(words) | Event::Code(words) | Event::Html(words) if !verbatim => {
                    match &mut heading {
                        Some(heading) => heading.push_str(&words),
                        None => {
                            prose
                                .get_or_insert_with(|| line_start(text, range.start)..range.end)
                                .end = range.end
                        }
                    }
                }
                Event::SoftBreak => heading.iter_mut().for_each(|heading| heading.push(' ')),
                _ => {}
            }
        }
        for block in &mut blocks.prose {
            block.end = line_end(text, block.end);
        }
        blocks
    }
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(LINE_ENDS).map_or(0, |newline| newline + 1)
}

/// The offset after the newline that ends the line of the byte before `offset`.
fn line_end(text: &str, offset: usize) -> usize {
    let last = text.floor_char_boundary(offset.saturating_sub(1));
    let end = text[last..].find(LINE_ENDS).map_or(text.len(), |newline| last + newline + 1);
    end + usize::from(text[..end].ends_with('\r') && text[end..].starts_with('\n'))
}

impl Section {
    fn new(heading: String, level: usize, range: Range<usize>, body_start: usize) -> Self {
        let name = if heading.is_empty() { "opening".to_owned() } else { heading.clone() };
        Self {
            heading,
            name,
            level,
            parent: None,
            range,
            body_start,
            marked_keep: false,
            rules: Vec::new(),
        }
    }
}

fn at_headings(text: &str, blocks: &Blocks) -> Vec<Section> {
    let mut sections = Vec::new();
    let opening = blocks.headings.first().map_or(text.len(), |(range, ..)| range.start);
    if !text[..opening].trim().is_empty() {
        sections.push(Section::new(String::new(), 0, 0..opening, 0));
    }
    for (range, level, words) in &blocks.headings {
        let start = if sections.is_empty() { 0 } else { range.start };
        if let Some(previous) = sections.last_mut() {
            previous.range.end = start;
        }
        sections.push(Section::new(words.clone(), *level, start..text.len(), range.end));
    }
    sections
}

/// Links each section to its parent, and divides those that are very long or are most of the text.
/// The later parts of a section lie under its first.
fn divide(text: &str, whole: Vec<Section>, blocks: &Blocks) -> Vec<Section> {
    let longest = LONGEST_SECTION.min((text.len() / 2).max(2 * PART_SIZE));
    let mut sections: Vec<Section> = Vec::new();
    let mut ancestors: Vec<usize> = Vec::new();
    for mut section in whole {
        ancestors.retain(|&ancestor| (1..section.level).contains(&sections[ancestor].level));
        section.parent = ancestors.last().copied();
        let first = sections.len();
        ancestors.push(first);
        section.rules = rules::find(text, &section, blocks);
        let Range { start, end } = section.range;
        let cuts = if end - start > longest {
            part_starts(text, section.body_start..end, blocks)
        } else {
            Vec::new()
        };
        sections.push(section);
        for (number, cut) in (2..).zip(cuts) {
            let mut part =
                Section::new(sections[first].heading.clone(), sections[first].level, cut..end, cut);
            part.name = format!("{} (part {number})", part.name);
            part.parent = Some(first);
            let previous = sections.len() - 1;
            sections[previous].range.end = cut;
            let earlier_rules = sections[previous].rules.partition_point(|rule| rule.start < cut);
            part.rules = sections[previous].rules.split_off(earlier_rules);
            sections.push(part);
        }
    }
    sections
}

/// Places outside code, about a part's size apart: between paragraphs, or else lines, or else sentences.
fn part_starts(text: &str, body: Range<usize>, blocks: &Blocks) -> Vec<usize> {
    let mut starts = Vec::new();
    let (mut part_start, mut offset) = (body.start, body.start);
    let lengths = text[body.clone()].split_inclusive('\n').flat_map(|line| {
        match line.len() > 2 * PART_SIZE {
            true => sentences(line).iter().map(Range::len).collect(),
            false => vec![line.len()],
        }
    });
    for length in lengths {
        offset += length;
        if offset - part_start < PART_SIZE || body.end - offset < PART_SIZE / 4 {
            continue;
        }
        let around = |ranges: &[Range<usize>]| {
            let earlier = &ranges[..ranges.partition_point(|range| range.start < offset)];
            earlier.last().filter(|range| range.end > offset).map(Range::len)
        };
        if around(&blocks.code).is_none()
            && around(&blocks.prose).is_none_or(|length| length > PART_SIZE)
        {
            starts.push(offset);
            part_start = offset;
        }
    }
    starts
}

fn give_names(sections: &mut [Section]) {
    let mut seen: HashMap<String, usize> = HashMap::new();
    for section in sections {
        while let Some(times) = seen.get_mut(&section.name) {
            *times += 1;
            section.name = format!("{} ({times})", section.name);
        }
        seen.insert(section.name.clone(), 1);
    }
}

#[cfg(test)]
mod tests;
