//! The Dunnage engine.
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod agent;
pub mod config;
pub mod context;
mod engine;
mod error;
pub mod exchange;
pub mod hub;
pub mod memory;
mod owner_only;
pub mod packs;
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

pub use engine::Engine;
pub use error::Error;
