use crate::json::{Encode, Fields, Json, Object, Take};
use crate::request::{Call, Content, Image, Part, Reasoning, Request, Role, ToolResult};
use crate::wire::Dialect::Responses;
use crate::wire::WireError;
use crate::wire::decode::{arguments, parts, role_named};
use crate::wire::encode::{Conversation, system_text};
use crate::wire::turns::{Rebuilt, Turn, flagged, plain_text};

pub(crate) fn decode_item(json: &Json) -> Option<Content> {
    if let Some(text) = json.text() {
        return Some(Content::new(Role::User, vec![Part::Text(text)]));
    }
    let mut rest = json.fields()?;
    let kind = rest.take_text("type").unwrap_or_else(|| "message".into());
    // These name the provider's stored copy, which a rebuilt item no longer is.
    rest.take("id");
    rest.take("status");
    let read = |content| parts(Responses, content, &mut None, decode_part);
    let (role, parts) = match kind.as_str() {
        "message" => (role_named(&rest.take_text("role")?)?, read(rest.take("content"))),
        "function_call" | "custom_tool_call" => {
            let (id, name) = (rest.take_text("call_id")?, rest.take_text("name")?);
            let arguments = arguments(rest.take("arguments").or_else(|| rest.take("input")));
            rest.take("parsed_arguments");
            (Role::Assistant, vec![Part::Call(Call { id, name, arguments })])
        }
        "function_call_output" | "custom_tool_call_output" => {
            let call_id = rest.take_text("call_id")?;
            let result = ToolResult { call_id, parts: read(rest.take("output")), is_error: false };
            (Role::User, vec![Part::Result(result)])
        }
        "reasoning" => {
            let text =
                plain_text(&[read(rest.take("summary")), read(rest.take("content"))].concat());
            let reasoning =
                Reasoning { text: text.unwrap_or_default(), source: Some(Responses.source(json)) };
            return Some(Content::new(Role::Assistant, vec![Part::Reasoning(reasoning)]));
        }
        _ => {
            let is_answer = kind.ends_with("_output") || kind.ends_with("_response");
            let role = if is_answer { Role::User } else { Role::Assistant };
            return Some(Content::new(role, vec![Responses.foreign(kind, json)]));
        }
    };
    if kind.starts_with("custom_") {
        rest.insert("type".into(), kind.to_json());
    }
    Some(Content { role, parts, cache: None, rest })
}

fn decode_part(kind: &str, mut fields: Fields, _: &Json) -> Option<Part> {
    match kind {
        "input_text" | "output_text" | "summary_text" | "reasoning_text" | "text" => {
            fields.take_text("text").map(Part::Text)
        }
        "refusal" => fields.take_text(kind).map(Part::Text),
        "input_image" => Some(Part::Image(Image {
            url: fields.take_text("image_url")?,
            detail: fields.take_text("detail"),
        })),
        _ => None,
    }
}

pub(crate) fn encode_conversation(request: &Request) -> Result<Conversation, WireError> {
    let system = Responses.own_system(&request.system).unwrap_or_else(|| {
        let place = |text: String| match request.system_in_history {
            true if request.origin == Some(Responses) => {
                message(Role::System, text.to_json()).into()
            }
            _ => text.to_json(),
        };
        system_text(&request.system).map(place).into_iter().collect()
    });
    let (mut instructions, mut items): (Vec<_>, Vec<_>) =
        system.into_iter().partition(Json::is_string);
    match request.messages.as_slice() {
        // A lone `input` that came as a string leaves as one.
        [only]
            if items.is_empty()
                && let Some(json) = Responses.own(only.source()) =>
        {
            items.push(json.clone())
        }
        _ => {
            for turn in Responses.turns(request)? {
                match turn {
                    Turn::Copied(json) => items.push(json.clone()),
                    Turn::Rebuilt(turn) => encode_turn(turn, request, &mut items)?,
                }
            }
        }
    }
    Ok(Conversation {
        instructions: instructions.pop().map(|text| ("instructions", text)),
        messages: items,
    })
}

fn encode_turn(
    turn: Rebuilt<'_>,
    request: &Request,
    items: &mut Vec<Json>,
) -> Result<(), WireError> {
    let Rebuilt { role, mut parts, mut rest, .. } = turn;
    let is_custom = rest.take("type").is_some();
    let (call_type, arguments) =
        if is_custom { ("custom_tool_call", "input") } else { ("function_call", "arguments") };
    // What Dunnage writes is not stored, so reasoning that is only an id would name nothing.
    parts.retain(|part| request.origin == Some(Responses) || !is_only_stored(part));
    parts.sort_by_key(|part| !matches!(part, Part::Result(_)));
    for run in parts.chunk_by(|a, b| is_content(a) && is_content(b)) {
        items.push(match run[0] {
            Part::Call(call) => Object::typed(call_type)
                .set("call_id", &call.id)
                .set("name", &call.name)
                .set(arguments, call.arguments_or_empty_object())
                .extend(&rest)
                .into(),
            Part::Result(result) => Object::typed(&format!("{call_type}_output"))
                .set("call_id", &result.call_id)
                .set("output", encode_content(&flagged(result, request), role)?)
                .extend(&rest)
                .into(),
            Part::Reasoning(Reasoning { source: Some(source), .. }) => source.json.clone(),
            part if is_content(part) => {
                message(role, encode_content(run, role)?).extend(&rest).into()
            }
            part => Responses.copy_foreign(part)?,
        });
    }
    Ok(())
}

fn is_only_stored(part: &Part) -> bool {
    let Part::Reasoning(Reasoning { source: Some(source), .. }) = part else { return false };
    source.json.fields().is_none_or(|mut item| item.take("encrypted_content").is_none())
}

/// Whether a part goes inside a message, rather than being an item.
fn is_content(part: &Part) -> bool {
    match part {
        Part::Text(_) | Part::Image(_) => true,
        Part::Foreign { kind, .. } => kind.starts_with("input_") || kind.starts_with("output_"),
        _ => false,
    }
}

fn message(role: Role, content: Json) -> Object {
    Object::typed("message").set("role", role.name()).set("content", content)
}

fn encode_content(parts: &[&Part], role: Role) -> Result<Json, WireError> {
    if let Some(text) = plain_text(parts.iter().copied()) {
        return Ok(text.to_json());
    }
    let text_type = if role == Role::Assistant { "output_text" } else { "input_text" };
    let encode = |part: &&Part| match part {
        Part::Text(text) => Ok(Object::typed(text_type).set("text", text).into()),
        Part::Image(Image { url, detail }) => {
            let detail = detail.as_deref().unwrap_or("auto");
            Ok(Object::typed("input_image").set("image_url", url).set("detail", detail).into())
        }
        _ => Responses.copy_foreign(part),
    };
    Ok(parts.iter().map(encode).collect::<Result<Vec<_>, _>>()?.to_json())
}
