//! Requests for strict servers, and for servers that count otherwise.

use dunnage_core::count::Calibration;
use dunnage_core::fit::{Fitting, Wishes};
use dunnage_core::policy::Policy;
use dunnage_core::report::Cause;
use dunnage_core::request::Message;
use dunnage_core::wire::{Dialect, Quirk, Quirks};
use serde_json::{Value, json};

use super::{COUNTER, assert_paired, body, draft, fitted, policy, prose, received};

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn shaped(quirk: Quirk, request: &Value) -> Value {
    let mut policy: Policy = policy(8_192);
    policy.quirks.set.insert(quirk);
    let draft = received(&policy, request);
    let fitted = fitted(&draft, &policy);
    assert_eq!(fitted.report.tokens, COUNTER.request(&fitted.request).tokens);
    body(&fitted)
}

fn messages(quirk: Quirk, messages: Value) -> Value {
    shaped(quirk, &json!({"model": "m", "messages": messages}))["messages"].clone()
}

fn schema(quirk: Quirk, schema: Value) -> Value {
    let tool = json!({"type": "function", "function": {"name": "f", "parameters": schema, "strict": true}});
    let sent =
        shaped(quirk, &json!({"model": "m", "messages": [says("user", "Hi")], "tools": [tool]}));
    assert_eq!(sent["tools"][0]["function"]["strict"], true);
    sent["tools"][0]["function"]["parameters"].clone()
}

fn with_a_call() -> Value {
    let call =
        json!({"id": "call_1", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    json!([
        says("user", "Go."),
        {"role": "assistant", "content": null, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Done."},
        says("user", "Next."),
    ])
}

#[test]
fn speakers_take_turns_and_the_user_opens() {
    let sent = messages(
        Quirk::Alternation,
        json!([
            says("system", "S"),
            says("assistant", "A"),
            says("user", "B"),
            says("system", "C"),
            says("user", "D")
        ]),
    );
    let opening = says("user", "(The conversation begins.)");
    assert_eq!(
        sent,
        json!([says("system", "S"), opening, says("assistant", "A"), says("user", "B\n\nC\n\nD")])
    );

    let sent = messages(Quirk::Alternation, with_a_call());
    let roles: Vec<_> = sent.as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
}

#[test]
fn instructions_go_where_the_template_takes_them() {
    let given = json!([says("developer", "S"), says("system", "T"), says("user", "U")]);
    assert_eq!(messages(Quirk::NoSystemRole, given.clone()), json!([says("user", "S\n\nT\n\nU")]));
    for quirk in [Quirk::SystemFirst, Quirk::NoDeveloperRole] {
        assert_eq!(
            messages(quirk, given.clone()),
            json!([says("system", "S\n\nT"), says("user", "U")])
        );
    }
}

#[test]
fn lists_of_text_become_strings_and_extra_fields_go() {
    let text = json!({"type": "text", "text": "A", "cache_control": {"type": "ephemeral"}});
    let given =
        json!([{"role": "system", "content": [text]}, {"role": "user", "content": [text, text]}]);
    assert_eq!(
        messages(Quirk::StringContent, given),
        json!([says("system", "A"), says("user", "A\nA")])
    );
    let named = json!([{"role": "user", "content": "A", "name": "owner"}]);
    assert_eq!(messages(Quirk::PlainMessageKeys, named), json!([says("user", "A")]));
}

#[test]
fn calls_are_written_as_each_server_takes_them() {
    let sent = messages(Quirk::ShortCallIds, with_a_call());
    let id = sent[2]["tool_call_id"].as_str().unwrap();
    assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
    assert_paired(&json!({"messages": sent}));
    assert_eq!(messages(Quirk::ReasoningContent, with_a_call())[1]["reasoning_content"], "");
    assert!(!messages(Quirk::NoCallsWithoutTools, with_a_call()).to_string().contains("tool_call"));
}

#[test]
fn a_grammar_gets_no_pattern_or_huge_bound_but_keeps_arguments_of_those_names() {
    let given = json!({"type": "object", "properties": {
        "pattern": {"type": "string", "pattern": "\\S", "maxLength": 65536},
        "list": {"type": "array", "items": {"type": "string", "pattern": "a", "maxLength": 80}},
    }});
    let expected = json!({"type": "object", "properties": {
        "pattern": {"type": "string"},
        "list": {"type": "array", "items": {"type": "string", "maxLength": 80}},
    }});
    assert_eq!(schema(Quirk::GrammarSchemas, given), expected);
}

#[test]
fn gemini_gets_references_written_out_even_if_they_go_round() {
    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
    let given = json!({"type": "object", "$defs": {"node": node}, "patternProperties": {"x": {}}, "properties": {
        "head": {"$ref": "#/$defs/node"},
        "mode": {"type": ["string", "null"], "const": "fast"},
    }});
    let expected = json!({"type": "object", "properties": {
        "head": {"type": "object", "properties": {"next": {"type": "object"}}},
        "mode": {"type": "string", "nullable": true, "enum": ["fast"]},
    }});
    assert_eq!(schema(Quirk::GeminiSchemas, given), expected);
}

#[test]
fn choices_at_the_top_become_one_object() {
    let choice = |kind: &str, argument: &str| json!({"properties": {"kind": {"const": kind}, argument: {}}, "required": ["kind", argument]});
    let kinds = json!({"anyOf": [{"const": "a"}, {"const": "b"}]});
    assert_eq!(
        schema(Quirk::FlatSchemas, json!({"oneOf": [choice("a", "x"), choice("b", "y")]})),
        json!({"type": "object", "properties": {"kind": kinds, "x": {}, "y": {}}, "required": ["kind"]})
    );
}

#[test]
fn a_new_calibration_ends_no_epoch_until_the_provider_refuses() {
    let policy = policy(4_000);
    let turn = || [Message::user(prose(100)), Message::assistant(prose(100))];
    let draft =
        draft(&policy, (0..12).flat_map(|_| turn()).chain([Message::user("Next.")]).collect());
    let first = fitted(&draft, &policy);

    let fitting = Fitting::new(&draft, &policy, &COUNTER).calibrated(Calibration::from(150));
    let next = fitting.fit(Some(&first.epoch), &Wishes::default()).unwrap();
    assert_eq!((next.report.epoch.started, body(&next)), (None, body(&first)));

    let refused = Wishes { was_refused: true, ..Wishes::default() };
    let last = fitting.fit(Some(&first.epoch), &refused).unwrap();
    assert_eq!(last.report.epoch.started, Some(Cause::Overflow));
    assert!(last.counted * 3 / 2 <= last.report.tokens && last.report.tokens <= 3_000);
}

#[test]
fn gemini_gets_a_placeholder_only_for_calls_without_a_signature() {
    let sent = |messages: Value| {
        let body = json!({"model": "m", "messages": messages}).to_string();
        let quirks = Quirks { set: [Quirk::SignedCalls].into(), ..Quirks::default() };
        let request = Dialect::Chat.decode_request(body.into()).unwrap();
        let body = Dialect::Chat.encode_request_for(&request, &quirks).unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()["messages"].take()
    };
    let signed = |signature: &str| {
        let mut messages = with_a_call();
        messages[1]["tool_calls"][0]["extra_content"] =
            json!({"google": {"thought_signature": signature}});
        messages
    };
    assert_eq!(sent(with_a_call()), signed("skip_thought_signature_validator"));
    assert_eq!(sent(signed("c2lnbmVk")), signed("c2lnbmVk"));
}
