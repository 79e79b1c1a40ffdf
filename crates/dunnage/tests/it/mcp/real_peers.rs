//! The official Python client against our server, and the agent against the reference server.

use std::process::Command;

use serde_json::json;

use crate::support::home::{Home, Run, repository};
use crate::support::provider::{Provider, Says};
use crate::support::real::{Server, free_port, tool};
use crate::support::setups::{CHAT, config};

#[test]
#[ignore = "needs the MCP Python SDK"]
fn the_official_client_uses_every_tool() {
    let home = super::server::home();
    let script = repository().join("crates/dunnage/tests/it/mcp/official_client.py");
    let mut python = Command::new(tool("python/bin/python"));
    python.arg(script).arg(env!("CARGO_BIN_EXE_dunnage")).arg(home.path(""));
    Run::from(python.output().unwrap()).succeeds();
}

#[test]
#[ignore = "needs the reference MCP server from npm"]
fn the_agent_finds_and_calls_a_tool_of_a_third_party_server() {
    let call = Says::call("everything__get-sum", json!({"a": 19, "b": 23}));
    let provider = Provider::new().script([call, Says::text("ok")]);
    let server = json!({
        "command": tool("node/node_modules/node/bin/node"),
        "args": [tool("mcp/node_modules/.bin/mcp-server-everything"), "stdio"],
        "connectionTimeoutMs": 60_000,
    });
    let yaml = config(&provider, CHAT, &[("m", "contextProfile: {tools: auto}")])
        + &format!("mcp: {}\n", json!({"servers": {"everything": server}}));
    let run = Home::new().config(&yaml).run(&[
        "model",
        "-p",
        "What is the sum of the numbers 19 and 23?",
    ]);
    run.succeeds().never_shows("Warning");

    let offered = provider.requests()[0].tool_names();
    assert!(offered.contains(&"everything__get-sum".to_owned()), "{offered:?}");
    assert!(!offered.contains(&"everything__get-tiny-image".to_owned()), "{offered:?}");
    assert!(provider.last().text_of("tool").contains("42"));
}

#[test]
#[ignore = "needs the MCP Python SDK"]
fn the_agent_reaches_a_server_over_http() {
    let port = free_port();
    let mut python = Command::new(tool("python/bin/python"));
    python
        .arg(repository().join("crates/dunnage/tests/it/mcp/http_server.py"))
        .arg(port.to_string());
    let server = Server::start(&mut python, port, "/health");

    let provider = Provider::new()
        .script([Says::call("web__shout", json!({"text": "ahoy"})), Says::text("ok")]);
    let servers =
        json!({"web": {"url": format!("{}/mcp", server.url), "headers": {"x-team": "a"}}});
    let yaml = config(&provider, CHAT, &[("m", "")]) + &format!("mcp: {{servers: {servers}}}\n");
    Home::new().config(&yaml).run(&["model", "-p", "hi"]).succeeds().never_shows("Warning");
    assert_eq!(provider.last().text_of("tool"), "AHOY");
}
