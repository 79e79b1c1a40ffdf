//! Ollama's own API, which is spoken only to a provider.

use dunnage_core::reply::{Accumulator, Failure, Finish, Reply};
use dunnage_core::wire::{Dialect, Piece, Reader};
use serde_json::{Value, json};

fn translate(chat: &Value) -> Result<Value, String> {
    let request = Dialect::Chat.decode_request(chat.to_string().into()).unwrap();
    let body = Dialect::Ollama.encode_request(&request).map_err(|error| error.to_string())?;
    Ok(serde_json::from_slice(&body).unwrap())
}

fn read(chunks: &[&[u8]]) -> Result<Reply, Failure> {
    let (mut reader, mut reply) = (Reader::new(Dialect::Ollama), Accumulator::default());
    let mut pieces: Vec<_> = chunks.iter().flat_map(|chunk| reader.read(chunk)).collect();
    pieces.extend(reader.end(None));
    pieces.into_iter().flat_map(Piece::into_events).find_map(|event| reply.push(event)).unwrap()
}

#[test]
fn a_request_is_said_in_ollamas_words() {
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}});
    let call = json!({"id": "c1", "function": {"name": "read", "arguments": r#"{"path":"a"}"#}});
    let sent = translate(&json!({
        "model": "m", "max_tokens": 9, "temperature": 0.5, "stop": "END", "user": "u",
        "reasoning_effort": "none", "response_format": {"type": "json_object"},
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
            {"role": "assistant", "content": null, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "A."},
        ],
    }));
    let call = json!({"id": "c1", "function": {"name": "read", "arguments": {"path": "a"}}});
    let expected = json!({
        "model": "m", "stream": false, "truncate": false, "shift": false, "think": false, "format": "json",
        "options": {"temperature": 0.5, "stop": ["END"], "num_predict": 9},
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Look.", "images": ["QUJD"]},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": "A.", "tool_name": "read", "tool_call_id": "c1"},
        ],
    });
    assert_eq!(sent, Ok(expected));
}

#[test]
fn what_ollama_would_ignore_is_refused_by_name() {
    for (field, value) in [("n", json!(2)), ("tool_choice", json!("required"))] {
        let tools = json!([{"type": "function", "function": {"name": "read"}}]);
        let refused =
            translate(&json!({"model": "m", "messages": [], "tools": tools, field: value}));
        assert!(refused.unwrap_err().contains(&format!("`{field}`")));
    }
}

#[test]
fn a_stream_reads_the_same_wherever_it_is_split() {
    let call = json!({"function": {"name": "read", "arguments": {"path": "é"}}});
    let lines = [
        json!({"message": {"content": "", "thinking": "Hm."}, "done": false}),
        json!({"message": {"content": "好", "tool_calls": [call, call]}, "done": false}),
        json!({"done": true, "done_reason": "length", "prompt_eval_count": 10, "eval_count": 2}),
    ];
    let stream = lines.map(|line| line.to_string()).join("\n").into_bytes();
    let whole = read(&[&stream]).unwrap();
    let calls: Vec<_> = whole.content.calls().collect();
    assert_eq!((whole.content.text().as_str(), whole.finish), ("好", Finish::Length));
    assert!(calls[0].id != calls[1].id && calls[1].arguments == r#"{"path":"é"}"#);
    assert_eq!(whole.usage.map(|usage| (usage.input, usage.output)), Some((10, 2)));
    for at in 0..stream.len() {
        assert_eq!(read(&[&stream[..at], &stream[at..]]).unwrap(), whole);
        assert!(read(&[&stream[..at]]).is_err(), "a stream cut at {at} is no reply");
    }
}

#[test]
fn an_error_in_a_stream_keeps_its_words() {
    for stream in [&b"{\"error\":\"out of memory\"}\n"[..], b"{\"error\":\"out of memory\"}"] {
        assert_eq!(read(&[stream]).unwrap_err().message, "out of memory");
    }
}
