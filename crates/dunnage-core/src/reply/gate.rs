//! Decides which of a reply's calls reach the client.

use super::{Event, Failure, Stage};
use crate::harness::Harness;
use crate::policy::{Policy, Selection};
use crate::request::{Call, Request};

/// Ends a reply that calls a tool which the profile excludes, and swallows calls to the loader.
pub struct CallGate {
    alias: String,
    allowed: Selection,
    /// The tools in the request, which may include dispatchers that the profile does not name.
    offered: Vec<String>,
    harness: Harness,
    loader: Option<&'static str>,
    /// A call that can be judged only when its arguments are whole.
    held: Option<Call>,
    loads: Vec<Call>,
    has_passed_a_call: bool,
    /// No further reply will be spliced on, so this one must end.
    is_last_reply: bool,
    /// That last reply has words.
    has_answered: bool,
}

impl CallGate {
    /// `request` is the one that was sent.
    pub fn new(
        policy: &Policy,
        request: &Request,
        harness: Harness,
        loader: Option<&'static str>,
    ) -> Self {
        let is_limited = !matches!(policy.tools.value, Selection::All | Selection::Auto);
        Self {
            alias: policy.alias.clone(),
            allowed: policy.tools.value.clone(),
            offered: request
                .tools
                .iter()
                .filter(|_| is_limited)
                .map(|tool| tool.name.clone())
                .collect(),
            harness,
            loader,
            held: None,
            loads: Vec::new(),
            has_passed_a_call: false,
            is_last_reply: false,
            has_answered: false,
        }
    }

    /// The loader calls of the reply that has just ended. If there are any, its `Finish` was kept.
    pub fn take_loads(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.loads)
    }

    pub fn expect_last_reply(&mut self) {
        self.is_last_reply = true;
    }

    fn refusal(&self, call: &Call) -> Option<Event> {
        let tool = self.harness.called_tool(call);
        let is_offered =
            self.offered.contains(&call.name) && !self.harness.is_dispatcher(&call.name);
        if self.allowed.allows(&tool) || is_offered {
            return None;
        }
        let limit = self.allowed.hidden_by(&tool).map_or("contextProfile", |_| "Agent Profile");
        let message = format!(
            "TOOL_CALL_UNSUPPORTED: the model called '{tool}', which the {limit} of '{}' does not allow",
            self.alias
        );
        // Not a 5xx, which clients would retry as it is.
        Some(Event::Error(Failure::new(400, "TOOL_CALL_UNSUPPORTED", message)))
    }

    fn judge(&mut self, call: Call, out: &mut Vec<Event>) {
        if self.loader == Some(&call.name) {
            return self.loads.push(call);
        }
        if let Some(refusal) = self.refusal(&call) {
            return out.push(refusal);
        }
        self.has_passed_a_call = true;
        out.push(Event::Call { id: call.id, name: call.name });
        out.extend((!call.arguments.is_empty()).then_some(Event::Arguments(call.arguments)));
    }
}

impl Stage for CallGate {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        if let (Some(call), Event::Arguments(more)) = (&mut self.held, &event) {
            return call.arguments.push_str(more);
        }
        if let Some(call) = self.held.take().filter(|_| !matches!(event, Event::Error(_))) {
            self.judge(call, out);
        }
        // The client will run its own calls and ask again, and the model can load then.
        let goes_on = !self.loads.is_empty() && !self.has_passed_a_call && !self.is_last_reply;
        match event {
            Event::Call { id, name } => {
                let needs_arguments = self.loader == Some(&name)
                    || (!self.offered.is_empty() && self.harness.is_dispatcher(&name));
                let call = Call { id, name, arguments: String::new() };
                if needs_arguments { self.held = Some(call) } else { self.judge(call, out) }
            }
            // Responses' custom tools take free text, so their calls are not neutral ones.
            Event::Foreign { ref kind, ref source } if kind == "custom_tool_call" => {
                let item: serde_json::Value = source.json.parse().unwrap_or_default();
                let name = item["name"].as_str().unwrap_or_default().to_owned();
                self.has_passed_a_call = true;
                out.push(
                    self.refusal(&Call { id: String::new(), name, arguments: String::new() })
                        .unwrap_or(event),
                );
            }
            Event::Usage(_) | Event::Finish(_) if goes_on => {}
            Event::Finish(_)
                if !self.loads.is_empty() && !self.has_passed_a_call && !self.has_answered =>
            {
                out.push(Event::Error(Failure::broken(
                    "the model gave no answer, and only asked again for more context",
                )));
            }
            Event::Text(ref text) => {
                self.has_answered |= self.is_last_reply && !text.trim().is_empty();
                out.push(event);
            }
            event => out.push(event),
        }
    }
}
