//! OpenAI's chat completions, and the many servers that copy them.

mod messages;
mod reader;
mod writer;

pub(super) use messages::{decode_message, encode_conversation};
pub(super) use reader::ReplyDecoder;
use serde_json::json;
pub(super) use writer::{StreamEncoder, encode_reply};

use super::{Quirk, Quirks};
use crate::json::{Encode, Fields, Json, Object};

/// Spells a request's settings as a server with `quirks` takes them.
pub(super) fn respell(settings: &mut Fields, quirks: &Quirks) {
    let limits = [
        (Quirk::MaxTokens, "max_completion_tokens", "max_tokens"),
        (Quirk::MaxCompletionTokens, "max_tokens", "max_completion_tokens"),
    ];
    for (_, refused, taken) in limits.into_iter().filter(|(quirk, ..)| quirks.has(*quirk)) {
        let limit = settings.shift_remove(refused).filter(|limit| !limit.is_null());
        settings.extend(limit.map(|limit| (taken.into(), limit)));
    }
    if quirks.has(Quirk::NoStreamOptions) {
        settings.shift_remove("stream_options");
    }
}

/// Gives a message's calls the signature that Gemini takes for those which it did not make itself,
/// unless they have one. Only the first call of a message is ever signed.
pub(super) fn with_signature(message: &Json) -> Option<Json> {
    let mut calls = message.field("tool_calls")?.items()?;
    let mut first = calls.first()?.fields().filter(|call| !call.contains_key("extra_content"))?;
    let signature = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
    first.insert("extra_content".into(), signature.into());
    calls[0] = Object::new().extend(&first).into();
    let mut fields = message.fields()?;
    fields.insert("tool_calls".into(), calls.to_json());
    Some(Object::new().extend(&fields).into())
}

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
