use super::Event;

/// A step that a reply's events pass through. `()` passes everything, and a pair runs in order.
///
/// A stage may hold events back, change them or add its own. It lets go of what it holds when the
/// last event comes. To end a reply early it gives an `Error`; to have another reply spliced on, it
/// keeps the `Finish`.
pub trait Stage {
    fn push(&mut self, event: Event, out: &mut Vec<Event>);
}

impl Stage for () {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        out.push(event);
    }
}

impl<S: Stage> Stage for Option<S> {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        match self {
            Some(stage) => stage.push(event, out),
            None => out.push(event),
        }
    }
}

impl<S: Stage> Stage for &mut S {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        S::push(self, event, out);
    }
}

impl<A: Stage, B: Stage> Stage for (A, B) {
    fn push(&mut self, event: Event, out: &mut Vec<Event>) {
        let mut between = Vec::new();
        self.0.push(event, &mut between);
        for event in between {
            self.1.push(event, out);
        }
    }
}
