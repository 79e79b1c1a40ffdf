//! Requests recorded from OpenClaw.

use super::*;
use crate::support::provider::Says;
use crate::support::real::shared;

/// Each by its file's name, with its dialect, addressed to `small`.
fn recorded() -> Vec<(String, &'static str, Value)> {
    let files = std::fs::read_dir(shared("data/openclaw-requests")).unwrap();
    let names = files.filter_map(|file| file.unwrap().file_name().into_string().ok());
    let read = |name: String| {
        let body = recording(&name);
        (name, if body.get("system").is_some() { ANTHROPIC } else { CHAT }, body)
    };
    let recorded: Vec<_> = names.filter(|name| name.ends_with(".json")).map(read).collect();
    assert!(!recorded.is_empty());
    recorded
}

fn recording(name: &str) -> Value {
    let text = std::fs::read_to_string(shared("data/openclaw-requests").join(name)).unwrap();
    with(text.parse().unwrap(), json!({"model": "small"}))
}

#[test]
#[ignore = "needs ../shared"]
fn every_request_is_accepted_at_8k_and_at_4k_in_every_dialect() {
    for (window, upstream) in
        [8192, 4096].into_iter().flat_map(|size| DIALECTS.map(|api| (size, api)))
    {
        let provider = Provider::new().window(window);
        let home = home(&provider, upstream, &format!("contextWindow: {window}"));
        let gateway = Gateway::start(&home);
        for (name, api, body) in recorded() {
            let reply = send(&gateway, api, &body);
            assert!(heard(api, &reply).is_ok(), "{name} to {upstream} at {window}: {reply:?}");
            let (sent, fixed) = (provider.last(), &gateway.report(&reply)["fixedTokens"]);
            if upstream == CHAT {
                let limit = sent.reply_limit();
                println!(
                    "{window} {name}: {} tokens, {fixed} fixed, {limit:?}",
                    sent.prompt_tokens
                );
            }
            assert!(sent.reply_limit() >= Some(512), "{name}");
            if window == 8192 {
                assert!(fixed.as_u64().unwrap() <= 4096, "{name}: {fixed}");
                let original = body.to_string();
                for kept in ["No independent goals", "You're not a chatbot", "Who Am I?"] {
                    let is_kept = sent.text_of("system").contains(kept);
                    assert!(is_kept || !original.contains(kept), "{name} lost {kept:?}");
                }
                let has = |tool: &str| sent.tool_names().iter().any(|name| name == tool);
                assert!(body["tools"].is_null() || has("read") && has("exec"), "{name}");
            }
        }
        assert_eq!(provider.rejections(), [""; 0]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn with_the_research_profile_a_greeting_takes_at_most_740_tokens() {
    let provider = Provider::new().window(8192).chat_only();
    let profile = "contextProfile: {workspaceFiles: [USER.md], tools: false, skills: false}";
    let home = home(&provider, CHAT, &format!("contextWindow: 8192, {profile}"));
    let gateway = Gateway::start(&home);
    for (name, api, body) in recorded() {
        send(&gateway, api, &body).ok();
        println!("{name}: {} tokens", provider.last().prompt_tokens);
    }
    for name in ["window-8k-no-tools.json", "window-8k.json", "no-tools.json", "hello.json"] {
        send(&gateway, CHAT, &recording(name)).ok();
        let sent = provider.last();
        assert!(sent.prompt_tokens <= 740, "{name}: {}", sent.prompt_tokens);
        assert!(["## Safety", "USER.md"].iter().all(|kept| sent.text_of("system").contains(kept)));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn an_excluded_tool_cannot_be_reached_through_the_dispatcher() {
    let dispatch = |id| Says::call("tool_call", json!({"id": id, "args": {}}));
    let provider = Provider::new().script([dispatch("web_fetch"), dispatch("browser")]);
    let home = home(&provider, CHAT, "contextProfile: {tools: [read, web_fetch]}");
    let gateway = Gateway::start(&home);
    let ask = || heard(CHAT, &send(&gateway, CHAT, &recording("hello.json")));
    assert_eq!(called(&ask().unwrap()), ["tool_call"]);
    assert!(ask().unwrap_err().message.contains("TOOL_CALL_UNSUPPORTED"));
    let prompt = provider.last().text_of("system");
    assert!(prompt.contains("- web_fetch") && !prompt.contains("- browser"));
}
