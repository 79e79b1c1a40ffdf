//! Calls to a model's provider.

mod client;
mod endpoint;

pub use client::http_client;
pub use endpoint::Endpoint;
