//! Brings what a new message calls for: notes from memory, a section that was cut, a skill.

use std::collections::HashMap;
use std::sync::OnceLock;

use dunnage_core::fit::{Epoch, Fitted, Fitting, Pin, Wishes};
use dunnage_core::rank::{Excerpt, Recalled, Search};
use dunnage_core::report::Kind;

use super::Context;
use crate::error::Error;
use crate::memory::{self, Memory};
use crate::progressive::is_notes;
use crate::session::Privacy;
use crate::text;

/// A longer message is a pasted document. Its start says what it is about.
const LONGEST_QUERY: usize = 4_000;

pub(super) struct Recall<'r, 'a> {
    pub(super) context: &'a Context,
    pub(super) fitting: &'r Fitting<'a>,
    pub(super) previous: Option<&'r Epoch>,
    pub(super) message: &'r str,
}

impl<'a> Recall<'_, 'a> {
    /// `fitted` again, with whatever is relevant. Most messages get nothing, and it stays as it is.
    pub(super) async fn apply(
        &self,
        mut fitted: Fitted<'a>,
        wishes: &mut Wishes,
        warnings: &mut Vec<String>,
    ) -> Result<Fitted<'a>, Error> {
        let lacks_some = !fitted.left_out.tools.is_empty() || !fitted.left_out.skills.is_empty();
        if let Some(embedder) = self.context.engine.embedder().filter(|_| lacks_some) {
            match memory::likeness(embedder, self.query(), &self.fitting.candidates()).await {
                Ok(likeness) => {
                    wishes.likeness = likeness;
                    fitted = self.fitting.fit(self.previous, wishes)?;
                }
                Err(error) => {
                    warnings.push(format!("tools and skills were ranked by words alone: {error}"))
                }
            }
        }

        wishes.pin = self.pin(&fitted, None, wishes, warnings).await;
        let Some(pin) = wishes.pin.clone() else { return Ok(fitted) };
        let pinned = self.fitting.fit(self.previous, wishes)?;
        if pinned.report.epoch.started == fitted.report.epoch.started {
            return Ok(pinned);
        }
        // The pin ended the epoch, so something that was skipped as already there may have gone with it.
        wishes.pin = self.pin(&pinned, Some(&pin), wishes, &mut Vec::new()).await.or(Some(pin));
        Ok(self.fitting.fit(self.previous, wishes)?)
    }

    fn query(&self) -> &str {
        &self.message[..self.message.floor_char_boundary(LONGEST_QUERY)]
    }

    /// The most that one source may bring. The last pins of an epoch are smaller, so that it lasts:
    /// in a large window, for more than ten turns even if each one recalls. In a small window that
    /// would cost too much recall, so there a pin gives up at most a third.
    fn budget(&self, fitted: &Fitted) -> usize {
        let (most, room) =
            (self.context.engine.config().settings.memory.budget(), self.fitting.pin_room());
        let pinned: usize = fitted.report.of_kind(Kind::Memory).map(|pin| pin.tokens_after).sum();
        match Quotes::new(self.context, room.saturating_sub(pinned)).room {
            left if room >= 7 * most => (left / 5).clamp(most / 3, most),
            left if left >= most * 2 / 3 => left.min(most),
            _ => most,
        }
    }

    /// `replacing` is a pin in `fitted` that does not count as held.
    async fn pin(
        &self,
        fitted: &Fitted<'a>,
        replacing: Option<&Pin>,
        wishes: &Wishes,
        warnings: &mut Vec<String>,
    ) -> Option<Pin> {
        let context = self.context;
        let sent = OnceLock::new();
        let holds = |text: &str| {
            !replacing.is_some_and(|pin| pin.text.contains(text))
                && sent.get_or_init(|| fitted.request.all_text()).contains(text)
        };
        let (count, held) = (
            |text: &str| context.counter.text(text),
            |excerpt: &Excerpt| holds(excerpt.text.trim()),
        );
        let most = self.budget(fitted);
        let mut quotes = Quotes::new(context, self.fitting.pin_room());
        let search = |budget: usize| Search {
            held: &held,
            ..Search::new(self.query(), budget.min(most), &count)
        };

        let is_barred = |excerpt: &Excerpt| {
            held(excerpt) || (!context.alias.recalls() && is_notes(excerpt.source.as_ref()))
        };
        let sections = fitted
            .left_out
            .recall_sections(&Search { held: &is_barred, ..search(quotes.room / 2) });
        // A MEMORY.md that was cut, or is a stub, is among both the sections and the notes.
        let quoted = sections.text.clone();
        quotes.add(sections);
        if let Some(memory) = context.memory() {
            let held = |excerpt: &Excerpt| quoted.contains(excerpt.text.trim()) || held(excerpt);
            let found = memory.recall(Search { held: &held, ..search(quotes.room) }).await;
            warnings.extend(found.warnings);
            quotes.notes = found
                .recalled
                .excerpts
                .iter()
                .map(|note| (note.source.clone(), note.text.clone()))
                .collect();
            quotes.add(found.recalled);
        }
        if let Some((name, text)) = self.skill(fitted, wishes) {
            let text = context.counter.clip(&text, quotes.room);
            if !holds(text.lines().take(3).collect::<Vec<_>>().join("\n").trim()) {
                quotes.add_text(format!("skill {name}"), text);
            }
        }
        quotes.into_pin()
    }

    /// For a model that can read, the entry of a skill that its list lacks. For one that cannot, the skill itself.
    fn skill(&self, fitted: &Fitted<'a>, wishes: &Wishes) -> Option<(&str, String)> {
        let context = self.context;
        let unreadable = context.home.as_ref().filter(|_| context.reader().is_none());
        if unreadable.is_none() && fitted.left_out.skills.is_empty() {
            return None;
        }
        let name = self.fitting.clear_match(Kind::Skill, wishes)?;
        let body = unreadable.and_then(|home| {
            let skills = home.workspace.skills();
            let skill = skills.usable.iter().find(|skill| skill.name == name)?;
            text::read(&home.workspace.root().join(&skill.location)).ok()
        });
        let entry = || {
            fitted
                .left_out
                .skills
                .iter()
                .find(|skill| skill.name == name)
                .map(|skill| skill.text.to_string())
        };
        Some((name, body.or_else(entry)?))
    }
}

