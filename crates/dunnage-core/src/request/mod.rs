//! A request to a model, in no provider's words.
//!
//! Whatever was read from the wire remembers its [`Source`]. Written back in the same dialect it
//! leaves as it came, unknown fields included; only what was changed or translated is rebuilt.

mod message;
mod messages;
mod tool;

pub use message::{Call, Content, Image, Message, Part, Reasoning, Role, ToolResult};
pub use messages::Messages;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use tool::{Tool, ToolChoice};

use crate::json::{Fields, Json};
use crate::wire::{Dialect, Thinking};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The dialect that the client spoke, and so the one that [`Request::rest`] is written in.
    /// `None` for a request that Dunnage wrote.
    pub origin: Option<Dialect>,
    pub model: String,
    /// The instructions that precede the conversation.
    pub system: Vec<SystemBlock>,
    pub messages: Messages,
    pub tools: Vec<Tool>,
    pub tool_choice: Option<ToolChoice>,
    /// The most tokens that the reply may take.
    pub reply_limit: Option<usize>,
    /// From an Agent Profile. A client's own level stays in `rest`.
    pub thinking: Option<Thinking>,
    pub stream: bool,
    /// The provider holds earlier turns, so a result may answer a call that is not in `messages`.
    pub history_is_remote: bool,
    /// The client put its instructions among the messages, where a provider that holds the history
    /// keeps them for later turns.
    pub system_in_history: bool,
    /// Every other field, untouched. The client's own spelling of the reply limit, `tool_choice`
    /// and `stream` stays here too, and yields to the fields above.
    pub rest: Fields,
}

impl Request {
    /// All that the model will read of the instructions and the messages.
    pub fn all_text(&self) -> String {
        let messages = self.messages.iter().map(Message::content);
        let texts = messages
            .flat_map(|content| content.results().map(ToolResult::text).chain([content.text()]));
        self.system
            .iter()
            .map(|block| block.text.clone())
            .chain(texts)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Whether the client asked for a format, or for more than one choice.
    pub fn constrains_reply(&self) -> bool {
        let field = |name: &str| {
            self.rest.get(name).and_then(|json| json.parse::<Value>().ok()).unwrap_or_default()
        };
        let formats = [
            field("response_format"),
            field("output_format"),
            field("text")["format"].clone(),
            field("output_config")["format"].clone(),
        ];
        field("n").as_u64().is_some_and(|choices| choices > 1)
            || formats.iter().any(|format| format.is_object() && format["type"] != "text")
    }
}

/// One block of instructions.
#[derive(Clone, Debug)]
pub struct SystemBlock {
    pub text: String,
    /// The client's cache marker, if it ends a cached prefix here.
    pub cache: Option<Json>,
    pub source: Option<Source>,
}

impl SystemBlock {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), cache: None, source: None }
    }
}

/// Something as it was written on the wire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub dialect: Dialect,
    pub json: Json,
}
