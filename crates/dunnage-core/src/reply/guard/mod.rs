//! The guard on replies: a tool call that a model writes as text never passes for an answer.
//!
//! For a model without tools it is an error. For a model with tools it becomes a real call, but
//! only if there can be no doubt that one was meant.

mod parse;
mod place;
mod scanner;
mod syntax;

pub use scanner::LONGEST_WRITTEN_CALL;
use scanner::{Found, Scanner, Written};
use serde_json::Value;

use super::{Event, Failure, Stage};
use crate::draft::Draft;
use crate::harness::Harness;
use crate::memo::fingerprint;
use crate::policy::Policy;
use crate::request::{Message, Messages, Request, Role, Tool, ToolChoice, ToolResult};

pub struct Guard {
    alias: String,
    /// Empty for a model without tools.
    tools: Vec<Tool>,
    /// The tools that such a model might have had.
    withheld: Vec<String>,
    history: Messages,
    /// The client gets nothing until the reply is whole, so even a late fault can be tried again.
    is_whole: bool,
    /// The client asked for a format such as JSON.
    wants_data: bool,
    may_retry: bool,
    reply: Reply,
}

/// What is known of the reply that is coming.
#[derive(Default)]
struct Reply {
    scanner: Scanner,
    /// Passed, but not yet let out: blank text at the start, or all of a reply that is not streamed.
    waiting: Vec<Event>,
    has_spoken: bool,
    /// They are made at the end, when it is known whether the model also made them properly.
    written: Vec<(String, Value)>,
    real: Vec<(String, String)>,
    /// It went wrong before any of it was let out, so another can take its place.
    is_swallowed: bool,
}

impl Guard {
    /// `sent` is the request as it left. A client that sent no tools to a model that may have some
    /// gets no guard: it may be asking for written calls on purpose.
    pub fn is_needed(policy: &Policy, draft: &Draft, sent: &Request) -> bool {
        let expected_tools = policy.is_chat_only()
            || !draft.request.tools.is_empty()
            || draft.harness == Harness::OpenClaw;
        if sent.tools.is_empty() {
            expected_tools
        } else {
            sent.tool_choice != Some(ToolChoice::None)
        }
    }

    pub fn new(policy: &Policy, draft: &Draft, sent: &Request) -> Option<Self> {
        Self::is_needed(policy, draft, sent).then(|| Self {
            alias: policy.alias.clone(),
            tools: sent.tools.clone(),
            withheld: draft
                .request
                .tools
                .iter()
                .filter(|_| sent.tools.is_empty())
                .map(|tool| tool.name.clone())
                .collect(),
            history: draft.request.messages.clone(),
            is_whole: !sent.stream,
            wants_data: sent.constrains_reply(),
            may_retry: true,
            reply: Reply::default(),
        })
    }

    /// Gets ready for a further reply to be spliced on, which answers `sent`.
    pub fn follow(&mut self, sent: &Request) {
        // A tool that is no longer offered is still no answer when it is called.
        let withdrawn = std::mem::replace(&mut self.tools, sent.tools.clone());
        self.tools.extend(
            withdrawn.into_iter().filter(|old| sent.tools.iter().all(|new| new.name != old.name)),
        );
        self.reply = Reply { has_spoken: self.reply.has_spoken, ..Reply::default() };
    }

