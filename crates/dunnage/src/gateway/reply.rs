//! A request for a model, from its body to the last byte of its reply.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request as HttpRequest;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use dunnage_core::fit::Wishes;
use dunnage_core::reply::{Failure, Stage};
use dunnage_core::wire::{Dialect, Relay};
use dunnage_engine::context::Context;
use dunnage_engine::exchange::{Exchange, Stages};
use dunnage_engine::provider::Answer;
use futures_util::{Stream, StreamExt};

use super::body::{Posted, without_holding_up};
use super::rejection::{Rejection, json};
use super::visit::Visit;
use super::{Gateway, Role, observe};

/// A reply that has begun.
pub(super) struct Reply<'a> {
    pub(super) is_streamed: bool,
    pub(super) source: Source<'a>,
}

pub(super) enum Source<'a> {
    Fitted(Box<Exchange<'a, Relay<Stages>>>),
    Observed(Box<(Answer, Relay<()>)>),
}

/// An exchange borrows its context, so both live in one generator, which gives these in turn.
enum Part {
    /// All that there is.
    Whole(Response),
    /// The head of a stream, whose chunks follow.
    Head(Response),
    Chunk(Bytes),
}

/// A client that hangs up drops this future or the body that it gave, and with it the provider's call.
pub(super) async fn handle(
    gateway: Arc<Gateway>,
    dialect: Dialect,
    request: HttpRequest,
) -> Response {
    let mut visit = Visit::begin(gateway.clone(), dialect, dialect.path());
    let posted = match Posted::read(&gateway, request).await {
        Ok(posted) => posted,
        Err(rejection) => return visit.reject(rejection),
    };
    let mut parts = Box::pin(answer(gateway.role, posted, visit));
    match parts.next().await {
        Some(Part::Whole(response)) => response,
        Some(Part::Head(head)) => head.map(|_| Body::from_stream(parts.map(Part::into_chunk))),
        _ => Rejection::from(Failure::broken("the reply did not begin")).response(dialect),
    }
}

impl Part {
    fn into_chunk(self) -> Result<Bytes, Infallible> {
        Ok(if let Self::Chunk(chunk) = self { chunk } else { Bytes::new() })
    }
}

fn answer(role: Role, posted: Posted, mut visit: Visit) -> impl Stream<Item = Part> {
    async_stream::stream! {
        let mut context = None;
        let started = {
            let starting = pin!(async {
                match role {
                    Role::Fit => start(&posted, &mut context, &mut visit).await,
                    Role::Observe => Box::pin(observe::start(&posted, &mut visit)).await,
                }
            });
            without_holding_up(posted.body.len(), starting).await
        };
        match started {
            Err(rejection) => yield Part::Whole(visit.reject(rejection)),
            Ok(Reply { is_streamed: true, mut source }) => {
                let head = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")];
                // Without the last, nginx would hold text back.
                yield Part::Head(visit.label((head, [("x-accel-buffering", "no")]).into_response()));
                while let Some(chunk) = source.next(&mut visit).await {
                    yield Part::Chunk(chunk);
                }
            }
            Ok(Reply { mut source, .. }) => {
                let mut body = Bytes::new();
                while let Some(whole) = source.next(&mut visit).await {
                    body = whole;
                }
                yield Part::Whole(visit.label(json(visit.status(), body)));
            }
        }
    }
}

async fn start<'a>(
    posted: &Posted,
    context: &'a mut Option<Context>,
    visit: &mut Visit,
) -> Result<Reply<'a>, Rejection> {
    let context = &*context.insert(visit.context(posted).await?);
    let (request, provider) = (&context.draft().request, context.alias().policy.dialect);
    let stamp = visit.stamp();
    let exchange = Exchange::start(
        context,
        Wishes::default(),
        posted.headers.clone(),
        |stages| stamp.relay(request, provider, stages),
        |account| visit.keep(account, &posted.client.identity),
    );
    Ok(Reply { is_streamed: request.stream, source: Source::Fitted(Box::new(exchange.await?)) })
}

impl Source<'_> {
    /// The next bytes for the client, which are never empty.
    async fn next(&mut self, visit: &mut Visit) -> Option<Bytes> {
        loop {
            let bytes = match self {
                Self::Fitted(exchange) => noted(exchange.next().await?, exchange.sink(), visit),
                Self::Observed(observed) => {
                    let (answer, relay) = &mut **observed;
                    noted(relay.push(answer.next().await?), relay, visit)
                }
            };
            if !bytes.is_empty() {
                return Some(bytes);
            }
        }
    }
}

/// A client may hang up as soon as it has the last bytes, so the end is noted before they leave.
fn noted(bytes: Bytes, relay: &Relay<impl Stage>, visit: &mut Visit) -> Bytes {
    if let Some(outcome) = relay.outcome() {
        visit.end(outcome.as_ref().err(), relay.usage());
    }
    bytes
}
