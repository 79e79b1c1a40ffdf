//! What can be wrong with a config. No error quotes the file, since any line may hold a key.

use std::fmt;
use std::path::PathBuf;

use crate::text::TextError;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Unreadable(#[from] TextError),
    #[error("{0}")]
    Mistake(Mistake),
    #[error("no config found: looked for config.yaml and openclaw.json in {}\nHint: Run 'dunnage init' to write one, or name one with --config FILE", .0.display())]
    NotFound(PathBuf),
    #[error(
        "no model is configured\nHint: Add one under models.aliases in config.yaml, or run 'dunnage init' to write that file"
    )]
    NoAliases,
    #[error("unknown model alias '{name}'. Known aliases: {}{}", known.join(", "), did_you_mean(name, known))]
    UnknownAlias { name: String, known: Vec<String> },
    #[error("'{name}' is the model of several aliases: name one of {}", aliases.join(", "))]
    AmbiguousModel { name: String, aliases: Vec<String> },
    #[error("there is no home folder: set OPENCLAW_STATE_DIR or HOME")]
    NoHome,
}

/// Something that the config says, or fails to say, and what to do about it.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub place: Option<Place>,
    pub problem: String,
    pub hint: String,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
}

impl ConfigError {
    pub(super) fn at(
        place: Option<Place>,
        problem: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self::Mistake(Mistake { place, problem: problem.into(), hint: hint.into() })
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}\nHint: {}", self.problem, self.hint)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let typed = plain(typed);
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&typed, &plain(name)), name));
    scored.filter(|(score, _)| *score >= 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// A hint that names the likely choice, or else all of them.
pub(crate) fn choose(typed: &str, choices: &[&str]) -> String {
    match nearest(typed, choices.iter().copied()) {
        Some(near) => format!("Did you mean '{near}'?"),
        None => format!("Use one of: {}", choices.join(", ")),
    }
}

/// Whether an unknown name may be quoted. A key that was pasted in the wrong place arrives as one.
pub(crate) fn is_safe_to_show(name: &str, known: &[&str]) -> bool {
    let is_words = name.len() <= 24 && name.chars().all(|c| c.is_alphabetic() || c == '_');
    is_words || nearest(name, known.iter().copied()).is_some()
}

fn did_you_mean(typed: &str, known: &[String]) -> String {
    let near = nearest(typed, known.iter().map(String::as_str));
    near.map(|near| format!("\nHint: Did you mean '{near}'?")).unwrap_or_default()
}
