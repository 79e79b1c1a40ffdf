//! OpenAI's Responses, where each message, call, result and piece of reasoning is an item.

mod items;
mod output;
mod reader;
mod writer;

pub(super) use items::{decode_item, encode_conversation};
pub(super) use output::encode_reply;
pub(super) use reader::ReplyDecoder;
pub(super) use writer::StreamEncoder;
