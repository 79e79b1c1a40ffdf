//! From a [`Request`] to a provider's body.

use bytes::Bytes;
use serde_json::json;

use super::{Dialect, Quirk, Quirks, WireError, anthropic, chat, ollama, options, responses};
use crate::json::{Encode, Fields, Json, Object};
use crate::request::{Request, SystemBlock};

/// Room for the fields that are not measured before a body is written.
const HEADROOM: usize = 1024;

/// The instructions and messages of a request, as one dialect writes them.
pub(super) struct Conversation {
    /// The field that holds the instructions, when they are not among the messages.
    pub instructions: Option<(&'static str, Json)>,
    pub messages: Vec<Json>,
}

impl Dialect {
    /// Copies what is already in this dialect and rebuilds the rest.
    pub fn encode_request(self, request: &Request) -> Result<Bytes, WireError> {
        self.encode_request_for(request, &Quirks::default())
    }

    /// The same, with the settings spelt as a server with `quirks` takes them.
    pub fn encode_request_for(
        self,
        request: &Request,
        quirks: &Quirks,
    ) -> Result<Bytes, WireError> {
        let Conversation { instructions, mut messages } = match self {
            Self::Chat => chat::encode_conversation(request)?,
            Self::Responses => responses::encode_conversation(request)?,
            Self::Anthropic => anthropic::encode_conversation(request)?,
            Self::Ollama => {
                let body = ollama::encode_request(request, &Self::Chat.settings(request)?, quirks)?;
                return Ok(body.as_bytes().clone());
            }
        };
        let tools = request.tools.iter().map(|tool| self.encode_tool(tool));
        let tools = tools.collect::<Result<Vec<_>, _>>()?;
        let mut settings = self.settings(request)?;
        if self == Self::Chat {
            chat::respell(&mut settings, quirks);
            for message in messages.iter_mut().filter(|_| quirks.has(Quirk::SignedCalls)) {
                if let Some(signed) = chat::with_signature(message) {
                    *message = signed;
                }
            }
        }

        let pieces = messages.iter().chain(&tools).chain(instructions.iter().map(|(_, json)| json));
        let size: usize = pieces.map(|json| json.as_bytes().len() + 1).sum();
        let mut body = Object::with_capacity(size + HEADROOM).set("model", &request.model);
        if let Some((field, json)) = instructions {
            body = body.set(field, json);
        }
        body = match messages.as_slice() {
            [] if self == Self::Responses => body,
            [text] if text.is_string() => body.set(self.history_field(), text),
            list => body.set(self.history_field(), list),
        };
        let body = body.maybe("tools", (!tools.is_empty()).then_some(tools)).extend(&settings);
        Ok(Json::from(body).as_bytes().clone())
    }

    /// Every field but the model, the conversation and the tools.
    fn settings(self, request: &Request) -> Result<Fields, WireError> {
        let mut fields = match request.origin {
            Some(origin) if origin != self => options::translate(request, origin, self)?,
            _ => request.rest.clone(),
        };
        self.set_tool_choice(request, &mut fields)?;
        self.set_reply_limit(request, &mut fields);
        if let Some(thinking) = request.thinking {
            thinking.write(self, &mut fields);
        }
        if request.stream || fields.contains_key("stream") {
            fields.insert("stream".into(), request.stream.to_json());
        }
        let is_ours = request.origin != Some(self);
        match self {
            Self::Chat if is_ours && request.stream => {
                fields.insert("stream_options".into(), json!({"include_usage": true}).into());
            }
            // Nobody could ask for the stored reply, and the other dialects keep none.
            Self::Responses if is_ours => {
                fields.entry("store".into()).or_insert_with(|| false.to_json());
            }
            Self::Anthropic => anthropic::bound_thinking(&mut fields, request.reply_limit),
            _ => {}
        }
        Ok(fields)
    }

    fn set_reply_limit(self, request: &Request, fields: &mut Fields) {
        let names = self.limit_fields();
        let Some(limit) = request.reply_limit else {
            return fields.retain(|name, value| !names.contains(&name.as_str()) || value.is_null());
        };
        let is_used = |name: &&str| fields.get(*name).is_some_and(|value| !value.is_null());
        let mut used: Vec<_> = names.iter().copied().filter(is_used).collect();
        if used.is_empty() {
            used.push(if self == Self::Chat {
                chat::limit_field(&request.model)
            } else {
                names[0]
            });
        }
        fields.extend(used.into_iter().map(|name| (name.into(), limit.to_json())));
    }

    /// The blocks as they came, if all of them are in this dialect.
    pub(super) fn own_system(self, blocks: &[SystemBlock]) -> Option<Vec<Json>> {
        blocks.iter().map(|block| self.own(block.source.as_ref()).cloned()).collect()
    }
}

/// The blocks that say something. Providers refuse empty ones.
pub(super) fn spoken(blocks: &[SystemBlock]) -> impl Iterator<Item = &SystemBlock> {
    blocks.iter().filter(|block| !block.text.trim().is_empty())
}

/// All instructions as one text, if there are any.
pub(super) fn system_text(blocks: &[SystemBlock]) -> Option<String> {
    let texts: Vec<_> = spoken(blocks).map(|block| block.text.as_str()).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// All instructions as one string or, where a cache marker must keep its place, as text blocks.
pub(super) fn system_content(request: &Request, target: Dialect) -> Option<Json> {
    let blocks = &request.system;
    if !target.keeps_cache_markers(request) || spoken(blocks).all(|block| block.cache.is_none()) {
        return system_text(blocks).map(|text| text.to_json());
    }
    let write = |block: &SystemBlock| {
        Object::typed("text").set("text", &block.text).maybe("cache_control", block.cache.as_ref())
    };
    Some(spoken(blocks).map(write).collect::<Vec<_>>().to_json())
}
