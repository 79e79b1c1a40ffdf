use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Source;
use crate::json::{Fields, Json};

/// One message. It is parsed only when its [`Content`] is first asked for, since most of a long
/// history is only ever hashed and copied.
#[derive(Clone, Debug)]
pub struct Message(Form);

#[derive(Clone, Debug)]
enum Form {
    Received(Source, OnceLock<Arc<Content>>),
    Written(Arc<Content>),
}

impl Message {
    pub fn received(source: Source) -> Self {
        Self(Form::Received(source, OnceLock::new()))
    }

    pub fn user(text: impl Into<String>) -> Self {
        Content::new(Role::User, vec![Part::Text(text.into())]).into()
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Content::new(Role::Assistant, vec![Part::Text(text.into())]).into()
    }

    /// The message as it came, unless Dunnage wrote or changed it.
    pub fn source(&self) -> Option<&Source> {
        match &self.0 {
            Form::Received(source, _) => Some(source),
            Form::Written(_) => None,
        }
    }

    pub fn content(&self) -> &Content {
        match &self.0 {
            Form::Received(source, parsed) => {
                parsed.get_or_init(|| Arc::new(source.dialect.decode_message(&source.json)))
            }
            Form::Written(content) => content,
        }
    }
}

impl From<Content> for Message {
    fn from(content: Content) -> Self {
        Self(Form::Written(Arc::new(content)))
    }
}

/// What a message says. Transcripts are stored in this form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub role: Role,
    pub parts: Vec<Part>,
    /// The client's cache marker, if it ends a cached prefix at this message.
    #[serde(skip)]
    pub cache: Option<Json>,
    /// Fields that only the request's own dialect knows, such as `name`.
    #[serde(skip)]
    pub rest: Fields,
}

impl Content {
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, parts, cache: None, rest: Fields::new() }
    }

    /// The text parts, a line apart.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| match part {
            Part::Result(result) => Some(result),
            _ => None,
        })
    }
}

/// Tool results have no role of their own: they are parts of a user message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Image(Image),
    Call(Call),
    Result(ToolResult),
    Reasoning(Reasoning),
    /// A part that only its own dialect can express. Translating it is an error.
    Foreign {
        kind: String,
        source: Source,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// An address, or the image itself as a `data:` URL.
    pub url: String,
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// JSON, as the model wrote it: it may be broken.
    pub arguments: String,
}

impl Call {
    /// Models write nothing for a tool that takes no arguments, which servers then fail to parse.
    pub fn arguments_or_empty_object(&self) -> &str {
        if self.arguments.trim().is_empty() { "{}" } else { &self.arguments }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub parts: Vec<Part>,
    pub is_error: bool,
}

impl ToolResult {
    pub fn new(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { call_id: call_id.into(), parts: vec![Part::Text(text.into())], is_error: false }
    }

    pub fn text(&self) -> String {
        text_of(&self.parts)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    pub text: String,
    /// The signed or encrypted original, which only its own dialect takes back.
    pub source: Option<Source>,
}

fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}
