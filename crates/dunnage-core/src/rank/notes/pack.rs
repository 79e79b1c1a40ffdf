//! Lays the chosen units out under labels, within a budget.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::judge::Choice;
use super::{Excerpt, Recalled, Search, Source};

/// After this many units did not fit, the rest are not tried: each try may read a file.
const MOST_MISFITS: usize = 12;

/// Asks each source for its text once.
pub(super) struct Reader<'a, S> {
    sources: &'a [S],
    texts: HashMap<usize, Option<Cow<'a, str>>>,
}

impl<'a, S: Source> Reader<'a, S> {
    pub(super) fn new(sources: &'a [S]) -> Self {
        Self { sources, texts: HashMap::new() }
    }

    pub(super) fn excerpt(&mut self, position: usize, unit: usize) -> Option<Excerpt> {
        let source = &self.sources[position];
        let text = self.texts.entry(position).or_insert_with(|| source.text()).as_ref()?;
        let note = source.note();
        let unit = &note.units[unit];
        Some(Excerpt {
            source: note.label().to_owned(),
            heading: note.heading(unit).to_owned(),
            range: unit.range(),
            text: text.get(unit.range())?.to_owned(),
        })
    }
}

struct Line {
    excerpt: Excerpt,
    /// The source and the section: lines of one group share a label.
    group: (usize, u32),
    is_update: bool,
}

pub(super) fn pack(
    choices: &[Choice],
    reader: &mut Reader<impl Source>,
    search: &Search,
) -> Recalled {
    // Each unit that was taken, after the lead-in that it brought.
    let mut taken: Vec<Vec<Line>> = Vec::new();
    let (mut left, mut misfits) = (search.budget, 0);
    for &Choice { hit, is_update } in choices {
        let Some(excerpt) = reader.excerpt(hit.source, hit.unit) else { continue };
        let lines = || taken.iter().flatten();
        let repeats = |line: &Line| {
            line.excerpt.text == excerpt.text && line.excerpt.heading == excerpt.heading
        };
        if lines().any(repeats) || (search.held)(&excerpt) {
            continue;
        }
        let group = (hit.source, hit.facts().section);
        let label = lines().all(|line| line.group != group).then(|| label(&excerpt));
        let lead_in = (hit.facts().lead_in)
            .and_then(|unit| reader.excerpt(hit.source, unit as usize))
            .filter(|lead_in| lines().all(|line| line.excerpt != *lead_in));
        let new: Vec<Line> = lead_in
            .into_iter()
            .chain([excerpt])
            .map(|excerpt| Line { excerpt, group, is_update })
            .collect();
        let texts = label.iter().chain(new.iter().map(|line| &line.excerpt.text));
        let cost = texts.map(|text| (search.count)(&format!("{text}\n"))).sum();
        if let Some(rest) = left.checked_sub(cost) {
            left = rest;
            taken.push(new);
        } else if misfits == MOST_MISFITS {
            break;
        } else {
            misfits += 1;
        }
    }
    // Counts do not add across joins, so the whole is checked.
    while !taken.is_empty() {
        let recalled = render(taken.iter().flatten(), search);
        if recalled.tokens <= search.budget {
            return recalled;
        }
        taken.pop();
    }
    Recalled::default()
}

fn label(excerpt: &Excerpt) -> String {
    match excerpt.heading.as_str() {
        "" => format!("[{}]", excerpt.source),
        heading => format!("[{} > {heading}]", excerpt.source),
    }
}

/// Groups stand in the order that they were first wanted in, and their lines as in the note.
fn render<'a>(lines: impl Iterator<Item = &'a Line>, search: &Search) -> Recalled {
    let mut groups: IndexMap<(usize, u32), Vec<&Line>> = IndexMap::new();
    for line in lines {
        groups.entry(line.group).or_default().push(line);
    }
    let mut recalled = Recalled::default();
    for mut lines in groups.into_values() {
        lines.sort_by_key(|line| (!line.is_update).then_some(line.excerpt.range.start));
        recalled.text.extend([&label(&lines[0].excerpt), "\n"]);
        for line in lines {
            recalled.text.extend([&line.excerpt.text, "\n"]);
            recalled.excerpts.push(line.excerpt.clone());
        }
    }
    recalled.tokens = (search.count)(&recalled.text);
    recalled
}
