use serde_json::{Value, json};

use super::messages::encode_call;
use crate::json::{Encode, Fields, Object, Take};
use crate::reply::{Event, Finish, Reply, Usage};
use crate::request::Part;
use crate::wire::Dialect::Chat;
use crate::wire::reply::{Decoded, Encoder, Head, Mark, sse};

pub(crate) struct StreamEncoder {
    wants_usage: bool,
    /// The fields that every chunk repeats.
    head: Option<Object>,
    has_role: bool,
    calls: usize,
    lacks_arguments: bool,
    usage: Option<Usage>,
}

impl StreamEncoder {
    pub(crate) fn new(wants_usage: bool) -> Self {
        Self {
            wants_usage,
            head: None,
            has_role: false,
            calls: 0,
            lacks_arguments: false,
            usage: None,
        }
    }

    fn chunk(&mut self, head: &Head) -> Object {
        let build = || Object::new().extend(&head_fields(head, "chat.completion.chunk"));
        self.head.get_or_insert_with(build).clone()
    }

    fn delta(&mut self, delta: Object, reason: Option<&str>, head: &Head, out: &mut Vec<u8>) {
        let role = (!std::mem::replace(&mut self.has_role, true)).then_some("assistant");
        let choice = Object::new().set("index", 0_usize).set("delta", delta.maybe("role", role));
        sse::write(
            None,
            &self.chunk(head).set("choices", vec![choice.set("finish_reason", reason)]),
            out,
        );
    }

    /// A fragment of the latest call.
    fn fragment(&self, fragment: Object) -> Object {
        Object::new().set("tool_calls", vec![fragment.set("index", self.calls.saturating_sub(1))])
    }

    fn arguments(&self, text: &str) -> Object {
        self.fragment(Object::new().set("function", Object::new().set("arguments", text)))
    }
}

impl Encoder for StreamEncoder {
    fn follow(&mut self, frame: &Decoded) {
        self.has_role |= matches!(frame.mark, Some(Mark::Started(_)));
        self.calls +=
            frame.events.iter().filter(|event| matches!(event, Event::Call { .. })).count();
    }

    fn write(&mut self, event: Event, head: &Head, out: &mut Vec<u8>) {
        // Clients parse a call's arguments, even when it has none.
        if std::mem::take(&mut self.lacks_arguments)
            && !matches!(event, Event::Arguments(_) | Event::Error(_))
        {
            self.delta(self.arguments("{}"), None, head, out);
        }
        let delta = match event {
            Event::Text(text) => Object::new().set("content", text),
            Event::Reasoning(text) => Object::new().set("reasoning_content", text),
            Event::Signature(_) => return,
            Event::Call { id, name } => {
                self.calls += 1;
                self.lacks_arguments = true;
                let function = Object::new().set("name", name).set("arguments", "");
                self.fragment(Object::typed("function").set("id", id).set("function", function))
            }
            Event::Arguments(text) => self.arguments(&text),
            Event::Foreign { kind, source } => Object::new().set(&kind, source.json),
            Event::Usage(usage) => return self.usage = Some(usage),
            Event::Finish(finish) => {
                self.delta(Object::new(), Some(reason(finish, self.calls)), head, out);
                if let Some(usage) = self.usage.filter(|_| self.wants_usage) {
                    let chunk = self.chunk(head).set("choices", json!([]));
                    sse::write(None, &chunk.set("usage", Chat.encode_usage(usage)), out);
                }
                return out.extend_from_slice(b"data: [DONE]\n\n");
            }
            Event::Error(failure) => return sse::write(None, &Chat.error(&failure), out),
        };
        self.delta(delta, None, head, out);
    }
}

pub(crate) fn encode_reply(reply: &Reply, head: &Head) -> Fields {
    let (mut text, mut reasoning, mut calls, mut foreign) =
        (String::new(), String::new(), Vec::new(), Fields::new());
    for part in &reply.content.parts {
        match part {
            Part::Text(more) => text.push_str(more),
            Part::Reasoning(more) => reasoning.push_str(&more.text),
            Part::Call(call) => calls.push(encode_call(call)),
            Part::Foreign { kind, source } => {
                drop(foreign.insert(kind.clone(), source.json.clone()))
            }
            Part::Image(_) | Part::Result(_) => {}
        }
    }
    let reason = reason(reply.finish, calls.len());
    let message = Object::new()
        .set("role", "assistant")
        .set("content", (calls.is_empty() || !text.is_empty()).then_some(text))
        .maybe("reasoning_content", (!reasoning.is_empty()).then_some(reasoning))
        .maybe("tool_calls", (!calls.is_empty()).then_some(calls))
        .extend(&foreign);
    let choice =
        Object::new().set("index", 0_usize).set("message", message).set("logprobs", Value::Null);
    let mut fields = head_fields(head, "chat.completion");
    fields.insert("choices".into(), vec![choice.set("finish_reason", reason)].to_json());
    fields.extend(reply.usage.map(|usage| ("usage".into(), Chat.encode_usage(usage))));
    fields
}

fn head_fields(head: &Head, object: &str) -> Fields {
    let ours = || json!({"id": format!("chatcmpl-{}", head.id), "created": head.created, "model": head.model});
    let mut fields = head.fields(ours, [("object", object.to_json())]);
    fields.take("choices");
    fields.take("usage");
    fields
}

fn reason(finish: Finish, calls: usize) -> &'static str {
    match finish {
        Finish::Stop if calls > 0 => "tool_calls",
        Finish::Stop => "stop",
        Finish::Length | Finish::Paused => "length",
        Finish::Refused => "content_filter",
    }
}
