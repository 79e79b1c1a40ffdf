//! Translates a request's settings. Each is kept, let go as a hint, or refused by name.

use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::turns::is_unset;
use super::{Dialect, Thinking, WireError, anthropic};
use crate::json::Fields;
use crate::request::Request;

/// A setting's path in Chat, Responses and Anthropic. An empty one cannot be said there.
const SETTINGS: [[&str; 3]; 11] = [
    ["temperature", "temperature", "temperature"],
    ["top_p", "top_p", "top_p"],
    ["top_k", "", "top_k"],
    ["stop", "", "stop_sequences"],
    ["user", "user", "metadata.user_id"],
    ["safety_identifier", "safety_identifier", "metadata.user_id"],
    ["verbosity", "text.verbosity", ""],
    ["response_format", "text.format", "output_config.format"],
    ["response_format", "text.format", "output_format"],
    ["reasoning_effort", "reasoning.effort", "thinking"],
    ["reasoning_effort", "reasoning.effort", "output_config.effort"],
];

/// Written from the request's own fields.
const DERIVED: [&str; 3] = ["stream", "tool_choice", "parallel_tool_calls"];

/// These steer caching, storage, billing or what else is reported, and never the answer.
const HINTS: [&str; 14] = [
    "cache_control",
    "client_metadata",
    "context_management",
    "include",
    "metadata",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_retention",
    "reasoning.generate_summary",
    "reasoning.summary",
    "service_tier",
    "store",
    "stream_options",
    "truncation",
];

/// The longest user id that OpenAI takes.
const MAX_USER_ID: usize = 64;

pub(super) fn translate(
    request: &Request,
    from: Dialect,
    to: Dialect,
) -> Result<Fields, WireError> {
    let (mut translated, mut adaptive) = (Map::new(), None);
    for (path, value) in settings(&request.rest, from, to)? {
        if is_let_go(&path, &value, from) {
            continue;
        }
        let refused = || to.cannot_say(format!("`{path}`"));
        let row = SETTINGS.iter().find(|row| row[from as usize] == path).ok_or_else(refused)?;
        let (name, target) = (row[Dialect::Chat as usize], row[to as usize]);
        if (name, to) == ("reasoning_effort", Dialect::Anthropic) {
            adaptive = value.as_str().and_then(|effort| Thinking::adaptive(&request.model, effort));
            if adaptive.is_some() {
                continue;
            }
        }
        let value = as_chat(&path, value).and_then(|value| from_chat(name, value, to));
        let value = value.filter(|_| !target.is_empty()).ok_or_else(refused)?;
        match target.split_once('.') {
            Some((group, field)) => translated.entry(group).or_insert(Value::Null)[field] = value,
            None => drop(translated.insert(target.into(), value)),
        }
    }
    if to == Dialect::Anthropic && anthropic::resumes_without_thinking(&request.messages) {
        translated.shift_remove("thinking");
    }
    let mut fields = translated.into_iter().map(|(name, value)| (name, value.into())).collect();
    // Unlike a budget, this needs no signed block at the start of a tool loop.
    if let Some(thinking) = adaptive {
        thinking.write(to, &mut fields);
    }
    Ok(fields)
}

/// The client's settings by path, with the objects that only group others opened.
fn settings(rest: &Fields, from: Dialect, to: Dialect) -> Result<Vec<(String, Value)>, WireError> {
    let groups = match from {
        Dialect::Chat | Dialect::Ollama => &[][..],
        Dialect::Responses => &["text", "reasoning"],
        Dialect::Anthropic => &["metadata", "output_config"],
    };
    let mut settings = Vec::new();
    for (name, json) in rest {
        match json.parse().map_err(|_| to.cannot_say(format!("`{name}`")))? {
            Value::Object(group) if groups.contains(&name.as_str()) => {
                settings.extend(
                    group.into_iter().map(|(field, value)| (format!("{name}.{field}"), value)),
                );
            }
            value => settings.push((name.clone(), value)),
        }
    }
    Ok(settings)
}

pub(super) fn is_let_go(path: &str, value: &Value, from: Dialect) -> bool {
    let is_default = match path {
        "n" => value == 1,
        "logprobs" | "background" => value == false,
        "frequency_penalty" | "presence_penalty" | "top_logprobs" => value.as_f64() == Some(0.0),
        "top_p" => value.as_f64() == Some(1.0),
        "modalities" => *value == json!(["text"]),
        "response_format" | "text.format" => value["type"] == "text",
        "verbosity" | "text.verbosity" => value == "medium",
        "thinking" => value["type"] == "disabled" || value["type"] == "adaptive",
        _ => false,
    };
    is_default
        || is_unset(value)
        || [&DERIVED[..], &HINTS, from.limit_fields()].iter().any(|list| list.contains(&path))
}

/// A value as Chat writes it, which every translation passes through.
fn as_chat(path: &str, value: Value) -> Option<Value> {
    let with_schema = |schema: Value| json!({"type": "json_schema", "json_schema": schema});
    Some(match path {
        "text.format" if value["type"] == "json_schema" => {
            let mut schema = value.as_object()?.clone();
            schema.shift_remove("type");
            with_schema(schema.into())
        }
        "output_config.format" | "output_format" => {
            with_schema(json!({"name": "response", "schema": value.get("schema")?, "strict": true}))
        }
        "thinking" => anthropic::effort_for(value["budget_tokens"].as_u64()?).into(),
        "output_config.effort" if value == "max" => "xhigh".into(),
        "metadata.user_id" => match value.as_str()? {
            id if id.len() > MAX_USER_ID => format!("{:032x}", xxh3_128(id.as_bytes())).into(),
            _ => value,
        },
        _ => value,
    })
}

fn from_chat(name: &str, value: Value, to: Dialect) -> Option<Value> {
    Some(match (name, to) {
        ("temperature", Dialect::Anthropic) if value.as_f64()? > 1.0 => return None,
        ("stop", Dialect::Anthropic) if value.is_string() => json!([value]),
        ("response_format", Dialect::Responses) if value["type"] == "json_schema" => {
            let mut format = value["json_schema"].as_object()?.clone();
            format.shift_insert(0, "type".into(), "json_schema".into());
            format.into()
        }
        ("response_format", Dialect::Anthropic) => {
            json!({"type": "json_schema", "schema": value["json_schema"].get("schema")?})
        }
        ("reasoning_effort", Dialect::Anthropic) => anthropic::thinking_for(value.as_str()?)?,
        _ => value,
    })
}
