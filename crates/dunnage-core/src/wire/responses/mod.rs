//! OpenAI's Responses, where each message, call, result and piece of reasoning is an item.

mod items;

pub(super) use items::{decode_item, encode_conversation};
