//! Reads profile.yaml by the rules of the format, and finds all of its faults at once.

use std::path::PathBuf;

use dunnage_core::wire::Level;
use serde_json::{Map, Value, json};
use serde_saphyr::granit_parser::{Event, Parser};

use crate::config::{Mistake, Place, choose, is_safe_to_show};
use crate::syntax::Syntax;

const API_VERSION: &str = "agentprofiles.io/v1";
const KIND: &str = "AgentProfile";
const OPENCLAW: &str = "openclaw.ai";
const OPENCLAW_LEVELS: [Level; 2] = [Level::Adaptive, Level::Max];
const LEAN_EXPOSURE: &str = "lean-v1";
const EXPOSURES: [&str; 2] = ["standard-v1", LEAN_EXPOSURE];

/// Finding a fault's line reads the text again, so a file of nothing but faults must stop somewhere.
const MOST_FAULTS: usize = 50;

pub(super) const PROMPT_FILE: [&str; 4] = ["spec", "common", "systemPrompt", "file"];

/// What one profile.yaml says, as far as it could be read.
#[derive(Default)]
pub(super) struct Manifest {
    pub(super) id: Option<String>,
    pub(super) parent: Option<String>,
    pub(super) prompt: Option<PromptSource>,
    pub(super) thinking_level: Option<Level>,
    pub(super) lean_tools: Option<bool>,
    pub(super) context_posture: Option<String>,
}

pub(super) enum PromptSource {
    Text(String),
    File { path: String, digest: Option<String> },
}

/// A profile.yaml, and the faults found in it so far.
pub(super) struct Checker<'a> {
    pub(super) file: PathBuf,
    pub(super) text: &'a str,
    pub(super) faults: &'a mut Vec<Mistake>,
}

/// A value, and the keys that lead to it.
struct Node<'v> {
    path: Vec<&'v str>,
    value: &'v Value,
}

impl<'v> Node<'v> {
    fn child(&self, key: &'v str) -> Self {
        Self { path: [&self.path[..], &[key]].concat(), value: &self.value[key] }
    }

    fn given(&self, key: &'v str) -> Option<Self> {
        Some(self.child(key)).filter(|child| !child.value.is_null())
    }

    fn name(&self) -> String {
        if self.path.is_empty() { "profile.yaml".to_owned() } else { self.path.join(".") }
    }
}

