//! Error bodies.

use bytes::Bytes;
use serde_json::Value;

use crate::json::{Json, Object};
use crate::reply::Failure;
use crate::wire::{Dialect, WireError};

/// Anthropic's names for statuses, by which its SDKs and most others sort errors.
const KINDS: [(u16, &str); 7] = [
    (400, "invalid_request_error"),
    (401, "authentication_error"),
    (403, "permission_error"),
    (404, "not_found_error"),
    (413, "request_too_large"),
    (429, "rate_limit_error"),
    (529, "overloaded_error"),
];

/// Where providers, and the web frameworks in front of them, put an error's text. OpenRouter has
/// the text of the provider behind it in `metadata`.
const MESSAGES: [&str; 7] = [
    "/error/metadata/raw",
    "/error/message",
    "/error",
    "/message",
    "/detail",
    "/detail/0/msg",
    "/0/error/message",
];

impl Dialect {
    /// An error body from which this dialect's SDKs raise their usual exception.
    pub fn encode_error(self, failure: &Failure) -> Bytes {
        Json::from(self.error(failure)).as_bytes().clone()
    }

    pub(crate) fn error(self, failure: &Failure) -> Object {
        let envelope = if self == Self::Anthropic { Object::typed("error") } else { Object::new() };
        envelope.set("error", self.error_details(failure))
    }

    pub(crate) fn error_details(self, failure: &Failure) -> Object {
        let kind = match KINDS.iter().find(|(status, _)| *status == failure.status) {
            Some((_, kind)) => kind,
            None if failure.status < 500 => "invalid_request_error",
            None if self == Self::Anthropic => "api_error",
            None => "server_error",
        };
        let details = Object::typed(kind).set("message", &failure.message);
        match self {
            Self::Anthropic => details.maybe("code", failure.code.as_ref()),
            _ => details.set("param", Value::Null).set("code", failure.code.as_ref()),
        }
    }
}

impl Failure {
    /// Reads an error body in any provider's shape. One that has no known shape is the message.
    pub fn read(status: u16, body: &[u8]) -> Self {
        Self { status, ..Self::read_in_reply(body) }
    }

    /// Reads an error that came after a status of 200, and infers the status that it stands for.
    pub(crate) fn read_in_reply(body: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = MESSAGES
            .iter()
            .find_map(|path| json.pointer(path)?.as_str().filter(|text| !text.is_empty()));
        let error = json.get("error").unwrap_or(&json);
        let code = error["code"].as_str().or(error["type"].as_str());
        let numbered =
            error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
        let named =
            KINDS.iter().find(|(_, kind)| error["type"] == *kind).map(|(status, _)| *status);
        Self {
            status: numbered.or(named).unwrap_or(502),
            code: code.map(str::to_owned),
            message: message
                .map_or_else(|| String::from_utf8_lossy(body).trim().into(), str::to_owned),
        }
    }
}

impl From<WireError> for Failure {
    fn from(error: WireError) -> Self {
        Self::new(400, error.code(), error.to_string())
    }
}
