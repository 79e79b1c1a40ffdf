//! What a search needs to know of one Markdown text, without the text.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::dates::{Day, WEEKDAYS};
use super::split::{Kind, Piece, label, split};
use crate::rank::index::{Index, Key};
use crate::rank::terms::words;

/// Words that place an event in time, and so may answer "when".
#[rustfmt::skip]
const TIME_WORDS: &[&str] = &[
    "ago", "last", "month", "months", "next", "recently", "tomorrow", "tonight", "week", "weekend",
    "weeks", "year", "years", "yesterday",
];

/// Words that say that something is no longer as it was.
#[rustfmt::skip]
const CHANGE_WORDS: &[&str] = &[
    "anymore", "canceled", "cancelled", "changed", "correction", "instead", "longer",
    "migrated", "moved", "now", "postponed", "quit", "raised", "renamed", "replaced",
    "rescheduled", "stopped", "switched", "update", "updated", "upgraded", "改为", "改到", "改成",
    "改用", "换成", "搬到", "取消", "不再", "変更", "中止", "移行",
];

/// A Markdown text as indexed units.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Note {
    label: String,
    pub(super) index: Index,
    pub(super) units: Vec<Unit>,
    /// For each section, its nearest headings.
    headings: Vec<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub(super) struct Unit {
    start: u32,
    end: u32,
    pub section: u32,
    pub lead_in: Option<u32>,
    /// When it was written, as its own opening, a heading or the note's name says.
    pub day: Option<Day>,
    /// The first word of the label that it opens with.
    pub label: Option<Key>,
    pub is_prose: bool,
    pub asks: bool,
    pub tells_time: bool,
    pub tells_change: bool,
}

impl Unit {
    pub(super) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Note {
    /// Goes up whenever a text would give another `Note` than before, so that stored ones are dropped.
    pub const FORMAT: u64 = 1;

    /// `label` names the text to the model. If it is a path, a date in it dates the note and its
    /// file name is searched too.
    pub fn new(label: impl Into<String>, text: &str) -> Self {
        let label = label.into();
        let text = &text[..text.floor_char_boundary(u32::MAX as usize)];
        let mut builder = Builder::new(&label, text);
        let pieces = split(text);
        for (position, piece) in pieces.iter().enumerate() {
            builder.add(piece, pieces.get(position + 1));
        }
        let Builder { units, keys, headings, .. } = builder;
        Self { label, index: Index::of_keys(keys.into_iter()), units, headings }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn passage_count(&self) -> usize {
        self.units.len()
    }

    /// Each unit of `text` with its headings: what an embedding model should read.
    pub fn passages(&self, text: &str) -> Vec<String> {
        let words = |unit: &Unit| text.get(unit.range()).unwrap_or_default();
        let passage = |unit: &Unit| {
            let lead_in = unit.lead_in.map_or("", |lead_in| words(&self.units[lead_in as usize]));
            [self.heading(unit), lead_in, words(unit)].join("\n").trim_start().to_owned()
        };
        self.units.iter().map(passage).collect()
    }

    pub(super) fn heading(&self, unit: &Unit) -> &str {
        &self.headings[unit.section as usize]
    }

    /// The units of the same section that are at most `reach` from `unit`, itself included.
    pub(super) fn around(&self, unit: usize, reach: usize) -> impl Iterator<Item = usize> {
        let near = unit.saturating_sub(reach)..self.units.len().min(unit + reach + 1);
        near.filter(move |&other| self.units[other].section == self.units[unit].section)
    }

    /// The units that `unit` is in one run of prose with, like the turns of a conversation.
    pub(super) fn in_flow_with(&self, unit: usize, reach: usize) -> impl Iterator<Item = usize> {
        self.around(unit, reach)
            .filter(move |&other| self.units[unit].is_prose && self.units[other].is_prose)
    }
}

struct Builder<'a> {
    text: &'a str,
    /// The note itself, then the headings above the current piece.
    above: Vec<Scope<'a>>,
    headings: Vec<String>,
    units: Vec<Unit>,
    keys: Vec<Vec<Key>>,
    /// For each piece so far, the unit that it became.
    unit_of_piece: Vec<Option<u32>>,
}

/// What a file name or a heading lends to the units under it.
struct Scope<'a> {
    level: usize,
    /// Empty if it says no more than the note's label does.
    title: &'a str,
    keys: Vec<Key>,
    day: Option<Day>,
}

