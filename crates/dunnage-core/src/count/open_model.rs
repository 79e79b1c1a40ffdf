//! Exact counts for an open model: its chat template, rendered as llama.cpp renders it, through its tokenizer.

use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, ErrorKind};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};
use serde_json::{Value, json};
use tokenizers::{EncodeOptions, Override, Tokenizer};

use super::{Count, function_json, media};
use crate::request::{Content, Part, Request, Role};

const DEFAULT_TEMPLATE: &str = "default";
/// Some models have a second template for requests with tools.
const TOOL_TEMPLATE: &str = "tool_use";
/// A template comes from a stranger, so it may run only this many instructions.
const TEMPLATE_FUEL: u64 = 200_000_000;

#[derive(Debug, thiserror::Error)]
#[error("the tokenizer {name} has a bad {file}: {problem}")]
pub struct TokenizerError {
    name: String,
    file: &'static str,
    problem: String,
}

pub struct OpenModel {
    name: String,
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    first_token: String,
}

impl OpenModel {
    /// Takes the contents of `tokenizer.json`, `tokenizer_config.json` and `chat_template.jinja`.
    /// Without a template in either of the last two, a request's count is an estimate.
    pub fn new(
        name: &str,
        tokenizer: &[u8],
        config: Option<&str>,
        template: Option<&str>,
    ) -> Result<Self, TokenizerError> {
        let bad = |file, problem: &dyn std::fmt::Display| TokenizerError {
            name: name.to_owned(),
            file,
            problem: problem.to_string(),
        };
        let tokenizer =
            tokenizers::from_bytes(tokenizer).map_err(|error| bad("tokenizer.json", &error))?;
        let config: Value = serde_json::from_str(config.unwrap_or("{}"))
            .map_err(|error| bad("tokenizer_config.json", &error))?;
        let templates =
            environment(&config, template).map_err(|error| bad("chat template", &error))?;
        Ok(Self {
            name: name.to_owned(),
            tokenizer,
            templates,
            first_token: special_token(&config, "bos_token"),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn text(&self, text: &str) -> usize {
        self.encode(text, false)
    }

    fn encode(&self, text: &str, add_special_tokens: bool) -> usize {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = add_special_tokens;
        options.padding = Override::Off;
        options.truncation = Override::Off;
        // No token is shorter than a byte, so the length is safe for a text that the tokenizer refuses.
        self.tokenizer
            .encode(text, &options)
            .wait()
            .map_or(text.len(), |parts| parts.iter().map(|part| part.len()).sum())
    }

    /// `None` if there is no template, or if it refuses the request.
    pub(super) fn request(&self, request: &Request) -> Option<Count> {
        let for_tools =
            self.templates.get_template(TOOL_TEMPLATE).ok().filter(|_| !request.tools.is_empty());
        let template = for_tools.or_else(|| self.templates.get_template(DEFAULT_TEMPLATE).ok())?;

        let mut chat = Chat { messages: Vec::new(), media: Count::exact(0) };
        if !request.system.is_empty() {
            let blocks: Vec<&str> =
                request.system.iter().map(|block| block.text.as_str()).collect();
            chat.messages.push(json!({"role": "system", "content": blocks.join("\n\n")}));
        }
        request.messages.iter().for_each(|message| chat.add(message.content()));
        // A final assistant message stays open: the model goes on from its last word.
        let prefill = chat
            .messages
            .pop_if(|last| last["role"] == "assistant" && last.get("tool_calls").is_none());

        let mut context = json!({"messages": chat.messages, "add_generation_prompt": true});
        if !request.tools.is_empty() {
            context["tools"] = request.tools.iter().map(function_json).collect();
        }
        let mut text = template.render(Serde(context)).ok()?;
        text.extend(prefill.as_ref().and_then(|message| message["content"].as_str()));
        let opened = !self.first_token.is_empty() && text.starts_with(&self.first_token);
        Some(Count::exact(self.encode(&text, !opened)) + chat.media)
    }
}

/// The messages as a template takes them.
struct Chat {
    messages: Vec<Value>,
    media: Count,
}

impl Chat {
    fn add(&mut self, content: &Content) {
        self.add_media(&content.parts);
        for result in content.results() {
            self.messages.push(
                json!({"role": "tool", "content": result.text(), "tool_call_id": result.call_id}),
            );
        }
        if content.role == Role::User
            && content.parts.iter().all(|part| matches!(part, Part::Result(_)))
        {
            return;
        }
        let mut message = json!({"role": content.role, "content": content.text()});
        let calls: Vec<Value> = (content.calls())
            .map(|call| {
                let arguments = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!(call.arguments));
                json!({"type": "function", "function": {"name": call.name, "arguments": arguments}, "id": call.id})
            })
            .collect();
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        for part in &content.parts {
            if let Part::Reasoning(reasoning) = part {
                message["reasoning_content"] = json!(reasoning.text);
            }
        }
        self.messages.push(message);
    }

    fn add_media(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Image(image) => {
                    self.media = self.media + Count::estimate(media::image_tokens(image))
                }
                Part::Result(result) => self.add_media(&result.parts),
                Part::Foreign { .. } => {
                    self.media = self.media + Count::estimate(media::LARGEST_IMAGE)
                }
                _ => {}
            }
        }
    }
}

fn special_token(config: &Value, name: &str) -> String {
    config[name]
        .as_str()
        .or_else(|| config[name]["content"].as_str())
        .unwrap_or_default()
        .to_owned()
}

/// Jinja as Hugging Face sets it up.
fn environment(
    config: &Value,
    template: Option<&str>,
) -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_fuel(Some(TEMPLATE_FUEL));
    environment.add_filter("tojson", python_json);
    environment.add_function("raise_exception", |message: String| -> Result<(), _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    // The core has no clock, and any date takes as many tokens as today's.
    environment.add_function("strftime_now", |format: String| {
        let fields =
            [("%Y", "2025"), ("%m", "11"), ("%d", "26"), ("%B", "November"), ("%b", "Nov")];
        fields.iter().fold(format, |text, (field, value)| text.replace(field, value))
    });
    for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
        environment.add_global(name, special_token(config, name));
    }

    let configured = &config["chat_template"];
    let named = configured.as_array().into_iter().flatten();
    let named =
        named.filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
    for (name, source) in
        named.chain(template.or(configured.as_str()).map(|source| (DEFAULT_TEMPLATE, source)))
    {
        // `generation` marks text for training, and renders as its body.
        let source =
            crate::pattern(r"(\{%-?\s*)generation(\s*-?%\})").replace_all(source, "${1}if true$2");
        environment
            .add_template_owned(name.to_owned(), source.replace("endgeneration", "endif"))?;
    }
    Ok(environment)
}

/// Python's `json.dumps`, whose spaces are tokens too.
fn python_json(value: minijinja::Value, options: Kwargs) -> Result<String, minijinja::Error> {
    let mut text = Vec::new();
    let written = match options.get::<Option<usize>>("indent")? {
        Some(width) => {
            let indent = b" ".repeat(width.min(16));
            value.serialize(&mut serde_json::Serializer::with_formatter(
                &mut text,
                PrettyFormatter::with_indent(&indent),
            ))
        }
        None => value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Spaced)),
    };
    written
        .map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
