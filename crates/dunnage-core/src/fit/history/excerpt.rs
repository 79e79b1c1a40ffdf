//! The ladder of a tool result: whole, then its head and tail with a handle, then the handle alone.

use serde_json::Value;

use super::handle;
use crate::request::{Call, Part, ToolResult};

/// What an old result keeps on the middle rung.
pub(super) const EXCERPT_BYTES: usize = 600;
/// What an argument keeps at least, so that a path or a command stays whole.
const ARGUMENT_BYTES: usize = 200;
/// A result no longer than this is as short as the note that would replace it.
const NOTE_BYTES: usize = 80;

/// Keeps `bytes` of the result at `position`. `finder` is the tool that reads a handle.
pub(super) fn shorten(
    result: &ToolResult,
    bytes: usize,
    position: usize,
    finder: Option<&str>,
) -> ToolResult {
    let text = result.text();
    let attachments = result.parts.iter().filter(|part| !matches!(part, Part::Text(_))).count();
    if text.len() <= bytes + NOTE_BYTES && attachments == 0 {
        return result.clone();
    }
    let text = with_gap(&text, bytes, attachments, position, finder);
    ToolResult {
        call_id: result.call_id.clone(),
        parts: vec![Part::Text(text)],
        is_error: result.is_error,
    }
}

/// The same for the long texts among a call's arguments, such as the contents of a file. `None` if it has none.
pub(super) fn shorten_call(
    call: &Call,
    bytes: usize,
    position: usize,
    finder: Option<&str>,
) -> Option<Call> {
    fn texts<'v>(value: &'v mut Value, found: &mut Vec<&'v mut String>) {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(items) => items.iter_mut().for_each(|item| texts(item, found)),
            Value::Object(fields) => fields.values_mut().for_each(|field| texts(field, found)),
            _ => {}
        }
    }
    let bytes = bytes.max(ARGUMENT_BYTES);
    let mut arguments: Value = Some(&call.arguments)
        .filter(|text| text.len() > bytes)
        .and_then(|text| serde_json::from_str(text).ok())?;
    let mut long = Vec::new();
    texts(&mut arguments, &mut long);
    long.retain(|text| text.len() > bytes + NOTE_BYTES);
    long.iter_mut().for_each(|text| **text = with_gap(text, bytes, 0, position, finder));
    (!long.is_empty()).then(|| Call {
        id: call.id.clone(),
        name: call.name.clone(),
        arguments: arguments.to_string(),
    })
}

fn with_gap(
    text: &str,
    bytes: usize,
    attachments: usize,
    position: usize,
    finder: Option<&str>,
) -> String {
    let (head, tail) = head_and_tail(text, bytes);
    let lost = text[head.len()..text.len() - tail.len()].chars().count();
    let attachments =
        if attachments > 0 { format!(" and {attachments} attachments") } else { String::new() };
    let way =
        finder.map(|tool| format!("; {tool} has them as {}", handle(position))).unwrap_or_default();
    let text = format!("{head}\n[{lost} characters{attachments} left out{way}]\n{tail}");
    text.trim().to_owned()
}

/// The start says what a text is, and the end holds the verdict of a log.
pub(super) fn head_and_tail(text: &str, bytes: usize) -> (&str, &str) {
    if text.len() <= bytes {
        return (text, "");
    }
    (
        &text[..text.floor_char_boundary(bytes - bytes / 3)],
        &text[text.ceil_char_boundary(text.len() - bytes / 3)..],
    )
}
