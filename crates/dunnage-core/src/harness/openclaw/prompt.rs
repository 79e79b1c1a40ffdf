//! Splits OpenClaw's system prompt into its files, skills and sections.
//!
//! The prompt is not Markdown to be parsed: files are pasted in unescaped, with headings and open
//! code fences of their own. So it is read line by line, by the marks that OpenClaw itself writes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::DISPATCHERS;
use super::sections::{self, LINES_ABOUT_TOOLS, Needs, OPENING, TOOL_LIST};
use crate::draft::{Document, Entry, Listing, Piece, Place, Standing};
use crate::outline::Outline;
use crate::policy::Selection;
use crate::report::Kind;

const MARK: &str = "<!-- openclaw:attempt:";
const STABLE_START: &str = "<!-- openclaw:attempt:STABLE -->";
const STABLE_END: &str = "<!-- /openclaw:attempt:STABLE -->";
const FILES_START: &str = "\n# Project Context\n";
const SKILLS_START: &str = "<available_skills>";
const SKILLS_END: &str = "</available_skills>";
const DEFERRED_START: &str = "### Deferred Tool Schemas\n";
const DEFERRED_END: &str = "The AGENTS.md Tools section";

/// `None` if the prompt is not OpenClaw's.
pub(crate) fn split(prompt: &str, tools: &Selection) -> Option<Vec<Piece>> {
    let (before, rest) = prompt.split_once(STABLE_START)?;
    let (stable, changing) = rest.rsplit_once(STABLE_END)?;
    let (own, files) = stable.split_once(FILES_START).unwrap_or((stable, ""));
    let workspace = own.lines().find_map(|line| line.strip_prefix("Working directory: "));

    let mut prompt = Prompt {
        pieces: Vec::new(),
        tools,
        known_tools: HashSet::new(),
        may_dispatch: false,
        name_uses: HashMap::new(),
    };
    prompt.add_sections("Added context", before, Place::Instructions);
    prompt.add_sections(OPENING, own, Place::Instructions);
    prompt.add_files(files, workspace);
    prompt.add_sections("Added context", changing, Place::Changing);
    Some(prompt.pieces)
}

struct Prompt<'a> {
    pieces: Vec<Piece>,
    tools: &'a Selection,
    /// The tools that the Tooling section lists. It comes first, so later sections can rely on it.
    known_tools: HashSet<String>,
    may_dispatch: bool,
    name_uses: HashMap<String, usize>,
}

