//! Anthropic's `count_tokens`: the size of a request as it would be sent. No model is called.

use std::pin::pin;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use dunnage_core::fit::{FitError, Wishes};
use dunnage_core::wire::Dialect;
use dunnage_engine::Error;
use dunnage_engine::context::Mode;
use serde_json::json;

use super::body::{Posted, without_holding_up};
use super::rejection::{Rejection, json};
use super::visit::Visit;
use super::{Gateway, Role};

pub(super) async fn handle(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let mut visit = Visit::begin(gateway.clone(), Dialect::Anthropic, "messages/count_tokens");
    let counted = async {
        let posted = Posted::read(&gateway, request).await?;
        let counting = pin!(count(gateway.role, &posted, &mut visit));
        without_holding_up(posted.body.len(), counting).await
    };
    match counted.await {
        Ok(tokens) => {
            visit.end(None, None);
            json(200, json!({"input_tokens": tokens}).to_string())
        }
        Err(rejection) => visit.reject(rejection),
    }
}

async fn count(role: Role, posted: &Posted, visit: &mut Visit) -> Result<usize, Rejection> {
    if role == Role::Observe {
        let request = visit.dialect.decode_request(posted.body.clone())?;
        let engine = &posted.client.engine;
        let tokenizer = &engine.config().alias(Some(&request.model))?.tokenizer;
        return Ok(engine.counter(tokenizer).await?.request(&request).tokens);
    }
    let context = visit.context(posted).await?;
    match context.prepare(Mode::Inspect, Wishes::default()).await {
        Ok(mut prepared) => Ok(prepared.take_report().tokens),
        // Clients count in order to learn that something is too large.
        Err(Error::Fit(FitError::ContextExceedsWindow(overflow))) => {
            Ok(overflow.fixed + overflow.conversation)
        }
        Err(error) => Err(error.into()),
    }
}
