//! Servers that take less than their dialect allows.

use serde_json::json;

use super::{CHAT_PATH, home, inspect, says};
use crate::support::gateway::Gateway;
use crate::support::home::Home;
use crate::support::provider::Provider;
use crate::support::setups::CHAT;

#[test]
fn a_templates_complaint_is_mended_remembered_and_shown_by_debug_context() {
    let provider = Provider::new().alternating();
    let home = home(&provider, CHAT, "");
    let gateway = Gateway::start(&home);
    let request = json!({"model": "m", "messages": [says("user", "One."), says("user", "Two.")]});
    for _ in 0..2 {
        gateway.post(CHAT_PATH, &request).send().ok();
    }
    assert_eq!(provider.rejections().len(), 1);
    assert_eq!(provider.last().body["messages"], json!([says("user", "One.\n\nTwo.")]));

    home.write("request.json", request.to_string());
    let file = home.path("request.json");
    let shown = home.run(&["debug", "context", "--request", file.to_str().unwrap(), "--json"]);
    assert_eq!(shown.succeeds().prints("take turns").json()["request"], provider.last().body);
}

#[test]
fn a_provider_without_tools_is_named_by_its_code_with_the_fix() {
    let provider = Provider::new().chat_only();
    let run = home(&provider, CHAT, "").run(&["model", "m", "--prompt", "Hello"]);
    run.fails().notes("TOOL_CALL_UNSUPPORTED").notes("models.aliases.m.contextProfile.tools");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn openclaws_compat_flags_are_read_and_our_own_config_wins() {
    let openclaw = r#"{models: {providers: {local: {baseUrl: "http://127.0.0.1:1", models: [{id: "small",
        compat: {supportsTools: false, maxTokensField: "max_completion_tokens", thinkingFormat: "qwen"}}]}}}}"#;
    let with = |settings: &str| {
        let own =
            format!("models: {{aliases: {{m: {{model: local/small, maxTokens: 9, {settings}}}}}}}");
        inspect(&Home::new().file("openclaw.json", openclaw).config(&own))["request"].clone()
    };
    assert_eq!((with("").get("tools"), &with("")["max_completion_tokens"]), (None, &json!(9)));
    assert!(with("contextProfile: {tools: true}")["tools"].is_array());
    assert!(with("compat: {supportsTools: true}")["tools"].is_array());
}

#[test]
fn schemas_are_cleaned_by_endpoint_and_not_by_the_models_name() {
    let sent = |provider: &str, url: &str, model: &str| {
        let home = Home::new().config(&format!(
            "models:\n  providers: {{{provider}: {{baseUrl: '{url}'}}}}\n  \
             aliases: {{m: {{provider: {provider}, model: {model}, contextProfile: {{tools: [find]}}}}}}\n\
             tools:\n  find:\n    description: Finds\n    command: [cat]\n    parameters: {{type: object, \
             patternProperties: {{x: {{}}}}, properties: {{q: {{type: string, maxLength: 65536}}}}}}"
        ));
        let tools = inspect(&home)["request"]["tools"].to_string();
        ["patternProperties", "maxLength"].map(|keyword| tools.contains(keyword))
    };
    let google = "https://generativelanguage.googleapis.com/v1beta/openai";
    assert_eq!(sent("mine", google, "any"), [false, true]);
    assert_eq!(sent("llama-cpp", "http://127.0.0.1:1", "gemini-2.5-pro"), [true, false]);
    assert_eq!(sent("mine", "http://127.0.0.1:1", "gemini-2.5-pro"), [true, true]);
}
