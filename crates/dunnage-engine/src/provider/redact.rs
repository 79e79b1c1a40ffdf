//! Keeps keys out of errors, since providers echo them.

use std::cmp::Reverse;

use reqwest::Url;

use super::Endpoint;

/// Anything shorter is a placeholder, as local servers take, and hiding it would garble words.
const MIN_KEY_BYTES: usize = 6;

pub(super) struct Redactor(Vec<String>);

impl Redactor {
    pub(super) fn new(endpoint: &Endpoint, url: &Url) -> Self {
        let configured =
            endpoint.api_key.iter().chain(endpoint.headers.iter().map(|(_, value)| value));
        // A header's key may follow a scheme, such as `Bearer`.
        let configured = configured.flat_map(|secret| {
            let value = secret.expose().trim();
            [value, value.rsplit(' ').next().unwrap_or(value)].map(str::to_owned)
        });
        let in_query = url.query_pairs().filter(|(name, _)| !name.contains("version"));
        let in_url =
            in_query.map(|(_, value)| value.into_owned()).chain(url.password().map(str::to_owned));
        Self(configured.chain(in_url).filter(|key| key.len() >= MIN_KEY_BYTES).collect())
    }

    pub(super) fn redact(&self, text: &str) -> String {
        // Some JSON writers escape slashes, which base64 keys hold.
        let mut keys: Vec<_> =
            self.0.iter().flat_map(|key| [key.clone(), key.replace('/', "\\/")]).collect();
        keys.sort_by_key(|key| Reverse(key.len()));
        keys.iter().fold(text.to_owned(), |text, key| text.replace(key, "[redacted]"))
    }
}
