//! Who is let in, and what each may reach.

use super::*;
use crate::support::gateway::Call;
use crate::support::provider::Says;
use crate::support::setups::is_summary_request;

const KEYS: &str = "gateway: {keys: [key-a, key-b], ownerKey: key-owner}\n";
const SESSION: &str = "x-dunnage-session";

fn keyed(provider: &Provider, settings: &str) -> Home {
    Home::new().config(&(config(provider, CHAT, &[("small", settings)]) + KEYS))
}

#[test]
fn only_a_listed_key_is_let_in_and_it_goes_no_further() {
    let provider = Provider::new();
    let config = config(&provider, CHAT, &[("small", "")]).replace("api:", "apiKey: key-up, api:");
    let home = Home::new().config(&(config + KEYS));
    let gateway = Gateway::start(&home);
    let post = || gateway.post(COMPLETIONS, &hello());
    post().send().refused(401, "authentication_error");
    for wrong in ["key-", "key-aa", "key-up", ""] {
        post().key(wrong).send().refused(401, "gateway.keys");
    }
    for path in ["/v1/models", "/metrics", "/reports"] {
        gateway.get(path).send().refused(401, "gateway.keys");
        gateway.get(path).header("authorization", "Basic bWU6a2V5LWE=").send().ok();
    }
    assert_eq!(gateway.get("/healthz").send().ok().json(), json!({"status": "ok"}));

    post().key("key-a").send().ok();
    post().header("x-api-key", "key-b").send().ok();
    assert_eq!(provider.requests().len(), 2);
    assert_eq!(provider.last().headers["authorization"], "Bearer key-up");
    assert!(!provider.last().headers.contains_key("x-api-key") && !gateway.log().contains("key-"));
}

#[test]
fn pages_of_other_sites_are_kept_out() {
    let provider = Provider::new();
    let homes = [home(&provider, CHAT, ""), keyed(&provider, "")];
    let [open, locked] = homes.each_ref().map(Gateway::start);
    let post = |gateway: &Gateway, name, value: &str| {
        gateway.post(COMPLETIONS, &hello()).key("key-a").header(name, value).send()
    };
    for gateway in [&open, &locked] {
        for origin in ["https://example.com", "null", "http://localhost:1"] {
            post(gateway, "origin", origin).refused(403, "FOREIGN_ORIGIN");
        }
        post(gateway, "origin", &gateway.url).ok();
    }
    for host in ["example.com", "127.0.0.1.example.com:8787"] {
        post(&open, "host", host).refused(403, "FOREIGN_HOST");
        post(&locked, "host", host).ok();
    }
    for host in ["LocalHost:8787", "[::1]:8787"] {
        post(&open, "host", host).ok();
    }
}

#[test]
fn it_does_not_start_unsafely() {
    let provider = Provider::new();
    let serve = |gateway: &str, address| {
        let config = config(&provider, CHAT, &[("small", "")]) + gateway;
        Home::new().config(&config).env("BLANK", " ").run(&["serve", "--listen", address]).fails()
    };
    serve("", "0.0.0.0:0").notes("Set gateway.keys");
    serve("gateway: {keys: ['${UNSET}']}", "0").notes("UNSET");
    serve("gateway: {keys: ['${BLANK}']}", "0").notes("Error");
    serve("", "nonsense").notes("is not an address");
}

#[test]
fn memory_needs_the_owners_key_and_a_private_session() {
    let provider = Provider::new();
    let aliases = [("small", "injectWorkspace: true"), ("plain", "")];
    let shared = "memory: {shareWith: ['group:family']}\n";
    let home = Home::new()
        .config(&(config(&provider, CHAT, &aliases) + KEYS + shared))
        .file("workspace/SOUL.md", "You are Keel.\n")
        .file("workspace/MEMORY.md", "- The owner is allergic to walnuts.\n")
        .file("workspace/memory/2026-03-02.md", "- The bicycle lock code is 4417.\n");
    let gateway = Gateway::start(&home);
    let question = "What is the bicycle lock code?\nRuntime: agent=main | session=agent:main:main";
    let sent = |alias: &str, key, session: Option<&str>| {
        let body = with(asking(CHAT, question), json!({"model": alias}));
        let call = gateway.post(COMPLETIONS, &body).key(key);
        session.into_iter().fold(call, |call, session| call.header(SESSION, session)).send().ok();
        ["Keel", "walnuts", "4417"].map(|word| provider.last().body.to_string().contains(word))
    };
    for session in ["main", "agent:main:main", "group:family"] {
        assert_eq!(sent("small", "key-owner", Some(session)), [true; 3], "{session}");
    }
    assert!(provider.last().text_of("user").contains("4417"), "a note is quoted, not instructed");
    for (key, session) in
        [("key-owner", None), ("key-owner", Some("group:7")), ("key-a", Some("main"))]
    {
        assert_eq!(sent("small", key, session), [true, false, false], "{key} {session:?}");
    }
    assert_eq!(sent("plain", "key-owner", Some("main")), [false; 3]);
    let stray = gateway.post(COMPLETIONS, &hello()).key("key-a").header("x-dunnage-agent", "../x");
    stray.send().refused(400, "INVALID_SESSION");
}

