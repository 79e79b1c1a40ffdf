//! The pure core of Dunnage.
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod json;
pub mod outline;
pub mod policy;
pub mod rank;
pub mod request;
pub mod skill;
pub mod wire;

/// Compiles a regular expression that is written in this crate's source.
#[expect(clippy::expect_used, reason = "every pattern is a literal that a test runs")]
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}
