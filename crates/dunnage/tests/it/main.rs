//! The built binary, as a user runs it.
#![cfg(test)]

mod agent_profiles;
mod config_mistakes;
mod config_validate;
mod connect;
mod conversations;
mod docs;
mod gateway;
mod guard;
mod init;
mod inspector;
mod mcp;
mod memory_search;
mod odd_providers;
mod old_stores;
mod profiles;
mod progressive;
mod provider;
mod real_chromium;
mod real_llama;
mod real_recipes;
mod relevance;
mod sessions;
mod support;
mod terminal;
