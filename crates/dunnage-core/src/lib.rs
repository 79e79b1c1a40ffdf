//! The pure core of Dunnage: no files, no network, no clock.
//!
//! A [`wire::Dialect`] reads a request, and a [`draft::Draft`] takes it apart. [`fit()`] applies a
//! [`policy::Policy`] to the draft, measuring with a [`count::Counter`], and gives back a request
//! that fits together with a [`report::Report`] of every decision.
//!
//! For a conversation, use [`fit::Fitting`] and give each fit the [`fit::Epoch`] of the one before,
//! so that the prefix stays the same from turn to turn.
//!
#![doc = concat!("```\n", include_str!("../examples/fit.rs"), "```")]
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod count;
pub mod draft;
pub mod fit;
pub mod harness;
pub mod json;
mod memo;
pub mod outline;
pub mod policy;
pub mod rank;
pub mod reply;
pub mod report;
pub mod request;
pub mod skill;
pub mod wire;

pub use count::Counter;
pub use draft::Draft;
pub use fit::fit;
pub use policy::Policy;
pub use report::Report;
pub use wire::Dialect;

/// Compiles a regular expression that is written in this crate's source.
#[expect(clippy::expect_used, reason = "every pattern is a literal that a test runs")]
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}
