//! Ollama's own API, the only one on which it can be told not to cut a prompt in silence.
//! Dunnage speaks it to a provider; no client speaks it to Dunnage.

mod reader;
mod request;

pub(super) use reader::ReplyDecoder;
pub(super) use request::encode_request;
