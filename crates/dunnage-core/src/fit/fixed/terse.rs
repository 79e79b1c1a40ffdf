//! A tool's terse form: every argument, type and enum, with short text.

use std::sync::LazyLock;

use quick_cache::sync::Cache;
use serde_json::Value;

use crate::json::Json;
use crate::outline::sentences;
use crate::request::{Source, Tool};

/// In bytes: of a tool, and of one of its arguments.
const LONGEST_DESCRIPTION: usize = 120;
const LONGEST_ARGUMENT: usize = 64;

pub(super) fn shorten(tool: &Tool) -> Tool {
    Tool {
        name: tool.name.clone(),
        description: first_sentence(&tool.description, LONGEST_DESCRIPTION),
        parameters: tool.parameters.as_ref().map(shorten_json),
        source: tool
            .source
            .as_ref()
            .map(|source| Source { dialect: source.dialect, json: shorten_json(&source.json) }),
    }
}

fn shorten_json(json: &Json) -> Json {
    static SHORTENED: LazyLock<Cache<Vec<u8>, Json>> = LazyLock::new(|| Cache::new(1_024));
    SHORTENED.get(&json.as_bytes()[..]).unwrap_or_else(|| {
        let Ok(mut value) = json.parse::<Value>() else { return json.clone() };
        shorten_value(&mut value, LONGEST_DESCRIPTION);
        let short = Json::from(value);
        SHORTENED.insert(json.as_bytes().to_vec(), short.clone());
        short
    })
}

/// An argument that happens to be called `title` or `examples` is an object, and so is left alone.
fn shorten_value(value: &mut Value, longest: usize) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_value(item, longest)),
        Value::Object(fields) => fields.retain(|key, field| {
            match (key.as_str(), field) {
                ("title" | "$comment" | "$schema", Value::String(_))
                | ("examples", Value::Array(_)) => return false,
                ("description", Value::String(text)) => *text = first_sentence(text, longest),
                ("enum" | "const" | "default", _) => {}
                ("properties", field) => shorten_value(field, LONGEST_ARGUMENT),
                (_, field) => shorten_value(field, longest),
            }
            true
        }),
        _ => {}
    }
}

fn first_sentence(text: &str, longest: usize) -> String {
    let start = &text[..text.floor_char_boundary(4 * longest)];
    let sentence = sentences(start).first().map_or("", |span| start[span.clone()].trim());
    if sentence.len() <= longest {
        return sentence.to_owned();
    }
    let clipped = &sentence[..sentence.floor_char_boundary(longest)];
    format!("{}…", clipped.rsplit_once(' ').map_or(clipped, |(words, _)| words))
}
