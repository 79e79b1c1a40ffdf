//! The providers' dialects.

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::request::{Content, Role};

/// A provider's wire format, by the name that `api` gives it in a config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    #[serde(rename = "openai-completions")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    #[serde(rename = "anthropic-messages")]
    Anthropic,
}

impl Dialect {
    pub(crate) fn decode_message(self, _json: &Json) -> Content {
        Content::new(Role::User, Vec::new())
    }
}
