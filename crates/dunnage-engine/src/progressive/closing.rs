//! The end of the prompt: the routing index and the shared files, and later the reminder.

use dunnage_core::draft::{Document, Standing, Turns, WORKSPACE_CONTEXT};
use dunnage_core::outline::Outline;
use dunnage_core::policy::file_name;
use dunnage_core::report::{Decision, Kind, Outcome};

use super::Shelf;
use super::plan::Text;
use crate::workspace::{File, WorkspaceError};

/// A file's headings in a reminder take at most this share of the file, and this many bytes.
const OUTLINE_SHARE: usize = 20;
const LONGEST_OUTLINE: usize = 400;

/// What progressive context adds to a prompt, on all turns together.
#[derive(Debug, Default)]
pub struct Closing {
    /// In order. Each knows its turns. The profile has yet to be applied to the files.
    pub documents: Vec<Document>,
    /// Files that the settings name, but that are not there.
    pub missing: Vec<String>,
    pub withheld: Vec<Decision>,
}

impl Shelf {
    pub fn closing(&self) -> Result<Closing, WorkspaceError> {
        let mut closing = Closing::default();
        let index = self.read(self.plan.routing_index.as_ref(), &mut closing)?;
        let reminder = self.read(self.plan.reminder.as_ref(), &mut closing)?;
        let mut files: Vec<File> = Vec::new();
        for path in &self.plan.first_turn_files {
            let file = self.named_file(path, &mut closing)?;
            files.extend(file.filter(|file| files.iter().all(|seen| seen.path != file.path)));
        }
        let pointers = [
            ("Routing index", Turns::First, index),
            ("Reminder", Turns::Later, self.with_ids(reminder.or_else(|| self.outlines(&files)))),
        ];
        // They speak of the shared files, so a profile that allows none of those has no use for them.
        let is_moot = !files.is_empty() && !files.iter().any(|file| self.is_listed(&file.name));
        let [index, reminder] = pointers.map(|(name, turns, text)| {
            let document = Document::instructions(name, Standing::Useful, text?).only_on(turns);
            let reason = "contextProfile.workspaceFiles lists none of the shared files";
            let withheld =
                || Decision::withheld(Kind::Instructions, name, Outcome::Excluded, reason);
            closing.withheld.extend(is_moot.then(withheld));
            (!is_moot).then_some(document)
        });
        let files = files.into_iter().map(|file| Document::file(file.name, file.outline));
        let files = files.map(|file| file.only_on(Turns::First));
        closing.documents = index.into_iter().chain(files).chain(reminder).collect();
        Ok(closing)
    }

    /// The text for [`Turns::First`] or [`Turns::Later`], for a harness that writes its own prompt.
    pub fn closing_text(&self, turns: Turns) -> Result<String, WorkspaceError> {
        let text = |document: &Document| match document.standing {
            Standing::File => {
                let outline = self.permitted(&document.name, &document.outline)?;
                Some(format!("## {}\n{}", file_name(&document.name), outline.text().trim_end()))
            }
            _ => Some(document.outline.text().trim().to_owned()),
        };
        let documents = self.closing()?.documents;
        let texts = documents.iter().filter(|document| document.turns == turns).filter_map(text);
        Ok(texts.collect::<Vec<_>>().join("\n\n"))
    }

    fn read(
        &self,
        text: Option<&Text>,
        closing: &mut Closing,
    ) -> Result<Option<String>, WorkspaceError> {
        Ok(match text {
            Some(Text::Inline(text)) => Some(text.clone()),
            Some(Text::File(path)) => {
                self.named_file(path, closing)?.map(|file| file.outline.text().to_owned())
            }
            None => None,
        })
    }

    fn named_file(
        &self,
        path: &str,
        closing: &mut Closing,
    ) -> Result<Option<File>, WorkspaceError> {
        match self.file(path)? {
            Some(file) if self.may_see(&file) => return Ok(Some(file)),
            Some(file) => closing.withheld.push(file.withheld()),
            None => closing.missing.push(path.to_owned()),
        }
        Ok(None)
    }

    /// The reminder when none is configured.
    fn outlines(&self, files: &[File]) -> Option<String> {
        let line = |file: &File| {
            Some(format!("- {}{}\n", file_name(&file.name), headings(&*self.visible(file)?)))
        };
        let lines: String = files.iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| {
            format!(
                "## Shared context\nThese files still apply. Read them with {WORKSPACE_CONTEXT}.\n{lines}"
            )
        })
    }

    fn with_ids(&self, reminder: Option<String>) -> Option<String> {
        let (reminder, ids) = (reminder?, self.ids().join(", "));
        Some(match ids.is_empty() {
            true => reminder,
            false => format!("{}\nIds for {WORKSPACE_CONTEXT}: {ids}", reminder.trim_end()),
        })
    }
}

/// The highest headings that tell a file's parts apart, as many as its size is worth.
fn headings(outline: &Outline) -> String {
    let at = |level: usize| {
        let sections = outline.sections().iter();
        sections.filter(move |it| it.level == level && it.name == it.heading).map(|it| &it.name)
    };
    let Some(level) = (1..=6).find(|&level| at(level).nth(1).is_some()) else {
        return String::new();
    };
    let room = (outline.text().len() / OUTLINE_SHARE).clamp(LONGEST_OUTLINE / 8, LONGEST_OUTLINE);
    let mut text = String::new();
    for heading in at(level) {
        text.push_str(if text.is_empty() { ": " } else { "; " });
        if text.len() + heading.len() > room {
            return text + "…";
        }
        text.push_str(heading);
    }
    text
}
