//! Reads a request within the gateway's limits.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use axum::extract::Request as HttpRequest;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_ENCODING;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Gateway;
use super::access::Client;
use super::rejection::Rejection;

const MIB: usize = 1 << 20;
/// A million tokens of text are about 4 MiB, and providers take up to 50 MiB with images.
const MOST_BYTES: usize = 128 * MIB;
/// A request takes one place for each MiB that it has begun, so this bounds their memory too.
const PLACES: usize = 1024;
const UPLOAD_TIME: Duration = Duration::from_secs(120);
const DISCARD_TIME: Duration = Duration::from_secs(5);
/// From this size on, counting text that is new takes long enough for others to notice.
const LARGE_BYTES: usize = MIB / 4;

pub(super) struct Capacity(Arc<Semaphore>);

impl Capacity {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(PLACES)))
    }

    fn take(&self, places: usize) -> Result<OwnedSemaphorePermit, Rejection> {
        self.0.clone().try_acquire_many_owned(places as u32).map_err(|_| {
            let message =
                format!("the gateway holds {PLACES} requests or MiB at once, and is full");
            Rejection::new(429, "TOO_MANY_REQUESTS", message)
        })
    }
}

/// A request that was admitted and read. It holds its places until it is dropped.
pub(super) struct Posted {
    pub(super) client: Client,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    _places: OwnedSemaphorePermit,
}

impl Posted {
    pub(super) async fn read(gateway: &Gateway, request: HttpRequest) -> Result<Self, Rejection> {
        let (head, body) = request.into_parts();
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut chunks = body.into_data_stream();
        let read = async {
            let client = Client::admit(gateway, &head.headers)?;
            if head.headers.get(CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
                return Err(Rejection::new(415, "INVALID_REQUEST", "send the body uncompressed"));
            }
            let (body, places) = collect(&mut chunks, declared, &gateway.capacity).await?;
            Ok(Self { client, headers: head.headers, body, _places: places })
        };
        let posted = timeout(UPLOAD_TIME, read).await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive in {} seconds", UPLOAD_TIME.as_secs());
            Err(Rejection::new(408, "INVALID_REQUEST", message))
        });
        if posted.is_err() {
            // Closing on a client that is still writing would show it a reset, and not the reason.
            tokio::spawn(timeout(DISCARD_TIME, async move {
                while let Some(Ok(_)) = chunks.next().await {}
            }));
        }
        posted
    }
}

async fn collect(
    chunks: &mut BodyDataStream,
    declared: usize,
    capacity: &Capacity,
) -> Result<(Bytes, OwnedSemaphorePermit), Rejection> {
    let mut places = capacity.take(places_for(declared)?)?;
    // Even one chunk is copied, or its report would keep the connection's larger buffer alive.
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| Rejection::new(400, "INVALID_REQUEST", "the body broke off"))?;
        let lacking = places_for(body.len() + chunk.len())?.saturating_sub(places.num_permits());
        if lacking > 0 {
            places.merge(capacity.take(lacking)?);
        }
        body.reserve(declared.saturating_sub(body.len()));
        body.extend_from_slice(&chunk);
    }
    Ok((body.into(), places))
}

fn places_for(bytes: usize) -> Result<usize, Rejection> {
    if bytes > MOST_BYTES {
        let message = format!("the body is larger than the limit of {} MiB", MOST_BYTES / MIB);
        return Err(Rejection::new(413, "REQUEST_TOO_LARGE", message));
    }
    Ok(bytes.div_ceil(MIB).max(1))
}

/// Does the work for a body of `bytes`. While it computes for a large one, another thread takes over
/// the requests that would have waited for this one.
pub(super) async fn without_holding_up<T>(
    bytes: usize,
    mut work: Pin<&mut impl Future<Output = T>>,
) -> T {
    std::future::poll_fn(|task| match bytes < LARGE_BYTES {
        true => work.as_mut().poll(task),
        false => tokio::task::block_in_place(|| work.as_mut().poll(task)),
    })
    .await
}
