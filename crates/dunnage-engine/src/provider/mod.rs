//! Calls to a model's provider.

mod endpoint;

pub use endpoint::Endpoint;
