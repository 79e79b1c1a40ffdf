//! What the OpenClaw plugin asks. The answers hold the owner's files, so only the owner may ask.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::response::Response;
use dunnage_core::wire::Dialect;
use dunnage_engine::config::OURSELVES;
use dunnage_engine::hooks::{BootstrapFile, HookedTurn};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Gateway;
use super::access::Client;
use super::body::Posted;
use super::rejection::{Rejection, json};
use crate::connect::restricted;
use crate::show::context::{Depth, overview};

/// Each question uses the fields that concern it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    provider: String,
    model: String,
    files: Vec<BootstrapFile>,
    lookup: Value,
    /// What was typed after the chat command.
    words: String,
}

pub(super) async fn handle(
    State(gateway): State<Arc<Gateway>>,
    Path(topic): Path<String>,
    request: Request,
) -> Response {
    match answer(&gateway, &topic, request).await {
        Ok(answer) => json(200, answer.to_string()),
        Err(rejection) => rejection.response(Dialect::Chat),
    }
}

async fn answer(gateway: &Gateway, topic: &str, request: Request) -> Result<Value, Rejection> {
    let Posted { client, body, .. } = Posted::read(gateway, request).await?;
    if !client.identity.is_owner {
        let message = "this needs gateway.ownerKey: run dunnage connect openclaw again";
        return Err(Rejection::new(403, "NOT_THE_OWNER", message));
    }
    let question: Question = serde_json::from_slice(&body)
        .map_err(|error| Rejection::new(400, "INVALID_REQUEST", error.to_string()))?;
    let Client { engine, identity } = &client;
    let Question { provider, model, .. } = &question;
    let turn = || HookedTurn::new(engine, provider, model, &identity.session, identity.privacy);
    Ok(match topic {
        "turn" => {
            // The last good config says nothing of what a broken one was meant to restrict.
            if gateway.config.problem().is_none()
                && let Err(error) = restricted::refresh(engine.config())
            {
                tracing::warn!("{error:#}");
            }
            json!(turn()?.plan()?)
        }
        "files" => json!(turn()?.files(question.files)?),
        "lookup" => turn()?.look_up(&question.lookup).await?.into(),
        "context" => last_context(gateway, &client, &question)?.into(),
        _ => return Err(Rejection::new(404, "UNKNOWN_PATH", "no such question")),
    })
}

fn last_context(
    gateway: &Gateway,
    client: &Client,
    Question { provider, model, words, .. }: &Question,
) -> Result<String, Rejection> {
    if !provider.is_empty() && provider != OURSELVES {
        return Ok(format!(
            "The last turn went straight to {provider}/{model}, so Dunnage did not see the \
             request. /context detail has OpenClaw's own account of it."
        ));
    }
    let Some(kept) = gateway.reports.latest_of(&client.identity) else {
        return Ok("The gateway has seen no turn of this session since it started.".to_owned());
    };
    let report = kept.report();
    let depth = if words.trim() == "detail" { Depth::Detail } else { Depth::List };
    Ok(overview(client.engine.config().alias(Some(&report.alias))?, report, depth))
}
