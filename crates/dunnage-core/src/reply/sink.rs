use super::{Accumulator, Event, Failure, Reply, Stage};
use crate::wire::{Piece, Relay};

/// Where a reply goes, by way of a [`Stage`]: to a client as bytes, or to the agent as events.
pub trait Sink<S> {
    type Output;

    fn push(&mut self, pieces: Vec<Piece>) -> Self::Output;

    /// Ends the reply with an error.
    fn fail(&mut self, failure: Failure) -> Self::Output;

    /// False after a reply whose `Finish` the stage kept, so that another can be spliced on.
    fn is_over(&self) -> bool;

    fn stage_mut(&mut self) -> &mut S;
}

impl<S: Stage> Sink<S> for Relay<S> {
    type Output = bytes::Bytes;

    fn push(&mut self, pieces: Vec<Piece>) -> Self::Output {
        self.push(pieces)
    }

    fn fail(&mut self, failure: Failure) -> Self::Output {
        self.fail(failure)
    }

    fn is_over(&self) -> bool {
        self.outcome().is_some()
    }

    fn stage_mut(&mut self) -> &mut S {
        self.stage_mut()
    }
}

/// Gathers a reply, and hands on its events to be shown as they come.
pub struct Collector<S> {
    stage: S,
    accumulator: Accumulator,
    outcome: Option<Result<Reply, Failure>>,
}

impl<S> Collector<S> {
    pub fn new(stage: S) -> Self {
        Self { stage, accumulator: Accumulator::default(), outcome: None }
    }

    pub fn take_reply(&mut self) -> Result<Reply, Failure> {
        self.outcome.take().unwrap_or_else(|| Err(Failure::broken("the reply did not end")))
    }

    fn gather(&mut self, mut events: Vec<Event>) -> Vec<Event> {
        events.retain(|event| {
            let is_open = self.outcome.is_none();
            if is_open {
                self.outcome = self.accumulator.push(event.clone());
            }
            is_open
        });
        events
    }
}

impl<S: Stage> Sink<S> for Collector<S> {
    type Output = Vec<Event>;

    fn push(&mut self, pieces: Vec<Piece>) -> Vec<Event> {
        let mut passed = Vec::new();
        for event in pieces.into_iter().flat_map(Piece::into_events) {
            self.stage.push(event, &mut passed);
        }
        self.gather(passed)
    }

    fn fail(&mut self, failure: Failure) -> Vec<Event> {
        self.gather(vec![Event::Error(failure)])
    }

    fn is_over(&self) -> bool {
        self.outcome.is_some()
    }

    fn stage_mut(&mut self) -> &mut S {
        &mut self.stage
    }
}
