//! Anthropic's messages.

mod messages;
mod reader;
mod thinking;
mod writer;

pub(super) use messages::{decode_message, decode_system, encode_conversation};
pub(super) use reader::ReplyDecoder;
pub(super) use thinking::{
    bound_thinking, budget_for, effort_for, most_budget, resumes_without_thinking, thinking_for,
};
pub(super) use writer::{StreamEncoder, encode_reply};
