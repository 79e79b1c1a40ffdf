//! Errors, in the shape from which each dialect's SDKs raise their usual exceptions.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use dunnage_core::reply::Failure;
use dunnage_core::wire::Dialect;
use dunnage_engine::Error;
use dunnage_engine::provider::{ProviderError, Refusal};

/// Why no reply began.
pub(super) enum Rejection {
    Ours(Failure),
    Providers(Box<Refusal>),
}

impl Rejection {
    pub(super) fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self::Ours(Failure::new(status, code, message))
    }

    pub(super) fn failure(&self) -> &Failure {
        match self {
            Self::Ours(failure) => failure,
            Self::Providers(refusal) => &refusal.failure,
        }
    }

    pub(super) fn response(self, dialect: Dialect) -> Response {
        match self {
            Self::Ours(failure) => {
                let mut response = json(failure.status, dialect.encode_error(&failure));
                let advice = match failure.status {
                    401 => Some((WWW_AUTHENTICATE, r#"Basic realm="Dunnage""#)),
                    429 => Some((RETRY_AFTER, "1")),
                    _ => None,
                };
                let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
                response.headers_mut().extend(advice);
                response
            }
            Self::Providers(refusal) => {
                let mut response = json(refusal.failure.status, refusal.body_for(dialect));
                response.headers_mut().extend(refusal.retry_headers);
                response
            }
        }
    }
}

impl<E: Into<Error>> From<E> for Rejection {
    fn from(error: E) -> Self {
        match error.into() {
            Error::Provider(ProviderError::Refused(refusal)) => Self::Providers(refusal),
            error => Self::Ours(error.failure()),
        }
    }
}

/// The dialect of a client at a path that all dialects share.
pub(super) fn dialect_of(headers: &HeaderMap) -> Dialect {
    if headers.contains_key("anthropic-version") { Dialect::Anthropic } else { Dialect::Chat }
}

pub(super) fn json(status: u16, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into().into());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