#[test]
fn a_summary_serves_only_the_key_and_session_that_it_was_made_for() {
    let mut made = 0;
    let provider = Provider::new().respond(move |request| {
        made += usize::from(is_summary_request(request));
        Says::text(format!("Summary number {made}."))
    });
    let home = keyed(&provider, "contextWindow: 4096");
    let gateway = Gateway::start(&home);
    let long = long_history();
    let with_id = |id: &str| with(long.clone(), json!({"prompt_cache_key": id}));
    let post = |body: &Value, key| gateway.post(COMPLETIONS, body).key(key);
    let summary = |call: Call| {
        call.send().ok();
        let text = provider.last().body.to_string();
        text.split("Summary number ").nth(1).unwrap().split('.').next().unwrap().to_owned()
    };
    let callers = || {
        [
            post(&long, "key-a"),
            post(&long, "key-b"),
            post(&long, "key-a").header(SESSION, "group:1"),
            post(&with_id("one"), "key-a"),
            post(&with_id("two"), "key-a"),
            post(&long, "key-owner"),
            post(&long, "key-owner").header(SESSION, "main"),
        ]
    };
    let first = callers().map(summary);
    assert!(first.windows(2).all(|pair| pair[0] != pair[1]), "{first:?}");
    assert_eq!(callers().map(summary), first);
}

#[test]
fn a_report_is_shown_only_to_its_author_and_the_owner() {
    let provider = Provider::new();
    let home = keyed(&provider, "");
    let gateway = Gateway::start(&home);
    let post = |key, session| {
        gateway.post(COMPLETIONS, &hello()).key(key).header(SESSION, session).send().report_path()
    };
    let (of_a, private) = (post("key-a", "group:1"), post("key-owner", "main"));
    gateway.get(&of_a).key("key-a").send().ok();
    gateway.get(&of_a).key("key-owner").send().ok();
    gateway.get(&private).key("key-owner").send().ok();
    for call in [
        gateway.get(&of_a).key("key-b").header(SESSION, "group:1"),
        gateway.get(&of_a).key("key-a").header(SESSION, "group:2"),
        gateway.get(&private).key("key-a").header(SESSION, "main"),
        gateway.get(&private).key("key-owner").header(SESSION, "group:1"),
        gateway.get("/reports/nonsense").key("key-owner"),
    ] {
        call.send().refused(404, "UNKNOWN_REPORT");
    }
    assert_eq!(gateway.get("/reports").key("key-b").send().json(), json!([]));
    assert_eq!(gateway.get("/reports").key("key-a").send().json()[0]["session"], "group:1");
}

#[test]
fn what_was_pinned_for_one_key_is_not_replayed_to_another_with_the_same_history() {
    let provider = Provider::new();
    let home = keyed(&provider, "injectWorkspace: true")
        .file("workspace/memory/2026-03-02.md", "- The bicycle lock code is 4417.\n");
    let gateway = Gateway::start(&home);
    let said =
        [("user", "What is the bicycle lock code?"), ("assistant", "OK"), ("user", "Thanks")];
    let messages = said.map(|(role, text)| json!({"role": role, "content": text}));
    let shows_note = |key, messages: &[Value]| {
        let body = json!({"model": "small", "messages": messages});
        gateway.post(COMPLETIONS, &body).key(key).header(SESSION, "main").send().ok();
        provider.last().body.to_string().contains("4417")
    };
    assert!(shows_note("key-owner", &messages[..1]) && shows_note("key-owner", &messages));
    assert!(!shows_note("key-a", &messages) && !shows_note("key-a", &messages[..1]));
}
