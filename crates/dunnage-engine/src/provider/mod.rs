//! Calls to a model's provider.
//!
//! [`Endpoint::send`] posts an encoded request. It gives an [`Answer`] to read, or a
//! [`ProviderError`] that is safe to show. A [`Complaint`] is what such an error means, and
//! [`probe`] finds out beforehand.

mod answer;
mod client;
mod complaint;
mod endpoint;
mod error;
mod lessons;
mod probe;
mod redact;
mod server;

pub use answer::Answer;
pub use client::http_client;
pub use complaint::{Complaint, Overflow};
pub use endpoint::Endpoint;
pub(crate) use error::one_line;
pub use error::{ProviderError, Refusal};
pub(crate) use lessons::{Lesson, Lessons};
pub use probe::{Findings, ToolSupport, probe};
