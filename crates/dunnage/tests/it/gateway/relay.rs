//! Requests and replies on their way through.

use std::time::Duration;

use super::*;
use crate::support::gateway::eventually;
use crate::support::provider::Says;
use crate::support::setups::prose;

#[test]
fn every_client_reaches_every_provider() {
    for upstream in DIALECTS {
        let provider = Provider::new()
            .respond(|_| Says::text("Let me look.").and_call("read", json!({"path": "a.md"})));
        let home = home(&provider, upstream, "contextWindow: 8192");
        let gateway = Gateway::start(&home);
        for (api, stream) in every_client() {
            let fields = json!({"stream": stream, "tools": [tool(api, "read", "Read a file")]});
            let reply = send(&gateway, api, &with(asking(api, "Open a.md"), fields)).ok();
            let content = heard(api, &reply).unwrap();
            assert_eq!(content.text(), "Let me look.", "{api} to {upstream}");
            assert_eq!(content.calls().next().unwrap().arguments, r#"{"path":"a.md"}"#);
            let kind = if stream { "text/event-stream" } else { "application/json" };
            assert_eq!(reply.headers["content-type"], kind);
            assert_eq!(provider.last().body["model"], "small-model");
            assert_eq!(provider.last().tool_names(), ["read"]);
            assert_eq!(gateway.report(&reply)["alias"], "small");
        }
    }
}

#[test]
fn what_needs_no_change_passes_intact() {
    let answer = r#"{"id":"x", "novel":1.50,"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}"#;
    let provider = Provider::new().script([Says::raw(200, answer)]);
    let home = home(&provider, CHAT, "contextWindow: 8192");
    let body = r#"{"model":"small","messages":[{"role":"user", "novel":1.0,"content":[{"type":"text","text":"What is it?","cache_control":{"type":"ephemeral"}},{"type":"image_url","image_url":{"url":"https://example.com/a.png","detail":"low"}}]}],"min_p":0.10}"#;
    assert_eq!(Gateway::start(&home).post(COMPLETIONS, body).send().ok().body, answer);
    assert_eq!(provider.last().bytes, body.replace("small", "small-model"));
}

#[test]
fn a_providers_refusal_keeps_its_status_and_when_to_retry() {
    let provider =
        Provider::new().respond(|_| Says::error(429, "Slow down").header("retry-after", "7"));
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    for (api, stream) in every_client() {
        let reply = send(&gateway, api, &with(asking(api, "Hi"), json!({"stream": stream})));
        assert_eq!((reply.status, &reply.json()["error"]["message"]), (429, &json!("Slow down")));
        assert_eq!(reply.headers["retry-after"], "7");
        assert!(reply.headers.contains_key("x-dunnage-report"));
    }
}

#[test]
fn a_reply_that_breaks_upstream_ends_as_an_error() {
    let provider =
        Provider::new().respond(|_| Says::text(prose(40)).streamed(true).breaking_after(5));
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    for (api, stream) in every_client() {
        let reply = send(&gateway, api, &with(asking(api, "Hi"), json!({"stream": stream})));
        assert_eq!(reply.status, if stream { 200 } else { 502 });
        assert!(reply.body.contains("BROKEN_REPLY") && heard(api, &reply).is_err(), "{reply:?}");
    }
}

#[test]
fn text_arrives_early_and_hanging_up_cancels_the_call() {
    let endless = Says::text(prose(9_000)).slowly(Duration::from_millis(20));
    let provider = Provider::new().script([endless]);
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    gateway.post(COMPLETIONS, &with(hello(), json!({"stream": true}))).open().read_until("garden");
    eventually(|| provider.hang_ups() == 1 && gateway.log().contains("status=499"));
}

#[test]
fn bad_input_gets_an_error_in_the_dialects_own_shape() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "contextWindow: 1024");
    let gateway = Gateway::start(&home);
    for api in DIALECTS {
        let deep = format!(r#"{{"model":"small","x":{}{}}}"#, "[".repeat(500), "]".repeat(500));
        let unknown = with(asking(api, "Hi"), json!({"model": "smal"})).to_string();
        let long = asking(api, &prose(2_000)).to_string();
        for (body, status, code, words) in [
            (r#"{"model": "sm"#, 400, "INVALID_REQUEST", "not a JSON object"),
            (&deep, 400, "INVALID_REQUEST", "limit of 100"),
            (&unknown, 404, "UNKNOWN_ALIAS", "small"),
            (&long, 400, "context_length_exceeded", "prompt is too long"),
            (&long, 400, "context_length_exceeded", "CONTEXT_EXCEEDS_WINDOW"),
        ] {
            let error = gateway.post(&path(api), body).send().refused(status, words).json();
            assert_eq!(error["error"]["code"], code);
            assert_eq!(error["type"] == "error", api == ANTHROPIC);
        }
    }
    let stored = with(asking(RESPONSES, "Hi"), json!({"previous_response_id": "resp_1"}));
    send(&gateway, RESPONSES, &stored).refused(400, "UNTRANSLATABLE");
    gateway.post("/v1/embeddings", "{}").send().refused(404, "/v1/chat/completions");
    assert!(provider.requests().is_empty());
}

#[test]
fn brackets_and_quotes_in_text_are_not_nesting() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "");
    let text = format!(r#"\"{0} \\"{0}\"#, "[{".repeat(200));
    let body = with(asking(CHAT, &text), json!({"user": "[".repeat(200)}));
    send(&Gateway::start(&home), CHAT, &body).ok();
    assert_eq!(provider.last().text_of("user"), text);
}

