//! The kinds of value that settings have, in the spellings that people use.

use std::borrow::Cow;
use std::fmt;
use std::path::{Component, Path};

use dunnage_core::policy::{FileSelector, Selection};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;

/// Gives a type its schema and its reading from a value. The error is what a user reads after
/// "Expected", so it never holds the value.
macro_rules! setting_value {
    ($type:ident, $schema:tt, $expected:literal, $read:expr) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(&Value::deserialize(deserializer)?)
                    .ok_or_else(|| D::Error::custom(concat!("invalid value, expected ", $expected)))
            }
        }
    };
}

/// Text that may hold `${NAME}` or a key. [`super::Config`] expands it when it is used.
#[derive(Clone, PartialEq, Eq)]
pub enum Template {
    Text(String),
    /// One of OpenClaw's references to a secret in a file, a program or its own store.
    Reference,
}

setting_value!(Template, {"type": "string"}, "text", |value| match value {
    Value::String(text) => Some(Template::Text(text.clone())),
    Value::Number(number) => Some(Template::Text(number.to_string())),
    _ => Some(match (value["source"].as_str()?, value["id"].as_str()?) {
        ("env", name) => Template::Text(format!("${{{name}}}")),
        _ => Template::Reference,
    }),
});

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[redacted]")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flag(pub bool);

setting_value!(Flag, {"type": "boolean"}, "true or false", |value| flag(value).map(Flag));

fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match value.as_str()?.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub usize);

setting_value!(
    Count,
    {"type": "integer", "minimum": 1, "maximum": 1_000_000_000},
    "a whole number from 1 to 1000000000, in digits alone, such as 8192",
    |value| {
        let number = value.as_f64().or_else(|| Some(value.as_str()?.parse::<u32>().ok()?.into()))?;
        (number.fract() == 0.0 && (1.0..=1e9).contains(&number)).then_some(Count(number as usize))
    }
);

/// How many parameters a model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters(pub u64);

setting_value!(
    Parameters,
    {"type": ["string", "integer"], "examples": ["135M", "8B"]},
    "a number with M, B or T, such as 8B",
    |value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_uppercase);
        let units = [("M", 1e6), ("B", 1e9), ("T", 1e12), ("", 1.0)];
        let (digits, unit) = units.iter().find_map(|(sign, unit)| Some((text.trim().strip_suffix(sign)?, unit)))?;
        let count = digits.trim().parse::<f64>().ok()? * unit;
        // A bare 8 surely means 8B, and must not make the model tiny.
        (1e5..1e15).contains(&count).then(|| Parameters(count.round() as u64))
    }
);

/// Which tools or skills a profile allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed(pub Selection);

setting_value!(
    Allowed,
    {"anyOf": [{"type": "boolean"}, {"const": "auto"}, {"type": "array", "items": {"type": "string"}}]},
    "true, false, auto, or a list of names and globs, such as [read_file, \"git_*\"]",
    |value| {
        let names = |value| Vec::<String>::deserialize(value).ok();
        Some(Allowed(match flag(value) {
            Some(true) => Selection::All,
            Some(false) => Selection::None,
            None if value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("auto")) => Selection::Auto,
            None if names(value)?.is_empty() => Selection::None,
            None => Selection::Only(names(value)?),
        }))
    }
);

/// An entry of `workspaceFiles`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceFile(pub FileSelector);

setting_value!(
    WorkspaceFile,
    {"type": "string", "examples": ["USER.md", "AGENTS.md#Red Lines"]},
    "a path inside the workspace, with no '..', '~' or leading '/', such as USER.md",
    |value| {
        let selector = FileSelector::from(value.as_str()?);
        (is_inside(&selector.file) && !selector.file.is_empty()).then_some(WorkspaceFile(selector))
    }
);

/// A file or folder in the workspace, with `/` between its parts. Empty for the workspace itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspacePath(pub String);

setting_value!(
    WorkspacePath,
    {"type": "string"},
    "a path inside the workspace, with no '..', '~' or leading '/'",
    |value| {
        let written = value.as_str()?.trim().replace('\\', "/");
        let parts: Vec<&str> = written.split('/').filter(|part| !["", "."].contains(part)).collect();
        let path = parts.join("/");
        (is_inside(&path) && !written.starts_with('/')).then_some(WorkspacePath(path))
    }
);

fn is_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(name) if name != "~"))
}

/// The value of a variable, header or argument, which people also write as a bare `true`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable(pub Template);

setting_value!(Variable, {"type": ["string", "number", "boolean"]}, "text", |value| match value {
    Value::Bool(flag) => Some(Variable(Template::Text(flag.to_string()))),
    _ => Template::deserialize(value).ok().map(Variable),
});

/// `provider/model` or an alias, which OpenClaw also writes as `{primary: …}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrimaryModel(pub Option<String>);

setting_value!(
    PrimaryModel,
    {"anyOf": [{"type": "string"}, {"type": "object", "properties": {"primary": {"type": "string"}}}]},
    "provider/model",
    |value| match value {
        Value::Object(map) => Some(map.get("primary").and_then(Value::as_str)),
        _ => value.as_str().map(Some),
    }
    .map(|name| PrimaryModel(name.map(str::to_owned)))
);

/// What turns text into vectors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Embeddings {
    #[default]
    None,
    Local,
    Remote {
        provider: String,
        model: String,
    },
}

setting_value!(
    Embeddings,
    {"anyOf": [
        {"enum": ["local", "none"]},
        {
            "type": "object",
            "properties": {"provider": {"type": "string"}, "model": {"type": "string"}},
            "required": ["provider", "model"],
            "additionalProperties": false
        }
    ]},
    "local, none, or {provider: NAME, model: NAME}",
    |value| match value {
        Value::Object(map) if map.len() == 2 => Some(Embeddings::Remote {
            provider: value["provider"].as_str()?.to_owned(),
            model: value["model"].as_str()?.to_owned(),
        }),
        _ if flag(value) == Some(false) => Some(Embeddings::None),
        _ => match value.as_str()?.to_lowercase().as_str() {
            "local" => Some(Embeddings::Local),
            "none" => Some(Embeddings::None),
            _ => None,
        },
    }
);

/// Refuses a profile where OpenClaw would refuse it too, rather than leave it without effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MisplacedProfile {}

impl<'de> Deserialize<'de> for MisplacedProfile {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom(
            "OpenClaw does not allow this key here\nMove it to models.aliases.ALIAS in config.yaml",
        ))
    }
}
