//! The fit, through the core's public API.

mod counting;
mod epochs;
mod files;
mod history;
mod openclaw;
mod properties;
mod report;
mod shaping;
mod tools;

use std::sync::{Arc, LazyLock};

use dunnage_core::count::Counter;
use dunnage_core::draft::{Document, Draft};
use dunnage_core::fit::{Fitted, fit};
use dunnage_core::outline::Outline;
use dunnage_core::policy::{Policy, Setting};
use dunnage_core::report::{Decision, Report};
use dunnage_core::request::{Call, Content, Message, Part, Request, Role, Tool, ToolResult};
use dunnage_core::wire::Dialect;
use serde_json::{Value, json};

static COUNTER: LazyLock<Counter> = LazyLock::new(Counter::o200k);

fn policy(window: usize) -> Policy {
    Policy { window: Some(Setting::new(window, "config")), ..Policy::new("model", Dialect::Chat) }
}

fn draft(policy: &Policy, messages: Vec<Message>) -> Draft {
    Draft::new(Request { messages: messages.into(), ..Request::default() }, policy)
}

fn received(policy: &Policy, body: &Value) -> Draft {
    Draft::new(Dialect::Chat.decode_request(body.to_string().into()).unwrap(), policy)
}

fn file(name: &str, text: impl Into<String>) -> Document {
    Document::file(name, Arc::new(Outline::parse(text)))
}

fn tool(name: &str, description: &str) -> Tool {
    let about = "The thing to act on. It may be given in any of several forms, which are all explained at length elsewhere.";
    Tool::new(
        name,
        description,
        json!({"type": "object", "properties": {"title": {"type": "string", "enum": ["a", "b"], "description": about}}}),
    )
}

fn call(id: &str, name: &str, arguments: &str) -> Message {
    let call = Call { id: id.to_owned(), name: name.to_owned(), arguments: arguments.to_owned() };
    Content::new(Role::Assistant, vec![Part::Call(call)]).into()
}

fn result(id: &str, text: impl Into<String>) -> Message {
    Content::new(Role::User, vec![Part::Result(ToolResult::new(id, text))]).into()
}

/// About `tokens` tokens of prose with no rule or identifier in it.
fn prose(tokens: usize) -> String {
    "The garden has soil and seeds in rows.\n".repeat(tokens.div_ceil(9))
}

fn fitted<'a>(draft: &'a Draft, policy: &'a Policy) -> Fitted<'a> {
    fit(draft, policy, &COUNTER).unwrap()
}

fn body(fitted: &Fitted) -> Value {
    serde_json::from_slice(&Dialect::Chat.encode_request(&fitted.request).unwrap()).unwrap()
}

fn system(fitted: &Fitted) -> String {
    fitted.request.system.iter().map(|block| block.text.as_str()).collect()
}

fn tool_names(fitted: &Fitted) -> Vec<String> {
    fitted.request.tools.iter().map(|tool| tool.name.clone()).collect()
}

fn decision<'r>(report: &'r Report, name: &str) -> &'r Decision {
    report
        .decisions
        .iter()
        .find(|decision| decision.name == name)
        .unwrap_or_else(|| panic!("no decision for {name}"))
}

/// Every call is answered at once, and every result answers the message before it.
fn assert_paired(body: &Value) {
    let mut open: Vec<&Value> = Vec::new();
    for message in body["messages"].as_array().unwrap() {
        if message["role"] == "tool" {
            let call = open.iter().position(|id| **id == message["tool_call_id"]);
            open.remove(call.unwrap_or_else(|| panic!("a result without a call in {body}")));
        } else {
            assert!(open.is_empty(), "a call without a result in {body}");
            open = message["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|call| &call["id"])
                .collect();
        }
    }
    assert!(open.is_empty(), "a call without a result in {body}");
}
