//! The ladder of a tool result: whole, then its head and tail with a handle, then the handle alone.

use super::handle;
use crate::request::{Part, ToolResult};

/// What an old result keeps on the middle rung.
pub(super) const EXCERPT_BYTES: usize = 600;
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
    let (head, tail) = head_and_tail(&text, bytes);
    let lost = text[head.len()..text.len() - tail.len()].chars().count();
    let attachments =
        if attachments > 0 { format!(" and {attachments} attachments") } else { String::new() };
    let way =
        finder.map(|tool| format!("; {tool} has them as {}", handle(position))).unwrap_or_default();
    let text = format!("{head}\n[{lost} characters{attachments} left out{way}]\n{tail}");
    ToolResult {
        call_id: result.call_id.clone(),
        parts: vec![Part::Text(text.trim().to_owned())],
        is_error: result.is_error,
    }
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