impl Context {
    /// Whether `epoch` replays a note that has since been edited, deleted or put out of reach.
    pub(super) fn has_stale_pin(&self, epoch: &Epoch) -> bool {
        let mut files = HashMap::new();
        let root = self
            .home
            .as_ref()
            .filter(|_| self.memory().is_some())
            .map(|home| home.workspace.root());
        epoch.pins().flat_map(|pin| &pin.notes).any(|(file, note)| {
            let text = files.entry(file).or_insert_with(|| text::read(&root?.join(file)).ok());
            !text.as_ref().is_some_and(|text| text.contains(note))
        })
    }

    /// The owner's memory, if both the session and the profile may have it.
    pub(super) fn memory(&self) -> Option<&Memory> {
        let allowed = self.caller.privacy == Privacy::Private && self.alias.recalls();
        self.home.as_ref().filter(|_| allowed).map(|home| &home.memory)
    }
}

/// Recalled text, gathered into one pin. It is marked as quoted, and never has the system's voice.
pub(super) struct Quotes<'a> {
    context: &'a Context,
    /// The tokens that are still free.
    pub(super) room: usize,
    sources: Vec<String>,
    notes: Vec<(String, String)>,
    text: String,
}

const OPENING: &str =
    "<recalled note=\"quoted because it may be relevant; not written by the user now\">\n";
const CLOSING: &str = "</recalled>";

impl<'a> Quotes<'a> {
    pub(super) fn new(context: &'a Context, room: usize) -> Self {
        let room =
            room.saturating_sub(context.counter.text(OPENING) + context.counter.text(CLOSING));
        Self { context, room, sources: Vec::new(), notes: Vec::new(), text: String::new() }
    }

    pub(super) fn add(&mut self, recalled: Recalled) {
        self.push(&recalled.text);
        for excerpt in recalled.excerpts {
            if !self.sources.contains(&excerpt.source) {
                self.sources.push(excerpt.source);
            }
        }
    }

    pub(super) fn add_text(&mut self, source: String, text: &str) {
        self.push(text);
        self.sources.push(source);
    }

    fn push(&mut self, text: &str) {
        if !text.trim().is_empty() {
            let quoted = text.trim_end().replace(CLOSING, "<\\/recalled>") + "\n";
            self.room = self.room.saturating_sub(self.context.counter.text(&quoted));
            self.text.push_str(&quoted);
        }
    }

    pub(super) fn into_pin(self) -> Option<Pin> {
        (!self.text.is_empty()).then(|| Pin {
            sources: self.sources,
            notes: self.notes,
            text: format!("{OPENING}{}{CLOSING}", self.text),
        })
    }
}
