//! `workspace_context`: a file, one of its sections, or its headings.

use std::ops::Range;
use std::sync::Arc;

use dunnage_core::count::Counter;
use dunnage_core::draft::{Document, Standing, WORKSPACE_CONTEXT};
use dunnage_core::outline::Outline;
use dunnage_core::policy::{Fate, file_name};
use dunnage_core::request::Tool;
use serde_json::{Value, json};

use super::Shelf;
use super::plan::Reference;
use crate::workspace::DEFAULT_FILES;
use crate::workspace::WorkspaceError;

/// A name that is at least this like the one asked for is taken to be meant.
const MISSPELT: f64 = 0.75;
const MOST_SUGGESTIONS: usize = 8;
/// No id or heading is longer, and comparing costs the product of two lengths.
const LONGEST_NAME: usize = 200;

/// The arguments of a call.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    pub id: String,
    pub section: Option<String>,
    pub list_sections: bool,
    /// From 1.
    pub page: usize,
}

/// Each of these is read by a model, and names only what it may see.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("There is no file with the id {id:?}. Nearest ids: {nearest:?}.")]
    UnknownId { id: String, nearest: Vec<String> },
    #[error("{id} has no section {section:?}. Nearest sections: {nearest:?}.")]
    UnknownSection { id: String, section: String, nearest: Vec<String> },
    #[error("The id {id:?} stands for {path}, which does not exist. (WORKSPACE_FILE_NOT_FOUND)")]
    Missing { id: String, path: String },
    #[error("There is no page {0}.")]
    PastTheEnd(usize),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

enum Source<'a> {
    /// Opened only if it is asked for.
    Reference(&'a Reference),
    Open(Arc<Outline>),
}

impl Lookup {
    /// Reads arguments as models write them: with numbers and flags in quotes, or `FILE#Heading`.
    pub fn from_arguments(arguments: &Value) -> Self {
        let text = |key: &str| match &arguments[key] {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        };
        let named = Self::from_query(&text("id").unwrap_or_default());
        Self {
            section: text("section").or(named.section),
            list_sections: text("list_sections").is_some_and(|it| it.eq_ignore_ascii_case("true")),
            page: text("page").and_then(|page| page.parse().ok()).unwrap_or(named.page),
            id: named.id,
        }
    }

    /// Reads `ID`, `ID#Heading` or `ID, Heading`, with or without `page 2` after it.
    pub(crate) fn from_query(query: &str) -> Self {
        let paged =
            query.rsplit_once(" page ").and_then(|(it, page)| Some((it, page.parse().ok()?)));
        let (query, page) = paged.unwrap_or((query, 1));
        let (id, section) = query.split_once(['#', ',']).unwrap_or((query, ""));
        let section = Some(section.trim().to_owned()).filter(|section| !section.is_empty());
        Self { id: id.trim().to_owned(), section, list_sections: false, page }
    }
}

impl Shelf {
    pub fn tool(&self) -> Tool {
        let ids = self.ids().join(", ");
        let id = if ids.is_empty() {
            "A file's name".to_owned()
        } else {
            format!("A file's name, or: {ids}")
        };
        Tool::new(
            WORKSPACE_CONTEXT,
            "Read a workspace file, or one section of it.",
            json!({
                "type": "object",
                "properties": {
                    "id": {"type": "string", "description": id},
                    "section": {"type": "string"},
                    "list_sections": {"type": "boolean"},
                    "page": {"type": "integer"},
                },
                "required": ["id"],
            }),
        )
    }

    /// Answers in at most `tokens`. `drafted` are a request's documents, which are reached by name
    /// and in the form that it has them. Without a request, the workspace's own files stand in.
    pub fn look_up(
        &self,
        lookup: &Lookup,
        drafted: &[&Document],
        counter: &Counter,
        tokens: usize,
    ) -> Result<String, LookupError> {
        let (id, outline) = self.find(&lookup.id, drafted)?;
        let listing;
        let text = match &lookup.section {
            _ if lookup.list_sections => {
                listing = list(&outline);
                &listing
            }
            Some(section) => outline.text_across(find_section(&id, &outline, section)?),
            None => outline.text(),
        };
        let number = lookup.page.max(1);
        let footer = format!("\n[There is more. Ask for one section, or for page {}.]", number + 1);
        match counter.page(text, number, tokens.saturating_sub(counter.text(&footer))) {
            ("", _) if number > 1 => Err(LookupError::PastTheEnd(number)),
            (page, "") => Ok(page.trim_end().to_owned()),
            (page, _) => Ok(format!("{page}{footer}")),
        }
    }

    /// Whether `id` is, letter case aside, the id or the name of a file here.
    pub(crate) fn knows(&self, id: &str, drafted: &[&Document]) -> bool {
        self.sources(drafted).iter().any(|(name, _)| is_named(name, id))
    }

