//! A request in its own dialect.

use dunnage_core::request::{Message, Part, Request, SystemBlock, ToolChoice};
use dunnage_core::wire::Dialect::{self, Anthropic, Chat, Responses};
use serde_json::json;

use super::{decode, encode};

#[test]
fn what_is_untouched_leaves_byte_for_byte() {
    for (dialect, body) in [
        (
            Chat,
            r#"{"model":"m","messages":[{"role": "developer", "content": "\u0041"},{ "role":"user","x":1.50 }],"tools":[{"type": "function", "function": {"name": "f", "y": 1}}],"tool_choice":{"type": "allowed_tools", "allowed_tools": {"mode": "auto"}},"seed":12345678901234567890123,"max_completion_tokens":9,"stream":false}"#,
        ),
        (Responses, r#"{"model":"m","instructions":"\u0041","input":"\u0042","store":true}"#),
        (Responses, r#"{"model":"m","previous_response_id":"r"}"#),
        (
            Anthropic,
            r#"{"model":"m","system":[{"type": "text", "text": "A", "cache_control": {}}],"messages":[{"role": "user", "content": [{"type": "new"}]}],"tools":[{"type": "web_search_1", "name": "web_search"}],"max_tokens":9}"#,
        ),
    ] {
        let request = dialect.decode_request(body.into()).unwrap();
        assert_eq!(dialect.encode_request(&request).unwrap(), body);
    }
}

#[test]
fn a_broken_request_is_refused_by_its_field() {
    for (body, message) in [
        (r#"{"model": "m", "messages": [] } x"#, "the request is not a JSON object: trailing"),
        ("[]", "the request is not a JSON object: invalid type"),
        (r#"{"messages": []}"#, "`model` must be a string"),
        (r#"{"model": "m", "messages": "hi"}"#, "`messages` must be a list of messages"),
        (r#"{"model": "m", "messages": [{}, 1]}"#, "`messages[1]` must be an object"),
        (
            r#"{"model": "m", "messages": [], "tools": [{}]}"#,
            "`tools[0]` must be a tool with a name",
        ),
        (r#"{"model": "m", "messages": [], "max_tokens": "9"}"#, "`max_tokens` must be a number"),
        (
            r#"{"model": "m", "messages": [], "tool_choice": "maybe"}"#,
            "`tool_choice` must be a mode",
        ),
        (r#"{"model": "m", "messages": [], "functions": [{}]}"#, "`functions` must be replaced"),
    ] {
        let error = Chat.decode_request(body.into()).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn nulls_a_byte_order_mark_and_half_an_emoji_are_taken_as_they_come() {
    let body = r#"{"model": "m", "tools": null, "tool_choice": null, "stream": null, "max_tokens": -1,
        "messages" : [{"role": "user", "content": "cut \ud83d"}]}"#;
    let request = Chat.decode_request(format!("\u{feff}{body}").into()).unwrap();
    assert_eq!((request.reply_limit, request.stream), (None, false));
    assert!(request.messages[0].content().text().starts_with("cut \u{fffd}"));
}

#[test]
fn nesting_is_carried_up_to_its_limit_and_refused_past_it() {
    let body = |depth: usize| {
        let deep = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        format!(r#"{{"model":"m","messages":[{{"role":"user","content":{deep}}}],"x":{deep}}}"#)
    };
    let request = Chat.decode_request(body(90).into()).unwrap();
    assert!(matches!(request.messages[0].content().parts[..], [Part::Foreign { .. }]));
    assert_eq!(Chat.encode_request(&request).unwrap(), body(90));
    assert!(Anthropic.encode_request(&request).is_err());
    assert!(
        Chat.decode_request(body(100_000).into()).unwrap_err().to_string().contains("limit of 100")
    );
}

#[test]
fn without_tools_no_field_speaks_of_them() {
    let body = json!({
        "model": "m", "messages": [], "tools": [{"function": {"name": "f"}}],
        "tool_choice": "auto", "parallel_tool_calls": false,
    });
    let request = Request { tools: Vec::new(), ..decode(Chat, &body) };
    assert_eq!(encode(Chat, &request), json!({"model": "m", "messages": []}));
    assert_eq!(encode(Anthropic, &request), json!({"model": "m", "messages": []}));
}

#[test]
fn a_changed_tool_choice_replaces_the_clients() {
    let body = json!({"model": "m", "input": "Hi", "tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}});
    let request = decode(Responses, &body);
    assert_eq!(request.tool_choice, Some(ToolChoice::Named("web_search".into())));
    assert_eq!(encode(Responses, &request), body);
    assert_eq!(
        encode(Responses, &Request { tool_choice: Some(ToolChoice::None), ..request })["tool_choice"],
        "none"
    );
}

#[test]
fn the_reply_limit_keeps_the_clients_name_or_takes_the_models() {
    let lowered = |request: Request| encode(Chat, &Request { reply_limit: Some(5), ..request });
    let sent =
        lowered(decode(Chat, &json!({"model": "m", "messages": [], "max_completion_tokens": 9})));
    assert_eq!(sent, json!({"model": "m", "messages": [], "max_completion_tokens": 5}));
    for (model, name) in [
        ("olmo", "max_tokens"),
        ("gpt-4o", "max_tokens"),
        ("o3", "max_completion_tokens"),
        ("gpt-5.1", "max_completion_tokens"),
    ] {
        assert_eq!(lowered(Request { model: model.into(), ..Request::default() })[name], 5);
    }
}

#[test]
fn a_thinking_budget_stays_under_a_lowered_limit() {
    let body = json!({"model": "m", "messages": [], "thinking": {"type": "enabled", "budget_tokens": 4000}});
    for (limit, budget) in
        [(4001, json!(4000)), (4000, json!(3000)), (1025, json!(1024)), (1024, json!(null))]
    {
        let sent =
            encode(Anthropic, &Request { reply_limit: Some(limit), ..decode(Anthropic, &body) });
        assert_eq!(
            (&sent["thinking"]["budget_tokens"], sent["thinking"].is_null()),
            (&budget, budget.is_null())
        );
    }
}

#[test]
fn what_dunnage_writes_is_plain_and_asks_for_usage() {
    let system = vec![SystemBlock::new("A"), SystemBlock::new(" "), SystemBlock::new("B")];
    let request = Request {
        model: "m".into(),
        system,
        messages: vec![Message::user("Hi")].into(),
        stream: true,
        ..Request::default()
    };
    let user = json!({"role": "user", "content": "Hi"});
    assert_eq!(
        Dialect::ALL.map(|dialect| encode(dialect, &request)),
        [
            json!({
                "model": "m", "messages": [{"role": "system", "content": "A\n\nB"}, user],
                "stream": true, "stream_options": {"include_usage": true},
            }),
            json!({
                "model": "m", "instructions": "A\n\nB", "input": [{"type": "message", "role": "user", "content": "Hi"}],
                "stream": true, "store": false,
            }),
            json!({"model": "m", "system": "A\n\nB", "messages": [user], "stream": true}),
        ]
    );
}

#[test]
fn a_rewritten_message_keeps_its_marker_its_ids_and_its_unknown_fields() {
    let marker = json!({"type": "ephemeral"});
    for (dialect, field, message) in [
        (
            Chat,
            "messages",
            json!({"role": "user", "content": [{"type": "text", "text": "A", "cache_control": marker}], "name": "n"}),
        ),
        (Chat, "messages", json!({"role": "assistant", "content": "A", "reasoning_content": "B"})),
        (
            Responses,
            "input",
            json!({"type": "custom_tool_call_output", "call_id": "a.1", "output": "A"}),
        ),
        (
            Anthropic,
            "messages",
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a.1", "content": "A", "cache_control": marker}]}),
        ),
    ] {
        let body = json!({"model": "m", field: [message]});
        let mut request = decode(dialect, &body);
        request.messages[0] = request.messages[0].content().clone().into();
        assert_eq!(encode(dialect, &request), body);
    }
}

#[test]
fn rebuilt_instructions_stay_where_a_responses_client_put_them() {
    let body = json!({"model": "m", "input": [{"role": "developer", "content": "Long"}, {"role": "user", "content": "Hi"}]});
    let sent = encode(
        Responses,
        &Request { system: vec![SystemBlock::new("Short")], ..decode(Responses, &body) },
    );
    assert_eq!((&sent["input"][0]["content"], sent.get("instructions")), (&json!("Short"), None));
}
