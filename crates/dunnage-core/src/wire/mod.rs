//! The providers' dialects.
//!
//! [`Dialect::decode_request`] splits a body into a [`Request`](crate::request::Request) that shares
//! its bytes, and [`Dialect::encode_request`] writes one for any dialect. A [`Reader`] turns a reply
//! into events, and a [`Relay`] writes them for a client. Each dialect's own shapes are in the folder
//! of its name.

mod anthropic;
mod chat;
mod decode;
mod encode;
mod error;
mod ollama;
mod options;
mod reply;
mod responses;
mod shape;
mod side_tools;
mod thinking;
mod tools;
mod turns;

use std::fmt;

pub use error::WireError;
pub use reply::{MAX_FRAME_BYTES, MAX_REPLY_BYTES, Piece, Reader, Relay};
use serde::{Deserialize, Serialize};
pub use shape::{Quirk, Quirks};
pub(crate) use thinking::ThinkingPlan;
pub use thinking::{Level, Thinking, ThinkingWish};

use crate::json::Json;
use crate::request::{Part, Source};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A provider's wire format, by the name that `api` gives it in a config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    #[serde(rename = "openai-completions")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    #[serde(rename = "anthropic-messages")]
    Anthropic,
    /// Spoken only to a provider.
    #[serde(rename = "ollama")]
    Ollama,
}

impl Dialect {
    /// Those that a client may speak.
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// The dialect of a request that was saved without its address. What all of them share is read as chat.
    pub fn of_body(body: &serde_json::Value) -> Self {
        let list = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
        let mut blocks =
            list(&body["messages"]).into_iter().flat_map(|message| list(&message["content"]));
        let is_anthropic = body.get("system").is_some()
            || list(&body["tools"]).iter().any(|tool| tool.get("input_schema").is_some())
            || blocks.any(|block| {
                matches!(
                    block["type"].as_str(),
                    Some("tool_use" | "tool_result" | "thinking" | "image")
                )
            });
        match body.get("input") {
            Some(_) => Self::Responses,
            None if is_anthropic => Self::Anthropic,
            None => Self::Chat,
        }
    }

    /// Where requests are posted, below the API's version or, after a slash, the server's root.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
            Self::Ollama => "/api/chat",
        }
    }

    /// The field that holds the conversation.
    fn history_field(self) -> &'static str {
        match self {
            Self::Chat | Self::Anthropic | Self::Ollama => "messages",
            Self::Responses => "input",
        }
    }

    /// The names of the reply limit, the one that counts first.
    fn limit_fields(self) -> &'static [&'static str] {
        match self {
            Self::Chat | Self::Ollama => &["max_completion_tokens", "max_tokens"],
            Self::Responses => &["max_output_tokens"],
            Self::Anthropic => &["max_tokens"],
        }
    }

    fn source(self, json: &Json) -> Source {
        Source { dialect: self, json: json.clone() }
    }

    /// The original, if it is in this dialect and so can be copied.
    fn own(self, source: Option<&Source>) -> Option<&Json> {
        source.filter(|source| source.dialect == self).map(|source| &source.json)
    }

    fn foreign(self, kind: impl Into<String>, json: &Json) -> Part {
        Part::Foreign { kind: kind.into(), source: self.source(json) }
    }

    fn cannot_say(self, what: impl Into<String>) -> WireError {
        WireError::Untranslatable { what: what.into(), target: self }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Chat => "openai-completions",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic-messages",
            Self::Ollama => "ollama",
        })
    }
}
