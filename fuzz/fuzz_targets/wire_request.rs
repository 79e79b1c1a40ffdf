//! A body that is accepted leaves as JSON in every dialect, or is refused with an error.
#![no_main]

use dunnage_core::wire::Dialect;
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for client in Dialect::ALL {
        let Ok(request) = client.decode_request(bytes.to_vec().into()) else { continue };
        for provider in Dialect::ALL.into_iter().chain([Dialect::Ollama]) {
            if let Ok(body) = provider.encode_request(&request) {
                serde_json::from_slice::<IgnoredAny>(&body).unwrap();
            }
        }
    }
});