impl Checker<'_> {
    pub(super) fn manifest(&mut self) -> Manifest {
        let Some(value) = self.document() else { return Manifest::default() };
        let root = Node { path: Vec::new(), value: &value };
        if !self.closed(&root, &["apiVersion", "kind", "metadata", "extends", "spec"]) {
            return Manifest::default();
        }
        for (key, only) in [("apiVersion", API_VERSION), ("kind", KIND)] {
            if self.required(&root, key).is_some_and(|node| node.value != only) {
                self.fault(&[key], format!("unsupported {key}"), format!("Write '{key}: {only}'"));
            }
        }
        let mut manifest = Manifest {
            id: self.required(&root, "metadata").and_then(|metadata| self.id(&metadata)),
            parent: root.given("extends").and_then(|parent| self.parent(&parent)),
            ..Manifest::default()
        };
        if let Some(spec) = self.required(&root, "spec") {
            self.spec(&spec, &mut manifest);
        }
        manifest
    }

    /// A fault of the value at `path`, or of the nearest one above it that is written.
    pub(super) fn fault(
        &mut self,
        path: &[&str],
        problem: impl Into<String>,
        hint: impl Into<String>,
    ) {
        if self.faults.len() < MOST_FAULTS {
            let path: Vec<String> = path.iter().map(|&key| key.to_owned()).collect();
            let line = if path.is_empty() { 1 } else { Syntax::Yaml.line_of(self.text, &path) };
            self.fault_on(line, problem, hint);
        }
    }

    fn fault_on(&mut self, line: usize, problem: impl Into<String>, hint: impl Into<String>) {
        let place = Some(Place { file: self.file.clone(), line });
        self.faults.push(Mistake { place, problem: problem.into(), hint: hint.into() });
    }

    /// The one JSON-compatible document.
    fn document(&mut self) -> Option<Value> {
        let mut documents = 0;
        for (event, span) in Parser::new_from_str(self.text).map_while(Result::ok) {
            documents += usize::from(matches!(event, Event::DocumentStart { .. }));
            let line = span.start.line();
            if documents > 1 {
                let problem = "profile.yaml holds more than one YAML document";
                self.fault_on(line, problem, "Give each profile a folder of its own");
                return None;
            } else if self.faults.len() >= MOST_FAULTS {
                return None;
            } else if event.is_alias() || event.anchor_id().is_some() {
                let problem = "YAML anchors and aliases are not part of the format";
                self.fault_on(line, problem, "Write the value out, or share it with 'extends'");
            } else if event.tag().is_some_and(|tag| tag.is_custom()) {
                self.fault_on(
                    line,
                    "custom YAML tags are not part of the format",
                    "Remove the tag",
                );
            }
        }
        let hint =
            "Indent with spaces, write each key once, and quote a value that holds ':' or '#'";
        (Syntax::Yaml.parse(self.text))
            .map_err(|error| {
                self.fault_on(error.line, format!("bad YAML: {}", error.problem), hint)
            })
            .ok()
    }

    fn id(&mut self, metadata: &Node) -> Option<String> {
        self.closed(metadata, &["namespace", "name"]).then_some(())?;
        let [namespace, name] = ["namespace", "name"].map(|key| {
            let node = self.required(metadata, key)?;
            let name = self.text_of(&node)?;
            if !is_name(name) {
                let hint = "Use lower-case letters and digits, with '-' or '.' between them";
                self.fault(&node.path, format!("{} is not a valid name", node.name()), hint);
            }
            Some(name.to_lowercase())
        });
        Some(format!("{}/{}", namespace?, name?))
    }

    fn parent(&mut self, extends: &Node) -> Option<String> {
        let id = extends.value.as_str().filter(|id| is_id(id));
        if id.is_none() {
            let hint = "Write one namespace/name, in lower case";
            self.fault(&extends.path, "extends is not a profile id", hint);
        }
        id.map(str::to_owned)
    }

    fn spec(&mut self, spec: &Node, manifest: &mut Manifest) {
        let Some(sections) = self.map(spec) else { return };
        if !sections.contains_key("common") {
            self.fault(&spec.path, "spec.common is missing", "Add 'common: {}' if it sets nothing");
        }
        for key in sections.keys().filter(|key| !["common", OPENCLAW].contains(&key.as_str())) {
            match spec.given(key) {
                Some(settings) if key == "settings" => drop(self.closed(&settings, &[])),
                Some(section) if is_domain(key) => drop(self.map(&section)),
                None if key == "settings" || is_domain(key) => {}
                _ => self.unknown(spec, key, &["common", OPENCLAW]),
            }
        }
        if let Some(common) = spec.given("common")
            && self.closed(&common, &["systemPrompt", "thinkingLevel", "toolExposure"])
        {
            manifest.prompt = common.given("systemPrompt").and_then(|prompt| self.prompt(&prompt));
            manifest.thinking_level = self.one_of(&common, "thinkingLevel", &Level::PORTABLE);
            let exposure = self.one_of(&common, "toolExposure", &EXPOSURES);
            manifest.lean_tools = exposure.map(|exposure| exposure == LEAN_EXPOSURE);
        }
        if let Some(own) = spec.given(OPENCLAW)
            && self.closed(&own, &["toolProfile", "contextPosture", "thinkingLevel"])
        {
            let level = self.one_of(&own, "thinkingLevel", &OPENCLAW_LEVELS);
            manifest.thinking_level = level.or(manifest.thinking_level);
            let lean = self.one_of(&own, "toolProfile", &["lean"]).map(|_| true);
            manifest.lean_tools = lean.or(manifest.lean_tools);
            let posture = self.one_of(&own, "contextPosture", &["constrained"]);
            manifest.context_posture = posture.map(str::to_owned);
        }
    }

    fn prompt(&mut self, prompt: &Node) -> Option<PromptSource> {
        self.closed(prompt, &["text", "file"]).then_some(())?;
        match (prompt.given("text"), prompt.given("file")) {
            (Some(text), None) => Some(PromptSource::Text(self.text_of(&text)?.to_owned())),
            (None, Some(file)) => {
                self.closed(&file, &["path", "digest"]).then_some(())?;
                let digest = file.given("digest").and_then(|digest| self.text_of(&digest));
                let path = self.required(&file, "path")?;
                let path = self.text_of(&path)?.to_owned();
                Some(PromptSource::File { path, digest: digest.map(str::to_lowercase) })
            }
            _ => {
                let problem = "systemPrompt must have exactly one of text and file";
                self.fault(&prompt.path, problem, "Write 'text: …' or 'file: {path: ./system.md}'");
                None
            }
        }
    }

    fn required<'v>(&mut self, parent: &Node<'v>, key: &'v str) -> Option<Node<'v>> {
        let node = parent.given(key);
        if node.is_none() {
            self.fault(&parent.path, format!("{} is missing", parent.child(key).name()), "Add it");
        }
        node
    }

    fn map<'v>(&mut self, node: &Node<'v>) -> Option<&'v Map<String, Value>> {
        if !node.value.is_object() {
            let hint = "Write 'name: value' pairs, with a space after each colon";
            self.fault(&node.path, format!("{} is not a map", node.name()), hint);
        }
        node.value.as_object()
    }

    /// Whether it is a map. Any key but the `known` ones is a fault.
    fn closed(&mut self, node: &Node, known: &[&str]) -> bool {
        let Some(map) = self.map(node) else { return false };
        for key in map.keys().filter(|key| !known.contains(&key.as_str())) {
            self.unknown(node, key, known);
        }
        true
    }

    fn unknown(&mut self, parent: &Node, key: &str, known: &[&str]) {
        let name = if is_safe_to_show(key, known) { format!(" '{key}'") } else { String::new() };
        let unknown = format!("unknown field{name} in {}", parent.name());
        let (problem, hint) = match known {
            _ if key == "extra" => (
                format!("{} has an 'extra' map, which the format forbids", parent.name()),
                "Put a harness's own fields in spec, under its domain name".to_owned(),
            ),
            [] => (unknown, "Remove it: no setting is defined yet".to_owned()),
            _ => (unknown, choose(key, known)),
        };
        self.fault(&[&parent.path[..], &[key]].concat(), problem, hint);
    }

    fn text_of<'v>(&mut self, node: &Node<'v>) -> Option<&'v str> {
        let text = node.value.as_str().filter(|text| !text.trim().is_empty());
        if text.is_none() {
            let hint = "Write some text, in quotes if it looks like a number";
            self.fault(&node.path, format!("{} is empty, or is not text", node.name()), hint);
        }
        text
    }

    fn one_of<'v, T: Copy + ToString>(
        &mut self,
        parent: &Node<'v>,
        key: &'v str,
        choices: &[T],
    ) -> Option<T> {
        let node = parent.given(key)?;
        let names = names(choices);
        let found = names.iter().position(|name| node.value == name);
        if found.is_none() {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let hint = choose(node.value.as_str().unwrap_or_default(), &names);
            self.fault(&node.path, format!("{} has a bad value", node.name()), hint);
        }
        found.map(|position| choices[position])
    }
}

