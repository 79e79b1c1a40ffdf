//! Any bytes from a provider, cut anywhere, end as one finished reply or one error.
#![no_main]

use dunnage_core::reply::Event;
use dunnage_core::request::Request;
use dunnage_core::wire::{Dialect, Piece, Reader, Relay};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The length chooses the rest, so that a recorded reply is an input as it is.
    let client = Dialect::ALL[bytes.len() % 3];
    let request =
        Request { origin: Some(client), stream: bytes.len() % 2 == 0, ..Request::default() };
    for provider in Dialect::ALL.into_iter().chain([Dialect::Ollama]) {
        let mut reader = Reader::new(provider);
        let mut pieces: Vec<Piece> =
            bytes.chunks(bytes.len() % 61 + 1).flat_map(|chunk| reader.read(chunk)).collect();
        pieces.extend(reader.end(None));
        let events: Vec<&Event> = pieces.iter().flat_map(Piece::events).collect();
        assert_eq!(events.iter().position(|event| event.is_last()), Some(events.len() - 1));

        let mut relay = Relay::new(&request, provider, "id", 0, ());
        relay.push(pieces);
        assert!(relay.outcome().is_some());
    }
});
