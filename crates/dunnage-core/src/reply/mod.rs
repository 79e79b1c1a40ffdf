//! A model's reply, in no provider's words.
//!
//! A [`Reader`](crate::wire::Reader) turns a provider's bytes into [`Event`]s, and they pass through
//! a [`Stage`]. The agent then gathers them with an [`Accumulator`]; the gateway writes them to its
//! client with a [`Relay`](crate::wire::Relay).

mod accumulator;
mod gate;
mod guard;
mod sink;
mod stage;

pub use accumulator::Accumulator;
pub use gate::CallGate;
pub use guard::{Guard, LONGEST_WRITTEN_CALL};
pub use sink::{Collector, Sink};
pub use stage::Stage;

use crate::request::{Content, Source};

/// One piece of a reply. Every reply ends with exactly one `Finish` or `Error`.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Text(String),
    Reasoning(String),
    /// Ends a piece of reasoning, with the signed original that its provider wants back.
    Signature(Source),
    /// Starts a call. Its `Arguments` follow with nothing in between, so the next event of any
    /// other kind says that they are whole.
    Call {
        id: String,
        name: String,
    },
    Arguments(String),
    /// A whole part that only its own dialect can express, such as a provider's web search.
    Foreign {
        kind: String,
        source: Source,
    },
    /// Comes just before `Finish`, if the provider reports it.
    Usage(Usage),
    Finish(Finish),
    Error(Failure),
}

impl Event {
    pub fn is_last(&self) -> bool {
        matches!(self, Self::Finish(_) | Self::Error(_))
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// The model was done, with or without calls. A dialect that tells the two apart is told by
    /// what was really written, so a stage that adds or removes a call need not mend this.
    Stop,
    /// The reply limit or the window was reached.
    Length,
    /// The model or a filter declined.
    Refused,
    /// Anthropic paused a long turn of its own tools, and goes on if it is sent back.
    Paused,
}

/// Tokens, as the provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input: usize,
    /// The part of `input` that was read from a cache.
    pub cached: usize,
    /// The part of `input` that was written to a cache.
    pub cache_written: usize,
    pub output: usize,
    /// The part of `output` that was reasoning.
    pub reasoning: usize,
}

/// An error, from a provider or for a client.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The HTTP status that it has, or would have had before a stream began.
    pub status: u16,
    pub code: Option<String>,
    pub message: String,
}

impl Failure {
    pub fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: Some(code.into()), message: message.into() }
    }

    /// The provider's reply broke off or made no sense.
    pub fn broken(message: impl Into<String>) -> Self {
        Self::new(502, "BROKEN_REPLY", message)
    }
}

/// A finished reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub content: Content,
    pub usage: Option<Usage>,
    pub finish: Finish,
}
