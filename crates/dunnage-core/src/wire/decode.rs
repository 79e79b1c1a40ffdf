//! From a client's body to a [`Request`].

use bytes::Bytes;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{BYTE_ORDER_MARK, Dialect, WireError, anthropic, chat, responses};
use crate::json::{Cutter, Fields, Json, Take, nests_deeper_than};
use crate::request::{Content, Message, Part, Request, Role, Source, SystemBlock};

/// Far above any real schema, and below the depth at which serde stops reading a value.
pub(super) const MAX_NESTING: usize = 100;

impl Dialect {
    /// Splits a body in one pass. The messages share its bytes and are parsed on demand.
    pub fn decode_request(self, body: Bytes) -> Result<Request, WireError> {
        let Split { history, mut rest } = Split::of(&body, self.history_field())?;
        let model = rest.take_text("model").ok_or(WireError::invalid("model", "a string"))?;
        if self == Self::Chat && rest.take("functions").is_some() {
            // They would reach the model unseen by its profile.
            return Err(WireError::invalid("functions", "replaced by `tools`"));
        }
        let history_is_remote = self == Self::Responses
            && ["previous_response_id", "conversation"].iter().any(|name| is_set(&rest, name));
        let history = self.history(history, &mut rest, history_is_remote)?;

        let mut system = self.instructions(&mut rest)?;
        let leading: Vec<_> = history.iter().map_while(|json| self.system_message(json)).collect();
        let messages = history.into_iter().skip(leading.len());
        let messages =
            messages.map(|json| Message::received(Source { dialect: self, json })).collect();
        let system_in_history = !leading.is_empty();
        system.extend(leading);

        Ok(Request {
            thinking: None,
            origin: Some(self),
            model,
            system,
            messages,
            tools: self.decode_tools(rest.take("tools"))?,
            tool_choice: self.decode_tool_choice(rest.get("tool_choice"))?,
            reply_limit: self.reply_limit(&rest)?,
            stream: optional(&rest, "stream", "true or false")?.unwrap_or(false),
            history_is_remote,
            system_in_history,
            rest,
        })
    }

    /// Never fails: whatever is not understood is a [`Part::Foreign`].
    pub(crate) fn decode_message(self, json: &Json) -> Content {
        let content = match self {
            Self::Chat | Self::Ollama => chat::decode_message(json),
            Self::Responses => responses::decode_item(json),
            Self::Anthropic => anthropic::decode_message(json),
        };
        content.unwrap_or_else(|| Content::new(Role::User, vec![self.foreign("message", json)]))
    }

    fn history(
        self,
        list: Option<Vec<Json>>,
        rest: &mut Fields,
        is_remote: bool,
    ) -> Result<Vec<Json>, WireError> {
        let field = self.history_field();
        let is_responses = self == Self::Responses;
        match (list, rest.take(field)) {
            (Some(list), _) => match list.iter().position(|message| !message.is_object()) {
                Some(index) => Err(WireError::invalid(format!("{field}[{index}]"), "an object")),
                None => Ok(list),
            },
            (None, Some(text)) if is_responses && text.is_string() => Ok(vec![text]),
            (None, None) if is_remote || is_responses && is_set(rest, "prompt") => Ok(Vec::new()),
            _ => Err(WireError::invalid(field, "a list of messages")),
        }
    }

    /// The instructions that have a field of their own.
    fn instructions(self, rest: &mut Fields) -> Result<Vec<SystemBlock>, WireError> {
        let (field, expected) = match self {
            Self::Chat | Self::Ollama => return Ok(Vec::new()),
            Self::Responses => ("instructions", "a string"),
            Self::Anthropic => ("system", "a string or a list of text blocks"),
        };
        let Some(json) = rest.take(field) else { return Ok(Vec::new()) };
        let blocks = match json.text() {
            Some(text) => {
                Some(vec![SystemBlock { text, cache: None, source: Some(self.source(&json)) }])
            }
            None if self == Self::Anthropic => anthropic::decode_system(&json),
            None => None,
        };
        blocks.ok_or(WireError::invalid(field, expected))
    }

