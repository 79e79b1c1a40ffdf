//! The guard makes the same of a reply whether it comes whole or a character at a time.
#![no_main]

use dunnage_core::draft::Draft;
use dunnage_core::policy::Policy;
use dunnage_core::reply::{Event, Finish, Guard, Stage};
use dunnage_core::request::{Request, Tool};
use dunnage_core::wire::Dialect;

/// The text that the client gets, and how many other events.
fn guarded(pieces: impl Iterator<Item = String>) -> (String, usize) {
    let policy = Policy::new("m", Dialect::Chat);
    let tools = vec![Tool::new("f", "", serde_json::json!({"type": "object"}))];
    let draft = Draft::new(Request { tools, stream: true, ..Request::default() }, &policy);
    let mut guard = Guard::new(&policy, &draft, &draft.request).unwrap();
    let mut passed = Vec::new();
    for event in pieces.map(Event::Text).chain([Event::Finish(Finish::Stop)]) {
        guard.push(event, &mut passed);
    }
    let (mut text, mut others) = (String::new(), 0);
    for event in passed {
        match event {
            Event::Text(piece) => text.push_str(&piece),
            _ => others += 1,
        }
    }
    (text, others)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(guarded([text.to_owned()].into_iter()), guarded(text.chars().map(String::from)));
});
