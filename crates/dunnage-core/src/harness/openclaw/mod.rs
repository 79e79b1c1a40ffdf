//! All that Dunnage knows of OpenClaw's requests, as version 2026.9.6 writes them.

mod prompt;
mod sections;

use std::sync::LazyLock;

use memchr::memmem;
pub(super) use prompt::split;
use regex::Regex;
use serde_json::Value;

use crate::pattern;
use crate::policy::Policy;
use crate::request::{Message, Request, Role};

/// Deferred tools have no schema in the request, and are called through this one.
pub(super) const DISPATCHER: &str = "tool_call";
const DISPATCHERS: &[&str] = &[DISPATCHER, "tool_search", "tool_describe"];

pub(super) const REPLIES_BY_MESSAGE: &str = "visible reply MUST use `message(action=send)`";
pub(super) const CUT_MARKS: [&str; 2] = ["[...truncated, read ", "[…truncated "];
/// The files that OpenClaw puts in a prompt, where it thinks that they belong.
pub(super) const FILES: [&str; 6] =
    ["AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"];
const INTERNAL_CONTEXT: &str = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>";
const RUNTIME_LINE: &str = "Runtime: agent=";

/// OpenClaw asks for what its own estimate leaves of the window, which on a small model is one
/// token. No agent turn can live with less than this, so a lower limit is that fault.
const CRUSHED_BELOW: usize = 512;
const USUAL_REPLY_LIMIT: usize = 4_096;

pub(super) fn repair_reply_limit(asked: usize, policy: &Policy) -> usize {
    if asked < CRUSHED_BELOW { policy.max_tokens.unwrap_or(USUAL_REPLY_LIMIT) } else { asked }
}

pub(super) fn is_internal_context(message: &Message) -> bool {
    let content = message.content();
    content.role == Role::User
        && content.results().next().is_none()
        && content.text().starts_with(INTERNAL_CONTEXT)
}

/// The tool that a dispatcher call names, by itself or as the end of an id such as `openclaw:core:exec`.
pub(super) fn dispatched_tool(arguments: &str) -> Option<String> {
    let arguments: Value = serde_json::from_str(arguments).ok()?;
    let named = ["id", "toolId", "name"].into_iter().find_map(|key| arguments[key].as_str())?;
    Some(named.rsplit(':').next()?.trim().to_owned())
}

/// The line that ends a conversation's first message changes with `/model`.
pub(super) fn without_runtime_line(text: &str) -> &str {
    match text.rsplit_once('\n') {
        Some((before, last)) if last.starts_with(RUNTIME_LINE) => before.trim_end(),
        _ => text,
    }
}

/// That line is in the first message or, for Anthropic, in the second block of the prompt.
pub(super) fn session_id(request: &Request) -> Option<String> {
    let read = |text: &str| {
        let line = text.lines().rfind(|line| line.starts_with(RUNTIME_LINE))?;
        line.split(" | ").find_map(|field| field.strip_prefix("sessionId=")).map(str::to_owned)
    };
    let in_prompt = request.system.get(1).and_then(|block| read(&block.text));
    // Any other client's first message is spared being parsed.
    let may_have_it = |message: &&Message| {
        message
            .source()
            .is_none_or(|source| memmem::find(source.json.as_bytes(), b"sessionId").is_some())
    };
    in_prompt.or_else(|| read(&request.messages.first().filter(may_have_it)?.content().text()))
}

pub(super) fn without_timestamp(text: &str) -> &str {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^\[[A-Za-z]{3} [0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{5,8}[ -\\]{0,12}\] ")
    });
    let stamp = text.starts_with('[').then(|| TIMESTAMP.find(text)).flatten();
    stamp.map_or(text, |stamp| &text[stamp.end()..])
}
