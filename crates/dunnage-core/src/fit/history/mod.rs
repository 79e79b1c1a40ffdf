//! The conversation, as steps that are sent, shortened, or folded into a recap.

mod excerpt;
mod recap;
mod render;
mod shrink;
mod verbatim;

use std::ops::Range;
use std::sync::Arc;

pub use recap::transcript_line;
pub(super) use render::Sent;
pub(super) use shrink::Room;
use xxhash_rust::xxh3::xxh3_128;

use crate::count::{Counter, Facts, Ids};
use crate::harness;
use crate::request::{Messages, Request, Role};
use crate::wire::Dialect;

/// How many of the newest steps are searched for the tools in use.
const RECENT_STEPS: usize = 64;

/// One user message, or an assistant's turn with all its tool results. Cuts fall between steps,
/// so a result can never lose its call.
#[derive(Clone, Debug)]
struct Step {
    messages: Range<usize>,
    /// Where the assistant's messages end and the results begin.
    answers: usize,
    /// A call has no result, or a result no call.
    unpaired: bool,
}

pub(super) struct History<'a> {
    messages: &'a Messages,
    counter: &'a Counter,
    facts: Arc<[Facts]>,
    /// For each message, a hash of it and all before it.
    chain: Vec<u128>,
    steps: Vec<Step>,
    /// The step of the user's current request.
    request: Option<usize>,
    /// The model has no tools, so old calls are told in words.
    in_prose: bool,
    /// The provider holds the rest of the conversation, so this part can only pass as it is.
    remote: bool,
}

/// How the model and the report refer to a message.
pub fn handle(position: usize) -> String {
    format!("m{}", position + 1)
}

impl<'a> History<'a> {
    pub(super) fn new(request: &'a Request, counter: &'a Counter, in_prose: bool) -> Self {
        let facts: Arc<[_]> =
            request.messages.iter().map(|message| counter.facts(message)).collect();
        let chain = facts.iter().scan(0, |hash, facts| {
            *hash = xxh3_128([u128::to_le_bytes(*hash), facts.fingerprint].as_flattened());
            Some(*hash)
        });
        let steps = steps(&facts, request);
        let is_request = |step: &Step| {
            facts[step.messages.start].role == Role::User && !facts[step.messages.start].is_answer
        };
        Self {
            messages: &request.messages,
            counter,
            chain: chain.collect(),
            request: steps.iter().rposition(is_request),
            steps,
            facts,
            in_prose: in_prose && !request.history_is_remote,
            remote: request.history_is_remote,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(super) fn anchor(&self, depth: usize) -> Option<u128> {
        self.chain.get(depth.checked_sub(1)?).copied()
    }

    pub(super) fn has_reasoning(&self) -> bool {
        self.facts.iter().any(|facts| facts.has_reasoning)
    }

    /// The position of the user's current request.
    pub(super) fn request_position(&self) -> Option<usize> {
        self.request.map(|step| self.steps[step].messages.start)
    }

    pub(super) fn request_text(&self) -> String {
        let text = self.request_position().map(|position| self.messages[position].content().text());
        harness::own_words(&text.unwrap_or_default()).to_owned()
    }

    /// The tools that were called lately, newest first.
    pub(super) fn tools_used(&self) -> Vec<String> {
        let recent = self
            .steps
            .iter()
            .rev()
            .take(RECENT_STEPS)
            .flat_map(|step| step.messages.start..step.answers);
        let callers = recent.filter(|&position| !self.facts[position].calls.is_empty());
        let names = callers
            .flat_map(|position| self.messages[position].content().calls())
            .map(|call| call.name.clone());
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

fn steps(facts: &[Facts], request: &Request) -> Vec<Step> {
    // Responses sends each call as an item of its own; elsewhere, a message with calls ends the assistant's turn.
    let calls_are_items = request.origin == Some(Dialect::Responses);
    let mut steps = Vec::with_capacity(facts.len());
    let mut start = 0;
    while start < facts.len() {
        let mut answers = start;
        while facts.get(answers).is_some_and(|next| next.role == Role::Assistant)
            && (answers == start || calls_are_items || facts[answers - 1].calls.is_empty())
        {
            answers += 1;
        }
        let end = (answers + facts[answers..].iter().take_while(|next| next.is_answer).count())
            .max(start + 1);
        let ids = |of: fn(&Facts) -> Ids| facts[start..end].iter().map(of).sum::<Ids>();
        let is_paired = ids(|facts| facts.calls) == ids(|facts| facts.results);
        let unpaired = !is_paired && !request.history_is_remote;
        steps.push(Step { messages: start..end, answers, unpaired });
        start = end;
    }
    steps
}
