use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::json::{Fields, Json, Object};
use crate::request::{Call, Part, Request, Role, ToolChoice};
use crate::wire::Dialect::{Chat, Ollama};
use crate::wire::encode::system_text;
use crate::wire::turns::{Rebuilt, Turn, flagged};
use crate::wire::{Quirks, WireError, options};

/// Chat's settings that Ollama takes, by the same names, among its `options`.
const OPTIONS: [&str; 9] = [
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "repeat_penalty",
];

/// `chat` is the request's settings as chat completions would write them.
pub(crate) fn encode_request(
    request: &Request,
    chat: &Fields,
    quirks: &Quirks,
) -> Result<Json, WireError> {
    let tools = match request.tool_choice {
        Some(ToolChoice::None) => &[][..],
        Some(ToolChoice::Required | ToolChoice::Named(_)) => {
            return Err(Ollama.cannot_say("a `tool_choice` that forces a call"));
        }
        Some(ToolChoice::Auto) | None => &request.tools,
    };
    let tools = tools.iter().map(|tool| Chat.encode_tool(tool)).collect::<Result<Vec<_>, _>>()?;
    let body = Object::new()
        .set("model", &request.model)
        .set("messages", messages(request)?)
        .maybe("tools", (!tools.is_empty()).then_some(tools))
        .set("stream", request.stream)
        // Left to itself, Ollama drops the start of a long prompt, before or during the reply.
        .set("truncate", false)
        .set("shift", false);
    Ok(body.extend(&settings(request, chat, quirks)?).into())
}

fn settings(request: &Request, chat: &Fields, quirks: &Quirks) -> Result<Fields, WireError> {
    let (mut fields, mut options) = (Fields::new(), Map::new());
    for (name, json) in chat {
        let refused = || Ollama.cannot_say(format!("`{name}`"));
        let value: Value = json.parse().map_err(|_| refused())?;
        let (name, value) = match name.as_str() {
            _ if options::is_let_go(name, &value, Chat) => continue,
            "user" | "safety_identifier" => continue,
            option if OPTIONS.contains(&option) => {
                let is_one_stop = option == "stop" && value.is_string();
                options.insert(name.clone(), if is_one_stop { json!([value]) } else { value });
                continue;
            }
            "response_format" => {
                ("format", value["json_schema"].get("schema").cloned().unwrap_or("json".into()))
            }
            "reasoning_effort" => ("think", think(value.as_str().ok_or_else(refused)?)),
            own @ ("think" | "keep_alive") => (own, value),
            _ => return Err(refused()),
        };
        fields.insert(name.into(), value.into());
    }
    let sizes = [("num_predict", request.reply_limit), ("num_ctx", quirks.num_ctx)];
    options.extend(sizes.into_iter().filter_map(|(name, size)| Some((name.into(), size?.into()))));
    fields.extend((!options.is_empty()).then(|| ("options".into(), Value::from(options).into())));
    Ok(fields)
}

fn think(effort: &str) -> Value {
    match effort {
        "none" => false.into(),
        "minimal" | "low" => "low".into(),
        "medium" => "medium".into(),
        _ => "high".into(),
    }
}

fn messages(request: &Request) -> Result<Vec<Object>, WireError> {
    let system = system_text(&request.system);
    let system = system.map(|text| Object::new().set("role", "system").set("content", text));
    let mut messages = Vec::from_iter(system);
    // A result names its tool, which the other dialects leave to the call.
    let mut names = HashMap::new();
    for turn in Ollama.turns(request)? {
        let Turn::Rebuilt(Rebuilt { role, parts, .. }) = turn else { continue };
        let (mut said, mut calls) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Call(call) => {
                    names.insert(call.id.as_str(), call.name.as_str());
                    calls.push(encode_call(call));
                }
                Part::Result(result) => messages.push(
                    message("tool", &flagged(result, request))?
                        .maybe("tool_name", names.get(result.call_id.as_str()))
                        .set("tool_call_id", &result.call_id),
                ),
                _ => said.push(part),
            }
        }
        if !said.is_empty() || !calls.is_empty() || role == Role::Assistant {
            let calls = (!calls.is_empty()).then_some(calls);
            messages.push(message(role.name(), &said)?.maybe("tool_calls", calls));
        }
    }
    Ok(messages)
}

fn message(role: &str, parts: &[&Part]) -> Result<Object, WireError> {
    let (mut texts, mut images, mut thinking) = (Vec::new(), Vec::new(), None);
    for part in parts {
        match part {
            Part::Text(text) => texts.push(text.as_str()),
            Part::Reasoning(reasoning) => thinking = Some(&reasoning.text),
            Part::Image(image) => {
                let data = image.url.strip_prefix("data:").and_then(|url| url.split_once(','));
                images.push(data.ok_or_else(|| Ollama.cannot_say("an image by its address"))?.1);
            }
            _ => drop(Ollama.copy_foreign(part)?),
        }
    }
    let message = Object::new().set("role", role).set("content", texts.join("\n"));
    Ok(message.maybe("thinking", thinking).maybe("images", (!images.is_empty()).then_some(images)))
}

/// Arguments must be an object here, so ones that a model left broken are passed as their text.
fn encode_call(call: &Call) -> Object {
    let arguments = serde_json::from_str::<Json>(call.arguments_or_empty_object()).ok();
    let arguments = (arguments.filter(Json::is_object))
        .unwrap_or_else(|| json!({"arguments": call.arguments}).into());
    let function = Object::new().set("name", &call.name).set("arguments", arguments);
    Object::new().set("id", &call.id).set("function", function)
}
