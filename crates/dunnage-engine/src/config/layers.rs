//! The three places that settings come from, laid over each other.

use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::document::{Document, get, merge};
use super::error::{ConfigError, Place, choose, is_safe_to_show};
use super::settings::Settings;

/// What is read from OpenClaw's own settings. The rest is not ours to judge, and some of it
/// (`tools`, `gateway`, `memory`) has our names with other meanings.
const TAKEN_FROM_OPENCLAW: &[&str] = &[
    "models.providers.*.baseUrl|apiKey|api|headers",
    "models.providers.*.models.*.id|api|contextWindow|maxTokens|reasoning",
    "models.providers.*.models.*.cost.input|output|cacheRead|cacheWrite",
    "models.providers.*.models.*.params.num_ctx",
    "models.providers.*.models.*.compat.supportsTools|supportsDeveloperRole|supportsUsageInStreaming",
    "models.providers.*.models.*.compat.requiresStringContent|strictMessageKeys|maxTokensField",
    "models.providers.*.models.*.compat.requiresAssistantAfterToolResult|requiresMistralToolIds",
    "models.providers.*.models.*.compat.requiresReasoningContentOnAssistantMessages",
    "models.providers.*.models.*.compat.toolSchemaProfile|unsupportedToolSchemaKeywords",
    "agents.defaults.workspace|skills|bootstrapMaxChars|bootstrapTotalMaxChars",
    "models.default|aliases",
    "agents.defaults.model.primary",
    "agents.defaults.models.*.alias|contextProfile",
    "agents.entries|list.*.id|default|workspace|skills",
    "agents.defaults.agentProfileId",
    "agents.entries|list.*.agentProfileId",
    "mcp.servers.*.enabled|command|args|env|cwd|url|headers|transport|toolFilter",
    "mcp.servers.*.connectionTimeoutMs|requestTimeoutMs",
    "plugins.entries.progressive-context.enabled|config",
    "skills.load.extraDirs",
    "skills.entries.*.enabled|apiKey|env",
];

/// Our own settings inside openclaw.json.
const PLUGIN: [&str; 4] = ["plugins", "entries", "dunnage", "config"];

#[derive(Default)]
pub(super) struct Layers {
    pub(super) openclaw: Option<Document>,
    pub(super) own: Option<Document>,
}

impl Layers {
    pub(super) fn settings(&self) -> Result<Settings, ConfigError> {
        let patterns: Vec<Vec<&str>> =
            TAKEN_FROM_OPENCLAW.iter().map(|pattern| pattern.split('.').collect()).collect();
        let patterns: Vec<&[&str]> = patterns.iter().map(Vec::as_slice).collect();
        let openclaw = self.openclaw.as_ref().map(|document| &document.value);
        let layers = [
            openclaw.map(|value| take(value, &patterns)),
            openclaw.and_then(|value| get(value, &PLUGIN)).cloned(),
            self.own.as_ref().map(|document| document.value.clone()),
        ];
        let mut merged = Value::Object(Map::new());
        layers.into_iter().flatten().for_each(|layer| merge(&mut merged, layer));
        serde_path_to_error::deserialize(merged).map_err(|error| self.explain(&error))
    }

    /// Where the setting at `path` is written, or else the nearest one above it.
    pub(super) fn place(&self, path: &[impl AsRef<str>]) -> Option<Place> {
        let path: Vec<String> = path.iter().map(|key| key.as_ref().to_owned()).collect();
        let anywhere = |path| self.own_place(path).or_else(|| self.openclaw.as_ref()?.place(path));
        (0..=path.len()).rev().find_map(|length| anywhere(&path[..length]))
    }

    /// Where the setting at `path` is written, if that is among our own settings.
    pub(super) fn own_place(&self, path: &[String]) -> Option<Place> {
        let in_plugin = [&PLUGIN.map(str::to_owned), path].concat();
        (self.own.as_ref().and_then(|own| own.place(path)))
            .or_else(|| self.openclaw.as_ref()?.place(&in_plugin))
    }

    pub(super) fn place_of_text(&self, text: &str) -> Option<Place> {
        self.own.iter().chain(&self.openclaw).find_map(|document| document.place_of_text(text))
    }

    /// Rewords serde's error, which quotes the value that it met.
    fn explain(&self, error: &serde_path_to_error::Error<serde_json::Error>) -> ConfigError {
        let path: Vec<String> = (error.path().iter())
            .map(|segment| match segment {
                Segment::Seq { index } => index.to_string(),
                named => named.to_string(),
            })
            .collect();
        let message = error.inner().to_string();
        let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
        let (problem, hint) = match (path.split_last(), expected) {
            (Some((key, parent)), Some(known)) if message.starts_with("unknown field") => {
                unknown_setting(key, parent, known)
            }
            (_, Some(expected)) => (
                format!("{} has the wrong kind of value", describe(&path)),
                format!("Expected {}", in_plain_words(expected)),
            ),
            (_, None) => {
                let (problem, hint) = message.split_once('\n').unwrap_or((&message, "Add it"));
                (format!("{}: {problem}", describe(&path)), hint.to_owned())
            }
        };
        ConfigError::at(self.place(&path), problem, hint)
    }
}

fn unknown_setting(key: &str, parent: &[String], known: &str) -> (String, String) {
    let known: Vec<&str> = known.split('`').skip(1).step_by(2).collect();
    let name = if is_safe_to_show(key, &known) { format!(" '{key}'") } else { String::new() };
    let hint = match key.split_once([':', '=', ' ']) {
        Some((name, _)) if known.contains(&name) => {
            format!("Put a space after the colon: '{name}: …'")
        }
        _ => choose(key, &known),
    };
    (format!("unknown setting{name} in {}", describe(parent)), hint)
}

fn describe(path: &[String]) -> String {
    if path.is_empty() { "the config".to_owned() } else { path.join(".") }
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a sequence" => "a list, such as [one, two]",
        "a string" => "text, in quotes if it looks like a number",
        "a map" => "'name: value' pairs, with a space after each colon",
        _ => expected,
    }
}

/// The parts of `value` that the patterns lead to.
fn take(value: &Value, patterns: &[&[&str]]) -> Value {
    let child = |key: &str, child: &Value| {
        // People annotate JSON with `"_comment": "…"`, also where each key names an entry.
        let matches = |step: &str| match step {
            "*" => child.is_object(),
            _ => step.split('|').any(|name| name == key),
        };
        let rest: Vec<&[&str]> = (patterns.iter().filter_map(|pattern| pattern.split_first()))
            .filter_map(|(step, rest)| matches(step).then_some(rest))
            .collect();
        (!rest.is_empty()).then(|| take(child, &rest))
    };
    match value {
        _ if patterns.iter().any(|pattern| pattern.is_empty()) => value.clone(),
        Value::Object(map) => {
            map.iter().filter_map(|(key, value)| Some((key.clone(), child(key, value)?))).collect()
        }
        Value::Array(items) => items.iter().filter_map(|item| child("", item)).collect(),
        _ => value.clone(),
    }
}
