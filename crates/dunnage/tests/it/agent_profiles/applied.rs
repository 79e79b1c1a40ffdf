use serde_json::{Value, json};

use super::DIRS;
use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{ANTHROPIC, CHAT, DIALECTS, RESPONSES, config};

const TOOLS: &str = "tools:\n  browser: {description: Opens a page, command: [echo, opened]}\n";

fn home(provider: &Provider, api: &str, alias: &str) -> Home {
    Home::new()
        .config(&(config(provider, api, &[("a", alias)]) + TOOLS + DIRS))
        .file("SOUL.md", "You are calm.")
        .pack("base", "spec: {common: {systemPrompt: {text: Base words.}, thinkingLevel: high}}")
        .pack("family", "extends: acme/base\nspec: {common: {toolExposure: lean-v1}}")
        .pack("model", "extends: acme/family\nspec: {common: {systemPrompt: {text: Model words.}}}")
        .pack("site", "extends: acme/model\nspec: {common: {thinkingLevel: low}}")
}

fn client(system: &str, tools: &[&str]) -> Value {
    let tool = |name: &&str| json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}});
    let messages = json!([{"role": "system", "content": system}, {"role": "user", "content": "What is the weather?"}]);
    json!({"model": "a", "messages": messages, "tools": Vec::from_iter(tools.iter().map(tool))})
}

fn tool<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["decisions"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn a_chain_of_four_reaches_the_provider_in_each_dialect() {
    for api in DIALECTS {
        let provider = Provider::new();
        let home = home(&provider, api, "agentProfile: acme/site");
        home.run(&["model", "a", "--prompt", "Hello"]).succeeds();
        let sent = provider.last();
        let system = sent.text_of("system");
        assert!(system.find("You are calm.").unwrap() < system.find("Model words.").unwrap());
        assert!(!system.contains("Base words.") && !system.contains("## Working"), "{system}");
        assert!(
            sent.tool_names().contains(&"bash".into())
                && !sent.tool_names().contains(&"browser".into())
        );
        let (at, level) = match api {
            CHAT => ("/reasoning_effort", json!("low")),
            RESPONSES => ("/reasoning", json!({"effort": "low"})),
            _ => ("/thinking", json!({"type": "enabled", "budget_tokens": 2048})),
        };
        assert_eq!(sent.body.pointer(at), Some(&level));
    }
}

#[test]
fn show_names_the_pack_of_each_field() {
    let run = home(&Provider::new(), CHAT, "").run(&["profile", "show", "acme/site"]).succeeds();
    run.prints("acme/site extends acme/model extends acme/family extends acme/base")
        .prints("thinkingLevel: low (from acme/site)")
        .prints("toolExposure: lean-v1 (from acme/family)")
        .prints("systemPrompt: Model words. (from acme/model)");
}

#[test]
fn the_base_profile_changes_nothing() {
    let body = client("Be kind.", &["browser", "weather"]);
    let mut expected = body.clone();
    expected["model"] = "a-model".into();
    let home = home(&Provider::new(), CHAT, "agentProfile: openclaw/base");
    assert_eq!(home.inspect(&body)["request"], expected);
}

#[test]
fn a_foreign_prompt_stays_and_lean_tools_come_on_demand() {
    let home = home(&Provider::new(), ANTHROPIC, "agentProfile: acme/site");
    let report = home.inspect(&client("Be kind.", &["browser", "message", "weather", "invoice"]));
    assert!(report["request"]["system"].as_str().unwrap().starts_with("Be kind.\n\nModel words."));
    let outcomes =
        ["browser", "message", "weather", "invoice"].map(|name| &tool(&report, name)["outcome"]);
    assert_eq!(outcomes, ["excluded", "excluded", "included", "named"]);
    assert_eq!(tool(&report, "browser")["reason"], "hidden by the lean tools of acme/family");
}

#[test]
fn lean_keeps_the_message_tool_that_a_reply_needs() {
    let system =
        "- Current source visible reply MUST use `message(action=send)`; final text is private.";
    let home = home(&Provider::new(), CHAT, "agentProfile: openclaw/small");
    let report = home.inspect(&client(system, &["message", "weather"]));
    assert_eq!(tool(&report, "message")["outcome"], "included");
}

#[test]
fn a_profile_never_widens_the_context_profile() {
    for (tools, reason) in
        [("false", "contextProfile.tools = false"), ("[invoice]", "not in contextProfile.tools")]
    {
        let alias = format!("agentProfile: acme/site, contextProfile: {{tools: {tools}}}");
        let report =
            home(&Provider::new(), CHAT, &alias).inspect(&client("Hi.", &["weather", "invoice"]));
        assert_eq!(tool(&report, "weather")["reason"], reason);
    }
}

#[test]
fn the_agent_never_runs_a_tool_that_lean_hides() {
    let provider = Provider::new().script([Says::call("browser", json!({})), Says::text("Done.")]);
    let home = home(&provider, CHAT, "agentProfile: acme/site");
    home.run(&["model", "a", "--prompt", "Hello"]).succeeds();
    assert!(!provider.last().body.to_string().contains("opened"));
    home.run(&["model", "a", "--prompt", "Use the browser tool"])
        .fails()
        .notes("made lean by acme/family");
}
