//! Takes out of tools' schemas what an endpoint refuses. A schema only ever gets looser, and the
//! names of arguments are never mistaken for keywords.

use std::mem;

use serde_json::{Map, Value, json};

use super::{Quirk, Quirks};
use crate::request::Tool;

/// llama.cpp writes a bound out as so many repetitions, and refuses this many.
const MOST_REPETITIONS: u64 = 2_000;
const BOUNDS: [&str; 4] = ["maxLength", "minLength", "maxItems", "minItems"];

/// Gemini takes a subset of OpenAPI's schema, and refuses a field outside it. This is that subset,
/// less `format`, of which it knows few values.
const GEMINI: [&str; 20] = [
    "anyOf",
    "default",
    "description",
    "enum",
    "example",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "nullable",
    "pattern",
    "properties",
    "required",
    "title",
    "type",
];

const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Keywords whose value is a schema or a list of them, and those whose value names schemas.
const NESTING: [&str; 12] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
];
const NAMING: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

/// References may go round in circles, or double at each step. Past these, one accepts anything.
const MOST_REFERENCES: usize = 256;
const DEEPEST_REFERENCES: usize = 8;

/// Where each dialect keeps a tool's schema.
const PLACES: [&str; 3] = ["/function/parameters", "/parameters", "/input_schema"];

/// Says whether any tool changed. The others keep their bytes.
pub(super) fn clean(tools: &mut [Tool], quirks: &Quirks) -> bool {
    let profiles = [Quirk::GrammarSchemas, Quirk::GeminiSchemas, Quirk::FlatSchemas];
    if quirks.schema_keywords.is_empty() && !profiles.into_iter().any(|quirk| quirks.has(quirk)) {
        return false;
    }
    tools.iter_mut().filter_map(|tool| clean_tool(tool, quirks)).count() > 0
}

fn clean_tool(tool: &mut Tool, quirks: &Quirks) -> Option<()> {
    let root: Value = tool.parameters.as_ref()?.parse().ok()?;
    let mut schema = root.clone();
    let mut cleaner = Cleaner { quirks, root: &root, references: 0, open: Vec::new() };
    if quirks.has(Quirk::FlatSchemas) {
        cleaner.flatten(schema.as_object_mut()?);
    }
    cleaner.clean(&mut schema);
    if schema == root {
        return None;
    }
    tool.parameters = Some((&schema).into());
    if let Some(source) = &mut tool.source {
        let mut declared: Value = source.json.parse().ok()?;
        let place = PLACES.into_iter().find(|place| declared.pointer(place).is_some())?;
        *declared.pointer_mut(place)? = schema;
        source.json = declared.into();
    }
    Some(())
}

struct Cleaner<'a> {
    quirks: &'a Quirks,
    root: &'a Value,
    references: usize,
    /// The references that are being written out.
    open: Vec<String>,
}

impl Cleaner<'_> {
    fn clean(&mut self, schema: &mut Value) {
        let fields = match schema {
            Value::Object(fields) => fields,
            Value::Array(list) => return list.iter_mut().for_each(|item| self.clean(item)),
            _ => return,
        };
        let depth = self.open.len();
        let is_gemini = self.quirks.has(Quirk::GeminiSchemas);
        if is_gemini || self.quirks.schema_keywords.contains("$ref") {
            self.write_out_references(fields);
        }
        if is_gemini {
            in_geminis_words(fields);
        }
        fields.retain(|keyword, value| !self.is_refused(keyword, value));
        for (keyword, value) in fields {
            match value {
                Value::Object(named) if NAMING.contains(&keyword.as_str()) => {
                    named.values_mut().for_each(|schema| self.clean(schema));
                }
                _ if NESTING.contains(&keyword.as_str()) => self.clean(value),
                _ => {}
            }
        }
        self.open.truncate(depth);
    }

    fn is_refused(&self, keyword: &str, value: &Value) -> bool {
        let is_too_many = BOUNDS.contains(&keyword) && value.as_u64() >= Some(MOST_REPETITIONS);
        self.quirks.schema_keywords.contains(keyword)
            || self.quirks.has(Quirk::GrammarSchemas) && (keyword == "pattern" || is_too_many)
            || self.quirks.has(Quirk::GeminiSchemas) && !GEMINI.contains(&keyword)
    }

    fn write_out_references(&mut self, fields: &mut Map<String, Value>) {
        while let Some(Value::String(reference)) = fields.shift_remove("$ref") {
            self.references += 1;
            let target = reference.strip_prefix('#').and_then(|path| self.root.pointer(path));
            let may_follow = self.references <= MOST_REFERENCES
                && self.open.len() < DEEPEST_REFERENCES
                && !self.open.contains(&reference);
            let target = target.and_then(Value::as_object).into_iter().flatten();
            for (keyword, value) in target.filter(|(keyword, _)| may_follow || *keyword == "type") {
                fields.entry(keyword).or_insert_with(|| value.clone());
            }
            self.open.push(reference);
        }
    }

    /// One object with the arguments of every choice. It requires what all of them require.
    fn flatten(&mut self, fields: &mut Map<String, Value>) {
        for keyword in CHOICES {
            let Some(Value::Array(mut choices)) = fields.shift_remove(keyword) else { continue };
            for choice in choices.iter_mut().filter_map(Value::as_object_mut) {
                self.write_out_references(choice);
                self.open.clear();
            }
            let mut properties = fields.get("properties").and_then(Value::as_object).cloned();
            let offered = choices.iter().filter_map(|choice| choice["properties"].as_object());
            for (name, schema) in offered.flatten() {
                let known = properties.get_or_insert_default().entry(name);
                let known = known.or_insert_with(|| schema.clone());
                if known != schema {
                    match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                        Some(others) => others.push(schema.clone()),
                        None => *known = json!({"anyOf": [mem::take(known), schema]}),
                    }
                }
            }
            let names = |list: Option<&Value>| list.and_then(Value::as_array).cloned();
            let lists: Vec<_> = choices.iter().map(|it| names(it.get("required"))).collect();
            let mut required = names(fields.get("required")).unwrap_or_default();
            for name in lists.iter().flatten().flatten() {
                let is_in_all = lists.iter().all(|list| list.iter().flatten().any(|it| it == name));
                if (keyword == "allOf" || is_in_all) && !required.contains(name) {
                    required.push(name.clone());
                }
            }
            fields.insert("type".into(), "object".into());
            fields.extend(properties.map(|properties| ("properties".into(), properties.into())));
            fields.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
        }
    }
}

/// Says in Gemini's subset what would otherwise be lost with its keyword.
fn in_geminis_words(fields: &mut Map<String, Value>) {
    if let Some(text) = fields.shift_remove("const").filter(Value::is_string) {
        fields.insert("enum".into(), json!([text]));
    }
    if let Some(choices) = fields.shift_remove("oneOf") {
        fields.entry("anyOf").or_insert(choices);
    }
    if let Some(Value::Array(types)) = fields.get("type").cloned() {
        let (null, others): (Vec<_>, Vec<_>) = types.into_iter().partition(|kind| kind == "null");
        fields.shift_remove("type");
        fields.extend((!null.is_empty()).then(|| ("nullable".into(), true.into())));
        let (keyword, value) = match others.as_slice() {
            [only] => ("type", only.clone()),
            _ => ("anyOf", others.iter().map(|kind| json!({"type": kind})).collect()),
        };
        fields.entry(keyword).or_insert(value);
    }
}
