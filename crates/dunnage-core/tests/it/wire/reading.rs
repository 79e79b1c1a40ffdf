//! Replies as odd servers really send them.

use dunnage_core::reply::{Accumulator, Event, Failure, Finish, Reply};
use dunnage_core::request::Part;
use dunnage_core::wire::Dialect::{self, Anthropic, Chat, Responses};
use dunnage_core::wire::{MAX_FRAME_BYTES, Piece, Reader, Relay};
use serde_json::{Value, json};

fn stream(frames: &[Value]) -> String {
    frames.iter().map(|frame| format!("data: {frame}\n\n")).collect()
}

fn chat_stream(deltas: &[Value]) -> String {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(&chunks.chain([json!({"choices": [{"finish_reason": "stop"}]})]).collect::<Vec<_>>())
}

fn pieces(dialect: Dialect, text: &str, chunk_size: usize) -> Vec<Piece> {
    let mut reader = Reader::new(dialect);
    let mut pieces: Vec<_> =
        text.as_bytes().chunks(chunk_size).flat_map(|chunk| reader.read(chunk)).collect();
    pieces.extend(reader.end(None));
    pieces
}

fn read(dialect: Dialect, text: &str) -> Result<Reply, Failure> {
    let mut accumulator = Accumulator::default();
    let mut events = pieces(dialect, text, 1 << 20).into_iter().flat_map(Piece::into_events);
    events.find_map(|event| accumulator.push(event)).unwrap()
}

fn calls(reply: &Reply) -> Vec<String> {
    reply.content.calls().map(|call| format!("{}{}", call.name, call.arguments)).collect()
}

fn relay(client: Dialect, provider: Dialect, text: &str) -> String {
    let request =
        super::decode(client, &json!({"model": "m", "messages": [], "input": [], "stream": true}));
    let sent = Relay::new(&request, provider, "id", 0, ()).push(pieces(provider, text, 7));
    String::from_utf8(sent.into()).unwrap()
}

