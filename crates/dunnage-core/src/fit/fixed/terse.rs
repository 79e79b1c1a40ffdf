//! A tool's terse form: every argument, type and enum, with short text.

use std::sync::LazyLock;

use quick_cache::sync::Cache;
use serde_json::Value;

use crate::json::Json;
use crate::outline::sentences;
use crate::request::{Source, Tool};

const LONGEST_DESCRIPTION: usize = 120;

pub(super) fn shorten(tool: &Tool) -> Tool {
    Tool {
        name: tool.name.clone(),
        description: first_sentence(&tool.description),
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
        shorten_value(&mut value);
        let short = Json::from(value);
        SHORTENED.insert(json.as_bytes().to_vec(), short.clone());
        short
    })
}

/// An argument that happens to be called `title` or `examples` is an object, and so is left alone.
fn shorten_value(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(shorten_value),
        Value::Object(fields) => fields.retain(|key, field| {
            match (key.as_str(), field) {
                ("title" | "$comment" | "$schema", Value::String(_))
                | ("examples", Value::Array(_)) => return false,
                ("description", Value::String(text)) => *text = first_sentence(text),
                ("enum" | "const" | "default", _) => {}
                (_, field) => shorten_value(field),
            }
            true
        }),
        _ => {}
    }
}

fn first_sentence(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(4 * LONGEST_DESCRIPTION)];
    let sentence = sentences(start).first().map_or("", |span| start[span.clone()].trim());
    if sentence.len() <= LONGEST_DESCRIPTION {
        return sentence.to_owned();
    }
    let clipped = &sentence[..sentence.floor_char_boundary(LONGEST_DESCRIPTION)];
    format!("{}…", clipped.rsplit_once(' ').map_or(clipped, |(words, _)| words))
}
