//! The words behind a decision.
//!
//! A report is made for every request and read for almost none, so it only shares what the request
//! already holds. Strings are made when someone looks.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::{Decision, Kind};
use crate::count::Counter;
use crate::json::Json;
use crate::outline::{Outline, Section};
use crate::request::{Message, Part, Tool};

/// Text that is cheap to keep and to clone.
#[derive(Clone)]
pub struct Text(Source);

#[derive(Clone)]
enum Source {
    Plain(Arc<str>),
    /// Its sections are counted only on demand.
    Document(Arc<Outline>, Counter),
    Section(Arc<Outline>, Range<usize>),
    Tool {
        description: String,
        parameters: Option<Json>,
    },
    Message(Message),
    Messages(Arc<[Message]>),
}

impl Text {
    pub(crate) fn plain(text: impl Into<Arc<str>>) -> Self {
        Self(Source::Plain(text.into()))
    }

    pub(crate) fn document(outline: &Arc<Outline>, counter: &Counter) -> Self {
        Self(Source::Document(outline.clone(), counter.clone()))
    }

    pub(crate) fn section(outline: &Arc<Outline>, section: &Section) -> Self {
        Self(Source::Section(outline.clone(), section.range.clone()))
    }

    pub(crate) fn tool(tool: &Tool) -> Self {
        let whole = || tool.source.as_ref().map(|source| source.json.clone());
        let parameters = tool.parameters.clone().or_else(whole);
        Self(Source::Tool { description: tool.description.clone(), parameters })
    }

    pub(crate) fn message(message: &Message) -> Self {
        Self(Source::Message(message.clone()))
    }

    pub(crate) fn messages<'a>(messages: impl Iterator<Item = &'a Message>) -> Self {
        Self(Source::Messages(messages.cloned().collect()))
    }

    pub fn read(&self) -> Cow<'_, str> {
        match &self.0 {
            Source::Plain(text) => Cow::Borrowed(text),
            Source::Document(outline, _) => outline.text().into(),
            Source::Section(outline, range) => outline.text()[range.clone()].into(),
            Source::Tool { description, parameters } => {
                let schema = parameters.as_ref().and_then(|json| json.parse::<Value>().ok());
                let schema = schema.map(|schema| format!("{schema:#}")).unwrap_or_default();
                format!("{description}\n\n{schema}").trim().to_owned().into()
            }
            Source::Message(message) => words(message).into(),
            Source::Messages(messages) => {
                messages.iter().map(words).collect::<Vec<_>>().join("\n").into()
            }
        }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.read() == other.read()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read().fmt(f)
    }
}

impl Decision {
    /// What the model reads of it, beyond its name.
    pub fn as_sent(&self) -> Option<&Text> {
        self.sent.as_ref().or(self.text.as_ref()).filter(|_| self.outcome.is_sent())
    }

    /// The sections of a document that was sent or left out whole. A report lists only those of
    /// a document whose sections fared differently.
    pub fn sections(&self) -> Vec<Self> {
        let (Some(Text(Source::Document(outline, counter))), None) = (&self.text, &self.sent)
        else {
            return Vec::new();
        };
        let decision = |section: &Section| {
            let tokens = counter.text(outline.text_of(section));
            let name = format!("{}#{}", self.name, section.name);
            Self {
                tokens_before: tokens,
                tokens_after: if self.outcome.is_sent() { tokens } else { 0 },
                text: Some(Text::section(outline, section)),
                ..Self::withheld(Kind::Section, name, self.outcome, self.reason.clone())
            }
        };
        outline.sections().iter().map(decision).collect()
    }
}

fn words(message: &Message) -> String {
    // A message keeps what it has parsed, and a report that was read should not grow.
    words_of(&message.clone().content().parts)
}

fn words_of(parts: &[Part]) -> String {
    let words = parts.iter().map(|part| match part {
        Part::Text(text) => text.clone(),
        Part::Call(call) => format!("[calls {}] {}", call.name, call.arguments),
        Part::Result(result) => words_of(&result.parts),
        Part::Reasoning(reasoning) => format!("[reasoning] {}", reasoning.text),
        Part::Image(_) => "[image]".to_owned(),
        Part::Foreign { kind, .. } => format!("[{kind}]"),
    });
    words.collect::<Vec<_>>().join("\n")
}
