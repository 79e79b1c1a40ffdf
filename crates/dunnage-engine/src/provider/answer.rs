use std::time::Duration;

use dunnage_core::reply::{Accumulator, Event, Failure, Reply, Stage};
use dunnage_core::wire::{Dialect, Piece, Reader};
use futures_util::{Stream, StreamExt};
use reqwest::Response;
use tokio::time::{Instant, timeout, timeout_at};

use super::error::{cause_of, one_line};
use super::redact::Redactor;

/// How long a finished reply may take to end its body, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(100);

/// Once a reply has said something, its pieces go on at most this often, since each write costs
/// more than all else that is done for a chunk. No screen is drawn as often, and the end never waits.
const PACE: Duration = Duration::from_millis(5);
const MOST_AT_ONCE: usize = 256;

/// A reply that has begun, streamed or whole. Dropping it cancels the call.
pub struct Answer {
    /// Gone once the body has ended.
    response: Option<Response>,
    reader: Reader,
    /// Read, but not yet given. They are kept here in case the caller stops waiting.
    pieces: Vec<Piece>,
    /// Until then, what is read waits for more.
    due: Option<Instant>,
    redactor: Redactor,
}

impl Answer {
    pub(super) fn new(response: Response, dialect: Dialect, redactor: Redactor) -> Self {
        Self {
            response: Some(response),
            reader: Reader::new(dialect),
            pieces: Vec::new(),
            due: None,
            redactor,
        }
    }

    /// Whether the last event has been given.
    pub fn is_done(&self) -> bool {
        self.reader.is_done()
    }

    /// The next pieces, for a [`Relay`](dunnage_core::wire::Relay). Whatever happens to the
    /// connection, the last of all holds a `Finish` or an `Error`.
    pub async fn next(&mut self) -> Option<Vec<Piece>> {
        while self.pieces.len() < MOST_AT_ONCE
            && let Some(response) = &mut self.response
        {
            let chunk = match (self.pieces.is_empty(), self.reader.is_done()) {
                (true, false) => response.chunk().await,
                (false, false)
                    if let Some(due) = self.due.filter(|due| *due > Instant::now())
                        && let Ok(chunk) = timeout_at(due, response.chunk()).await =>
                {
                    chunk
                }
                (false, _) => break,
                (true, true) => {
                    let _ = timeout(LINGER, response.chunk()).await;
                    Ok(None)
                }
            };
            self.pieces.extend(match chunk {
                Ok(Some(bytes)) => self.reader.read(&bytes),
                ended => {
                    self.response = None;
                    self.reader.end(ended.err().as_ref().map(cause_of).as_deref())
                }
            });
        }
        self.pieces.last_mut()?.redact_error(|text| self.redactor.redact(text));
        if self.pieces.iter().any(|piece| !piece.events().is_empty()) {
            self.due = Some(Instant::now() + PACE);
        }
        Some(std::mem::take(&mut self.pieces))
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
