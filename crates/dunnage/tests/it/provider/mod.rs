//! The provider client and the dialects, against the strict provider.

mod calls;
mod real_llama;
mod relay;
mod shared_requests;
mod stages;
mod strictness;

use dunnage_core::reply::{Reply, Stage};
use dunnage_core::request::{Message, Request, SystemBlock, Tool};
use dunnage_core::wire::{Dialect, Reader, Relay};
use dunnage_engine::provider::{Answer, Endpoint, ProviderError};
use serde_json::json;

fn endpoint(url: &str, dialect: Dialect) -> Endpoint {
    Endpoint {
        provider: "strict".into(),
        base_url: url.into(),
        dialect,
        api_key: None,
        headers: Vec::new(),
    }
}

/// A first turn, as the agent would write it.
fn question(stream: bool) -> Request {
    Request {
        model: "small".into(),
        system: vec![SystemBlock::new("Be brief.")],
        messages: vec![Message::user("What is in a.md?")].into(),
        tools: vec![Tool::new("read", "Reads a file", json!({"type": "object", "properties": {}}))],
        reply_limit: Some(32),
        stream,
        ..Request::default()
    }
}

/// The same request, once a client of the gateway has sent it.
fn from_client(client: Dialect, request: &Request) -> Request {
    client.decode_request(client.encode_request(request).unwrap()).unwrap()
}

async fn send(endpoint: &Endpoint, request: &Request) -> Result<Answer, ProviderError> {
    endpoint.send(endpoint.dialect.encode_request(request).unwrap()).await
}

async fn ask(endpoint: &Endpoint, request: &Request) -> Reply {
    send(endpoint, request).await.unwrap().reply((), |_| {}).await.unwrap()
}

/// What the client gets, with the request sent again for as long as the stage keeps the finish.
async fn relay(endpoint: &Endpoint, request: &Request, stage: impl Stage) -> String {
    let mut relay = Relay::new(request, endpoint.dialect, "ours", 7, stage);
    let mut sent = Vec::new();
    while relay.outcome().is_none() {
        match send(endpoint, request).await {
            Ok(mut answer) => {
                while let Some(pieces) = answer.next().await {
                    sent.extend(relay.push(pieces));
                }
            }
            Err(error) => sent.extend(relay.fail(error.failure())),
        }
    }
    String::from_utf8(sent).unwrap()
}

/// What a client makes of a reply, or the error's message.
fn read(client: Dialect, reply: &str) -> Result<Reply, String> {
    let (mut reader, mut accumulator) =
        (Reader::new(client), dunnage_core::reply::Accumulator::default());
    let pieces = reader.read(reply.as_bytes()).into_iter().chain(reader.end(None));
    let outcome =
        pieces.flat_map(|piece| piece.into_events()).find_map(|event| accumulator.push(event));
    outcome.unwrap().map_err(|failure| failure.message)
}

/// Every dialect, streamed and not.
fn ways() -> impl Iterator<Item = (Dialect, bool)> {
    Dialect::ALL.into_iter().flat_map(|dialect| [(dialect, true), (dialect, false)])
}
