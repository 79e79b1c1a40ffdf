use bytes::Bytes;
use dunnage_core::wire::Dialect;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, Url};

use super::error::cause_of;
use super::redact::Redactor;
use super::{Answer, ProviderError, Refusal, http_client};
use crate::secret::Secret;

const ANTHROPIC_VERSION: &str = "2023-06-01";

/// The only headers of a client that reach a provider, and then only one that speaks Anthropic.
const PASSED_ON: [&str; 2] = ["anthropic-beta", "anthropic-version"];

/// Where one provider is reached, with every `${ENV}` expanded.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The provider's name in the config.
    pub provider: String,
    pub base_url: String,
    pub dialect: Dialect,
    pub api_key: Option<Secret>,
    /// Extra headers from the config. They may hold keys.
    pub headers: Vec<(String, Secret)>,
}

impl Endpoint {
    /// Posts a body in this endpoint's dialect, and waits for the reply to begin. Dropping the
    /// future or the [`Answer`] cancels the call.
    pub async fn send(&self, body: Bytes) -> Result<Answer, ProviderError> {
        self.forward(body, &HeaderMap::new()).await
    }

    /// Like [`Endpoint::send`], for a client whose headers may choose features of the API.
    pub async fn forward(
        &self,
        body: Bytes,
        client_headers: &HeaderMap,
    ) -> Result<Answer, ProviderError> {
        let (response, redactor) =
            self.request(self.dialect.path(), Some(body), client_headers).await?;
        Ok(Answer::new(response, self.dialect, redactor))
    }

    /// Posts JSON to another of the provider's paths, and reads the whole reply.
    pub(crate) async fn call(&self, path: &str, body: Bytes) -> Result<Bytes, ProviderError> {
        self.fetch(path, Some(body)).await
    }

    /// Like [`Endpoint::call`], and a GET if there is no body.
    pub(super) async fn fetch(
        &self,
        path: &str,
        body: Option<Bytes>,
    ) -> Result<Bytes, ProviderError> {
        let (response, redactor) = self.request(path, body, &HeaderMap::new()).await?;
        let url = response.url().clone();
        response.bytes().await.map_err(|error| self.unreachable(&url, &error, &redactor))
    }

    async fn request(
        &self,
        path: &str,
        body: Option<Bytes>,
        client_headers: &HeaderMap,
    ) -> Result<(Response, Redactor), ProviderError> {
        let (url, headers) = (self.url(path)?, self.request_headers(client_headers)?);
        let redactor = Redactor::new(self, &url);
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let sent = async {
            let client = http_client()?;
            let send = || {
                let request = client.request(method.clone(), url.clone()).headers(headers.clone());
                request.body(body.clone().unwrap_or_default()).send()
            };
            match send().await {
                // A server may close a kept connection just as it is used again, as llama.cpp does after a stream.
                Err(error) if error.is_request() && !error.is_connect() && !error.is_timeout() => {
                    send().await
                }
                sent => sent,
            }
        };
        let response = sent.await.map_err(|error| self.unreachable(&url, &error, &redactor))?;
        if !response.status().is_success() {
            return Err(ProviderError::Refused(Box::new(
                Refusal::read(self, response, &redactor).await,
            )));
        }
        Ok((response, redactor))
    }

    fn unreachable(&self, url: &Url, error: &reqwest::Error, redactor: &Redactor) -> ProviderError {
        ProviderError::Unreachable {
            provider: self.provider.clone(),
            address: url.origin().ascii_serialization(),
            cause: redactor.redact(&cause_of(error)),
        }
    }

    /// The address of `path`, such as `models`, for a base URL as people write it: with or without
    /// its version, a last slash, or the path of the call itself. A path that starts with a slash is
    /// beside the version, not below it.
    pub fn url(&self, path: &str) -> Result<Url, ProviderError> {
        let url = Url::parse(self.base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url
            .ok_or_else(|| self.misconfigured("its baseUrl must start with http:// or https://"))?;
        let written = url.path().trim_end_matches('/');
        let call = self.dialect.path().trim_start_matches('/');
        let whole = written.strip_suffix(call).and_then(|base| base.strip_suffix('/'));
        let base = whole.unwrap_or(written);
        if path.starts_with('/') || self.dialect == Dialect::Ollama {
            let root = base.strip_suffix("/v1").or(base.strip_suffix("/api")).unwrap_or(base);
            let version = if path.starts_with('/') { "" } else { "/v1/" };
            url.set_path(&format!("{root}{version}{path}"));
            return Ok(url);
        }
        // OpenAI's SDKs take a base with its version, and Anthropic's take one without.
        let lacks_version = match self.dialect {
            Dialect::Anthropic => !base.ends_with("/v1"),
            _ => base.is_empty(),
        };
        let version = if lacks_version && whole.is_none() { "/v1" } else { "" };
        url.set_path(&format!("{base}{version}/{path}"));
        Ok(url)
    }

    /// The headers of a request with a JSON body. Those of the config win.
    pub fn request_headers(&self, client_headers: &HeaderMap) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.dialect == Dialect::Anthropic {
            for name in PASSED_ON {
                for value in client_headers.get_all(name) {
                    headers.append(name, value.clone());
                }
            }
            headers
                .entry("anthropic-version")
                .or_insert(HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        if let Some(key) =
            self.api_key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty())
        {
            let (name, value) = match self.dialect {
                Dialect::Anthropic => (HeaderName::from_static("x-api-key"), key.to_owned()),
                _ => (AUTHORIZATION, format!("Bearer {key}")),
            };
            headers.insert(name, self.sensitive(&value, "apiKey")?);
        }
        for (name, value) in &self.headers {
            let header = HeaderName::try_from(name)
                .map_err(|_| self.misconfigured(format!("{name:?} is not a header's name")))?;
            headers.insert(header, self.sensitive(value.expose().trim(), name)?);
        }
        Ok(headers)
    }

    fn sensitive(&self, value: &str, name: &str) -> Result<HeaderValue, ProviderError> {
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            self.misconfigured(format!("its {name} holds a character that a header cannot"))
        })?;
        value.set_sensitive(true);
        Ok(value)
    }

    fn misconfigured(&self, problem: impl Into<String>) -> ProviderError {
        ProviderError::Misconfigured { provider: self.provider.clone(), problem: problem.into() }
    }
}
