//! The variables that `${NAME}` in a config refers to.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{ConfigError, Place};

/// Environment variables, as they were when a config was loaded.
#[derive(Clone, Default)]
pub struct Env(HashMap<String, String>);

impl Env {
    pub fn of_process() -> Self {
        let text = |text: OsString| text.into_string().ok();
        std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value))).collect()
    }

    /// An empty variable counts as one that is not set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub fn user_home(&self) -> Option<&Path> {
        self.get("HOME").map(Path::new)
    }

    /// OpenClaw's folder, which is Dunnage's too.
    pub fn home(&self) -> Option<PathBuf> {
        let named = self.get("OPENCLAW_STATE_DIR").map(|dir| self.resolve(Path::new(""), dir));
        std::path::absolute(named.or_else(|| Some(self.user_home()?.join(".openclaw")))?).ok()
    }

    pub(super) fn add_dotenv(&mut self, file: &Path, text: &str) -> Result<(), ConfigError> {
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            let (name, value) = entry.map_err(|error| {
                let line = match &error {
                    dotenvy::Error::LineParse(bad, _) => bad.lines().next().unwrap_or_default(),
                    _ => "",
                };
                let line = text.lines().position(|each| each.contains(line)).unwrap_or(0) + 1;
                let place = Some(Place { file: file.to_owned(), line });
                ConfigError::at(place, "not a NAME=value line", "Quote a value that has spaces")
            })?;
            self.add(name, value);
        }
        Ok(())
    }

    /// OpenClaw's `env` holds variables directly, and under `vars`.
    pub(super) fn add_openclaw(&mut self, env: &Value) {
        for (name, value) in [&env["vars"], env].into_iter().filter_map(Value::as_object).flatten()
        {
            if let Some(value) = value.as_str() {
                self.add(name.clone(), self.fill(value).0);
            }
        }
    }

    fn add(&mut self, name: String, value: String) {
        if self.get(&name).is_none() {
            self.0.insert(name, value);
        }
    }

    /// Replaces each `${NAME}` that is set, and names the first that is not. `$${` is a plain `${`.
    pub(super) fn fill<'a>(&self, mut text: &'a str) -> (String, Option<&'a str>) {
        let (mut filled, mut unset) = (String::new(), None);
        while let Some((before, after)) = text.split_once("${") {
            let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(0);
            let (name, rest) = after.split_at(end);
            let rest = rest.strip_prefix('}').filter(|_| end > 0 && !before.ends_with('$'));
            filled.push_str(before.strip_suffix('$').unwrap_or(before));
            let (value, rest) = match (self.get(name), rest) {
                (Some(value), Some(rest)) => (value, rest),
                (_, rest) => {
                    unset = unset.or(rest.map(|_| name));
                    ("${", after)
                }
            };
            filled.push_str(value);
            text = rest;
        }
        (filled + text, unset)
    }

    /// `path` with `~` replaced, from `folder` if it is relative.
    pub(super) fn resolve(&self, folder: &Path, path: &str) -> PathBuf {
        let path = match Path::new(path).strip_prefix("~").ok().zip(self.user_home()) {
            Some((rest, home)) => home.join(rest),
            None => folder.join(path),
        };
        path.components().collect()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_references_are_filled_and_only_once() {
        let env = Env::from_iter([("A", "${B}"), ("B", "b"), ("EMPTY", "")]);
        assert_eq!(env.fill("${A}/${B} $${B} ${ ${B"), ("${B}/b ${B} ${ ${B".to_owned(), None));
        assert_eq!(env.fill("${EMPTY}${C}${B}"), ("${EMPTY}${C}b".to_owned(), Some("EMPTY")));
    }
}
