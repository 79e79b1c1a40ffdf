use std::time::Duration;

use dunnage_core::reply::{Accumulator, Event, Failure, Reply, Stage};
use dunnage_core::wire::{Dialect, Piece, Reader};
use futures_util::{Stream, StreamExt};
use reqwest::Response;

use super::error::{cause_of, one_line};
use super::redact::Redactor;

/// How long a finished reply may take to end its body, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(100);

/// A reply that has begun, streamed or whole. Dropping it cancels the call.
pub struct Answer {
    /// Gone once the body has ended.
    response: Option<Response>,
    reader: Reader,
    redactor: Redactor,
}

impl Answer {
    pub(super) fn new(response: Response, dialect: Dialect, redactor: Redactor) -> Self {
        Self { response: Some(response), reader: Reader::new(dialect), redactor }
    }

    /// Whether the last event has been given.
    pub fn is_done(&self) -> bool {
        self.reader.is_done()
    }

    /// The next pieces, for a [`Relay`](dunnage_core::wire::Relay). Whatever happens to the
    /// connection, the last of all holds a `Finish` or an `Error`.
    pub async fn next(&mut self) -> Option<Vec<Piece>> {
        loop {
            let response = self.response.as_mut()?;
            if self.reader.is_done() {
                let _ = tokio::time::timeout(LINGER, response.chunk()).await;
                self.response = None;
                return None;
            }
            let mut pieces = match response.chunk().await {
                Ok(Some(bytes)) => self.reader.read(&bytes),
                ended => {
                    self.response = None;
                    self.reader.end(ended.err().as_ref().map(cause_of).as_deref())
                }
            };
            if let Some(last) = pieces.last_mut() {
                last.redact_error(|text| self.redactor.redact(text));
                return Some(pieces);
            }
        }
    }

    /// The reply's events, as `stage` passes them: `()` for all. An error's message is one line.
    pub fn events(mut self, mut stage: impl Stage) -> impl Stream<Item = Event> {
        async_stream::stream! {
            while let Some(pieces) = self.next().await {
                let mut passed = Vec::new();
                for event in pieces.into_iter().flat_map(Piece::into_events) {
                    stage.push(event, &mut passed);
                }
                for event in passed {
                    if let Event::Error(failure) = event {
                        yield Event::Error(Failure { message: one_line(&failure.message), ..failure });
                        return;
                    }
                    yield event;
                }
            }
        }
    }

    /// The whole reply. `watch` sees each event first, to show text as it arrives.
    pub async fn reply(
        self,
        stage: impl Stage,
        mut watch: impl FnMut(&Event),
    ) -> Result<Reply, Failure> {
        let mut events = std::pin::pin!(self.events(stage));
        let (mut accumulator, mut outcome) = (Accumulator::default(), None);
        while let Some(event) = events.next().await {
            watch(&event);
            outcome = outcome.or(accumulator.push(event));
        }
        outcome.unwrap_or_else(|| Err(Failure::broken("the reply was withheld")))
    }
}