    /// If the reply that has just ended was swallowed to be tried again, what to tell the model.
    pub fn correction(&self) -> Option<&'static str> {
        self.reply.is_swallowed.then_some(match self.tools.is_empty() {
            true => "(You have no tools. Answer in plain words, and write no tool call.)",
            false => {
                "(Your tool call could not be read. Make it again, with valid JSON arguments.)"
            }
        })
    }

    fn scan(&mut self, text: String, is_last: bool, out: &mut Vec<Event>) {
        let mut scanner = std::mem::take(&mut self.reply.scanner);
        scanner.push(text, is_last, |found| match found {
            Found::Prose(text) => self.pass(Event::Text(text), out),
            Found::Written(written) => self.judge(written, out),
        });
        self.reply.scanner = scanner;
    }

    fn judge(&mut self, written: Written, out: &mut Vec<Event>) {
        if self.is_echo(&written) {
            return self.pass(Event::Text(written.text), out);
        }
        let names_a_tool = || self.tools.iter().any(|tool| written.text.contains(&tool.name));
        match written.calls() {
            // `{"name": "Ann", "parameters": …}` is data. Tools are not named like people.
            Some(calls)
                if self.tools.is_empty()
                    && written.syntax.stands_alone
                    && (self.wants_data || calls[0].name.starts_with(char::is_uppercase))
                    && !self.withheld.contains(&calls[0].name) =>
            {
                self.pass(Event::Text(written.text), out)
            }
            Some(calls) if self.tools.is_empty() => self.unsupported(&calls[0].name, out),
            None if self.tools.is_empty() || names_a_tool() => {
                let message = format!(
                    "MALFORMED_FUNCTION_CALL: Failed to parse model response as valid tool calls. \
                     Model '{}' produced unsupported function call format.",
                    self.alias
                );
                self.fail(Failure::new(400, "MALFORMED_FUNCTION_CALL", message), out);
            }
            calls => {
                let checked = |call: parse::Parsed| {
                    let tool = self.tools.iter().find(|tool| tool.name == call.name)?;
                    Some((tool.name.clone(), call.arguments_for(tool)?))
                };
                match calls
                    .and_then(|calls| calls.into_iter().map(checked).collect::<Option<Vec<_>>>())
                {
                    Some(calls) => self.reply.written.extend(calls),
                    None => self.pass(Event::Text(written.text), out),
                }
            }
        }
    }

    /// A call that a web page or a file spells out must not run because the model read it aloud.
    /// Where nothing can run, the model may repeat what the user wrote, too.
    fn is_echo(&self, written: &Written) -> bool {
        let call = essence(written.body());
        self.history.iter().map(Message::content).any(|content| {
            let own_words =
                (self.tools.is_empty() && content.role == Role::User).then(|| content.text());
            content
                .results()
                .map(ToolResult::text)
                .chain(own_words)
                .any(|text| essence(&text).contains(&call))
        })
    }

    fn unsupported(&mut self, tool: &str, out: &mut Vec<Event>) {
        let message = format!(
            "TOOL_CALL_UNSUPPORTED: Tool '{}' is not available for model '{}'. Available capabilities: conversation only",
            &tool[..tool.floor_char_boundary(64)],
            self.alias
        );
        self.fail(Failure::new(400, "TOOL_CALL_UNSUPPORTED", message), out);
    }

    fn fail(&mut self, failure: Failure, out: &mut Vec<Event>) {
        self.reply.waiting.clear();
        if self.may_retry && !self.reply.has_spoken {
            self.may_retry = false;
            self.reply.is_swallowed = true;
        } else if !self.reply.is_swallowed {
            out.push(Event::Error(failure));
        }
    }

    fn pass(&mut self, event: Event, out: &mut Vec<Event>) {
        let reply = &mut self.reply;
        let is_blank = matches!(&event, Event::Text(text) if text.trim().is_empty());
        let is_ending = event.is_last() || matches!(event, Event::Usage(_));
        if reply.is_swallowed {
            return;
        }
        if !is_ending && (self.is_whole || (is_blank && !reply.has_spoken)) {
            return reply.waiting.push(event);
        }
        reply.has_spoken |= !is_ending || !reply.waiting.is_empty();
        out.append(&mut reply.waiting);
        out.push(event);
    }

    fn make_written_calls(&mut self, out: &mut Vec<Event>) {
        for (name, arguments) in std::mem::take(&mut self.reply.written) {
            let is_same = |(made, text): &(String, String)| {
                *made == name
                    && serde_json::from_str::<Value>(if text.trim().is_empty() {
                        "{}"
                    } else {
                        text
                    })
                    .is_ok_and(|made| made == arguments)
            };
            if !self.reply.real.iter().any(is_same) {
                let call = (name, arguments.to_string());
                let id = format!("call_{:016x}", fingerprint(&(&call, self.history.len())) as u64);
                self.pass(Event::Call { id, name: call.0.clone() }, out);
                self.pass(Event::Arguments(call.1.clone()), out);
                self.reply.real.push(call);
            }
        }
    }
}

impl Stage for Guard {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        match event {
            Event::Text(text) => return self.scan(text, false, out),
            // A reply that broke off is not tried again, and what was held of it is no answer.
            Event::Error(_) => {
                self.reply.is_swallowed = false;
                return self.pass(event, out);
            }
            Event::Arguments(_) | Event::Signature(_) => {}
            _ => self.scan(String::new(), true, out),
        }
        match &event {
            Event::Call { name, .. } if self.tools.is_empty() => {
                return self.unsupported(name, out);
            }
            Event::Call { name, .. } => self.reply.real.push((name.clone(), String::new())),
            Event::Arguments(more) => self
                .reply
                .real
                .last_mut()
                .into_iter()
                .for_each(|(_, arguments)| arguments.push_str(more)),
            Event::Usage(_) | Event::Finish(_) => self.make_written_calls(out),
            _ => {}
        }
        self.pass(event, out);
    }
}

/// The letters and digits of a text, whatever JSON escapes it has been through.
fn essence(text: &str) -> String {
    let mut pieces = text.split('\\');
    let first = pieces.next().unwrap_or_default().chars();
    let rest = pieces.flat_map(|piece| {
        let code = piece
            .strip_prefix('u')
            .and_then(|digits| u32::from_str_radix(digits.get(..4)?, 16).ok());
        let words = if code.is_some() {
            &piece[5..]
        } else {
            piece.strip_prefix(['n', 'r', 't']).unwrap_or(piece)
        };
        code.and_then(char::from_u32).into_iter().chain(words.chars())
    });
    first.chain(rest).filter(|c| c.is_alphanumeric()).collect()
}
