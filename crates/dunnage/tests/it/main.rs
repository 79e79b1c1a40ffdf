//! The built binary, as a user runs it.
#![cfg(test)]

mod config_mistakes;
mod config_validate;
mod memory_search;
mod provider;
mod sessions;
mod support;
