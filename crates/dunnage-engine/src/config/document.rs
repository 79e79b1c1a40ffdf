//! One config file with those that it includes, and the line that each value came from.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{ConfigError, Place};
use crate::syntax::Syntax;
use crate::text::{self, Stamp};

const INCLUDE: &str = "$include";
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 256;
/// For a file and its includes together.
const MAX_BYTES: usize = 4 << 20;

/// Every file that was read or looked for.
#[derive(Default)]
pub(super) struct Watched(pub(super) Vec<(PathBuf, Stamp)>);

impl Watched {
    /// Call it before reading the file.
    pub(super) fn add<'a>(&mut self, path: &'a Path) -> &'a Path {
        self.0.push((path.to_owned(), Stamp::take(path)));
        path
    }
}

pub(super) struct Document {
    /// With every `$include` replaced.
    pub(super) value: Value,
    /// A later part wins over an earlier one.
    parts: Vec<Part>,
}

struct Part {
    file: PathBuf,
    text: String,
    value: Value,
    /// Where in the document the file was included.
    mount: Vec<String>,
}

impl Document {
    pub(super) fn load(
        file: &Path,
        text: String,
        watched: &mut Watched,
    ) -> Result<Self, ConfigError> {
        let mut loader = Loader { watched, parts: Vec::new(), depth: 0, files: 0, bytes: 0 };
        let value = loader.file(file, text, &[])?;
        Ok(Self { value, parts: loader.parts })
    }

    pub(super) fn place(&self, path: &[String]) -> Option<Place> {
        self.parts.iter().rev().find_map(|part| {
            let inner = path.strip_prefix(part.mount.as_slice())?;
            get(&part.value, inner).map(|_| part.place(inner))
        })
    }

    /// Where the string `wanted` is first written as a value.
    pub(super) fn place_of_text(&self, wanted: &str) -> Option<Place> {
        self.place(&path_of(&self.value, wanted)?)
    }
}

impl Part {
    fn place(&self, path: &[String]) -> Place {
        Place { file: self.file.clone(), line: syntax_of(&self.file).line_of(&self.text, path) }
    }
}

pub(super) fn syntax_of(file: &Path) -> Syntax {
    let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension.starts_with("json") { Syntax::Json5 } else { Syntax::Yaml }
}

/// A config is often pasted from a web page or a chat, with what cannot be seen there.
fn syntax_hint(syntax: Syntax, text: &str, line: usize) -> &'static str {
    let near =
        |wanted| text.lines().take(line).skip(line.saturating_sub(2)).any(|it| it.contains(wanted));
    match syntax {
        _ if near("```") => "Remove the Markdown fence around the config",
        Syntax::Yaml if near("\u{a0}") => "Replace the no-break spaces on or above that line",
        Syntax::Yaml => {
            "Indent with spaces, write each key once, and quote a value that holds ':', '#', '*' or '{'"
        }
        Syntax::Json5 if near("“") => "Replace the curly quotes with straight ones",
        Syntax::Json5 => "Look for a missing comma, quote or bracket on or above that line",
    }
}

struct Loader<'a> {
    watched: &'a mut Watched,
    parts: Vec<Part>,
    depth: usize,
    files: usize,
    bytes: usize,
}

impl Loader<'_> {
    fn file(&mut self, file: &Path, text: String, mount: &[String]) -> Result<Value, ConfigError> {
        let at = |line| Some(Place { file: file.to_owned(), line });
        self.files += 1;
        self.bytes += text.len();
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            let limits = format!("{} MiB or {MAX_FILES} files", MAX_BYTES >> 20);
            let problem = format!("the config, with its includes, is larger than {limits}");
            return Err(ConfigError::at(at(1), problem, "Move long texts to the workspace"));
        }
        let syntax = syntax_of(file);
        let value = syntax.parse(&text).map_err(|error| {
            ConfigError::at(at(error.line), error.problem, syntax_hint(syntax, &text, error.line))
        })?;
        let part = Part { file: file.to_owned(), text, value, mount: mount.to_vec() };
        let mut value = part.value.clone();
        self.replace_includes(&mut value, &part, &mut Vec::new())?;
        self.parts.push(part);
        Ok(value)
    }

    fn replace_includes(
        &mut self,
        value: &mut Value,
        part: &Part,
        path: &mut Vec<String>,
    ) -> Result<(), ConfigError> {
        let mut included = Value::Null;
        let named = value.as_object_mut().and_then(|map| map.shift_remove(INCLUDE));
        if let Some(named) = &named {
            for name in named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice) {
                merge(&mut included, self.include(name, part, path)?);
            }
        }
        let children: Vec<(String, &mut Value)> = match value {
            Value::Object(map) => map.iter_mut().map(|(key, child)| (key.clone(), child)).collect(),
            Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        let has_own_keys = !children.is_empty();
        for (key, child) in children {
            path.push(key);
            self.replace_includes(child, part, path)?;
            path.pop();
        }
        if named.is_some() {
            if has_own_keys {
                merge(&mut included, value.take());
            }
            *value = included;
        }
        Ok(())
    }

    fn include(&mut self, name: &Value, from: &Part, at: &[String]) -> Result<Value, ConfigError> {
        let mistake = |problem: String, hint: &str| {
            ConfigError::at(Some(from.place(&[at, &[INCLUDE.to_owned()]].concat())), problem, hint)
        };
        let hint = "Give a path, or a list of paths, from this file's folder";
        let name = name.as_str().ok_or_else(|| mistake("$include is not a path".into(), hint))?;
        if self.depth == MAX_INCLUDE_DEPTH {
            let problem = format!("$include is nested more than {MAX_INCLUDE_DEPTH} deep");
            return Err(mistake(problem, "Look for files that include each other"));
        }
        let file: PathBuf = from.file.with_file_name("").join(name).components().collect();
        let text = text::read(self.watched.add(&file))
            .map_err(|error| mistake(error.to_string(), hint))?;
        self.depth += 1;
        let value = self.file(&file, text, &[&from.mount, at].concat());
        self.depth -= 1;
        value
    }
}

/// Lays `over` on `base`: maps merge, a key with no value changes nothing, and the rest replaces.
pub(super) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (base, over) => *base = over,
    }
}

pub(super) fn get<'a>(value: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| match value {
        Value::Array(items) => items.get(key.as_ref().parse::<usize>().ok()?),
        _ => value.get(key.as_ref()),
    })
}

fn path_of(value: &Value, wanted: &str) -> Option<Vec<String>> {
    let under = |key: String, child| Some([vec![key], path_of(child, wanted)?].concat());
    match value {
        Value::Object(map) => map.iter().find_map(|(key, child)| under(key.clone(), child)),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, child)| under(index.to_string(), child))
        }
        _ => (value == wanted).then(Vec::new),
    }
}
