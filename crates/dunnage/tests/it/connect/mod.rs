//! `connect openclaw`, and what its plugin asks of the gateway.

mod config_file;
mod questions;
mod real_openclaw;

use std::fs;

use serde_json::{Value, json};

use crate::support::home::Home;

const CONNECT: &[&str] = &["connect", "openclaw"];
const UNDO: &[&str] = &["connect", "openclaw", "--undo"];

fn text_of(home: &Home, name: &str) -> String {
    fs::read_to_string(home.path(name)).unwrap()
}
