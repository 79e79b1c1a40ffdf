//! A request's settings in another dialect.

use dunnage_core::wire::Dialect::{self, Anthropic, Chat, Responses};
use dunnage_core::wire::WireError;
use serde_json::{Value, json};

fn translate(from: Dialect, to: Dialect, mut settings: Value) -> Result<Value, WireError> {
    settings["model"] = json!("m");
    settings["tools"] = json!([{"name": "f"}]);
    settings[if from == Responses { "input" } else { "messages" }] = json!([]);
    let mut sent = super::translate(from, to, &settings)?;
    sent.as_object_mut()
        .unwrap()
        .retain(|name, _| !["model", "tools", "messages", "store"].contains(&name.as_str()));
    Ok(sent)
}

#[test]
fn the_same_settings_translate_every_way() {
    let schema = json!({"type": "object"});
    let settings = [
        json!({
            "temperature": 0.5, "top_p": 0.9, "user": "u", "max_tokens": 9000, "reasoning_effort": "medium",
            "tool_choice": {"type": "function", "function": {"name": "f"}}, "parallel_tool_calls": false,
            "response_format": {"type": "json_schema", "json_schema": {"name": "response", "schema": schema, "strict": true}},
        }),
        json!({
            "temperature": 0.5, "top_p": 0.9, "user": "u", "max_output_tokens": 9000, "reasoning": {"effort": "medium"},
            "tool_choice": {"type": "function", "name": "f"}, "parallel_tool_calls": false,
            "text": {"format": {"type": "json_schema", "name": "response", "schema": schema, "strict": true}},
        }),
        json!({
            "temperature": 0.5, "top_p": 0.9, "metadata": {"user_id": "u"}, "max_tokens": 9000,
            "thinking": {"type": "enabled", "budget_tokens": 8192},
            "tool_choice": {"type": "tool", "name": "f", "disable_parallel_tool_use": true},
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
        }),
    ];
    for (from, given) in Dialect::ALL.into_iter().zip(&settings) {
        for (to, wanted) in Dialect::ALL.into_iter().zip(&settings) {
            assert_eq!(&translate(from, to, given.clone()).unwrap(), wanted, "{from} to {to}");
        }
    }
    assert_eq!(
        translate(Chat, Anthropic, json!({"stop": "x"})).unwrap(),
        json!({"stop_sequences": ["x"]})
    );
    assert_eq!(
        translate(Anthropic, Chat, json!({"stop_sequences": ["x"]})).unwrap(),
        json!({"stop": ["x"]})
    );
}

#[test]
fn hints_and_defaults_are_let_go() {
    let hints = json!({
        "prompt_cache_key": "k", "store": true, "stream_options": {"include_usage": true}, "n": 1, "seed": null,
        "frequency_penalty": 0.0, "logprobs": false, "logit_bias": {}, "response_format": {"type": "text"},
    });
    assert_eq!(translate(Chat, Anthropic, hints).unwrap(), json!({}));
}

#[test]
fn a_setting_that_cannot_be_said_is_named() {
    for (from, to, field, value) in [
        (Chat, Anthropic, "n", json!(2)),
        (Chat, Anthropic, "seed", json!(0)),
        (Chat, Anthropic, "temperature", json!(1.5)),
        (Chat, Anthropic, "response_format", json!({"type": "json_object"})),
        (Chat, Responses, "stop", json!(["x"])),
        (Chat, Responses, "enable_thinking", json!(false)),
        (
            Chat,
            Responses,
            "tool_choice",
            json!({"type": "allowed_tools", "allowed_tools": {"mode": "auto"}}),
        ),
        (Responses, Chat, "previous_response_id", json!("r")),
        (Anthropic, Responses, "top_k", json!(5)),
    ] {
        let error = translate(from, to, json!({field: value})).unwrap_err();
        assert!(error.to_string().starts_with(&format!("UNTRANSLATABLE: `{field}`")), "{error}");
    }
}

#[test]
fn thinking_is_off_in_a_tool_loop_whose_signatures_are_gone() {
    let call = json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f"}}]});
    let messages = json!([call, {"role": "tool", "tool_call_id": "a"}]);
    let body = json!({"model": "m", "messages": messages, "reasoning_effort": "low"});
    assert_eq!(super::translate(Chat, Anthropic, &body).unwrap().get("thinking"), None);
}

#[test]
fn an_effort_becomes_a_budget_only_for_a_claude_that_takes_no_effort() {
    for (model, effort, thinking, sent) in [
        (
            "claude-sonnet-4-5",
            "low",
            json!({"type": "enabled", "budget_tokens": 2048}),
            json!(null),
        ),
        ("claude-opus-4-7", "low", json!({"type": "adaptive"}), json!("low")),
        ("anthropic/claude-opus-4.7", "minimal", json!({"type": "adaptive"}), json!("low")),
        ("claude-opus-4-7", "none", json!({"type": "disabled"}), json!(null)),
    ] {
        let body = json!({"model": model, "messages": [], "reasoning_effort": effort});
        let translated = super::translate(Chat, Anthropic, &body).unwrap();
        assert_eq!(translated["thinking"], thinking, "{model}");
        assert_eq!(translated["output_config"]["effort"], sent, "{model}");
    }
}
