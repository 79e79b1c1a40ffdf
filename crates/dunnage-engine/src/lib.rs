//! The Dunnage engine.
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod config;
pub mod hub;
pub mod memory;
mod owner_only;
pub mod provider;
pub mod secret;
pub mod session;
pub mod store;
mod syntax;
pub mod text;
pub mod tokenizer_files;
pub mod tools;
pub mod validate;
pub mod workspace;
