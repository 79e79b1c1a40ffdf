//! A call's arguments, as models really write them.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::ToolError;

/// The arguments as an object that has all that `schema` requires. No text means no arguments.
pub(super) fn object(text: &str, schema: &Value) -> Result<Value, ToolError> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    let object: Map<_, _> = serde_json::from_str(text).map_err(|error| invalid(error, schema))?;
    let mut required = schema["required"].as_array().into_iter().flatten().flat_map(Value::as_str);
    match required.find(|&name| !object.contains_key(name)) {
        Some(name) => Err(invalid(format_args!("missing field `{name}`"), schema)),
        None => Ok(object.into()),
    }
}

pub(super) fn parse<T: DeserializeOwned>(text: &str, schema: &Value) -> Result<T, ToolError> {
    T::deserialize(object(text, schema)?).map_err(|error| invalid(error, schema))
}

/// An optional number or boolean, which small models often put in quotes.
pub(super) fn loose<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let value = match Value::deserialize(deserializer)? {
        Value::String(text) => serde_json::from_str(&text.to_lowercase()).unwrap_or(text.into()),
        value => value,
    };
    Option::deserialize(value).map_err(D::Error::custom)
}

fn invalid(problem: impl ToString, schema: &Value) -> ToolError {
    ToolError::Arguments { problem: problem.to_string(), schema: schema.to_string() }
}
