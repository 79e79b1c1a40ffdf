//! Tests of the engine through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests fail by panicking")]

mod config;
mod home;
mod memory;
mod shared_configs;
mod shelf;
mod store;
mod tokenizer_files;
mod tools;
mod workspace;