impl<'a> Builder<'a> {
    fn new(label: &str, text: &'a str) -> Self {
        let name = label.rsplit('/').next().and_then(|name| Some(name.rsplit_once('.')?.0));
        let keys = topic_keys(name.unwrap_or_default());
        Self {
            text,
            above: vec![Scope { level: 0, title: "", keys, day: Day::written_in(label) }],
            headings: vec![String::new()],
            units: Vec::new(),
            keys: Vec::new(),
            unit_of_piece: Vec::new(),
        }
    }

    fn add(&mut self, piece: &Piece, next: Option<&Piece>) {
        let words = &self.text[piece.range.clone()];
        let mut is_unit = true;
        match piece.kind {
            Kind::Heading(level) => {
                self.above.retain(|scope| scope.level < level);
                // A heading with nothing under it is itself what was noted.
                let is_bare = next
                    .is_none_or(|next| matches!(next.kind, Kind::Heading(other) if other <= level));
                is_unit = is_bare && words.contains(char::is_alphabetic);
                if !is_unit {
                    self.enter(level, words);
                }
                self.start_section();
            }
            Kind::FrontMatter => self.above[0].day = self.above[0].day.or(Day::written_in(words)),
            _ => {}
        }
        self.unit_of_piece.push(is_unit.then_some(self.units.len() as u32));
        if is_unit {
            self.add_unit(piece);
        }
    }

    fn enter(&mut self, level: usize, heading: &'a str) {
        let title = heading.lines().next().unwrap_or_default().trim().trim_matches('#').trim();
        let day = Day::written_in(title);
        let repeats_label =
            day.is_some() && day == self.above[0].day && !title.contains(char::is_alphabetic);
        let keys = topic_keys(title);
        self.above.push(Scope { level, title: if repeats_label { "" } else { title }, keys, day });
    }

    fn start_section(&mut self) {
        let titles: Vec<_> =
            self.above.iter().map(|scope| scope.title).filter(|title| !title.is_empty()).collect();
        self.headings.push(titles[titles.len().saturating_sub(2)..].join(" > "));
    }

    fn add_unit(&mut self, piece: &Piece) {
        let text = &self.text[piece.range.clone()];
        let own = words(text);
        let has_any = |list: &[&str]| own.iter().any(|word| list.contains(&word.plain.as_str()));
        let lead_in = piece.lead_in.and_then(|piece| self.unit_of_piece[piece]);
        let leader = lead_in.map(|unit| &self.units[unit as usize]);

        let mut keys: Vec<Key> = self.above.iter().flat_map(|scope| &scope.keys).copied().collect();
        keys.extend(leader.iter().flat_map(|unit| Key::all_in(&self.text[unit.range()])));
        keys.sort_unstable();
        keys.dedup();
        keys.extend(own.iter().map(|word| Key::of(&word.term())));
        self.keys.push(keys);

        // In a dated note, a date inside a line is what the line is about, not when it was written.
        let inherited = leader.and_then(|unit| unit.day).or(self
            .above
            .iter()
            .rev()
            .find_map(|scope| scope.day));
        let opens_with_digit =
            text.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
        let dated = match inherited {
            None => text,
            Some(_) if opens_with_digit => &text[..text.floor_char_boundary(20)],
            Some(_) => "",
        };
        self.units.push(Unit {
            start: piece.range.start as u32,
            end: piece.range.end as u32,
            section: self.headings.len() as u32 - 1,
            lead_in,
            day: Day::written_in(dated).or(inherited),
            label: label(text).and_then(|label| Key::all_in(label).first().copied()),
            is_prose: piece.kind == Kind::Prose,
            asks: text.rfind(['?', '？']) > text.rfind(['.', '!', '。', '！']),
            tells_time: has_any(TIME_WORDS) || has_any(&WEEKDAYS),
            tells_change: has_any(CHANGE_WORDS),
        });
    }
}

/// The terms of a title, less the numbers of a date, which would match any number in a query.
fn topic_keys(title: &str) -> Vec<Key> {
    let is_dated = Day::written_in(title).is_some();
    let words = words(title)
        .into_iter()
        .filter(|word| !is_dated || word.plain.contains(char::is_alphabetic));
    words.map(|word| Key::of(&word.term())).collect()
}
