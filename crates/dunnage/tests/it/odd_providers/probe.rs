//! `dunnage probe`.

use serde_json::json;

use super::{home, inspect};
use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{ANTHROPIC, CHAT, prose};

#[test]
fn it_finds_a_small_strict_chat_only_server_and_prints_a_config_that_works() {
    let provider = Provider::new().window(2_048).chat_only().alternating();
    let home = home(&provider, CHAT, "contextWindow: 131072");
    let run = home.run(&["probe", "m"]).succeeds();
    let run = run.prints("2,048 tokens (contextWindow says 131,072)").prints("refuses tools");
    let run = run.prints("requiresAlternatingRoles: true").prints("Tokenizer:   o200k_base");

    let remembered = inspect(&home);
    assert_eq!(
        (&remembered["window"], &remembered["windowSource"]),
        (&json!(2_048), &json!("probe"))
    );
    home.run(&["model", "m", "--prompt", "Hello"]).succeeds();

    let pasted = &run.stdout[run.stdout.find("models:").unwrap()..];
    let config = format!("{pasted}  providers: {{fake: {{baseUrl: '{}'}}}}", provider.url());
    let pasted = inspect(&Home::new().config(&config));
    assert_eq!((&pasted["window"], &pasted["request"]), (&json!(2_048), &remembered["request"]));
}

#[test]
fn tool_calls_work_only_if_one_is_made() {
    let verdict = |provider: &Provider, api| {
        home(provider, api, "").run(&["probe", "--json"]).succeeds().json()["tools"].clone()
    };
    let calling = Provider::new().respond(|request| match request.tool_names().first() {
        Some(tool) => Says::call(tool, json!({"city": "Oslo"})),
        None => Says::text("OK"),
    });
    assert_eq!([verdict(&calling, CHAT), verdict(&calling, ANTHROPIC)], ["works", "works"]);
    assert_eq!(verdict(&Provider::new(), CHAT), "unused");
    let reply =
        json!({"choices": [{"message": {"content": "Sunny."}}], "usage": {"prompt_tokens": 9}});
    let ignoring = Provider::new().respond(move |_| Says::raw(200, reply.to_string()));
    assert_eq!(verdict(&ignoring, CHAT), "ignored");
}

#[test]
fn the_config_wins_over_a_finding_of_no_tools() {
    let provider = Provider::new().chat_only();
    let home = home(&provider, CHAT, "contextProfile: {tools: true}");
    home.run(&["probe"]).succeeds();
    assert!(inspect(&home)["request"]["tools"].is_array());
}

#[test]
fn the_size_that_it_finds_selects_a_profile() {
    let entry =
        json!({"id": "m-model", "max_model_len": 8_192, "meta": {"n_params": 8_030_000_000_u64}});
    let provider = Provider::new().beside("/v1/models", json!({"data": [entry]}));
    let home = home(&provider, CHAT, "agentProfile: auto");
    assert_eq!(inspect(&home)["agentProfile"], "openclaw/base");
    home.run(&["probe"]).succeeds().prints("small, 8.0B parameters").prints("8,192 tokens");
    assert_eq!(inspect(&home)["agentProfile"], "openclaw/small");
    home.run(&["profile", "explain", "--model", "m"]).succeeds().prints("openclaw/small");
}

#[test]
fn it_resets_what_was_learnt() {
    let provider = Provider::new().window(2_048);
    let home = home(&provider, CHAT, "");
    home.run(&["model", "m", "--prompt", &prose(3_000)]).fails();
    assert_eq!(inspect(&home)["window"], 2_048);
    let _restarted = provider.window(16_384);
    home.run(&["probe"]).succeeds();
    assert_eq!(inspect(&home)["window"], 16_384);
}

#[test]
fn a_rate_limit_is_no_finding() {
    let provider = Provider::new().respond(|request| match request.tool_names().is_empty() {
        true => Says::text("OK"),
        false => Says::error(429, "Slow down"),
    });
    let home = home(&provider, CHAT, "");
    home.run(&["probe"]).fails().notes("Slow down");
    assert!(inspect(&home)["request"]["tools"].is_array());
}
