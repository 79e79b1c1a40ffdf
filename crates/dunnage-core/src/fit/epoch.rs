//! The decisions of earlier turns, replayed unchanged until they stop fitting.
//!
//! A changed prefix costs a local model its prefill, a hosted one its cache discount, and breaks
//! signed reasoning. Within an epoch each request only extends the one before it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::fixed::Rung;
use crate::count::Calibration;

/// A view of a conversation. It holds positions and choices; the history itself is never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub(super) number: u32,
    /// A hash of the policy, the prompt and the tools that the choices were made for.
    pub(super) basis: String,
    /// The prompt closes with text that only a first turn has.
    pub(super) is_first_turn: bool,
    pub(super) fixed: Choices,
    pub(super) history: View,
    /// The messages that the user had folded, which stay so under any model.
    pub(super) compacted: usize,
    /// What it was last found to fit by.
    pub(super) calibration: Calibration,
}

impl Epoch {
    /// Whether it changes nothing, so that a request without it comes out the same.
    pub fn is_blank(&self) -> bool {
        !self.is_first_turn && self.fixed == Choices::default() && self.history == View::default()
    }

    /// How many messages have left the request, if no summary covers them all yet.
    pub fn unsummarised(&self) -> Option<usize> {
        let recap = self.history.recap.as_ref().filter(|recap| recap.room > 0)?;
        (recap.summary.as_ref().is_none_or(|summary| summary.covers < recap.covers))
            .then_some(recap.covers)
    }

    /// The positions of the messages that are not sent whole.
    pub fn cut_messages(&self) -> impl Iterator<Item = usize> {
        let folded = self.history.recap.as_ref().map_or(0, |recap| recap.covers);
        (0..folded).chain(self.history.shortened.range(folded..).map(|(&position, _)| position))
    }

    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.history.pins.values().flatten()
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.history.recap.as_ref()?.summary.as_ref()
    }

    /// The most tokens that a summary can have in this epoch.
    pub fn summary_room(&self) -> usize {
        self.history.recap.as_ref().map_or(0, |recap| recap.room)
    }
}

/// What was chosen of the instructions, skills and tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Choices {
    /// The items that are lower on their ladder than the profile allows, by key.
    pub(super) lowered: BTreeMap<u64, Rung>,
    /// Tools and skills that the model asked for, newest first.
    pub(super) loaded: Vec<String>,
    /// The tokens that they had to keep to, if not everything fitted.
    pub(super) allowance: Option<usize>,
    /// How many messages there were when they were made.
    pub(super) chosen_at: usize,
    /// The window has no room for the tools that reach what was left out.
    pub(super) no_ways_back: bool,
}

/// What was chosen of the history. Every number is the position of a message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct View {
    pub(super) recap: Option<Recap>,
    /// The bytes that each tool result of a message keeps.
    pub(super) shortened: BTreeMap<usize, usize>,
    /// Reasoning here was signed under another prefix.
    pub(super) without_reasoning: Range<usize>,
    /// Recalled text, replayed with the message that it was recalled for.
    pub(super) pins: BTreeMap<usize, Vec<Pin>>,
}

/// Stands in for the start of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Recap {
    pub(super) covers: usize,
    /// The steps among those that are still sent, by their first message.
    pub(super) spared: Vec<usize>,
    /// The user's standing instructions and identifiers, word for word.
    pub(super) verbatim: String,
    pub(super) summary: Option<Summary>,
    /// Written without a model, for the messages that the summary does not cover.
    pub(super) digest: String,
    /// The tokens that summary and digest share.
    pub(super) room: usize,
}

/// A model's summary of a conversation's first `covers` messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub covers: usize,
    pub text: String,
    /// Stretches of those that were too far back for the model to read.
    pub unread: Vec<Range<usize>>,
}

/// Text that was recalled for a message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// Where it is from, for the report.
    pub sources: Vec<String>,
    pub text: String,
    /// What it quotes from memory, each with its file. It is replayed only while the files still say so.
    pub notes: Vec<(String, String)>,
}
