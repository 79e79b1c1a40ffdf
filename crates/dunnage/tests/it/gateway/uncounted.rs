//! Requests whose bytes alone show that they fit.

use super::*;
use crate::support::gateway::eventually;
use crate::support::provider::Says;

const ROOMY: &str = "contextWindow: 100000";

fn logged(gateway: &Gateway, field: &str) -> usize {
    eventually(|| gateway.log().contains("POST /v1/"));
    gateway.log().matches(field).count()
}

#[test]
fn it_gets_the_bytes_and_the_report_of_a_request_that_was_counted() {
    for api in DIALECTS {
        let provider = Provider::new();
        let home = home(&provider, api, ROOMY);
        let tools = json!({"tools": [tool(api, "read", "Reads a file.")]});
        let body = with(asking(api, &format!("港口的工人。{}", prose(300))), tools);
        let gateway = Gateway::start(&home);
        let report = gateway.report(&send(&gateway, api, &body).ok());
        assert_eq!((logged(&gateway, "at_most="), logged(&gateway, "fitted=")), (1, 0));
        let sent = provider.last().body.clone();

        // An observer always counts.
        let observer = Gateway::start_with(&home, &["--observe"]);
        assert_eq!(observer.report(&send(&observer, api, &body).ok()), report);
        assert_eq!(logged(&observer, "fitted="), 1);
        assert_eq!(provider.last().body, sent);
    }
}

#[test]
fn a_reply_limit_that_only_the_true_count_leaves_room_for_is_kept() {
    let provider = Provider::new();
    let gateway = Gateway::start(&home(&provider, CHAT, "contextWindow: 8000"));
    send(&gateway, CHAT, &with(asking(CHAT, &prose(500)), json!({"max_tokens": 7_000}))).ok();
    assert_eq!(provider.last().body["max_tokens"], 7_000);
    assert_eq!(logged(&gateway, "fitted="), 1);
}

#[test]
fn a_conversation_that_has_an_epoch_keeps_it() {
    let written = r#"<tool_call>{"name": "read", "arguments": {"path": </tool_call>"#;
    let provider = Provider::new().script([written, "Done.", "Yes."].map(Says::text));
    let gateway = Gateway::start(&home(&provider, CHAT, ROOMY));
    let mut body = with(hello(), json!({"tools": [tool(CHAT, "read", "Reads a file.")]}));
    send(&gateway, CHAT, &body).ok();
    let corrected = provider.last().body["messages"][0].clone();
    assert_ne!(corrected, body["messages"][0]);

    let next = [("assistant", "Done."), ("user", "Sure?")];
    let next = next.map(|(role, text)| json!({"role": role, "content": text}));
    body["messages"].as_array_mut().unwrap().extend(next);
    send(&gateway, CHAT, &body).ok();
    assert_eq!(provider.last().body["messages"][0], corrected);
}

#[test]
fn a_server_that_cuts_it_in_silence_is_still_found_out() {
    let usage = json!({"prompt_tokens": 2_048, "completion_tokens": 1});
    let choice =
        json!({"message": {"role": "assistant", "content": "OK"}, "finish_reason": "stop"});
    let cutting =
        || Provider::new().beside(COMPLETIONS, json!({"choices": [choice], "usage": usage}));
    let loaded = json!({"models": [{"name": "small-model", "context_length": 2_048}]});
    for (provider, warning) in [
        (cutting().beside("/api/ps", loaded), "cut it to a window of 2048"),
        (cutting(), "run `dunnage probe`"),
    ] {
        let gateway = Gateway::start(&home(&provider, CHAT, ROOMY));
        send(&gateway, CHAT, &long_history()).ok();
        assert_eq!((logged(&gateway, "at_most="), logged(&gateway, warning)), (1, 1));
    }
}
