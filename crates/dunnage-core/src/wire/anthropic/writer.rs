use serde_json::{Value, json};

use super::messages::input;
use crate::json::{Encode, Fields, Json, Object, Take};
use crate::reply::{Event, Finish, Reply, Usage};
use crate::request::Part;
use crate::wire::Dialect::Anthropic;
use crate::wire::reply::{Decoded, Encoder, Head, Mark, sse};

#[derive(Default)]
pub(crate) struct StreamEncoder {
    has_started: bool,
    /// How many blocks have been opened.
    blocks: usize,
    /// The type of the last of them, until it closes.
    open: Option<String>,
    has_calls: bool,
    usage: Usage,
}

impl Encoder for StreamEncoder {
    fn follow(&mut self, frame: &Decoded) {
        match &frame.mark {
            Some(Mark::Started(_)) => self.has_started = true,
            Some(Mark::Opened(block)) => self.note_opened(block),
            Some(Mark::Closed) => self.open = None,
            _ => {}
        }
    }

    fn write(&mut self, event: Event, head: &Head, out: &mut Vec<u8>) {
        if !matches!(event, Event::Error(_)) && !std::mem::replace(&mut self.has_started, true) {
            let message = Object::new().extend(&message(head, Vec::new(), None, Usage::default()));
            send("message_start", |frame| frame.set("message", message), out);
        }
        match event {
            Event::Text(text) => {
                self.keep_open("text", text_block(""), out);
                self.delta("text_delta", "text", &text, out);
            }
            Event::Reasoning(text) => {
                self.keep_open("thinking", unsigned_block(""), out);
                self.delta("thinking_delta", "thinking", &text, out);
            }
            Event::Signature(source) if source.dialect != Anthropic => {}
            Event::Signature(source) | Event::Foreign { source, .. } => {
                match source.json.fields().and_then(|mut block| block.take_text("signature")) {
                    Some(signature) if self.open.as_deref() == Some("thinking") => {
                        self.delta("signature_delta", "signature", &signature, out);
                    }
                    _ => self.open(source.json, out),
                }
                self.close(out);
            }
            Event::Call { id, name } => {
                self.open(call_block(&id, &name, json!({}).into()).into(), out)
            }
            Event::Arguments(text) => self.delta("input_json_delta", "partial_json", &text, out),
            Event::Usage(usage) => self.usage = usage,
            Event::Finish(finish) => {
                self.close(out);
                let delta =
                    json!({"stop_reason": reason(finish, self.has_calls), "stop_sequence": null});
                let usage = Anthropic.encode_usage(self.usage);
                send("message_delta", |frame| frame.set("delta", delta).set("usage", usage), out);
                send("message_stop", |frame| frame, out);
            }
            Event::Error(failure) => sse::write(Some("error"), &Anthropic.error(&failure), out),
        }
    }
}

impl StreamEncoder {
    fn note_opened(&mut self, block: &Json) {
        self.blocks += 1;
        self.open =
            Some(block.fields().and_then(|mut block| block.take_text("type")).unwrap_or_default());
        self.has_calls |= self.open.as_deref() == Some("tool_use");
    }

    fn keep_open(&mut self, kind: &str, block: Object, out: &mut Vec<u8>) {
        if self.open.as_deref() != Some(kind) {
            self.open(block.into(), out);
        }
    }

    fn open(&mut self, block: Json, out: &mut Vec<u8>) {
        self.close(out);
        send(
            "content_block_start",
            |frame| frame.set("index", self.blocks).set("content_block", &block),
            out,
        );
        self.note_opened(&block);
    }

    fn delta(&self, kind: &str, field: &str, text: &str, out: &mut Vec<u8>) {
        let delta = Object::typed(kind).set(field, text);
        send(
            "content_block_delta",
            |frame| frame.set("index", self.blocks.saturating_sub(1)).set("delta", delta),
            out,
        );
    }

    fn close(&mut self, out: &mut Vec<u8>) {
        if self.open.take().is_some() {
            send("content_block_stop", |frame| frame.set("index", self.blocks - 1), out);
        }
    }
}

pub(crate) fn encode_reply(reply: &Reply, head: &Head) -> Fields {
    let block = |part: &Part| match part {
        Part::Text(text) => Some(text_block(text).into()),
        Part::Reasoning(reasoning) => match Anthropic.own(reasoning.source.as_ref()) {
            Some(signed) => Some(signed.clone()),
            None => (!reasoning.text.is_empty()).then(|| unsigned_block(&reasoning.text).into()),
        },
        Part::Call(call) => Some(call_block(&call.id, &call.name, input(call)).into()),
        _ => Anthropic.copy_foreign(part).ok(),
    };
    let reason = reason(reply.finish, reply.content.calls().next().is_some());
    let content = reply.content.parts.iter().filter_map(block).collect();
    message(head, content, Some(reason), reply.usage.unwrap_or_default())
}

fn message(head: &Head, content: Vec<Json>, reason: Option<&str>, usage: Usage) -> Fields {
    let ours = || json!({"id": format!("msg_{}", head.id), "type": "message", "role": "assistant", "model": head.model});
    head.fields(
        ours,
        [
            ("content", content.to_json()),
            ("stop_reason", reason.to_json()),
            ("stop_sequence", Value::Null.into()),
            ("usage", Anthropic.encode_usage(usage)),
        ],
    )
}

fn text_block(text: &str) -> Object {
    Object::typed("text").set("text", text)
}

fn unsigned_block(thinking: &str) -> Object {
    Object::typed("thinking").set("thinking", thinking).set("signature", "")
}

pub(super) fn call_block(id: &str, name: &str, input: Json) -> Object {
    Object::typed("tool_use").set("id", id).set("name", name).set("input", input)
}

fn reason(finish: Finish, has_calls: bool) -> &'static str {
    match finish {
        Finish::Stop if has_calls => "tool_use",
        Finish::Stop => "end_turn",
        Finish::Length => "max_tokens",
        Finish::Refused => "refusal",
        Finish::Paused => "pause_turn",
    }
}

fn send(kind: &str, fill: impl FnOnce(Object) -> Object, out: &mut Vec<u8>) {
    sse::write(Some(kind), &fill(Object::typed(kind)), out);
}
