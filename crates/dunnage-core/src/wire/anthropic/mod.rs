//! Anthropic's messages.

mod messages;
mod thinking;

pub(super) use messages::{decode_message, decode_system, encode_conversation};
pub(super) use thinking::{bound_thinking, effort_for, resumes_without_thinking, thinking_for};
