use serde_json::{Value, json};

use super::DIRS;
use crate::support::home::Home;

/// The report for a chat request with these `fields`, under a profile with this `level`.
fn inspect(alias: &str, level: &str, fields: Value) -> Value {
    let section =
        if matches!(level, "max" | "adaptive") { "common: {}, openclaw.ai" } else { "common" };
    let providers =
        "providers: {responses: {baseUrl: 'http://127.0.0.1:1/v1', api: openai-responses}}";
    let aliases =
        format!("aliases: {{a: {{agentProfile: acme/p, tokenizer: o200k_base, model: {alias}}}}}");
    let home = Home::new().config(&format!("models: {{{providers}, {aliases}}}\n{DIRS}"));
    let mut body = json!({"model": "a", "messages": [{"role": "user", "content": "Hi"}]});
    body.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
    home.pack("p", &format!("spec: {{{section}: {{thinkingLevel: {level}}}}}")).inspect(&body)
}

/// All that the request says about thinking.
fn sent(report: &Value) -> String {
    let places = [
        "/think",
        "/reasoning_effort",
        "/reasoning/effort",
        "/thinking/type",
        "/thinking/budget_tokens",
        "/output_config/effort",
    ];
    let values = places.iter().filter_map(|place| report["request"].pointer(place));
    Vec::from_iter(values.map(|value| value.to_string().replace('"', ""))).join(" ")
}

#[test]
fn each_model_gets_the_level_in_its_own_words_or_a_named_fallback() {
    for (alias, level, expected, falls_back) in [
        ("openai/gpt-5", "minimal", "minimal", false),
        ("openai/gpt-5", "off", "minimal", true),
        ("openai/gpt-5.1", "minimal", "low", true),
        ("responses/gpt-5.2", "off", "none", false),
        ("responses/gpt-5.2", "max", "xhigh", true),
        ("openai/o3", "adaptive", "medium", true),
        ("openai/gpt-4o", "high", "", true),
        ("openai/gpt-4o", "off", "", false),
        ("ollama/qwen3", "high", "", true),
        ("ollama/qwen3", "off", "false", false),
        ("ollama/qwen3, reasoning: true", "xhigh", "high", true),
        ("anthropic/claude-3-5-haiku-20241022", "low", "", true),
        ("anthropic/claude-sonnet-4-5-20250929", "high", "enabled 16384", false),
        ("anthropic/claude-opus-4-6", "xhigh", "adaptive high", true),
        ("anthropic/claude-opus-4-7", "adaptive", "adaptive", false),
        ("anthropic/claude-opus-4-7", "off", "disabled", false),
        ("anthropic/claude-fable-5", "off", "adaptive low", true),
    ] {
        let report = inspect(alias, level, Value::Null);
        let is_named = report["warnings"].to_string().contains("of acme/p falls back to");
        assert_eq!((&*sent(&report), is_named), (expected, falls_back), "{alias} at {level}");
    }
}

#[test]
fn a_level_that_the_client_set_wins() {
    for (alias, fields, expected) in [
        ("openai/gpt-5", json!({"reasoning_effort": "low"}), "low"),
        ("anthropic/claude-sonnet-4-5", json!({"reasoning_effort": "none"}), "disabled"),
        ("openai/local", json!({"chat_template_kwargs": {"enable_thinking": false}}), ""),
    ] {
        assert_eq!(sent(&inspect(alias, "high", fields)), expected);
    }
}

#[test]
fn a_profile_adds_nothing_that_would_get_a_request_refused() {
    let tools = json!([{"type": "function", "function": {"name": "look"}}]);
    for (alias, fields, why) in [
        ("anthropic/claude-sonnet-4-5", json!({"temperature": 0.2}), "sets temperature"),
        (
            "anthropic/claude-sonnet-4-5",
            json!({"tools": tools, "tool_choice": "required"}),
            "forces a tool",
        ),
        ("anthropic/claude-sonnet-4-5", json!({"max_tokens": 500}), "too little room"),
        ("openai/gpt-5.4", json!({"tools": tools}), "openai-responses"),
    ] {
        let report = inspect(alias, "high", fields);
        assert_eq!(sent(&report), "");
        assert!(report["warnings"].to_string().contains(why), "{}", report["warnings"]);
    }
}

#[test]
fn thinking_counts_against_the_window() {
    let alias = "anthropic/claude-sonnet-4-5, contextWindow: 16000";
    let budgets = ["off", "low", "xhigh"].map(|level| inspect(alias, level, Value::Null));
    assert_eq!(budgets.each_ref().map(|report| &report["budget"]), [12_000, 12_000 - 2_048, 8_000]);
    assert_eq!(sent(&budgets[2]), "enabled 6000");
}