fn names(choices: &[impl ToString]) -> Vec<String> {
    choices.iter().map(ToString::to_string).collect()
}

/// A name is also a folder's, so it may hold nothing that leads elsewhere.
fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || c == '-' || c == '.')
}

pub(super) fn is_id(id: &str) -> bool {
    id.split_once('/').is_some_and(|(namespace, name)| is_name(namespace) && is_name(name))
}

fn is_domain(key: &str) -> bool {
    is_name(key) && key.contains('.')
}

/// The JSON Schema of profile.yaml, for editors.
pub fn json_schema() -> Value {
    const NAME: &str = "[a-z0-9]([a-z0-9.-]*[a-z0-9])?";
    let closed = |required: &[&str], properties: Value| json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false});
    let text = json!({"type": "string", "minLength": 1});
    let name = json!({"type": "string", "pattern": format!("^{NAME}$")});
    let digest = json!({"type": "string", "pattern": "^sha256:[0-9a-fA-F]{64}$"});
    let file = closed(&["path"], json!({"path": text, "digest": digest}));
    let prompts =
        [closed(&["text"], json!({"text": text})), closed(&["file"], json!({"file": file}))];
    let common = json!({
        "systemPrompt": {"oneOf": prompts},
        "thinkingLevel": {"enum": names(&Level::PORTABLE)},
        "toolExposure": {"enum": EXPOSURES},
    });
    let openclaw = json!({
        "toolProfile": {"const": "lean"},
        "contextPosture": {"const": "constrained"},
        "thinkingLevel": {"enum": names(&OPENCLAW_LEVELS)},
    });
    let mut spec = closed(
        &["common"],
        json!({
            "common": closed(&[], common),
            "settings": closed(&[], json!({})),
            OPENCLAW: closed(&[], openclaw),
        }),
    );
    spec["patternProperties"] = json!({format!("^{NAME}\\.{NAME}$"): {"type": "object"}});
    let mut schema = closed(
        &["apiVersion", "kind", "metadata", "spec"],
        json!({
            "apiVersion": {"const": API_VERSION},
            "kind": {"const": KIND},
            "metadata": closed(&["namespace", "name"], json!({"namespace": name, "name": name})),
            "extends": {"type": "string", "pattern": format!("^{NAME}/{NAME}$")},
            "spec": spec,
        }),
    );
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "Agent Profile".into();
    schema
}
