//! A conversation in another dialect.

use dunnage_core::wire::Dialect::{Anthropic, Chat, Responses};
use serde_json::{Value, json};

use super::translate;

const PIXEL: &str = "data:image/png;base64,AAAA";

fn chat_call(id: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}})
}

#[test]
fn responses_items_become_whole_turns() {
    let body = json!({"model": "m", "input": [
        {"role": "user", "content": "Go"},
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"},
        {"type": "message", "id": "1", "status": "completed", "role": "assistant",
         "content": [{"type": "output_text", "text": "Yes", "annotations": []}]},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": ""},
        {"type": "function_call", "call_id": "b", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a",
         "output": [{"type": "input_text", "text": "See"}, {"type": "input_image", "image_url": PIXEL}]},
        {"type": "function_call_output", "call_id": "b", "output": ""},
        {"role": "developer", "content": "Hurry"},
    ]});
    assert_eq!(
        translate(Responses, Chat, &body).unwrap()["messages"],
        json!([
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": "Yes", "tool_calls": [chat_call("a", "{}"), chat_call("b", "{}")]},
            {"role": "tool", "tool_call_id": "a", "content": "See"},
            {"role": "tool", "tool_call_id": "b", "content": ""},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": PIXEL}}]},
            {"role": "user", "content": "Hurry"},
        ])
    );
    let call = |id| json!({"type": "tool_use", "id": id, "name": "f", "input": {}});
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    assert_eq!(
        translate(Responses, Anthropic, &body).unwrap()["messages"],
        json!([
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": [{"type": "text", "text": "Yes"}, call("a"), call("b")]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "See"}, image]},
                {"type": "tool_result", "tool_use_id": "b"},
                {"type": "text", "text": "Hurry"},
            ]},
        ])
    );
}

#[test]
fn an_anthropic_turn_puts_its_results_first_and_tells_their_errors() {
    let body = json!({"model": "m", "messages": [
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "tool_use", "id": "a", "name": "f", "input": {"k": 1}},
        ]},
        {"role": "user", "content": [
            {"type": "text", "text": "Well?", "cache_control": {"type": "ephemeral"}},
            {"type": "tool_result", "tool_use_id": "a", "content": "No file", "is_error": true},
        ]},
    ]});
    assert_eq!(
        translate(Anthropic, Chat, &body).unwrap()["messages"],
        json!([
            {"role": "assistant", "content": null, "tool_calls": [chat_call("a", r#"{"k":1}"#)]},
            {"role": "tool", "tool_call_id": "a", "content": "Error:\nNo file"},
            {"role": "user", "content": "Well?"},
        ])
    );
    assert_eq!(
        translate(Anthropic, Responses, &body).unwrap()["input"],
        json!([
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": r#"{"k":1}"#},
            {"type": "function_call_output", "call_id": "a", "output": "Error:\nNo file"},
            {"type": "message", "role": "user", "content": "Well?"},
        ])
    );
}

#[test]
fn anthropic_gets_plain_unique_ids_and_an_object_for_broken_arguments() {
    let step = |id| {
        [
            json!({"role": "assistant", "content": "", "tool_calls": [chat_call(id, "{oops")]}),
            json!({"role": "tool", "tool_call_id": id, "name": "f", "content": "No"}),
        ]
    };
    let messages = ["functions.f:0", "functions.f:0", "call_0", "call_0"].map(step).concat();
    let sent = translate(Chat, Anthropic, &json!({"model": "m", "messages": messages})).unwrap();
    let mut ids = Vec::new();
    for step in sent["messages"].as_array().unwrap().chunks(2) {
        let (call, result) = (&step[0]["content"][0], &step[1]["content"][0]);
        let id = call["id"].as_str().unwrap();
        assert!(id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !ids.contains(&id));
        assert_eq!(
            (&result["tool_use_id"], &call["input"]),
            (&call["id"], &json!({"INVALID_JSON": "{oops"}))
        );
        ids.push(id);
    }
    assert_eq!(ids[2], "call_0");
}

#[test]
fn tools_keep_their_strictness() {
    let tools = json!([
        {"type": "function", "function": {"name": "f", "parameters": {}, "strict": true}},
        {"type": "function", "function": {"name": "g", "description": "G"}},
    ]);
    let body = json!({"model": "m", "messages": [], "tools": tools});
    let nothing = json!({"type": "object", "properties": {}});
    assert_eq!(
        translate(Chat, Responses, &body).unwrap()["tools"],
        json!([
            {"type": "function", "name": "f", "parameters": {}, "strict": true},
            {"type": "function", "name": "g", "description": "G", "parameters": nothing, "strict": false},
        ])
    );
    assert_eq!(
        translate(Chat, Anthropic, &body).unwrap()["tools"],
        json!([
            {"name": "f", "input_schema": {"type": "object"}, "strict": true},
            {"name": "g", "description": "G", "input_schema": nothing},
        ])
    );
}

#[test]
fn content_and_tools_that_cannot_be_said_are_named() {
    let user =
        |content| json!({"model": "m", "messages": [{"role": "user", "content": [content]}]});
    let tool = |tool| json!({"model": "m", "messages": [], "tools": [tool]});
    for (from, body, what) in [
        (Chat, user(json!({"type": "input_audio"})), "content of type `input_audio`"),
        (Anthropic, user(json!({"type": "document"})), "content of type `document`"),
        (
            Chat,
            json!({"model": "m", "messages": [{"role": "user", "content": "", "name": "n"}]}),
            "a message's `name`",
        ),
        (
            Anthropic,
            tool(json!({"type": "bash_1", "name": "bash"})),
            "the provider's own tool `bash`",
        ),
        (
            Anthropic,
            tool(json!({"name": "f", "defer_loading": true})),
            "`defer_loading` of the tool `f`",
        ),
    ] {
        let error = translate(from, Responses, &body).unwrap_err().to_string();
        assert!(
            error
                .starts_with(&format!("UNTRANSLATABLE: {what} cannot be said in openai-responses")),
            "{error}"
        );
    }
}
