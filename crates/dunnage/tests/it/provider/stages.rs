//! The least stages that do what a guard, a filter of calls and a loader do.

use dunnage_core::reply::{Event, Failure, Stage};

/// Holds back the last character of text, and turns what follows a `!` into a call's arguments.
#[derive(Default)]
pub(super) struct Guard(String);

impl Stage for Guard {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        if let Event::Text(text) = event {
            self.0.push_str(&text);
            let held = self.0.find('!').unwrap_or(self.0.floor_char_boundary(self.0.len() - 1));
            return out.push(Event::Text(self.0.drain(..held).collect()));
        }
        let held = std::mem::take(&mut self.0);
        match held.strip_prefix('!') {
            Some(arguments) => {
                out.push(Event::Call { id: "made".into(), name: "read".into() });
                out.push(Event::Arguments(arguments.into()));
            }
            None if held.is_empty() => {}
            None => out.push(Event::Text(held)),
        }
        out.push(event);
    }
}

/// Holds each call until it is whole. One that mentions `forbidden` ends the reply; one that
/// mentions `loader` is swallowed, and so is that reply's finish.
#[derive(Default)]
pub(super) struct Calls {
    held: Vec<Event>,
    is_loading: bool,
}

impl Stage for Calls {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        if !matches!(event, Event::Arguments(_)) {
            let call = std::mem::take(&mut self.held);
            match format!("{call:?}") {
                text if text.contains("forbidden") => {
                    out.push(Event::Error(Failure::new(400, "NO", "not that tool")))
                }
                text if text.contains("loader") => self.is_loading = true,
                _ => out.extend(call),
            }
        }
        match event {
            Event::Call { .. } | Event::Arguments(_) => self.held.push(event),
            Event::Finish(_) if self.is_loading => self.is_loading = false,
            _ => out.push(event),
        }
    }
}

pub(super) fn both() -> impl Stage {
    (Guard::default(), Calls::default())
}
