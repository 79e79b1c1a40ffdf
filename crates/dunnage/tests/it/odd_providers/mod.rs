//! Providers that are smaller, stricter or odder than their config says.

mod complaints;
mod counting;
mod ollama;
mod overflow;
mod probe;
mod real_servers;
mod strict;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::provider::Provider;
use crate::support::setups::{config, prose};

const CHAT_PATH: &str = "/v1/chat/completions";

/// One alias, `m`.
fn home(provider: &Provider, api: &str, settings: &str) -> Home {
    Home::new().config(&config(provider, api, &[("m", settings)]))
}

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// A client's request with about `tokens` of history, in exchanges of 200.
fn conversation(tokens: usize) -> Value {
    let mut messages = vec![says("system", "Sign as Wren.")];
    for _ in 0..tokens / 200 {
        messages.extend([says("user", &prose(100)), says("assistant", &prose(100))]);
    }
    messages.push(says("user", "And now?"));
    json!({"model": "m", "messages": messages})
}

fn inspect(home: &Home) -> Value {
    home.run(&["debug", "context", "--model", "m", "--json"]).succeeds().json()
}