#[test]
fn tokens_are_counted_as_they_would_be_sent() {
    let provider = Provider::new();
    let home = home(&provider, ANTHROPIC, "contextWindow: 1024");
    let gateway = Gateway::start(&home);
    let count = |body: &Value| {
        let reply = gateway.post("/v1/messages/count_tokens", body).send().ok();
        reply.json()["input_tokens"].as_u64().unwrap()
    };
    let body = asking(ANTHROPIC, &prose(300));
    let counted = count(&body);
    assert!(count(&asking(ANTHROPIC, &prose(3_000))) > 3_000);
    assert!(provider.requests().is_empty());
    assert_eq!(gateway.report(&send(&gateway, ANTHROPIC, &body).ok())["tokens"], counted);
}

#[test]
fn observing_changes_only_the_models_name() {
    let provider = Provider::new().respond(|_| Says::call("exec", json!({})));
    let home = home(&provider, CHAT, "contextWindow: 1024, contextProfile: {tools: false}");
    let gateway = Gateway::start_with(&home, &["--observe"]);
    let turn = |role| json!({"role": role, "content": prose(300)});
    let history = ["user", "assistant", "user", "assistant", "user"].map(turn);
    let cut = json!({"messages": history, "tools": [tool(CHAT, "exec", "Run")], "model": "small"});
    let forced = with(cut.clone(), json!({"tool_choice": "required", "stream": true}));
    let legacy = with(hello(), json!({"functions": [{"name": "exec"}]}));
    let replies = [&cut, &forced, &legacy].map(|body| {
        let body = format!("{body:#}");
        let reply = gateway.post(COMPLETIONS, &body).send().ok();
        assert_eq!(called(&heard(CHAT, &reply).unwrap()), ["exec"]);
        assert_eq!(provider.last().bytes, body.replace(r#""small""#, r#""small-model""#));
        reply
    });
    let report = gateway.report(&replies[0]);
    assert!(report["tokens"].as_u64() < Some(1024) && report["tokensBefore"].as_u64() > Some(1500));
    eventually(|| gateway.log().contains(r#"would_refuse="TOOL_CALL_UNSUPPORTED""#));

    send(&gateway, ANTHROPIC, &asking(ANTHROPIC, &prose(2_000))).ok();
    assert_eq!(provider.requests().len(), 4, "no summariser is called");
    assert!(!home.path("dunnage").exists());
}
