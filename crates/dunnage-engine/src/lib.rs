//! The Dunnage engine: all that [`dunnage_core`] may not touch.
//!
//! A [`config::Config`] is loaded into an [`Engine`], which opens workspaces, tokenizers and the store
//! on first use. An [`agent::Agent`] holds a conversation with it. A program that brings its own
//! request uses a [`context::Context`] to fit it and an [`exchange::Exchange`] to send it.
//!
//! ```no_run
//! use dunnage_engine::config::{Config, Sources};
//! use dunnage_engine::{Engine, agent::Agent, session::SessionKey};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::new(Config::load(&Sources::default())?)?;
//! let agent = Agent::unstored(&engine, SessionKey::parse(None, None)?);
//! let preview = agent.preview(engine.config().alias(None)?, Some("Hello")).await?;
//! println!("{} tokens: {}", preview.report.tokens, preview.request);
//! # Ok(())
//! # }
//! ```
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod agent;
pub mod config;
pub mod context;
mod engine;
mod error;
pub mod exchange;
pub mod hooks;
pub mod hub;
pub mod memory;
mod owner_only;
pub mod packs;
pub mod progressive;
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
