//! What the gateway says about itself: its models, its health and its paths.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::Response;
use dunnage_engine::config::Alias;
use dunnage_engine::session::MAIN_AGENT;
use serde_json::{Map, Value, json};

use super::access::Client;
use super::rejection::{Rejection, dialect_of, json};
use super::{Gateway, Role};

/// OpenAI's list and Anthropic's share no field that they disagree on, so one body is both.
pub(super) async fn models(client: Client) -> Response {
    let aliases = client.engine.config().aliases();
    let list = json!({
        "object": "list",
        "data": aliases.iter().map(describe).collect::<Value>(),
        "has_more": false,
        "first_id": aliases.first().map(|alias| &alias.name),
        "last_id": aliases.last().map(|alias| &alias.name),
    });
    json(200, list.to_string())
}

pub(super) async fn model(
    client: Client,
    headers: HeaderMap,
    Path(name): Path<String>,
) -> Response {
    match client.engine.config().alias(Some(&name)) {
        Ok(alias) => json(200, describe(alias).to_string()),
        Err(error) => Rejection::from(error).response(dialect_of(&headers)),
    }
}

fn describe(alias: &Alias) -> Value {
    json!({
        "id": alias.name,
        "object": "model",
        "created": 0,
        "owned_by": "dunnage",
        "type": "model",
        "display_name": alias.name,
        "created_at": "1970-01-01T00:00:00Z",
        "context_window": alias.policy.window.as_ref().map(|window| window.value),
    })
}

impl Gateway {
    /// What is wrong, by the part that it is wrong with.
    pub(super) fn problems(&self) -> Map<String, Value> {
        let engine = &self.config.current().engine;
        let config = engine.config();
        let broken_pack =
            config.aliases().iter().find_map(|alias| config.agent_profile(alias, MAIN_AGENT).err());
        let pack = broken_pack.map(|broken| broken.to_string());
        let parts = [
            ("config", self.config.problem()),
            ("agentProfile", pack),
            ("store", engine.store_problem()),
        ]
        .into_iter();
        parts.filter_map(|(part, problem)| Some((part.to_owned(), problem?.into()))).collect()
    }
}

/// A degraded gateway still serves, so a load balancer is told 200. It needs no key, but the
/// reasons name files and hosts, and do.
pub(super) async fn health(
    State(gateway): State<Arc<Gateway>>,
    client: Result<Client, Response>,
) -> Response {
    let problems = gateway.problems();
    let mut health = json!({"status": if problems.is_empty() { "ok" } else { "degraded" }});
    if client.is_ok() {
        health["version"] = env!("CARGO_PKG_VERSION").into();
        health["observing"] = (gateway.role == Role::Observe).into();
        health["problems"] = problems.into();
    }
    json(200, health.to_string())
}

pub(super) async fn no_such_path(headers: HeaderMap) -> Response {
    let message =
        "no such path. Requests go to /v1/chat/completions, /v1/responses or /v1/messages";
    Rejection::new(404, "UNKNOWN_PATH", message).response(dialect_of(&headers))
}
