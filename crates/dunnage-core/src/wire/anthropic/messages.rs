use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::writer::call_block;
use crate::json::{Encode, Fields, Json, Object, Take};
use crate::request::{Call, Content, Image, Part, Reasoning, Request, SystemBlock, ToolResult};
use crate::wire::Dialect::Anthropic;
use crate::wire::WireError;
use crate::wire::decode::{arguments, parts, role_named};
use crate::wire::encode::{Conversation, system_content};
use crate::wire::turns::{Turn, mark_cached, plain_text};

pub(crate) fn decode_system(json: &Json) -> Option<Vec<SystemBlock>> {
    let decode = |block: &Json| {
        let mut fields = block.fields()?;
        let (text, cache) = (fields.take_text("text")?, fields.take("cache_control"));
        Some(SystemBlock { text, cache, source: Some(Anthropic.source(block)) })
    };
    json.items()?.iter().map(decode).collect()
}

pub(crate) fn decode_message(json: &Json) -> Option<Content> {
    let mut rest = json.fields()?;
    let role = role_named(&rest.take_text("role")?)?;
    let mut cache = None;
    let parts = parts(Anthropic, rest.take("content"), &mut cache, decode_block);
    Some(Content { role, parts, cache, rest })
}

pub(super) fn decode_block(kind: &str, mut fields: Fields, block: &Json) -> Option<Part> {
    Some(match kind {
        "tool_use" => Part::Call(Call {
            id: fields.take_text("id")?,
            name: fields.take_text("name")?,
            arguments: arguments(fields.take("input")),
        }),
        "tool_result" => Part::Result(ToolResult {
            call_id: fields.take_text("tool_use_id")?,
            parts: parts(Anthropic, fields.take("content"), &mut None, decode_text_or_image),
            is_error: fields.take("is_error").is_some_and(|flag| flag.parse().unwrap_or(false)),
        }),
        "thinking" | "redacted_thinking" => {
            let is_signed = fields.take_text("signature").or_else(|| fields.take_text("data"));
            let source = is_signed.filter(|seal| !seal.is_empty()).map(|_| Anthropic.source(block));
            Part::Reasoning(Reasoning {
                text: fields.take_text("thinking").unwrap_or_default(),
                source,
            })
        }
        _ => return decode_text_or_image(kind, fields, block),
    })
}

fn decode_text_or_image(kind: &str, mut fields: Fields, _: &Json) -> Option<Part> {
    match kind {
        "text" => fields.take_text("text").map(Part::Text),
        "image" => {
            let mut source = fields.take("source")?.fields()?;
            let url = match source.take_text("url") {
                Some(url) => url,
                None => format!(
                    "data:{};base64,{}",
                    source.take_text("media_type")?,
                    source.take_text("data")?
                ),
            };
            Some(Part::Image(Image { url, detail: None }))
        }
        _ => None,
    }
}

pub(crate) fn encode_conversation(request: &Request) -> Result<Conversation, WireError> {
    let system = match Anthropic.own_system(&request.system).as_deref() {
        Some([text]) if text.is_string() => Some(text.clone()),
        Some(blocks @ [_, ..]) if blocks.iter().all(Json::is_object) => Some(blocks.to_json()),
        _ => system_content(request, Anthropic),
    };
    let mut ids = CallIds { are_own: request.origin == Some(Anthropic), uses: HashMap::new() };
    let mut messages = Vec::new();
    for turn in Anthropic.turns(request)? {
        match turn {
            Turn::Copied(json) => messages.push(json.clone()),
            Turn::Rebuilt(turn) if turn.parts.is_empty() => {}
            Turn::Rebuilt(mut turn) => {
                turn.parts.sort_by_key(|part| !matches!(part, Part::Result(_)));
                let content = encode_content(&turn.parts, turn.cache, &mut ids)?;
                let message = Object::new().set("role", turn.role.name()).set("content", content);
                messages.push(message.extend(&turn.rest).into());
            }
        }
    }
    Ok(Conversation { instructions: system.map(|system| ("system", system)), messages })
}

fn encode_content<'a>(
    parts: &[&'a Part],
    cache: Option<&Json>,
    ids: &mut CallIds<'a>,
) -> Result<Json, WireError> {
    if let (Some(text), None) = (plain_text(parts.iter().copied()), cache) {
        return Ok(text.to_json());
    }
    let mut blocks =
        parts.iter().map(|part| encode_block(part, ids)).collect::<Result<Vec<_>, _>>()?;
    // A thinking block takes no marker.
    mark_cached(&mut blocks, cache.filter(|_| !matches!(parts.last(), Some(Part::Reasoning(_)))));
    Ok(blocks.to_json())
}

fn encode_block<'a>(part: &'a Part, ids: &mut CallIds<'a>) -> Result<Json, WireError> {
    Ok(Json::from(match part {
        Part::Text(text) => Object::typed("text").set("text", text),
        Part::Image(image) => Object::typed("image").set("source", image_source(&image.url)),
        Part::Call(call) => call_block(&ids.of_call(&call.id), &call.name, input(call)),
        Part::Result(result) => {
            let is_said =
                |part: &&Part| !matches!(part, Part::Text(text) if text.trim().is_empty());
            let parts: Vec<_> = result.parts.iter().filter(is_said).collect();
            let content =
                (!parts.is_empty()).then(|| encode_content(&parts, None, ids)).transpose()?;
            Object::typed("tool_result")
                .set("tool_use_id", ids.latest(&result.call_id))
                .maybe("content", content)
                .maybe("is_error", result.is_error.then_some(true))
        }
        Part::Reasoning(Reasoning { source: Some(source), .. }) => return Ok(source.json.clone()),
        _ => return Anthropic.copy_foreign(part),
    }))
}

fn image_source(url: &str) -> Object {
    match url.strip_prefix("data:").and_then(|inline| inline.split_once(";base64,")) {
        Some((media_type, data)) => {
            Object::typed("base64").set("media_type", media_type).set("data", data)
        }
        None => Object::typed("url").set("url", url),
    }
}

/// Only an object will do, so arguments that a model broke are wrapped in one.
pub(super) fn input(call: &Call) -> Json {
    match serde_json::from_str::<Json>(call.arguments_or_empty_object()) {
        Ok(json) if json.is_object() => json,
        _ => Object::new().set("INVALID_JSON", &call.arguments).into(),
    }
}

/// Anthropic wants ids of letters, digits, `_` and `-`, each used once. Other providers write
/// `functions.read:0`, and start again from 0 on every turn.
struct CallIds<'a> {
    /// The client's ids must stay, since copied messages hold them too.
    are_own: bool,
    uses: HashMap<&'a str, usize>,
}

impl<'a> CallIds<'a> {
    fn of_call(&mut self, id: &'a str) -> String {
        *self.uses.entry(id).or_default() += 1;
        self.latest(id)
    }

    fn latest(&self, id: &str) -> String {
        let uses = self.uses.get(id).copied().unwrap_or(1);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if self.are_own || uses == 1 && !id.is_empty() && id.bytes().all(is_plain) {
            return id.into();
        }
        format!("toolu_{:016x}_{uses}", xxh3_64(id.as_bytes()))
    }
}
