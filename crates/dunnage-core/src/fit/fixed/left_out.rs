//! What the model may use but was not sent, and how to find things in it.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use quick_cache::sync::Cache;

use super::{Fixed, Rendered, Subject};
use crate::draft::{Document, Entry, Turns};
use crate::outline::Section;
use crate::rank::{Excerpt, Index, Notes, Recalled, Search, describe_tool};
use crate::report::Kind;
use crate::request::Tool;

/// How many tools, and how many skills, a query in words brings.
const MATCHING_TOOLS: usize = 5;
const MATCHING_SKILLS: usize = 2;
/// How many sections of shared rules one message brings.
const MOST_SECTIONS: usize = 3;

/// Never holds anything that the profile excludes.
#[derive(Clone, Debug, Default)]
pub struct LeftOut<'a> {
    pub sections: Vec<(&'a Document, &'a Section)>,
    pub skills: Vec<&'a Entry>,
    pub tools: Vec<&'a Tool>,
}

impl<'a> Fixed<'a> {
    pub(in crate::fit) fn left_out(&self, rendered: &Rendered) -> LeftOut<'a> {
        let mut left_out = LeftOut::default();
        for item in self.hidden(0..self.items.len(), &rendered.rungs) {
            match self.items[item].subject {
                Subject::Section(document, section) => left_out.sections.push((document, section)),
                Subject::Entry(Kind::Skill, skill) => left_out.skills.push(skill),
                Subject::Entry(..) => {}
                Subject::Tool(tool) => left_out.tools.push(tool),
            }
        }
        left_out
    }
}

impl<'a> LeftOut<'a> {
    /// Whether `query` is a list of names of tools or skills that were left out.
    pub fn names(&self, query: &str) -> bool {
        let named = self.named(query);
        named.tools.len() + named.skills.len() >= names_in(query).count().max(1)
    }

    /// The tools and skills that `query` names or, unless it is only names, describes.
    pub fn matching(&self, query: &str) -> Self {
        let mut found = self.named(query);
        if !self.names(query) {
            add_best(&mut found.tools, &self.tools, describe_tool, query, MATCHING_TOOLS);
            add_best(&mut found.skills, &self.skills, Entry::describe, query, MATCHING_SKILLS);
        }
        found
    }

    fn named(&self, query: &str) -> Self {
        let is_named = |name: &str| names_in(query).any(|word| word.eq_ignore_ascii_case(name));
        Self {
            sections: Vec::new(),
            skills: self.skills.iter().copied().filter(|skill| is_named(&skill.name)).collect(),
            tools: self.tools.iter().copied().filter(|tool| is_named(&tool.name)).collect(),
        }
    }

    /// The full name and the text of the section that `query` names, as `Heading` or `FILE#Heading`.
    pub fn section_named(&self, query: &str) -> Option<(String, &'a str)> {
        let query = query.trim().to_lowercase();
        self.sections.iter().find_map(|(document, section)| {
            let name = format!("{}#{}", document.name, section.name);
            let is_named = [&name, &section.name].iter().any(|name| name.to_lowercase() == query);
            is_named.then(|| (name, document.outline.text_of(section)))
        })
    }

    /// Searches the sections that were cut from files and from plain instructions.
    pub fn recall_sections(&self, search: &Search) -> Recalled {
        type Texts = Vec<(String, String)>;
        static INDEXED: LazyLock<Cache<Texts, Arc<Notes>>> = LazyLock::new(|| Cache::new(16));

        let is_prose = |cut: &&[(&Document, &Section)]| cut[0].0.is_prose();
        let by_document = self.sections.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).filter(is_prose);
        let texts: Texts = by_document
            .map(|cut| {
                (
                    cut[0].0.name.clone(),
                    cut.iter()
                        .map(|(document, section)| document.outline.text_of(section))
                        .collect(),
                )
            })
            .collect();
        if texts.is_empty() || search.is_idle() {
            return Recalled::default();
        }
        let notes = INDEXED.get(&texts).unwrap_or_else(|| {
            let notes = Arc::new(texts.iter().cloned().collect::<Notes>());
            INDEXED.insert(texts, notes.clone());
            notes
        });
        let is_for_rules = self.sections.iter().any(|(document, _)| document.turns == Turns::First);
        let recalled = notes.recall(&Search { is_for_rules, ..*search });
        if is_for_rules { self.in_whole_sections(recalled.excerpts, search) } else { recalled }
    }

    /// A rule's conditions and exceptions are in the lines around it, so the best sections are
    /// quoted whole where there is room.
    fn in_whole_sections(&self, excerpts: Vec<Excerpt>, search: &Search) -> Recalled {
        let mut by_section = IndexMap::<_, Vec<Excerpt>>::new();
        for excerpt in excerpts {
            by_section
                .entry((excerpt.source.clone(), self.around(&excerpt)))
                .or_default()
                .push(excerpt);
        }
        let mut recalled = Recalled::default();
        for ((source, section), excerpts) in by_section.into_iter().take(MOST_SECTIONS) {
            let whole = section.map(|text| format!("[{source}]\n{}\n", text.trim()));
            let lines: String = excerpts.iter().flat_map(|it| [it.text.as_str(), "\n"]).collect();
            let lines = format!("[{source} > {}]\n{lines}", excerpts[0].heading);
            let mut texts = whole.into_iter().chain([lines]).map(|it| recalled.text.clone() + &it);
            if let Some(text) = texts.find(|text| (search.count)(text) <= search.budget) {
                (recalled.tokens, recalled.text) = ((search.count)(&text), text);
                recalled.excerpts.extend(excerpts);
            }
        }
        recalled
    }

    /// The text of the section that an excerpt is from. Its range counts only what was cut of its document.
    fn around(&self, excerpt: &Excerpt) -> Option<&'a str> {
        let cut = self.sections.iter().filter(|(document, _)| document.name == excerpt.source);
        let mut end = 0;
        cut.map(|(document, section)| document.outline.text_of(section)).find(|text| {
            end += text.len();
            end > excerpt.range.start
        })
    }
}

fn names_in(query: &str) -> impl Iterator<Item = &str> {
    query.split(|c: char| c.is_whitespace() || ",;`\"'".contains(c)).filter(|word| !word.is_empty())
}

fn add_best<'a, T>(
    found: &mut Vec<&'a T>,
    all: &[&'a T],
    describe: fn(&T) -> String,
    query: &str,
    most: usize,
) {
    let index: Index = all.iter().map(|item| describe(item)).collect();
    for item in index.search(query).into_iter().take(most).map(|(position, _)| all[position]) {
        if !found.iter().any(|known| std::ptr::eq(*known, item)) {
            found.push(item);
        }
    }
}
