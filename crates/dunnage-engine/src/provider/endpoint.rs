use dunnage_core::wire::Dialect;

use crate::secret::Secret;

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
