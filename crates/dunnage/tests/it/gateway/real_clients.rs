//! The official SDKs and OpenClaw itself, as clients.

use std::process::Command;

use super::*;
use crate::support::home::{Run, repository};
use crate::support::provider::Says;
use crate::support::real::{self, SMOL, Server};

#[test]
#[ignore = "needs llama.cpp and the Python SDKs"]
fn the_python_sdks_reach_llama_server_in_every_dialect() {
    let server = Server::llama(1_024, &[]);
    let mut config = String::from("gateway: {keys: [sdk-key]}\nmodels:\n  providers:\n");
    for api in DIALECTS {
        config += &format!("    {api}: {{baseUrl: '{}/v1', api: {api}}}\n", server.url);
    }
    config += "  aliases:\n";
    for api in DIALECTS {
        let settings = format!("tokenizer: {SMOL}, contextWindow: 1024");
        config += &format!("    {api}: {{provider: {api}, model: smol, {settings}}}\n");
    }
    let home = Home::new().with_hub().config(&config);
    let gateway = Gateway::start(&home);
    let mut python = Command::new(real::tool("python/bin/python"));
    python.env_clear().arg(repository().join("crates/dunnage/tests/clients/sdks.py"));
    let run = Run::from(python.args([&gateway.url, "sdk-key"]).output().unwrap()).succeeds();
    assert_eq!(run.stdout.to_lowercase().matches("paris").count(), 18, "{}", run.stdout);
}

#[test]
#[ignore = "needs OpenClaw"]
fn openclaw_completes_a_turn_with_a_tool_call_on_8k() {
    if real::has_rerun_on_loopback_only() {
        return;
    }
    let provider = Provider::new().window(8192).respond(|request| match request.text_of("tool") {
        result if result.is_empty() => Says::call("read", json!({"path": "tides.txt"})),
        result => Says::text(format!("The file says: {result}")),
    });
    let home = home(&provider, CHAT, "contextWindow: 8192, maxTokens: 1024");
    let gateway = Gateway::start(&home);

    let model = json!({"id": "small", "name": "small", "contextWindow": 8192, "maxTokens": 1024});
    let url = format!("{}/v1", gateway.url);
    let local = json!({"baseUrl": url, "apiKey": "none", "api": CHAT, "models": [model]});
    let settings = json!({
        "meta": {"lastTouchedVersion": "2026.9.6"},
        "update": {"checkOnStart": false},
        "telemetry": {"enabled": false},
        "discovery": {"mdns": {"mode": "off"}},
        "memory": {"search": {"provider": "none"}},
        "models": {"catalogRefresh": {"enabled": false}, "providers": {"local": local}},
    });
    let scratch = Home::new()
        .file("openclaw.json", settings.to_string())
        .file("workspace/tides.txt", "High water is at noon.");
    let node = real::tool("node/node_modules/node/bin");
    let mut openclaw = Command::new(real::tool("openclaw/node_modules/.bin/openclaw"));
    openclaw
        .env_clear()
        .env("HOME", scratch.path("").parent().unwrap())
        .env("PATH", format!("{}:/usr/bin:/bin", node.display()))
        .envs(
            ["OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_AUTO_UPDATE", "DO_NOT_TRACK"]
                .map(|name| (name, "1")),
        )
        .args(["agent", "--local", "--agent", "main", "--model", "local/small"])
        .args(["--message", "What is in tides.txt?"]);
    Run::from(openclaw.output().unwrap())
        .succeeds()
        .prints("The file says: High water is at noon.");

    assert_eq!(provider.rejections(), [""; 0]);
    assert!(provider.requests()[0].reply_limit() >= Some(512));
    let reports = gateway.get("/reports").send().json();
    assert!(reports.as_array().unwrap().last().unwrap()["tokensBefore"].as_u64() > Some(8192));
}
