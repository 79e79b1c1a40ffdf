//! `--observe`: the fit runs only for its report, and the client's request goes on as it came.

use bytes::Bytes;
use dunnage_core::request::Request;
use dunnage_core::wire::{Dialect, WireError};
use dunnage_engine::config::Alias;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::body::Posted;
use super::rejection::Rejection;
use super::reply::{Reply, Source};
use super::visit::Visit;

/// Anthropic requires a reply limit, which the other dialects let a client leave out.
const USUAL_REPLY_LIMIT: usize = 4_096;

/// As much of a body as is needed to pass it on, even one that a fit would refuse.
#[derive(Deserialize)]
struct Addressed<'a> {
    #[serde(borrow)]
    model: &'a RawValue,
    stream: Option<bool>,
}

pub(super) async fn start(posted: &Posted, visit: &mut Visit) -> Result<Reply<'static>, Rejection> {
    if let Err(rejection) = visit.inspect(posted).await {
        visit.would_refuse(rejection.failure());
    }
    let malformed = |error: serde_json::Error| WireError::Malformed(error.to_string());
    let addressed: Addressed<'_> = serde_json::from_slice(&posted.body).map_err(malformed)?;
    let model: String = serde_json::from_str(addressed.model.get()).map_err(malformed)?;
    let config = posted.client.engine.config();
    let alias = config.alias(Some(&model))?;

    let (client, provider) = (visit.dialect, alias.policy.dialect);
    let (request, body) = if client == provider {
        let stream = addressed.stream.unwrap_or(false);
        let request = Request { origin: Some(client), model, stream, ..Request::default() };
        (request, renamed(&posted.body, addressed.model, &alias.policy.model))
    } else {
        let request = client.decode_request(posted.body.clone())?;
        let body = translated(request.clone(), alias)?;
        (request, body)
    };
    let answer = config.endpoint(alias)?.forward(body, &posted.headers).await?;
    let relay = visit.stamp().relay(&request, provider, ());
    Ok(Reply { is_streamed: request.stream, source: Source::Observed(Box::new((answer, relay))) })
}

/// `body` with `model` in the place of `name`, which is borrowed from it.
fn renamed(body: &[u8], name: &RawValue, model: &str) -> Bytes {
    let start = name.get().as_ptr().addr() - body.as_ptr().addr();
    let model = Value::from(model).to_string();
    [&body[..start], model.as_bytes(), &body[start + name.get().len()..]].concat().into()
}

fn translated(mut request: Request, alias: &Alias) -> Result<Bytes, WireError> {
    let policy = &alias.policy;
    request.model.clone_from(&policy.model);
    if policy.dialect == Dialect::Anthropic {
        request.reply_limit.get_or_insert(policy.max_tokens.unwrap_or(USUAL_REPLY_LIMIT));
    }
    policy.dialect.encode_request_for(&request, &policy.quirks)
}
