//! What the provider answers.

use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Says {
    pub(super) outcome: Outcome,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delivery: Delivery,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Reply(Said),
    Error(u16, String),
    Raw(u16, String),
}

#[derive(Clone, Default)]
pub(super) struct Said {
    pub thinking: String,
    pub text: String,
    /// Names and arguments.
    pub calls: Vec<(String, String)>,
    pub cached_tokens: usize,
}

#[derive(Clone, Default)]
pub(super) struct Delivery {
    pub pause: Duration,
    /// How many frames are sent, if not all.
    pub frames: Option<usize>,
    pub drops_connection: bool,
    /// Overrides what the request asked for.
    pub streamed: Option<bool>,
}

impl Says {
    /// Streamed a word at a time.
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::of(Outcome::Reply(Said { text: text.into(), ..Said::default() }))
    }

    pub(crate) fn call(name: &str, arguments: Value) -> Self {
        Self::text("").and_call(name, arguments)
    }

    /// An error in the dialect's own shape.
    pub(crate) fn error(status: u16, message: impl Into<String>) -> Self {
        Self::of(Outcome::Error(status, message.into()))
    }

    /// Exactly this body.
    pub(crate) fn raw(status: u16, body: impl Into<String>) -> Self {
        Self::of(Outcome::Raw(status, body.into()))
    }

    /// A string is sent as it is, so that arguments can be broken.
    pub(crate) fn and_call(self, name: &str, arguments: Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        self.saying(|said| said.calls.push((name.into(), arguments)))
    }

    /// Reasons first. Anthropic's signature binds the thinking to all that came before it.
    pub(crate) fn after_thinking(self, thinking: &str) -> Self {
        self.saying(|said| said.thinking = thinking.into())
    }

    /// Reports this much of the prompt as read from a cache.
    pub(crate) fn cached(self, tokens: usize) -> Self {
        self.saying(|said| said.cached_tokens = tokens)
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Waits this long before each frame but the first.
    pub(crate) fn slowly(mut self, pause: Duration) -> Self {
        self.delivery.pause = pause;
        self
    }

    /// Ends the body properly, but after only this many frames.
    pub(crate) fn ending_after(mut self, frames: usize) -> Self {
        self.delivery.frames = Some(frames);
        self
    }

    /// Drops the connection after this many frames.
    pub(crate) fn breaking_after(mut self, frames: usize) -> Self {
        self.delivery.drops_connection = true;
        self.ending_after(frames)
    }

    /// Streams or not, whatever was asked.
    pub(crate) fn streamed(mut self, is_streamed: bool) -> Self {
        self.delivery.streamed = Some(is_streamed);
        self
    }

    fn of(outcome: Outcome) -> Self {
        Self { outcome, headers: Vec::new(), delivery: Delivery::default() }
    }

    fn saying(mut self, change: impl FnOnce(&mut Said)) -> Self {
        let Outcome::Reply(said) = &mut self.outcome else { panic!("an error says nothing more") };
        change(said);
        self
    }
}
