//! A response and the items of its output.

use serde_json::json;

use crate::json::{Encode, Fields, Json, Object, Take};
use crate::reply::{Failure, Finish, Reply, Usage};
use crate::request::Part;
use crate::wire::Dialect::Responses;
use crate::wire::reply::Head;

/// An item that is being written.
pub(super) struct Item {
    pub id: String,
    pub kind: Kind,
    /// The latest part's text, or a call's arguments.
    pub text: String,
    pub earlier_parts: Vec<String>,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Message,
    Reasoning,
    Call { id: String, name: String },
}

impl Item {
    pub(super) fn new(kind: Kind, head: &Head, index: usize) -> Self {
        let prefix = match kind {
            Kind::Message => "msg",
            Kind::Reasoning => "rs",
            Kind::Call { .. } => "fc",
        };
        Self {
            id: format!("{prefix}_{}_{index}", head.id),
            kind,
            text: String::new(),
            earlier_parts: Vec::new(),
        }
    }

    /// An item that the provider has opened.
    pub(super) fn announced(json: &Json) -> Self {
        let mut fields = json.fields().unwrap_or_default();
        let mut text = |name| fields.take_text(name).unwrap_or_default();
        let kind = match text("type").as_str() {
            "function_call" => Kind::Call { id: text("call_id"), name: text("name") },
            "reasoning" => Kind::Reasoning,
            _ => Kind::Message,
        };
        Self { id: text("id"), kind, text: String::new(), earlier_parts: Vec::new() }
    }

    pub(super) fn next_part(&mut self) {
        if self.kind == Kind::Message && !self.text.is_empty() {
            self.earlier_parts.push(std::mem::take(&mut self.text));
        }
    }

    pub(super) fn arguments(&self) -> &str {
        if self.text.is_empty() { "{}" } else { &self.text }
    }

    pub(super) fn started(&self) -> Object {
        self.with("in_progress", Vec::new(), "")
    }

    pub(super) fn finished(&self) -> Object {
        let part = if self.kind == Kind::Reasoning { summary_part } else { text_part };
        let parts = self.earlier_parts.iter().chain([&self.text]).map(|text| part(text));
        self.with("completed", parts.collect(), self.arguments())
    }

    fn with(&self, status: &str, parts: Vec<Object>, arguments: &str) -> Object {
        let item = match &self.kind {
            Kind::Message => Object::typed("message")
                .set("status", status)
                .set("role", "assistant")
                .set("content", parts),
            Kind::Reasoning => Object::typed("reasoning").set("summary", parts),
            Kind::Call { id, name } => Object::typed("function_call")
                .set("status", status)
                .set("call_id", id)
                .set("name", name)
                .set("arguments", arguments),
        };
        item.set("id", &self.id)
    }
}

pub(super) fn text_part(text: &str) -> Object {
    Object::typed("output_text").set("text", text).set("annotations", json!([]))
}

pub(super) fn summary_part(text: &str) -> Object {
    Object::typed("summary_text").set("text", text)
}

pub(crate) fn encode_reply(reply: &Reply, head: &Head) -> Fields {
    let mut output = Vec::new();
    for part in &reply.content.parts {
        let item = |kind, text: &str| {
            Item { text: text.into(), ..Item::new(kind, head, output.len()) }.finished().into()
        };
        let item = match part {
            Part::Text(text) => Some(item(Kind::Message, text)),
            Part::Reasoning(reasoning) => match Responses.own(reasoning.source.as_ref()) {
                Some(original) => Some(original.clone()),
                None => {
                    (!reasoning.text.is_empty()).then(|| item(Kind::Reasoning, &reasoning.text))
                }
            },
            Part::Call(call) => Some(item(
                Kind::Call { id: call.id.clone(), name: call.name.clone() },
                &call.arguments,
            )),
            _ => Responses.copy_foreign(part).ok(),
        };
        output.extend(item);
    }
    response(head, Some(Ok(reply.finish)), &output, reply.usage)
}

/// A response as it stands. It is in progress until it has an outcome.
pub(super) fn response(
    head: &Head,
    outcome: Option<Result<Finish, &Failure>>,
    output: &[Json],
    usage: Option<Usage>,
) -> Fields {
    let (status, reason) = match outcome {
        None => ("in_progress", None),
        Some(Ok(Finish::Stop)) => ("completed", None),
        Some(Ok(Finish::Length | Finish::Paused)) => ("incomplete", Some("max_output_tokens")),
        Some(Ok(Finish::Refused)) => ("incomplete", Some("content_filter")),
        Some(Err(_)) => ("failed", None),
    };
    let error = outcome
        .and_then(Result::err)
        .map(|failure| json!({"code": "server_error", "message": failure.message}));
    let ours = || {
        json!({
            "id": format!("resp_{}", head.id), "object": "response", "created_at": head.created, "model": head.model,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        })
    };
    head.fields(
        ours,
        [
            ("status", status.to_json()),
            ("incomplete_details", reason.map(|reason| json!({"reason": reason})).to_json()),
            ("error", error.to_json()),
            ("output", output.to_json()),
            ("usage", usage.map(|usage| Responses.encode_usage(usage)).to_json()),
        ],
    )
}
