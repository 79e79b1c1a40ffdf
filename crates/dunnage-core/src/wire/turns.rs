//! Sorts a history into what can be copied and what must be rebuilt.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Dialect, WireError};
use crate::json::{Fields, Json, Object};
use crate::request::{Content, Part, Request, Role, ToolResult};

/// Fields of a message that a provider wrote for the client, and that no model reads.
const BOOKKEEPING: [&str; 5] =
    ["annotations", "parsed", "phase", "provider_specific_fields", "index"];

pub(super) enum Turn<'a> {
    Copied(&'a Json),
    Rebuilt(Rebuilt<'a>),
}

/// One or more messages in a row that the target takes as one.
pub(super) struct Rebuilt<'a> {
    pub role: Role,
    pub parts: Vec<&'a Part>,
    pub cache: Option<&'a Json>,
    /// Unknown fields, if they are in the target's dialect.
    pub rest: Fields,
}

impl Dialect {
    pub(super) fn turns(self, request: &Request) -> Result<Vec<Turn<'_>>, WireError> {
        let mut turns = Vec::with_capacity(request.messages.len());
        for message in &request.messages {
            if let Some(json) = self.own(message.source()).filter(|json| json.is_object()) {
                turns.push(Turn::Copied(json));
                continue;
            }
            let origin = message.source().map(|source| source.dialect).or(request.origin);
            let next = self.rebuild(message.content(), origin, request)?;
            match turns.last_mut() {
                Some(Turn::Rebuilt(last)) if self.joins(last, &next) => {
                    last.parts.extend(next.parts);
                    last.cache = next.cache.or(last.cache);
                }
                _ => turns.push(Turn::Rebuilt(next)),
            }
        }
        Ok(turns)
    }

    /// A chat server may refuse a marker, unless it is the client that chose to send one.
    pub(super) fn keeps_cache_markers(self, request: &Request) -> bool {
        request.origin.unwrap_or(Self::Anthropic) == self
    }

    fn rebuild<'a>(
        self,
        content: &'a Content,
        origin: Option<Self>,
        request: &Request,
    ) -> Result<Rebuilt<'a>, WireError> {
        let is_own = origin == Some(self);
        if !is_own && let Some((name, _)) = content.rest.iter().find(|field| matters(*field)) {
            return Err(self.cannot_say(format!("a message's `{name}`")));
        }
        // Anthropic has no system turn, and many chat templates refuse one that is not first.
        let role = match content.role {
            Role::System if !is_own && self != Self::Responses => Role::User,
            role => role,
        };
        let is_said = |part: &&Part| match part {
            Part::Reasoning(reasoning) => self.own(reasoning.source.as_ref()).is_some(),
            Part::Text(text) => self != Self::Anthropic || !text.trim().is_empty(),
            _ => true,
        };
        Ok(Rebuilt {
            role,
            parts: content.parts.iter().filter(is_said).collect(),
            cache: content.cache.as_ref().filter(|_| self.keeps_cache_markers(request)),
            rest: if is_own { content.rest.clone() } else { Fields::new() },
        })
    }

    fn joins(self, last: &Rebuilt<'_>, next: &Rebuilt<'_>) -> bool {
        let has_results =
            |turn: &Rebuilt<'_>| turn.parts.iter().any(|part| matches!(part, Part::Result(_)));
        let belong_together = match self {
            Self::Chat | Self::Ollama => {
                last.role == Role::Assistant || has_results(last) && has_results(next)
            }
            Self::Responses => false,
            Self::Anthropic => true,
        };
        belong_together && last.role == next.role && last.rest == next.rest
    }

    /// A part that is not text or an image, where only those can be rebuilt.
    pub(super) fn copy_foreign(self, part: &Part) -> Result<Json, WireError> {
        match part {
            Part::Foreign { source, .. } if source.dialect == self => Ok(source.json.clone()),
            Part::Foreign { kind, .. } => Err(self.cannot_say(format!("content of type `{kind}`"))),
            _ => Err(self.cannot_say("a call, a result or reasoning inside a tool result")),
        }
    }
}

/// What a result says in OpenAI's dialects, where only words can tell that an Anthropic client
/// flagged it as an error.
pub(super) fn flagged<'a>(result: &'a ToolResult, request: &Request) -> Vec<&'a Part> {
    static FLAG: LazyLock<Part> = LazyLock::new(|| Part::Text("Error:".into()));
    let is_flagged = result.is_error && request.origin == Some(Dialect::Anthropic);
    is_flagged.then(|| &*FLAG).into_iter().chain(&result.parts).collect()
}

/// The text of the parts, a line apart, if they are nothing else.
pub(super) fn plain_text<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Option<String> {
    let text = |part: &'a Part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    };
    Some(parts.into_iter().map(text).collect::<Option<Vec<_>>>()?.join("\n"))
}

/// Ends a cached prefix at the last of `blocks`.
pub(super) fn mark_cached(blocks: &mut [Json], marker: Option<&Json>) {
    if let (Some(last), Some(marker)) = (blocks.last_mut(), marker)
        && let Some(mut fields) = last.fields()
    {
        fields.insert("cache_control".into(), marker.clone());
        *last = Object::new().extend(&fields).into();
    }
}

fn matters((name, value): (&String, &Json)) -> bool {
    !BOOKKEEPING.contains(&name.as_str()) && !value.parse().is_ok_and(|value| is_unset(&value))
}

/// Clients write null or something empty for a field that they do not use.
pub(super) fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
