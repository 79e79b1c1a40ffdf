//! Replies on the wire: what is common to reading and writing them in every dialect.

mod failure;
mod lockstep;
mod reader;
mod relay;
mod sequencer;
pub(super) mod sse;
mod usage;

use bytes::Bytes;
pub use reader::{MAX_FRAME_BYTES, MAX_REPLY_BYTES, Piece, Reader};
pub use relay::Relay;
pub(super) use sequencer::Sequencer;
use serde::Deserialize;

use crate::json::{Fields, Json};
use crate::reply::{Event, Failure};
use crate::request::Part;

/// Reads one dialect's replies.
pub(super) trait Decoder: Send {
    /// Reads the data of one frame of a stream.
    fn frame(&mut self, data: &Bytes, out: &mut Decoded) -> Result<(), Failure>;

    /// Reads a reply that came as one body.
    fn whole(&mut self, body: &Json, out: &mut Decoded) -> Result<(), Failure>;

    /// The stream has ended. Finishes the reply if the provider had said why it stopped.
    fn end(&mut self, out: &mut Decoded);

    /// Whether the frames so far have shown a client nothing that the events have not.
    fn is_settled(&self) -> bool;
}

/// Writes one dialect's streams.
pub(super) trait Encoder: Send {
    /// Takes note of a provider's frame that the client got as it was, so as to go on from there.
    fn follow(&mut self, frame: &Decoded);

    fn write(&mut self, event: Event, head: &Head, out: &mut Vec<u8>);
}

/// What one frame or body said.
#[derive(Debug, Default)]
pub(super) struct Decoded {
    pub events: Vec<Event>,
    pub mark: Option<Mark>,
    pub sequence_number: Option<u64>,
}

/// What a frame does to the shape of a stream.
#[derive(Debug)]
pub(super) enum Mark {
    /// The reply starts, with this object.
    Started(Json),
    /// This block or item opens.
    Opened(Json),
    /// The open item starts another part.
    NextPart,
    /// The open block closes.
    Closed,
    /// This item is done.
    Done(Json),
}

/// What a reply says about itself.
pub(super) struct Head {
    /// Unique to this reply. Ids that Dunnage makes up are derived from it.
    pub id: String,
    pub model: String,
    pub created: u64,
    /// The provider's own head, if it is in the client's dialect.
    pub original: Option<Json>,
}

impl Head {
    /// The provider's fields or else ours, with `changes` laid over them.
    pub(super) fn fields<const N: usize>(
        &self,
        ours: impl FnOnce() -> serde_json::Value,
        changes: [(&str, Json); N],
    ) -> Fields {
        let head = self.original.clone().unwrap_or_else(|| ours().into());
        let mut fields = head.fields().unwrap_or_default();
        fields.extend(changes.map(|(name, value)| (name.into(), value)));
        fields
    }
}

/// Parses a frame or body. One that cannot be read must not pass, since no stage could check it.
pub(super) fn parse<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, Failure> {
    serde_json::from_slice(data).map_err(|error| {
        Failure::broken(format!("the provider's reply could not be read: {error}"))
    })
}

/// The events that say a whole part.
pub(super) fn events_of(part: Part) -> impl Iterator<Item = Event> {
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    let events = match part {
        Part::Text(text) => [filled(text).map(Event::Text), None],
        Part::Reasoning(reasoning) => {
            [filled(reasoning.text).map(Event::Reasoning), reasoning.source.map(Event::Signature)]
        }
        Part::Call(call) => [
            Some(Event::Call { id: call.id, name: call.name }),
            filled(call.arguments).map(Event::Arguments),
        ],
        Part::Foreign { kind, source } => [Some(Event::Foreign { kind, source }), None],
        Part::Image(_) | Part::Result(_) => [None, None],
    };
    events.into_iter().flatten()
}
