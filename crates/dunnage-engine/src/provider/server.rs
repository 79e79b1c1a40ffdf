//! What a server says of itself, on the paths that it has beside its dialect.

use std::time::Duration;

use dunnage_core::policy::Policy;
use dunnage_core::request::Request;
use serde_json::{Value, json};

use super::Endpoint;

/// A server that has such a path answers it at once.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where the entries of `/v1/models` give a window: llama.cpp, vLLM and SGLang, OpenRouter, Groq,
/// Mistral, Anthropic.
const LISTED_WINDOWS: [&str; 6] = [
    "/meta/n_ctx",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
];

impl Endpoint {
    /// Has Ollama load the model, as the next request would, since only then has it a window.
    pub(crate) async fn load(&self, policy: &Policy) -> Option<()> {
        let nothing = Request { model: policy.model.clone(), ..Request::default() };
        let body = self.dialect.encode_request_for(&nothing, &policy.quirks).ok()?;
        self.call(self.dialect.path(), body).await.ok().map(drop)
    }

    /// The window that Ollama or llama.cpp runs a loaded model with, which is seldom its trained one.
    pub(crate) async fn running_window(&self, model: &str) -> Option<usize> {
        let is_it = |entry: &&Value| {
            let name = entry["name"].as_str().unwrap_or_default();
            [model, &format!("{model}:latest")].iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        match self.ask("/api/ps", None).await["models"].as_array() {
            Some(loaded) => size(&loaded.iter().find(is_it)?["context_length"]),
            None => size(&self.ask("/props", None).await["default_generation_settings"]["n_ctx"]),
        }
    }

    /// The window and the number of parameters in the server's own description of a model.
    pub(super) async fn listed(&self, model: &str) -> (Option<usize>, Option<u64>) {
        let list = self.ask("models", None).await;
        // A server of one model answers to any name.
        let entry = match list["data"].as_array().map_or(&[][..], Vec::as_slice) {
            [only] if only["owned_by"] == "llamacpp" => only,
            all => all.iter().find(|entry| entry["id"] == model).unwrap_or(&Value::Null),
        };
        let window = LISTED_WINDOWS.iter().find_map(|path| size(entry.pointer(path)?));
        let parameters = match entry["meta"]["n_params"].as_u64() {
            None => {
                let shown = self.ask("/api/show", Some(json!({"model": model}))).await;
                shown["model_info"]["general.parameter_count"].as_u64()
            }
            known => known,
        };
        (window, parameters)
    }

    /// Null from a server that has no such path.
    async fn ask(&self, path: &str, body: Option<Value>) -> Value {
        let answer = self.fetch(path, body.map(|body| body.to_string().into()));
        let answer = tokio::time::timeout(PATIENCE, answer).await.ok().and_then(Result::ok);
        answer.and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default()
    }
}

fn size(value: &Value) -> Option<usize> {
    let size = u32::try_from(value.as_u64()?).ok();
    size.filter(|size| *size > 0).map(|size| size as usize)
}