    fn system_message(self, json: &Json) -> Option<SystemBlock> {
        if self == Self::Anthropic || role_named(&json.field("role")?.text()?)? != Role::System {
            return None;
        }
        let content = self.decode_message(json);
        (content.role == Role::System && is_only_text(&content.parts)).then(|| SystemBlock {
            text: content.text(),
            cache: content.cache,
            source: Some(self.source(json)),
        })
    }

    fn reply_limit(self, rest: &Fields) -> Result<Option<usize>, WireError> {
        for field in self.limit_fields() {
            if let Some(limit) = optional::<f64>(rest, field, "a number of tokens")? {
                // Local servers take -1 for no limit.
                return Ok((limit >= 0.0).then_some(limit as usize));
            }
        }
        Ok(None)
    }
}

pub(super) fn role_named(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "user" => Some(Role::User),
        "assistant" => Some(Role::Assistant),
        _ => None,
    }
}

pub(super) fn is_only_text(parts: &[Part]) -> bool {
    parts.iter().all(|part| matches!(part, Part::Text(_)))
}

/// Reads content that is a string or a list of typed blocks, as it is in every dialect. `part`
/// reads one block, given its type and its other fields. A cache marker goes to `cache`.
pub(super) fn parts(
    dialect: Dialect,
    content: Option<Json>,
    cache: &mut Option<Json>,
    part: impl Fn(&str, Fields, &Json) -> Option<Part>,
) -> Vec<Part> {
    let Some(content) = content else { return Vec::new() };
    if let Some(text) = content.text() {
        return vec![Part::Text(text)];
    }
    let read = |block: Json| {
        let mut fields = block.fields().unwrap_or_default();
        let kind = fields.take_text("type").unwrap_or_else(|| "content".into());
        *cache = fields.take("cache_control").or(cache.take());
        part(&kind, fields, &block).unwrap_or_else(|| dialect.foreign(kind, &block))
    };
    content.items().unwrap_or_else(|| vec![content]).into_iter().map(read).collect()
}

/// A call's arguments, which some clients send as an object where a string belongs.
pub(super) fn arguments(json: Option<Json>) -> String {
    json.map(|json| json.text().unwrap_or_else(|| json.to_string())).unwrap_or_default()
}

fn is_set(fields: &Fields, name: &str) -> bool {
    fields.get(name).is_some_and(|value| !value.is_null())
}

fn optional<T: DeserializeOwned>(
    fields: &Fields,
    name: &str,
    expected: &'static str,
) -> Result<Option<T>, WireError> {
    fields.get(name).map_or(Ok(None), Json::parse).map_err(|_| WireError::invalid(name, expected))
}

/// A body cut at its top-level fields and, in the same pass, between its messages.
struct Split {
    history: Option<Vec<Json>>,
    rest: Fields,
}

impl Split {
    fn of(body: &Bytes, history_field: &str) -> Result<Self, WireError> {
        let body = body.slice_ref(body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body));
        let split = Self::cut(&body, history_field).ok_or_else(|| malformed(&body))?;
        let too_deep =
            |around, json: &Json| nests_deeper_than(MAX_NESTING - around, json.as_bytes());
        if split.rest.values().any(|field| too_deep(1, field))
            || split.history.iter().flatten().any(|message| too_deep(2, message))
        {
            return Err(WireError::TooDeep);
        }
        Ok(split)
    }

    fn cut(body: &Bytes, history_field: &str) -> Option<Self> {
        str::from_utf8(body).ok()?;
        let mut split = Self { history: None, rest: Fields::new() };
        let mut cutter = Cutter::new(body);
        cutter.fields(|name, value| {
            if name == history_field && value.peek()? == b'[' {
                split.history = Some(value.items()?);
            } else {
                split.rest.insert(name, value.value()?);
            }
            Some(())
        })?;
        cutter.peek().is_none().then_some(split)
    }
}

/// Has serde say what is wrong with a body, and where.
fn malformed(body: &[u8]) -> WireError {
    if nests_deeper_than(MAX_NESTING, body) {
        return WireError::TooDeep;
    }
    let error = serde_json::from_slice::<IndexMap<String, &RawValue>>(body).err();
    WireError::Malformed(error.map(|error| error.to_string()).unwrap_or_default())
}
