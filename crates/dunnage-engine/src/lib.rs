//! The Dunnage engine.
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod provider;
pub mod secret;
pub mod session;
pub mod store;
pub mod text;