impl Prompt<'_> {
    fn add_sections(&mut self, first_name: &str, text: &str, place: Place) {
        let mut sections = vec![(first_name, String::new())];
        let mut in_skills = false;
        for line in text.lines() {
            in_skills = line == SKILLS_START || (in_skills && line != SKILLS_END);
            if line.starts_with(MARK) || line.starts_with("<!-- /openclaw:attempt:") {
                sections.push(("Added context", String::new()));
                continue;
            }
            if let Some(heading) = line.strip_prefix("## ").filter(|_| !in_skills) {
                sections.push((heading.trim(), String::new()));
            }
            sections.last_mut().into_iter().for_each(|(_, text)| text.extend([line, "\n"]));
        }
        for (name, text) in sections {
            match name {
                "Tooling" => self.add_tooling(&text),
                "Skills" if text.contains(SKILLS_START) => self.add_skills(&text),
                _ => self.add_instructions(name, &text, place),
            }
        }
    }

    fn add_instructions(&mut self, name: &str, text: &str, place: Place) {
        if text.trim().is_empty() {
            return;
        }
        let (standing, needs) = sections::describe(name);
        let applies = match needs {
            Needs::Nothing => true,
            Needs::AnyTool => *self.tools != Selection::None,
            Needs::Tool(tool) => self.allows(tool),
        };
        let kept =
            if applies { self.without_excluded_tools(text, standing) } else { String::new() };
        let narrowed = kept != text;
        let only_heading =
            narrowed && kept.lines().all(|line| line.trim().is_empty() || line.starts_with('#'));
        let mut document = Document::instructions(
            self.unused(name),
            standing,
            if only_heading { "" } else { &kept },
        )
        .at(place);
        document.before_profile = narrowed.then(|| text.into());
        self.pieces.push(document.into());
    }

    /// The section holds a list of the tools with schemas, a list of the deferred ones, and advice.
    fn add_tooling(&mut self, text: &str) {
        let (listed, rest) = text
            .split_at(text.find(DEFERRED_START).or(text.find(DEFERRED_END)).unwrap_or(text.len()));
        let (deferred, advice) = rest.split_at(rest.find(DEFERRED_END).unwrap_or(rest.len()));
        self.known_tools.extend(
            listed.lines().chain(deferred.lines()).filter_map(listed_tool).map(str::to_owned),
        );
        self.may_dispatch =
            deferred.lines().filter_map(listed_tool).any(|tool| self.tools.allows(tool));

        self.add_instructions(TOOL_LIST, listed, Place::Instructions);
        let mut listing =
            listing(&self.unused("Deferred tools"), Kind::Tool, Place::Instructions, DISPATCHERS);
        for line in deferred.split_inclusive('\n') {
            match listed_tool(line) {
                Some(name) => listing.entries.push(Entry {
                    name: name.to_owned(),
                    description: line
                        .split_once("): ")
                        .map_or("", |(_, text)| text.trim())
                        .to_owned(),
                    text: line.into(),
                }),
                None if listing.entries.is_empty() => listing.opening.push_str(line),
                None => listing.closing.push_str(line),
            }
        }
        if listing.entries.is_empty() {
            self.add_instructions("Tooling", rest, Place::Instructions);
        } else {
            self.pieces.push(listing.into());
            self.add_instructions("Tooling", advice, Place::Instructions);
        }
    }

    fn add_skills(&mut self, text: &str) {
        let (opening, rest) = text.split_once(SKILLS_START).unwrap_or((text, ""));
        let (skills, closing) = rest.rsplit_once(SKILLS_END).unwrap_or((rest, ""));
        let mut listing = listing(&self.unused("Skills"), Kind::Skill, Place::Skills, &[]);
        listing.opening =
            format!("{}{SKILLS_START}\n", self.without_excluded_tools(opening, Standing::Useful));
        listing.closing = format!("{SKILLS_END}{closing}");
        for skill in skills.split_inclusive("</skill>").filter(|skill| skill.contains("<skill>")) {
            listing.entries.push(Entry {
                name: element(skill, "name").to_owned(),
                description: element(skill, "description").to_owned(),
                text: format!("{}\n", skill.trim_start_matches('\n')).into(),
            });
        }
        self.pieces.push(listing.into());
    }

    fn add_files(&mut self, text: &str, workspace: Option<&str>) {
        let mut preface = String::new();
        let mut files: Vec<(String, String)> = Vec::new();
        let mut seen = HashSet::new();
        for line in text.split_inclusive('\n') {
            // A heading that names a file again is only text in a later one.
            match file_name(line, workspace).filter(|name| seen.insert(name.clone())) {
                Some(name) => files.push((name, String::new())),
                None => files.last_mut().map_or(&mut preface, |(_, text)| text).push_str(line),
            }
        }
        self.add_instructions("Project Context", &preface, Place::Instructions);
        self.pieces.extend(
            files
                .into_iter()
                .map(|(name, text)| Document::file(name, Arc::new(Outline::parse(text))).into()),
        );
    }

    fn allows(&self, tool: &str) -> bool {
        self.tools.allows(tool) || (self.may_dispatch && DISPATCHERS.contains(&tool))
    }

    /// A model must never be pointed at a tool that it does not have.
    fn without_excluded_tools(&self, text: &str, standing: Standing) -> String {
        // What a user wrote is never searched for words that only look like tools.
        let is_ours = !matches!(standing, Standing::Essential | Standing::Plain);
        let is_allowed = |line: &&str| {
            let implied = LINES_ABOUT_TOOLS
                .iter()
                .filter(|(start, _)| line.starts_with(start))
                .map(|&(_, tool)| tool);
            let named = if is_ours { self.named_tools(line, standing) } else { Vec::new() };
            implied.chain(named).all(|tool| self.allows(tool))
        };
        text.split_inclusive('\n').filter(is_allowed).collect()
    }

    fn named_tools<'t>(&self, line: &'t str, standing: Standing) -> Vec<&'t str> {
        let is_known = |word: &str| self.known_tools.contains(word);
        let is_snake_case = |word: &str| word.contains('_') && !word.contains(char::is_uppercase);
        let words = |text: &'t str| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let in_code = line.split('`').skip(1).step_by(2).filter_map(|code| words(code).next());
        (in_code.filter(|word| is_known(word) || is_snake_case(word)))
            .chain(words(line).filter(|word| is_known(word) && is_snake_case(word)))
            .chain(listed_tool(line).filter(|_| standing == Standing::Repetition))
            .collect()
    }

    fn unused(&mut self, name: &str) -> String {
        let stem = name.split(" #").next().unwrap_or(name);
        let uses = self.name_uses.entry(stem.to_owned()).or_default();
        *uses += 1;
        if *uses == 1 { name.to_owned() } else { format!("{name} #{uses}") }
    }
}

fn listing(name: &str, kind: Kind, place: Place, dispatchers: &'static [&'static str]) -> Listing {
    let (opening, closing) = Default::default();
    Listing {
        name: name.to_owned(),
        kind,
        place,
        opening,
        closing,
        entries: Vec::new(),
        dispatchers,
    }
}

/// The name in `- read: Read files`, `- tool_call` or `- browser (browser): …`.
fn listed_tool(line: &str) -> Option<&str> {
    line.strip_prefix("- ")?.split([' ', ':', '\n']).next().filter(|name| !name.is_empty())
}

fn element<'t>(xml: &'t str, tag: &str) -> &'t str {
    let inside = xml
        .split_once(&format!("<{tag}>"))
        .and_then(|(_, rest)| rest.split_once(&format!("</{tag}>")));
    inside.map_or("", |(text, _)| text.trim())
}

/// The file that a heading such as `## /home/me/workspace/USER.md` starts. In a sandbox the
/// working directory is not where the files are, so any full path to Markdown counts.
fn file_name(line: &str, workspace: Option<&str>) -> Option<String> {
    let path = line.strip_prefix("## ")?.trim_end().replace('\\', "/");
    let folder = workspace
        .map(|folder| format!("{}/", folder.trim_end().replace('\\', "/").trim_end_matches('/')));
    if let Some(name) = folder.and_then(|folder| path.strip_prefix(&folder)) {
        return Some(name.to_owned());
    }
    let is_full = path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
    path.rsplit('/')
        .next()
        .filter(|name| is_full && name.to_lowercase().ends_with(".md"))
        .map(str::to_owned)
}
