//! Calls to a model's provider.
//!
//! [`Endpoint::send`] posts an encoded request. It gives an [`Answer`] to read, or a
//! [`ProviderError`] that is safe to show.

mod answer;
mod client;
mod endpoint;
mod error;
mod redact;

pub use answer::Answer;
pub use client::http_client;
pub use endpoint::Endpoint;
pub use error::{ProviderError, Refusal};
