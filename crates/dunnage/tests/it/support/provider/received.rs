//! A request as the provider understands it, the same for all three dialects.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::HeaderMap;
use bytes::Bytes;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    Chat,
    Responses,
    Anthropic,
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Self> {
        match path {
            "/v1/chat/completions" => Some(Self::Chat),
            "/v1/responses" => Some(Self::Responses),
            "/v1/messages" => Some(Self::Anthropic),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Received {
    pub api: Api,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
    /// The messages, after the instructions as a `system` turn if they have a field of their own.
    pub turns: Vec<Turn>,
    pub prompt_tokens: usize,
    /// The error that the rules gave it.
    pub rejection: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Turn {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Hash)]
pub(crate) enum Block {
    Text(String),
    Image,
    Call {
        id: String,
        name: String,
        arguments: String,
    },
    Result {
        id: String,
        blocks: Vec<Block>,
    },
    Thinking {
        text: String,
        signature: String,
    },
    /// A block of a type that the dialect does not have.
    Unknown(String),
}

impl Received {
    pub(super) fn read(api: Api, headers: HeaderMap, bytes: Bytes) -> Self {
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let (instructions, history) = match api {
            Api::Chat => (&Value::Null, &body["messages"]),
            Api::Responses => (&body["instructions"], &body["input"]),
            Api::Anthropic => (&body["system"], &body["messages"]),
        };
        let turn = |role: &str, content| Turn { role: role.into(), blocks: blocks(api, content) };
        let mut turns =
            Vec::from_iter((!instructions.is_null()).then(|| turn("system", instructions)));
        turns.extend(history.is_string().then(|| turn("user", history)));
        for message in list(history) {
            let turn = read_turn(api, message);
            match turns.last_mut() {
                // In Responses, one reply is several items.
                Some(last)
                    if api == Api::Responses
                        && last.role == "assistant"
                        && turn.role == "assistant" =>
                {
                    last.blocks.extend(turn.blocks);
                }
                _ => turns.push(turn),
            }
        }
        Self { api, headers, bytes, body, turns, prompt_tokens: 0, rejection: None }
    }

    /// The text of every turn in this role, a line apart. Results count as `tool` in every dialect.
    pub(crate) fn text_of(&self, role: &str) -> String {
        let blocks = self.turns.iter().flat_map(|turn| {
            turn.blocks.iter().flat_map(move |block| match block {
                Block::Result { blocks, .. } if role == "tool" => blocks.as_slice(),
                _ if turn.role == role => std::slice::from_ref(block),
                _ => &[],
            })
        });
        let texts = blocks.filter_map(|block| {
            if let Block::Text(text) = block { Some(text.as_str()) } else { None }
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn tool_names(&self) -> Vec<String> {
        let declared = |tool: &Value| {
            text(&if self.api == Api::Chat { &tool["function"] } else { tool }["name"])
        };
        list(&self.body["tools"]).iter().map(declared).collect()
    }

    pub(crate) fn reply_limit(&self) -> Option<usize> {
        let names = ["max_completion_tokens", "max_tokens", "max_output_tokens"];
        names.iter().find_map(|name| self.body[name].as_u64()).map(|limit| limit as usize)
    }
}

/// All that precedes a thinking block, which its signature covers: the tools and every block but
/// earlier thinking. Cache markers are no part of it.
#[derive(Clone)]
pub(super) struct Prefix(DefaultHasher);

impl Prefix {
    pub(super) fn new(request: &Received) -> Self {
        let mut hasher = DefaultHasher::new();
        for tool in list(&request.body["tools"]) {
            ["name", "description", "input_schema"]
                .map(|field| tool[field].to_string())
                .hash(&mut hasher);
        }
        Self(hasher)
    }

    pub(super) fn extend(&mut self, turn: &Turn) {
        for block in turn.blocks.iter().filter(|block| !matches!(block, Block::Thinking { .. })) {
            (&turn.role, block).hash(&mut self.0);
        }
    }

    pub(super) fn sign(mut self, thinking: &str) -> String {
        thinking.hash(&mut self.0);
        format!("sig{:016x}", self.0.finish())
    }
}

fn read_turn(api: Api, message: &Value) -> Turn {
    let result = |id: &str, content: &str| Block::Result {
        id: text(&message[id]),
        blocks: blocks(api, &message[content]),
    };
    let call = |id: &Value, function: &Value| Block::Call {
        id: text(id),
        name: text(&function["name"]),
        arguments: text(&function["arguments"]),
    };
    let (role, blocks) =
        match (api, message["type"].as_str().unwrap_or("message"), message["role"].as_str()) {
            (Api::Chat, _, Some("tool")) => ("tool", vec![result("tool_call_id", "content")]),
            (Api::Responses, "function_call_output", _) => {
                ("tool", vec![result("call_id", "output")])
            }
            (Api::Responses, "function_call", _) => {
                ("assistant", vec![call(&message["call_id"], message)])
            }
            (Api::Responses, "reasoning", _) => {
                let (said, signature) =
                    (text(&message["summary"][0]["text"]), text(&message["encrypted_content"]));
                ("assistant", vec![Block::Thinking { text: said, signature }])
            }
            (_, _, role) => {
                let mut said = blocks(api, &message["content"]);
                said.extend(
                    list(&message["tool_calls"])
                        .iter()
                        .map(|made| call(&made["id"], &made["function"])),
                );
                (role.unwrap_or_default(), said)
            }
        };
    let role = if role == "developer" && api != Api::Anthropic { "system" } else { role };
    Turn { role: role.into(), blocks }
}

fn blocks(api: Api, content: &Value) -> Vec<Block> {
    let read = |block: &Value| match (api, block["type"].as_str().unwrap_or_default()) {
        (Api::Chat | Api::Anthropic, "text") | (Api::Responses, "input_text" | "output_text") => {
            Block::Text(text(&block["text"]))
        }
        (Api::Chat, "image_url") | (Api::Responses, "input_image") | (Api::Anthropic, "image") => {
            Block::Image
        }
        (Api::Anthropic, "tool_use") if block["input"].is_object() => Block::Call {
            id: text(&block["id"]),
            name: text(&block["name"]),
            arguments: block["input"].to_string(),
        },
        (Api::Anthropic, "tool_result") => Block::Result {
            id: text(&block["tool_use_id"]),
            blocks: blocks(api, &block["content"]),
        },
        (Api::Anthropic, "thinking") => {
            Block::Thinking { text: text(&block["thinking"]), signature: text(&block["signature"]) }
        }
        (_, kind) => Block::Unknown(kind.into()),
    };
    match content {
        Value::String(text) => vec![Block::Text(text.clone())],
        _ => list(content).iter().map(read).collect(),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
