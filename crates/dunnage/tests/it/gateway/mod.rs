//! `dunnage serve`, between a client and the strict provider.

mod access;
mod conversations;
#[cfg(target_os = "linux")]
mod faults;
mod operation;
pub(crate) mod page;
mod real_clients;
mod relay;
mod shared_openclaw;
mod tools;
mod uncounted;

use dunnage_core::reply::{Accumulator, Failure};
use dunnage_core::request::Content;
use dunnage_core::wire::{Dialect, Piece, Reader};
use serde_json::{Value, json};

use crate::support::gateway::{Gateway, Reply};
use crate::support::home::Home;
use crate::support::provider::Provider;
use crate::support::setups::{ANTHROPIC, CHAT, DIALECTS, RESPONSES, config, prose};

const COMPLETIONS: &str = "/v1/chat/completions";

/// An alias `small`, with these settings.
fn home(provider: &Provider, api: &str, settings: &str) -> Home {
    Home::new().config(&config(provider, api, &[("small", settings)]))
}

/// Each dialect, streamed and not.
fn every_client() -> impl Iterator<Item = (&'static str, bool)> {
    DIALECTS.into_iter().flat_map(|api| [(api, false), (api, true)])
}

fn dialect(api: &str) -> Dialect {
    serde_json::from_value(api.into()).unwrap()
}

fn path(api: &str) -> String {
    format!("/v1/{}", dialect(api).path())
}

/// One message to `small`.
fn asking(api: &str, text: &str) -> Value {
    let messages = json!([{"role": "user", "content": text}]);
    match api {
        RESPONSES => json!({"model": "small", "input": messages}),
        ANTHROPIC => json!({"model": "small", "max_tokens": 256, "messages": messages}),
        _ => json!({"model": "small", "messages": messages}),
    }
}

fn hello() -> Value {
    asking(CHAT, "Hello")
}

/// About 4,500 tokens.
fn long_history() -> Value {
    let turn = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": prose(300)});
    with(hello(), json!({"messages": (0..15).map(turn).collect::<Value>()}))
}

fn with(mut body: Value, fields: Value) -> Value {
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body
}

fn tool(api: &str, name: &str, description: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    let function = json!({"name": name, "description": description, "parameters": schema});
    match api {
        RESPONSES => with(function, json!({"type": "function"})),
        ANTHROPIC => json!({"name": name, "description": description, "input_schema": schema}),
        _ => json!({"type": "function", "function": function}),
    }
}

fn send(gateway: &Gateway, api: &str, body: &Value) -> Reply {
    gateway.post(&path(api), body).send()
}

/// What a client makes of a reply, streamed or whole.
fn heard(api: &str, reply: &Reply) -> Result<Content, Failure> {
    if reply.status != 200 {
        return Err(Failure::read(reply.status, reply.body.as_bytes()));
    }
    let mut reader = Reader::new(dialect(api));
    let mut pieces = reader.read(reply.body.as_bytes());
    pieces.extend(reader.end(None));
    let mut accumulator = Accumulator::default();
    let mut events = pieces.into_iter().flat_map(Piece::into_events);
    events.find_map(|event| accumulator.push(event)).unwrap().map(|reply| reply.content)
}

fn called(content: &Content) -> Vec<&str> {
    content.calls().map(|call| call.name.as_str()).collect()
}