#[test]
fn a_stream_cut_at_any_byte_reads_the_same() {
    let text = format!("\u{feff}{}: ping\n\n", chat_stream(&[json!({"content": "三 lines"})]));
    for text in [
        text.clone(),
        text.replace('\n', "\r\n"),
        text.replace(r#"{"choices":"#, "{\"choices\":\ndata:"),
    ] {
        for size in 1..text.len() {
            let events: Vec<_> =
                pieces(Chat, &text, size).into_iter().flat_map(Piece::into_events).collect();
            assert_eq!(events, [Event::Text("三 lines".into()), Event::Finish(Finish::Stop)]);
        }
    }
}

#[test]
fn calls_come_one_after_another_however_their_fragments_are_mixed() {
    let call = |index: Value, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (first, second) = (json!(0), json!(1));
    for deltas in [
        vec![
            call(first.clone(), "a", "exec", r#"{"k""#),
            call(second.clone(), "b", "read", "{"),
            json!({"content": "\n"}),
            call(first.clone(), "", "", ":1}"),
            call(second.clone(), "", "", "}"),
        ],
        vec![call(Value::Null, "a", "exec", r#"{"k":1}"#), call(Value::Null, "b", "read", "{}")],
        vec![
            call(first.clone(), "", "ex", ""),
            call(first, "", "ec", r#"{"k":1}"#),
            call(second, "", "read", "{}"),
        ],
    ] {
        let text = chat_stream(&deltas);
        let reply = read(Chat, &text).unwrap();
        assert_eq!(calls(&reply), [r#"exec{"k":1}"#, "read{}"]);
        let ids: Vec<_> = reply.content.calls().map(|call| &call.id).collect();
        assert_ne!(ids[0], ids[1]);
        assert_eq!(relay(Chat, Chat, &text), text);
    }
}

#[test]
fn anthropics_cached_tokens_count_towards_the_prompt() {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 300_000, "cache_creation_input_tokens": 5000});
    let reply = read(
        Anthropic,
        &json!({"content": [], "stop_reason": "max_tokens", "usage": usage}).to_string(),
    )
    .unwrap();
    assert_eq!((reply.usage.unwrap().input, reply.finish), (305_003, Finish::Length));
}

#[test]
fn a_providers_own_block_passes_in_its_dialect_and_is_named_in_another() {
    let text = stream(&[
        json!({"type": "message_start", "message": {}}),
        json!({"type": "content_block_start", "content_block": {"type": "server_tool_use", "input": {}}}),
        json!({"type": "content_block_delta", "delta": {"partial_json": r#"{"query":"q"}"#}}),
        json!({"type": "content_block_stop"}),
        json!({"type": "something_new"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}),
        json!({"type": "message_stop"}),
    ]);
    let [Part::Foreign { source, .. }] = &read(Anthropic, &text).unwrap().content.parts[..] else {
        panic!()
    };
    assert_eq!(source.json.to_string(), r#"{"type":"server_tool_use","input":{"query":"q"}}"#);
    assert_eq!(relay(Anthropic, Anthropic, &text), text);
    assert_eq!(
        read(Chat, &relay(Chat, Anthropic, &text)).unwrap_err().code.unwrap(),
        "UNTRANSLATABLE"
    );
}

#[test]
fn responses_items_that_are_all_done_at_the_end_are_said_once() {
    let reasoning = json!({"type": "reasoning", "id": "r", "content": [{"type": "reasoning_text", "text": "Hm"}]});
    let call = json!({"type": "function_call", "call_id": "c", "name": "read", "arguments": "{}"});
    let text = stream(&[
        json!({"type": "response.output_item.added", "item": {"type": "reasoning", "id": "r"}}),
        json!({"type": "response.reasoning_text.delta", "delta": "Hm"}),
        json!({"type": "response.output_item.added", "item": {"type": "function_call", "call_id": "c", "name": "read"}}),
        json!({"type": "response.function_call_arguments.delta", "item_id": "c", "delta": "{"}),
        json!({"type": "response.function_call_arguments.delta", "item_id": "c", "delta": "}"}),
        json!({"type": "response.output_item.done", "item": reasoning}),
        json!({"type": "response.output_item.done", "item": call}),
        json!({"type": "response.completed", "response": {"status": "completed", "output": [reasoning, call]}}),
    ]);
    let reply = read(Responses, &text).unwrap();
    assert_eq!((reply.content.parts.len(), calls(&reply)), (2, vec!["read{}".into()]));
    assert_eq!(relay(Responses, Responses, &text), text);
}

#[test]
fn an_error_after_a_status_of_200_is_an_error() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": {"message": "Busy"}}});
    for (dialect, text, status) in [
        (Anthropic, stream(std::slice::from_ref(&overloaded)), 529),
        (Anthropic, overloaded.to_string(), 529),
        (Responses, stream(&[failed]), 502),
        (Responses, json!({"error": "Busy"}).to_string(), 502),
        (Chat, stream(&[json!({"error": {"code": 429, "message": "Busy"}})]), 429),
        (Chat, json!({"object": "error", "message": "Busy"}).to_string(), 502),
    ] {
        let failure = read(dialect, &text).unwrap_err();
        assert_eq!((failure.status, failure.message.as_str()), (status, "Busy"), "{text}");
    }
}

#[test]
fn what_is_not_a_finished_reply_never_reads_as_one() {
    let huge = format!("data: {}", "x".repeat(MAX_FRAME_BYTES));
    for (text, words) in [
        ("", "ended before"),
        ("<html>\n\n</html>", "ended before"),
        ("data: [DONE]\n\n", "without a `finish_reason`"),
        ("data: {oops}\n\n", "could not be read"),
        (r#"{"choices": ["#, "could not be read"),
        ("data: {\"choices\": [{\"finish_reason\": \"error\"}]}\n\n", "stopped with `error`"),
        (&huge, "over the limit of 32 MiB"),
    ] {
        let message = read(Chat, text).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_error_body_of_any_shape_gives_its_message() {
    for body in [
        r#"{"error": {"message": "No"}}"#,
        r#"{"error": "No"}"#,
        r#"{"detail": "No"}"#,
        r#"[{"error": {"message": "No"}}]"#,
        "No\n",
    ] {
        assert_eq!(Failure::read(400, body.as_bytes()).message, "No");
    }
}