    fn find(&self, id: &str, drafted: &[&Document]) -> Result<(String, Arc<Outline>), LookupError> {
        let sources = self.sources(drafted);
        let names: Vec<&str> = sources.iter().map(|(name, _)| name.as_str()).collect();
        let ranked = nearest_first(&plain(id), names.iter().map(|name| vec![plain(name)]));
        let unknown = || LookupError::UnknownId {
            id: shortened(id).to_owned(),
            nearest: suggestions(&ranked, &names),
        };
        let exact = (names.iter().position(|name| name.eq_ignore_ascii_case(id)))
            .or_else(|| names.iter().position(|name| is_named(name, id)));
        // A path is meant as it is written, so one that leads elsewhere never finds a namesake.
        let meant = exact.or_else(|| misspelt(&ranked).filter(|_| !id.contains(['/', '\\'])));
        let (name, source) = &sources[meant.ok_or_else(unknown)?];
        let outline = match source {
            Source::Open(outline) => outline.clone(),
            Source::Reference(reference) => {
                let missing =
                    || LookupError::Missing { id: name.clone(), path: reference.path.clone() };
                let file = self.reference(reference)?.ok_or_else(missing)?;
                self.visible(&file).ok_or_else(unknown)?
            }
        };
        Ok((name.clone(), outline))
    }

    /// All that may be read, by id and then by name.
    fn sources(&self, drafted: &[&Document]) -> Vec<(String, Source<'_>)> {
        let mut sources: Vec<_> =
            self.references().map(|it| (it.id.clone(), Source::Reference(it))).collect();
        let is_kept = |name: &str| self.policy.bootstrap.fate(name) != Fate::Drop;
        for Document { name, outline, standing, .. } in drafted {
            let outline = match standing {
                Standing::File if is_kept(name) => self.permitted(name, outline),
                Standing::Plain => Some(outline.clone()),
                _ => None,
            };
            sources.extend(outline.map(|outline| (name.clone(), Source::Open(outline))));
        }
        let shared = self.plan.first_turn_files.iter().filter_map(|path| self.file(path).ok()?);
        // One file that cannot be read does not hide the others.
        let readable = || {
            DEFAULT_FILES
                .iter()
                .filter_map(|name| self.own_copy(name).ok()?.or(self.file(name).ok()?))
                .collect()
        };
        let usual = drafted
            .is_empty()
            .then(|| self.prompt_files().map_or_else(|_| readable(), |files| files.found));
        for file in usual.into_iter().flatten().filter(|it| is_kept(&it.name)).chain(shared) {
            sources.extend(self.visible(&file).map(|outline| (file.name, Source::Open(outline))));
        }
        sources.extend(self.references().map(|it| (it.path.clone(), Source::Reference(it))));
        sources
    }
}

fn list(outline: &Outline) -> String {
    let headed = outline.sections().iter().filter(|section| section.level > 0);
    let lines: String =
        headed.map(|it| format!("{} {}\n", "#".repeat(it.level), it.name)).collect();
    if lines.is_empty() { "It has no headings.".to_owned() } else { lines }
}

fn find_section(id: &str, outline: &Outline, wanted: &str) -> Result<Range<usize>, LookupError> {
    if let Some(found) = outline.find(wanted) {
        return Ok(found);
    }
    // What is asked for may be any run of a heading's words.
    let asked = words(shortened(wanted));
    let runs = |name: &&str| {
        let words = words(shortened(name));
        words.windows(asked.len().min(words.len()).max(1)).map(<[String]>::concat).collect()
    };
    let names: Vec<&str> = outline.sections().iter().map(|section| section.name.as_str()).collect();
    let ranked = nearest_first(&asked.concat(), names.iter().map(runs));
    misspelt(&ranked).and_then(|position| outline.find(names[position])).ok_or_else(|| {
        LookupError::UnknownSection {
            id: id.to_owned(),
            section: shortened(wanted).to_owned(),
            nearest: suggestions(&ranked, &names),
        }
    })
}

/// The position of each candidate, and how like `typed` the likest of its spellings is.
fn nearest_first(typed: &str, spellings: impl Iterator<Item = Vec<String>>) -> Vec<(usize, f64)> {
    let likeness = |spelling: &String| strsim::normalized_damerau_levenshtein(typed, spelling);
    let best = |spellings: Vec<String>| spellings.iter().map(likeness).fold(0.0, f64::max);
    let mut ranked: Vec<_> = spellings.map(best).enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

fn misspelt(ranked: &[(usize, f64)]) -> Option<usize> {
    ranked.first().filter(|(_, likeness)| *likeness >= MISSPELT).map(|&(position, _)| position)
}

fn suggestions(ranked: &[(usize, f64)], names: &[&str]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let names = ranked.iter().map(|&(position, _)| shortened(names[position]));
    names
        .filter(|name| seen.insert(plain(name)))
        .take(MOST_SUGGESTIONS)
        .map(str::to_owned)
        .collect()
}

/// Whether `id` is `name` or, for a path, its file's name, with or without `.md`.
fn is_named(name: &str, id: &str) -> bool {
    name.eq_ignore_ascii_case(id) || (!id.contains('/') && plain(name) == plain(id))
}

/// `agents/Shared-Tools.md` as `sharedtools`.
fn plain(name: &str) -> String {
    let name = shortened(file_name(name)).to_lowercase();
    words(name.strip_suffix(".md").unwrap_or(&name)).concat()
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}
