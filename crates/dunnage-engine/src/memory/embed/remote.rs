//! An OpenAI-compatible embeddings endpoint.

use serde::Deserialize;
use serde_json::json;

use super::Vector;
use crate::config::{Config, ConfigError};
use crate::provider::Endpoint;

#[derive(Deserialize)]
struct Reply {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

pub(super) struct Remote {
    endpoint: Endpoint,
    model: String,
}

impl Remote {
    pub(super) fn new(config: &Config, provider: &str, model: &str) -> Result<Self, ConfigError> {
        let alias = config.embeddings_alias(provider, model)?;
        Ok(Self { endpoint: config.endpoint(&alias)?, model: alias.policy.model })
    }

    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.endpoint.provider, self.model)
    }

    pub(super) async fn embed(&self, texts: &[String]) -> Result<Vec<Vector>, String> {
        let request = json!({"model": self.model, "input": texts}).to_string();
        let body = self
            .endpoint
            .call("embeddings", request.into())
            .await
            .map_err(|error| error.to_string())?;
        let mut reply = (serde_json::from_slice::<Reply>(&body).ok())
            .filter(|reply| reply.data.len() == texts.len())
            .ok_or_else(|| format!("{} did not send one vector for each text", self.name()))?;
        reply.data.sort_by_key(|item| item.index);
        Ok(reply.data.iter().map(|item| Vector::new(&item.embedding)).collect())
    }
}
