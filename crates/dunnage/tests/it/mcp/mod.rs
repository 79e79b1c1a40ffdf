//! MCP in both directions.

mod client;
mod real_peers;
mod server;
