//! YAML and JSON5, read into one tree of values, with a way back from a value to its line.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// How deep maps and lists may nest.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Yaml,
    Json5,
}

#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub(crate) line: usize,
    pub(crate) problem: String,
}

impl Syntax {
    pub(crate) fn parse(self, text: &str) -> Result<Value, SyntaxError> {
        match self {
            Self::Yaml => serde_saphyr::from_str_with_options(text, yaml_options())
                .map_err(|error| SyntaxError::from_yaml(&error)),
            Self::Json5 => json5::from_str(text)
                .map(|Shallow(value)| value)
                .map_err(|error| SyntaxError::from_json5(&error)),
        }
    }

    /// The line of the key or item at `path`. Neither parser tells positions except in an error,
    /// so this reads the text again and fails on purpose at that spot.
    pub(crate) fn line_of(self, text: &str, path: &[String]) -> usize {
        let error = match self {
            Self::Yaml => {
                serde_saphyr::with_deserializer_from_str_with_options(text, yaml_options(), |de| {
                    StopAt(path).deserialize(de)
                })
                .map_err(|error| SyntaxError::from_yaml(&error))
            }
            Self::Json5 => (StopAt(path).deserialize(&mut json5::Deserializer::from_str(text)))
                .map_err(|error| SyntaxError::from_json5(&error)),
        };
        error.err().map_or(1, |error| error.line)
    }
}

/// Without strict booleans, a tool's argument named `y` would turn into `true`.
fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        // The other limits bound what aliases can make, so one anchor may serve any number of them.
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false },
    }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

fn limit_passed(error: &serde_saphyr::Error) -> Option<String> {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    use serde_saphyr::budget::BudgetBreach::Depth;
    match error {
        AliasError { error, .. } => limit_passed(error),
        Budget { breach: Depth { .. }, .. } => Some(too_deep()),
        Budget { .. } | AliasReplayLimitExceeded { .. } => {
            Some("it expands past a million values, 50,000 aliases or 64 MiB".to_owned())
        }
        _ => None,
    }
}

impl SyntaxError {
    fn from_yaml(error: &serde_saphyr::Error) -> Self {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let message = limit_passed(error)
            .unwrap_or_else(|| error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
        Self::new(line, &message)
    }

    fn from_json5(error: &json5::Error) -> Self {
        Self::new(error.position().map_or(1, |position| position.line + 1), &error.to_string())
    }

    fn new(line: usize, message: &str) -> Self {
        let problem = message.split(" at line ").next().unwrap_or(message);
        // What stands between backticks is quoted from the text, and may be a key.
        let quote =
            problem.find(" `").zip(problem.rfind("` ")).filter(|(open, close)| open < close);
        let problem = match quote {
            Some((open, close)) => [&problem[..open], &problem[close + 1..]].concat(),
            None => problem.to_owned(),
        };
        Self { line, problem }
    }
}

/// A value of bounded depth. The JSON5 parser has no limit, and would overflow the stack.
struct Shallow(Value);

impl<'de> de::Deserialize<'de> for Shallow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Levels(MAX_DEPTH).deserialize(deserializer).map(Self)
    }
}

#[derive(Clone, Copy)]
struct Levels(usize);

impl Levels {
    fn below<E: de::Error>(self) -> Result<Self, E> {
        self.0.checked_sub(1).map(Self).ok_or_else(|| E::custom(too_deep()))
    }
}

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Levels {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let below = self.below()?;
        std::iter::from_fn(|| seq.next_element_seed(below).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (below, mut map) = (self.below()?, Map::new());
        while let Some(key) = entries.next_key()? {
            map.insert(key, entries.next_value_seed(below)?);
        }
        Ok(map.into())
    }
}

/// Follows a path, and fails where it ends.
struct StopAt<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for StopAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for StopAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the rest of the path")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        if let Some((index, rest)) = self.0.split_first() {
            for _ in 0..index.parse().unwrap_or(0) {
                seq.next_element::<IgnoredAny>()?;
            }
            seq.next_element_seed(StopAt(rest))?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(on_path) = entries.next_key_seed(Key(self.0))? {
            if on_path {
                return entries.next_value_seed(StopAt(&self.0[1..]));
            }
            entries.next_value::<IgnoredAny>()?;
        }
        Err(de::Error::custom("here"))
    }
}

/// Tells whether a key starts a path, and fails if the path ends with it.
struct Key<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match self.0 {
            [first, _, ..] => Ok(first == key),
            [last] if last != key => Ok(false),
            _ => Err(E::custom("here")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_items_are_found_on_their_lines() {
        let yaml = "a: 1\nb:\n  a: [1]\n  c:\n    - x\n    - y\n    - d: 1\n      e: 2\n";
        let json = "{a: 1,\nb: {\na: [1],\nc: [\n'x',\n'y',\n{d: 1,\n\"e\": 2}]}}";
        for (syntax, text) in [(Syntax::Yaml, yaml), (Syntax::Json5, json)] {
            for (path, line) in [("b", 2), ("b.a", 3), ("b.c", 4), ("b.c.1", 6), ("b.c.2.e", 8)] {
                let path: Vec<String> = path.split('.').map(str::to_owned).collect();
                assert_eq!(syntax.line_of(text, &path), line, "{syntax:?} {path:?}");
            }
        }
    }

    #[test]
    fn endless_nesting_is_an_error() {
        for syntax in [Syntax::Yaml, Syntax::Json5] {
            assert!(syntax.parse(&"[".repeat(100_000)).is_err());
        }
    }
}
