//! Ollama's own API.

use serde_json::json;

use super::{CHAT_PATH, conversation, home, inspect};
use crate::support::gateway::Gateway;
use crate::support::home::Home;
use crate::support::provider::Provider;

fn running(window: usize) -> Provider {
    let reply = json!({"message": {"role": "assistant", "content": "OK"}, "done": true});
    let loaded = json!({"models": [{"name": "m-model:latest", "context_length": window}]});
    Provider::new().beside("/api/chat", reply).beside("/api/ps", loaded)
}

#[test]
fn the_window_that_ollama_runs_is_used_from_the_first_request() {
    let provider = running(4_096);
    let gateway = Gateway::start(&home(&provider, "ollama", "contextWindow: 131072"));
    let reply = gateway.post(CHAT_PATH, &conversation(8_000)).send().ok();
    let report = gateway.report(&reply);
    assert_eq!(
        (&report["window"], &report["windowSource"]),
        (&json!(4_096), &json!("learnt from the server"))
    );
    assert!(report["tokens"].as_u64().unwrap() < 4_096);

    let sent = provider.sent_to("/api/chat").pop().unwrap();
    assert_eq!((&sent["truncate"], &sent["shift"]), (&json!(false), &json!(false)));
    assert_eq!(sent["messages"][0]["content"], "Sign as Wren.");
    gateway.post(CHAT_PATH, &conversation(0)).send().ok();
    assert_eq!(provider.sent_to("/api/ps").len(), 1);
}

#[test]
fn a_client_of_any_dialect_reaches_it() {
    let provider = running(4_096);
    let gateway = Gateway::start(&home(&provider, "ollama", ""));
    let messages = json!([{"role": "user", "content": "Hi"}]);
    for stream in [false, true] {
        for (path, mut request) in [
            (CHAT_PATH, json!({"messages": messages})),
            ("/v1/responses", json!({"input": "Hi"})),
            ("/v1/messages", json!({"messages": messages, "max_tokens": 9})),
        ] {
            (request["model"], request["stream"]) = ("m".into(), stream.into());
            assert!(gateway.post(path, &request).send().ok().body.contains(r#""OK""#), "{path}");
            assert_eq!(provider.sent_to("/api/chat").pop().unwrap()["messages"], messages);
        }
    }
}

#[test]
fn it_is_never_asked_for_more_than_is_configured() {
    let provider = running(262_144);
    let home = home(&provider, "ollama", "contextWindow: 8192");
    home.run(&["model", "m", "--prompt", "Hi"]).succeeds();
    assert_eq!(inspect(&home)["window"], 8_192);
    assert!(provider.sent_to("/api/chat").iter().all(|sent| sent["options"]["num_ctx"].is_null()));

    let home = Home::new().config(
        "models:\n  providers: {ollama: {models: [{id: big, params: {num_ctx: 262144}}]}}\n  \
         aliases: {m: {model: ollama/big, contextWindow: 8192}}",
    );
    assert_eq!(inspect(&home)["request"]["options"]["num_ctx"], 8_192);
}
