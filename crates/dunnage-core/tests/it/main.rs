//! The core, through its public API.
#![cfg(test)]

mod fit;
mod guard;
mod wire;
