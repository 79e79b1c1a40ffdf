//! The inspector at `/`.

use super::*;
use crate::inspector::data;
use crate::support::provider::Says;
use crate::support::setups::prose;

fn provider() -> Provider {
    Provider::new().respond(|_| Says::text("Yes."))
}

fn guarded(provider: &Provider, gateway: &str) -> Home {
    Home::new().config(&format!("{}gateway: {gateway}\n", config(provider, CHAT, &[("small", "")])))
}

/// A conversation whose prompt starts with the time.
pub(crate) fn clock_watcher(time: &str, opening: &str, turns: usize) -> Value {
    let said = |role, text: &str| json!({"role": role, "content": text});
    let mut messages =
        vec![said("system", &format!("It is {time}.\nBe brief.")), said("user", opening)];
    for _ in 1..turns {
        messages.extend([said("assistant", &prose(150)), said("user", "And then?")]);
    }
    json!({"model": "small", "messages": messages})
}

#[test]
fn the_page_follows_one_conversation_and_names_what_broke_its_prefix() {
    let provider = provider();
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    assert_eq!(data(&gateway.get("/").send().ok().body)["reports"], json!([]));
    let other = send(&gateway, CHAT, &clock_watcher("noon", "Another matter", 1)).ok();
    for (turns, time) in [(1, "noon"), (2, "noon"), (3, "one")] {
        send(&gateway, CHAT, &clock_watcher(time, "Tell me a story", turns)).ok();
    }

    let newest = data(&gateway.get("/").send().ok().body);
    assert_eq!(newest["recent"].as_array().unwrap().len(), 4);
    let breaks: Vec<_> = newest["turns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| &turn["prefixBreak"]["difference"])
        .collect();
    let changed = json!({"is": "changed", "before": "It is noon.", "after": "It is one."});
    assert_eq!(breaks, [&Value::Null, &Value::Null, &changed]);

    let page = gateway.get(&other.report_path().replace("reports/", "?report=")).send().ok().body;
    assert!(page.contains("Another matter") && !page.contains("Tell me a story"));
    gateway.get("/?report=nonsense").send().refused(404, "No recent report");
}

#[test]
fn a_client_reads_only_its_own_text() {
    let provider = provider();
    let home = guarded(&provider, "{keys: [key-one, key-two]}");
    let gateway = Gateway::start(&home);
    let reply = gateway.post(COMPLETIONS, &asking(CHAT, "quince")).key("key-one").send().ok();

    gateway.get("/").send().refused(401, "UNAUTHORIZED");
    assert!(gateway.get("/").key("key-one").send().ok().body.contains("quince"));
    assert!(!gateway.get("/").key("key-two").send().ok().body.contains("quince"));
    let by_id = reply.report_path().replace("reports/", "?report=");
    gateway.get(&by_id).key("key-two").send().refused(404, "No recent report");
}

#[test]
fn at_an_open_gateway_the_owners_text_takes_the_owners_key() {
    let provider = provider();
    let home = guarded(&provider, "{ownerKey: key-mine}");
    let gateway = Gateway::start(&home);
    gateway.post(COMPLETIONS, &asking(CHAT, "quince")).key("key-mine").send().ok();

    let page = gateway.get("/").send().ok().body;
    assert!(!page.contains("quince") && page.contains("/sign-in"));
    assert!(gateway.get("/sign-in").send().headers.contains_key("www-authenticate"));
    assert!(gateway.get("/").key("key-mine").send().ok().body.contains("quince"));
}
