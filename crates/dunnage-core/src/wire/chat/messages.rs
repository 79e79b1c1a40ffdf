use crate::json::{Encode, Fields, Json, Object, Take};
use crate::request::{Call, Content, Image, Part, Reasoning, Request, Role, ToolResult};
use crate::wire::Dialect::Chat;
use crate::wire::WireError;
use crate::wire::decode::{arguments, parts, role_named};
use crate::wire::encode::{Conversation, system_content};
use crate::wire::turns::{Rebuilt, Turn, flagged, mark_cached, plain_text};

/// Where compatible servers put a model's reasoning. OpenAI itself has no such field.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];

/// The kind of a foreign part that belongs in `tool_calls`.
const FOREIGN_CALL: &str = "tool_call";

pub(crate) fn decode_message(json: &Json) -> Option<Content> {
    let mut rest = json.fields()?;
    let role = rest.take_text("role")?;
    let mut cache = rest.take("cache_control");
    let said = parts(Chat, rest.take("content"), &mut cache, decode_part);
    if role == "tool" {
        let call_id = rest.take_text("tool_call_id")?;
        // The call already names its tool.
        rest.take("name");
        let result = Part::Result(ToolResult { call_id, parts: said, is_error: false });
        return Some(Content { role: Role::User, parts: vec![result], cache, rest });
    }
    let calls = rest.take("tool_calls").map_or(Some(Vec::new()), |calls| calls.items())?;
    let calls = calls
        .iter()
        .map(|call| decode_call(call).unwrap_or_else(|| Chat.foreign(FOREIGN_CALL, call)));
    let refusal = rest.take_text("refusal").map(Part::Text);
    let parts =
        decode_reasoning(&mut rest).into_iter().chain(said).chain(refusal).chain(calls).collect();
    Some(Content { role: role_named(&role)?, parts, cache, rest })
}

fn decode_part(kind: &str, mut fields: Fields, _: &Json) -> Option<Part> {
    match kind {
        "text" | "refusal" => fields.take_text(kind).map(Part::Text),
        "image_url" => {
            let image = fields.take(kind)?;
            let mut fields = image.fields().unwrap_or_default();
            let url = fields.take_text("url").or_else(|| image.text())?;
            Some(Part::Image(Image { url, detail: fields.take_text("detail") }))
        }
        _ => None,
    }
}

fn decode_call(json: &Json) -> Option<Part> {
    let mut call = json.fields()?;
    let mut function = call.take("function")?.fields()?;
    Some(Part::Call(Call {
        id: call.take_text("id")?,
        name: function.take_text("name")?,
        arguments: arguments(function.take("arguments")),
    }))
}

/// Its source is an object of the fields that held it.
fn decode_reasoning(message: &mut Fields) -> Option<Part> {
    let held = |name: &&str| Some((name.to_string(), message.take(name)?));
    let fields: Fields = REASONING_FIELDS.iter().filter_map(held).collect();
    (!fields.is_empty()).then(|| {
        Part::Reasoning(Reasoning {
            text: fields.values().find_map(Json::text).unwrap_or_default(),
            source: Some(Chat.source(&Object::new().extend(&fields).into())),
        })
    })
}

pub(crate) fn encode_conversation(request: &Request) -> Result<Conversation, WireError> {
    let mut messages = Chat.own_system(&request.system).unwrap_or_else(|| {
        let message = |content| Object::new().set("role", "system").set("content", content).into();
        system_content(request, Chat).map(message).into_iter().collect()
    });
    for turn in Chat.turns(request)? {
        match turn {
            Turn::Copied(json) => messages.push(json.clone()),
            Turn::Rebuilt(turn) => encode_turn(turn, request, &mut messages)?,
        }
    }
    Ok(Conversation { instructions: None, messages })
}

/// Each result is a message of its own, and comes before whatever else the turn says.
fn encode_turn(
    turn: Rebuilt<'_>,
    request: &Request,
    messages: &mut Vec<Json>,
) -> Result<(), WireError> {
    let Rebuilt { role, parts, cache, mut rest } = turn;
    let (mut said, mut calls, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        match part {
            Part::Call(call) => calls.push(encode_call(call).into()),
            Part::Foreign { kind, .. } if kind == FOREIGN_CALL => {
                calls.push(Chat.copy_foreign(part)?)
            }
            Part::Reasoning(reasoning) => {
                rest.extend(
                    reasoning.source.iter().filter_map(|source| source.json.fields()).flatten(),
                );
            }
            Part::Result(result) => {
                // A tool message holds only text, unless the client knows its server better.
                let stays =
                    |part: &&Part| request.origin == Some(Chat) || !matches!(part, Part::Image(_));
                let (kept, images): (Vec<_>, Vec<_>) =
                    flagged(result, request).into_iter().partition(stays);
                said.extend(images);
                results.push((result, kept));
            }
            _ => said.push(part),
        }
    }
    let is_silent = said.is_empty() && calls.is_empty();
    let count = results.len();
    for (index, (result, parts)) in results.into_iter().enumerate() {
        let content = encode_content(&parts, cache.filter(|_| is_silent && index + 1 == count))?;
        let message = Object::new().set("role", "tool").set("tool_call_id", &result.call_id);
        messages.push(message.set("content", content).extend(&rest).into());
    }
    if !is_silent {
        let content = (!said.is_empty()).then(|| encode_content(&said, cache)).transpose()?;
        let message = Object::new().set("role", role.name()).set("content", content);
        messages.push(
            message.maybe("tool_calls", (!calls.is_empty()).then_some(calls)).extend(&rest).into(),
        );
    }
    Ok(())
}

pub(super) fn encode_call(call: &Call) -> Object {
    let function =
        Object::new().set("name", &call.name).set("arguments", call.arguments_or_empty_object());
    Object::new().set("id", &call.id).set("type", "function").set("function", function)
}

fn encode_content(parts: &[&Part], cache: Option<&Json>) -> Result<Json, WireError> {
    if let (Some(text), None) = (plain_text(parts.iter().copied()), cache) {
        return Ok(text.to_json());
    }
    let encode = |part: &&Part| match part {
        Part::Text(text) => Ok(Object::typed("text").set("text", text).into()),
        Part::Image(Image { url, detail }) => {
            let image = Object::new().set("url", url).maybe("detail", detail.as_ref());
            Ok(Object::typed("image_url").set("image_url", image).into())
        }
        _ => Chat.copy_foreign(part),
    };
    let mut blocks = parts.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
    mark_cached(&mut blocks, cache);
    Ok(blocks.to_json())
}
