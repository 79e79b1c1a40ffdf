mod ollama;
mod reading;
mod requests;
mod settings;
mod translation;

use dunnage_core::request::Request;
use dunnage_core::wire::{Dialect, WireError};
use serde_json::Value;

fn decode(dialect: Dialect, body: &Value) -> Request {
    dialect.decode_request(body.to_string().into()).unwrap()
}

fn encode(dialect: Dialect, request: &Request) -> Value {
    serde_json::from_slice(&dialect.encode_request(request).unwrap()).unwrap()
}

fn translate(from: Dialect, to: Dialect, body: &Value) -> Result<Value, WireError> {
    Ok(serde_json::from_slice(&to.encode_request(&decode(from, body))?).unwrap())
}
