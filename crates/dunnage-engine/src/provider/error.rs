use std::error::Error;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use dunnage_core::reply::Failure;
use dunnage_core::wire::Dialect;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Response, StatusCode};

use super::redact::Redactor;
use super::{Complaint, Endpoint};

/// How much of a refusal's body is read, and for how long.
const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// How much of a provider's message is shown.
const MAX_SHOWN_CHARS: usize = 400;

/// Why no reply began. Each displays as one line, and none holds a key.
#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("provider {provider} cannot be called: {problem}")]
    Misconfigured { provider: String, problem: String },
    #[error("provider {provider} cannot be reached at {address}: {cause}")]
    Unreachable { provider: String, address: String, cause: String },
    #[error(transparent)]
    Refused(Box<Refusal>),
}

impl ProviderError {
    /// The error as a client of the gateway is told it.
    pub fn failure(&self) -> Failure {
        match self {
            Self::Misconfigured { .. } => {
                Failure::new(500, "PROVIDER_MISCONFIGURED", self.to_string())
            }
            Self::Unreachable { .. } => Failure::new(502, "PROVIDER_UNREACHABLE", self.to_string()),
            Self::Refused(refusal) => refusal.failure.clone(),
        }
    }
}

/// A provider's answer with a status other than success.
#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub provider: String,
    /// The status, and the provider's own message.
    pub failure: Failure,
    /// The headers that tell a client when to try again.
    pub retry_headers: HeaderMap,
    /// The body, if it is an error in the provider's dialect.
    body: Option<(Dialect, Bytes)>,
}

impl Refusal {
    pub(super) async fn read(
        endpoint: &Endpoint,
        mut response: Response,
        redactor: &Redactor,
    ) -> Self {
        let status = response.status();
        let is_about_retry =
            |name: &str| name.starts_with(RETRY_AFTER.as_str()) || name == "x-should-retry";
        let retry_headers =
            response.headers().iter().filter(|(name, _)| is_about_retry(name.as_str()));
        let retry_headers =
            retry_headers.map(|(name, value)| (name.clone(), value.clone())).collect();

        let mut body = Vec::new();
        let read = async {
            while body.len() < MAX_BODY_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        // The status is the news. Of a body that stalls, what has come will do.
        let _ = tokio::time::timeout(BODY_TIMEOUT, read).await;
        let body = redactor.redact(&String::from_utf8_lossy(&body));

        let mut failure = Failure::read(status.as_u16(), body.as_bytes());
        failure.message = redactor.redact(&failure.message);
        if status.is_redirection() {
            let message = format!(
                "it redirects ({status}), which is not followed; set baseUrl to the final address"
            );
            failure = Failure::new(502, "PROVIDER_REDIRECTS", message);
        }
        let is_shaped = serde_json::from_str::<serde_json::Value>(&body)
            .is_ok_and(|json| json["error"].is_object());
        let body = is_shaped.then(|| (endpoint.dialect, body.into()));
        Self { provider: endpoint.provider.clone(), failure, retry_headers, body }
    }

    pub fn complaint(&self) -> Option<Complaint> {
        let body = self.body.as_ref().map(|(_, body)| String::from_utf8_lossy(body));
        Complaint::of(&self.failure, &body.unwrap_or_default())
    }

    /// The provider's own body if the client can read it, or else its message in the client's shape.
    pub fn body_for(&self, client: Dialect) -> Bytes {
        match &self.body {
            Some((dialect, body)) if *dialect == client => body.clone(),
            _ => client.encode_error(&self.failure),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure { status, message, .. } = &self.failure;
        let reason =
            StatusCode::from_u16(*status).ok().and_then(|status| status.canonical_reason());
        // A proxy's error page says nothing that its status does not.
        let is_said = !message.is_empty() && !message.starts_with('<');
        let message = if is_said { message } else { reason.unwrap_or("no reason given") };
        write!(
            f,
            "provider {} refused the request ({status}): {}",
            self.provider,
            one_line(message)
        )?;
        match self
            .retry_headers
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse::<u32>().ok())
        {
            Some(seconds) => write!(f, " (retry after {seconds} s)"),
            None => Ok(()),
        }
    }
}

/// A provider's text, made short and harmless to a terminal.
pub(crate) fn one_line(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// The innermost cause. The outer ones only repeat the URL, which may hold a key.
pub(super) fn cause_of(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    match causes.last() {
        _ if error.is_timeout() => "timed out".into(),
        Some(cause) => one_line(&cause.to_string()),
        None => "the connection failed".into(),
    }
}
