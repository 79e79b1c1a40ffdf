//! What a request holds, what was left out of it, and why.

mod decisions;
mod prefix;
mod text;

use std::borrow::Cow;

pub use decisions::Decisions;
pub(crate) use decisions::{Fate, Past};
pub use prefix::{Difference, PrefixBreak};
use serde::{Deserialize, Serialize};
pub use text::Text;

/// The name of the message that stands in for old ones.
pub(crate) const RECAP: &str = "recap";
/// How the names of a harness's closing messages start.
pub(crate) const TAIL: &str = "tail";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub alias: String,
    pub model: String,
    pub agent_profile: String,
    pub window: Option<usize>,
    /// Where the window's size came from.
    pub window_source: Option<Cow<'static, str>>,
    /// The window, less the room kept for the reply.
    pub budget: Option<usize>,
    /// The prompt tokens of the request as it is sent.
    pub tokens: usize,
    pub exact: bool,
    pub tokenizer: String,
    /// What the request would hold with no profile, limit or fit.
    pub tokens_before: usize,
    /// The instructions, skills and tools among `tokens`.
    pub fixed_tokens: usize,
    pub reply_limit: Option<usize>,
    pub epoch: EpochReport,
    /// A hash of the first message, which the requests of one conversation share.
    #[serde(skip)]
    pub opening: Option<u128>,
    /// One for each input. A file that is not whole has one for each of its sections too.
    pub decisions: Decisions,
    pub warnings: Vec<String>,
}

impl Report {
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Decision> {
        self.decisions.of_kind(kind)
    }

    /// The decisions for the sections of the file or instructions called `name`, each with the section's own name.
    pub fn sections_of<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Decision)> {
        self.of_kind(Kind::Section).filter_map(move |decision| {
            Some((decision.name.strip_prefix(name)?.strip_prefix('#')?, decision))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct EpochReport {
    /// Counts from 1.
    pub number: u32,
    /// Why this request starts the epoch. `None` if it extends the request before it.
    pub started: Option<Cause>,
}

/// Why an epoch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    FirstRequest,
    /// The model, its policy, the files or the tools are not what they were.
    Changed,
    /// Progressive context went from its full text to its reminder.
    Reminder,
    Overflow,
    ToolNeeded,
    PinsFull,
    NoteChanged,
    RoomReturned,
    Compacted,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::FirstRequest => "first request",
            Self::Changed => "the model, its profile, the files or the tools changed",
            Self::Reminder => "the reminder took the place of the first turn's shared files",
            Self::Overflow => "the conversation outgrew the window",
            Self::ToolNeeded => "a tool that was left out is needed",
            Self::PinsFull => "recalled text reached its limit",
            Self::NoteChanged => "a note that was recalled has been changed or deleted",
            Self::RoomReturned => "a huge message no longer crowds out the instructions",
            Self::Compacted => "compaction was asked for",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub kind: Kind,
    /// A section is `FILE#Heading`, and a message its place and role: `m3 user`.
    pub name: String,
    pub outcome: Outcome,
    pub reason: Cow<'static, str>,
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// As it came to the fit. What the session may not see never does, and so has none.
    #[serde(skip)]
    pub text: Option<Text>,
    /// As it left, if that is another form.
    #[serde(skip)]
    pub sent: Option<Text>,
}

impl Decision {
    /// For something that never reached the fit, such as a skill whose program is not installed.
    pub fn withheld(
        kind: Kind,
        name: impl Into<String>,
        outcome: Outcome,
        reason: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            kind,
            name: name.into(),
            outcome,
            reason: reason.into(),
            tokens_before: 0,
            tokens_after: 0,
            text: None,
            sent: None,
        }
    }

    /// For something that Dunnage wrote for this request.
    pub(crate) fn added(
        kind: Kind,
        name: impl Into<String>,
        reason: impl Into<Cow<'static, str>>,
        text: Text,
        tokens_after: usize,
    ) -> Self {
        Self {
            tokens_after,
            text: Some(text),
            ..Self::withheld(kind, name, Outcome::Added, reason)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Section,
    Tool,
    Skill,
    Memory,
    Message,
    Instructions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Included,
    /// Written by Dunnage for this request: a summary, recalled text, a tool that reaches what was left out.
    Added,
    /// Part of its text was cut: a file, a section down to its rules, a tool result.
    Truncated,
    /// A tool with every argument, but shorter descriptions.
    Terse,
    /// Changed so that the request is well-formed for this model.
    Rewritten,
    /// Only its name is sent.
    Named,
    Summarised,
    /// An old message, stood in for by a digest written without a model.
    Digested,
    /// Left out to fit.
    Omitted,
    /// Held back by progressive context until it is needed.
    Deferred,
    /// The profile or the session does not allow it.
    Excluded,
    /// Listed, but not found.
    Missing,
}

/// As in JSON.
impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Outcome {
    /// Whether the model gets it in a form that it can use.
    pub fn is_sent(self) -> bool {
        matches!(
            self,
            Self::Included | Self::Added | Self::Truncated | Self::Terse | Self::Rewritten
        )
    }

    /// Whether something that the model may use was lost to a limit.
    pub fn is_cut(self) -> bool {
        matches!(
            self,
            Self::Truncated
                | Self::Terse
                | Self::Named
                | Self::Summarised
                | Self::Digested
                | Self::Omitted
        )
    }
}
