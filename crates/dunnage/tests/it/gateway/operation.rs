//! Running it: edits, health, limits, the log, and stopping.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::*;
use crate::support::gateway::eventually;
use crate::support::provider::Says;
use crate::support::setups::prose;

#[test]
fn an_edit_applies_at_once_and_a_broken_one_keeps_the_last_good_config() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    let health = || gateway.get("/healthz").send().ok().json();
    let edited = config(&provider, CHAT, &[("small", "injectWorkspace: true"), ("other", "")]);
    // In one step: the gateway may look at any time, and a half-written file is one more broken edit.
    let save = |text: &str| {
        home.write("config.next", text);
        std::fs::rename(home.path("config.next"), home.path("config.yaml")).unwrap();
    };
    save(&edited);
    for soul in ["You are Keel.", "You are Mast."] {
        home.write("SOUL.md", soul);
        send(&gateway, CHAT, &hello()).ok();
        assert!(provider.last().text_of("system").contains(soul));
    }
    for broken in ["models: [", "", &format!("{edited}gateway: {{keys: ['${{UNSET}}']}}")] {
        save(broken);
        assert_eq!(gateway.get("/v1/models").send().json()["data"][1]["id"], "other");
        assert!(health()["status"] == "degraded" && health()["problems"]["config"].is_string());
    }
    assert_eq!(gateway.log().matches("the config is broken").count(), 3);
    save(&edited);
    assert_eq!(health()["status"], "ok");
}

#[test]
fn without_its_store_it_serves_and_says_that_it_is_degraded() {
    let provider = Provider::new().window(1024);
    let home = home(&provider, CHAT, "contextWindow: 1024").file("dunnage/store.db", prose(500));
    let gateway = Gateway::start(&home);
    let body = with(
        hello(),
        json!({"messages": [
            {"role": "user", "content": prose(2_000)},
            {"role": "assistant", "content": "Noted."},
            {"role": "user", "content": "Thanks"},
        ]}),
    );
    eventually(|| {
        let report = gateway.report(&send(&gateway, CHAT, &body).ok());
        assert!(report["warnings"].to_string().contains("degraded"), "{report}");
        gateway.get("/healthz").send().json()["problems"]["store"].is_string()
    });
}

#[test]
fn each_request_is_counted_and_logged_once_without_its_text() {
    let provider = Provider::new().script([Says::text("walrus"), Says::error(400, "walrus")]);
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    for model in ["small", "small", "walrus"] {
        send(&gateway, CHAT, &with(asking(CHAT, "walrus"), json!({"model": model})));
    }
    eventually(|| gateway.log().lines().count() == 3);
    let (log, metrics) = (gateway.log(), gateway.get("/metrics").send().ok().body);
    assert!(log.contains(r#"POST /v1/chat/completions status=200 alias="small""#), "{log}");
    assert!(metrics.contains(r#"dunnage_requests_total{alias="small",status="400"} 1"#));
    assert!(metrics.contains("dunnage_open_requests 0"), "{metrics}");
    assert!(!log.contains("walrus") && !metrics.contains("walrus"));
}

/// Announces a body, sends none of it, and waits for `status`.
fn announce(gateway: &Gateway, mebibytes: usize, header: &str, status: &str) -> TcpStream {
    let mut connection = TcpStream::connect(gateway.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST {COMPLETIONS} HTTP/1.1\r\nhost: localhost\r\n{header}");
    write!(connection, "{head}\r\ncontent-length: {}\r\n\r\n", mebibytes << 20).unwrap();
    let mut answer = [0; 12];
    connection.read_exact(&mut answer).unwrap();
    assert_eq!(String::from_utf8_lossy(&answer), format!("HTTP/1.1 {status}"));
    connection
}

#[test]
fn past_a_limit_it_refuses_at_once_and_then_recovers() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    announce(&gateway, 129, "accept: */*", "413");

    // It asks for a body only once it has made room for it.
    let held = [128; 8].map(|size| announce(&gateway, size, "expect: 100-continue", "100"));
    send(&gateway, CHAT, &hello()).refused(429, "TOO_MANY_REQUESTS");
    drop(held);
    eventually(|| send(&gateway, CHAT, &hello()).status == 200);
    send(&gateway, CHAT, &with(hello(), json!({"padding": "x".repeat(3 << 20)}))).ok();
}

#[test]
fn stopping_lets_a_reply_finish() {
    let slow = Says::text("One two three four five.").slowly(Duration::from_millis(50));
    let provider = Provider::new().script([slow]);
    let home = home(&provider, CHAT, "");
    let mut gateway = Gateway::start(&home);
    let open = gateway.post(COMPLETIONS, &with(hello(), json!({"stream": true}))).open();
    gateway.terminate();
    let reply = open.finish();
    assert!(reply.body.ends_with("data: [DONE]\n\n"));
    assert_eq!(reply.frames().last().unwrap()["choices"][0]["finish_reason"], "stop");
    assert!(gateway.wait().success());
}
