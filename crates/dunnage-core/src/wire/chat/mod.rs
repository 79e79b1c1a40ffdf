//! OpenAI's chat completions, and the many servers that copy them.

mod messages;
mod reader;
mod writer;

pub(super) use messages::{decode_message, encode_conversation};
pub(super) use reader::ReplyDecoder;
pub(super) use writer::{StreamEncoder, encode_reply};

/// Every compatible server takes `max_tokens`, but OpenAI's o-series and GPT-5 onwards refuse it.
pub(super) fn limit_field(model: &str) -> &'static str {
    let model = model.strip_prefix("ft:").unwrap_or(model).as_bytes();
    match model {
        [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..] => {
            "max_completion_tokens"
        }
        _ => "max_tokens",
    }
}
