//! Reads the names and arguments of written calls, and checks them against a tool's schema.

use serde_json::{Map, Value};

use super::scanner::Written;
use super::syntax::Shape;
use crate::pattern;
use crate::request::Tool;

/// Gemma's quotation mark.
const GEMMA_QUOTE: &str = "<|\"|>";
const ARGUMENT_TAGS: [&str; 5] =
    ["parameter>", "<parameter=", "parameter name=\"", "arg_key>", "arg_value>"];
const DEEPEST_BRACES: usize = 32;

pub(super) struct Parsed {
    pub(super) name: String,
    pub(super) arguments: Map<String, Value>,
    /// The syntax cannot tell the number 7 from the text "7", so the schema has to.
    is_untyped: bool,
}

impl Written {
    /// `None` if it is broken.
    pub(super) fn calls(&self) -> Option<Vec<Parsed>> {
        let text = &self.text[..self.end?];
        let calls: Option<Vec<Parsed>> = match self.syntax.shape {
            Shape::Objects => {
                let value = json_at(self.body())?;
                let listed = value.get("tool_uses").unwrap_or(&value);
                listed
                    .as_array()
                    .map_or(std::slice::from_ref(listed), Vec::as_slice)
                    .iter()
                    .map(from_object)
                    .collect()
            }
            Shape::NameThenJson(name) => {
                let call = |found: regex::Captures| {
                    typed(&found[1], json_at(&text[found.get(0)?.end()..])?)
                };
                pattern(name).captures_iter(text).map(call).collect()
            }
            Shape::Tags(name, argument) => {
                let (name, argument) = (pattern(name), pattern(argument));
                let call = |(found, body): (regex::Captures, &str)| {
                    let pairs = argument
                        .captures_iter(body)
                        .map(|pair| (pair[1].trim().to_owned(), pair[2].into()));
                    let arguments: Map<String, Value> = pairs.collect();
                    // These syntaxes have no escapes, so a stray tag means that some value is not what was meant.
                    let between = argument.replace_all(body, "");

                    let is_sound = !arguments
                        .values()
                        .filter_map(Value::as_str)
                        .chain([&*between])
                        .any(|text| ARGUMENT_TAGS.iter().any(|tag| text.contains(tag)));
                    is_sound.then(|| Parsed {
                        name: found[1].to_owned(),
                        arguments,
                        is_untyped: true,
                    })
                };
                name.captures_iter(text).zip(name.split(text).skip(1)).map(call).collect()
            }
            Shape::Braces => {
                let (name, _) = text.split_once("call:")?.1.split_once('{')?;
                let Value::Object(arguments) = braces(&mut &text[text.find('{')?..], 0)? else {
                    return None;
                };
                Some(vec![Parsed { name: name.to_owned(), arguments, is_untyped: true }])
            }
        };
        calls.filter(|calls| !calls.is_empty())
    }

    /// The call without its wrapping, which a model may add to what it copies.
    pub(super) fn body(&self) -> &str {
        let text = &self.text[..self.end.unwrap_or(self.text.len())];
        match self.syntax.shape {
            Shape::Objects => {
                let start = text.find('{').unwrap_or(0);
                let before = text[..start].trim_end();
                &text[if before.ends_with('[') { before.len() - 1 } else { start }..]
            }
            _ => text,
        }
    }
}

fn json_at(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

fn from_object(call: &Value) -> Option<Parsed> {
    let call = call.get("function").filter(|inner| inner.is_object()).unwrap_or(call);
    let name = call.get("name").or(call.get("recipient_name"))?.as_str()?;
    let arguments = match call.get("arguments").or(call.get("parameters")) {
        Some(Value::String(encoded)) => json_at(encoded)?,
        arguments => arguments.cloned().unwrap_or(Map::new().into()),
    };
    typed(name.strip_prefix("functions.").unwrap_or(name), arguments)
}

fn typed(name: &str, arguments: Value) -> Option<Parsed> {
    let Value::Object(arguments) = arguments else { return None };
    Some(Parsed { name: name.to_owned(), arguments, is_untyped: false })
}

/// Reads one value of `{k:<|"|>v<|"|>,n:7,list:[a,b]}` off the front of `rest`.
fn braces(rest: &mut &str, depth: usize) -> Option<Value> {
    *rest = rest.trim_start();
    if let Some(quote) = [GEMMA_QUOTE, "\""].into_iter().find(|quote| rest.starts_with(quote)) {
        let (text, after) = rest[quote.len()..].split_once(quote)?;
        *rest = after;
        return Some(text.into());
    }
    let Some(close) = [('{', '}'), ('[', ']')]
        .into_iter()
        .find(|(open, _)| rest.starts_with(*open))
        .map(|(_, close)| close)
    else {
        let (word, after) = rest.split_at(rest.find([',', '}', ']'])?);
        *rest = after;
        return Some(serde_json::from_str(word).unwrap_or_else(|_| word.trim().into()));
    };
    *rest = rest.get(1..).filter(|_| depth < DEEPEST_BRACES)?;
    let (mut fields, mut items) = (Map::new(), Vec::new());
    while !rest.trim_start().starts_with(close) {
        if close == '}' {
            let (key, after) = rest.split_once(':')?;
            *rest = after;
            fields.insert(key.trim().trim_matches('"').to_owned(), braces(rest, depth + 1)?);
        } else {
            items.push(braces(rest, depth + 1)?);
        }
        *rest = rest.trim_start();
        *rest = rest.strip_prefix(',').or(rest.starts_with(close).then_some(*rest))?;
    }
    *rest = &rest.trim_start()[1..];
    Some(if close == '}' { fields.into() } else { items.into() })
}

impl Parsed {
    /// Its arguments, if `tool` would take them.
    pub(super) fn arguments_for(self, tool: &Tool) -> Option<Value> {
        let schema: Value = tool.parameters.as_ref()?.parse().ok()?;
        let mut arguments = self.arguments;
        for (name, value) in arguments.iter_mut().filter(|_| self.is_untyped) {
            let wanted = &schema["properties"][name];
            let takes_text = [&wanted["type"], &wanted["anyOf"]]
                .iter()
                .any(|kinds| kinds.to_string().contains("\"string\""));
            match &*value {
                Value::String(text) if !takes_text && wanted.is_object() => {
                    *value = serde_json::from_str(text).unwrap_or(value.clone())
                }
                Value::Number(_) | Value::Bool(_) if wanted["type"] == "string" => {
                    *value = value.to_string().into()
                }
                _ => {}
            }
        }
        Some(arguments.into()).filter(|arguments| passes(schema, arguments))
    }
}

fn passes(schema: Value, arguments: &Value) -> bool {
    const NAME: &str = "urn:dunnage:tool";
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    // A client's schema must not have us read the files that it refers to.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let compiled = compiler
        .add_resource(NAME, schema)
        .ok()
        .and_then(|()| compiler.compile(NAME, &mut schemas).ok());
    compiled.is_some_and(|index| schemas.validate(arguments, index).is_ok())
}
