//! From a provider's bytes to events.

use bytes::Bytes;

use super::sse::Frames;
use super::{Decoded, Decoder, Mark, parse};
use crate::json::Json;
use crate::reply::{Event, Failure};
use crate::wire::{BYTE_ORDER_MARK, Dialect, anthropic, chat, ollama, responses};

/// The most that one frame of a stream, or a reply that comes whole, may take.
pub const MAX_FRAME_BYTES: usize = 32 << 20;

/// The most that a whole stream may take.
pub const MAX_REPLY_BYTES: usize = 256 << 20;

/// One frame of a stream or one whole body: its bytes, and the events that they mean.
#[derive(Debug)]
pub struct Piece {
    pub(super) kind: Kind,
    pub(super) bytes: Bytes,
    pub(super) decoded: Decoded,
    /// False while the bytes hold something whose events are still to come.
    pub(super) is_settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Frame,
    Body,
    /// A comment that keeps the connection open.
    KeepAlive,
    /// An error that the provider's own bytes do not, or may not, tell.
    Fault,
}

impl Piece {
    pub fn events(&self) -> &[Event] {
        &self.decoded.events
    }

    /// Whether it only keeps the connection open, and so is no part of the reply.
    pub fn is_keep_alive(&self) -> bool {
        self.kind == Kind::KeepAlive
    }

    pub fn into_events(self) -> Vec<Event> {
        self.decoded.events
    }

    /// Takes secrets out of an error. `redact` gives its input back when that holds none.
    pub fn redact_error(&mut self, redact: impl Fn(&str) -> String) {
        if let Some(Event::Error(failure)) = self.decoded.events.last_mut() {
            failure.message = redact(&failure.message);
            self.bytes = redact(&String::from_utf8_lossy(&self.bytes)).into();
        }
    }
}

/// Reads one reply, as a stream or as a whole body: whichever the provider turns out to send.
pub struct Reader {
    decoder: Box<dyn Decoder>,
    frames: Frames,
    /// Unknown until the first byte that is not white space.
    is_whole: Option<bool>,
    bytes_read: usize,
    is_done: bool,
}

impl Reader {
    pub fn new(dialect: Dialect) -> Self {
        let decoder: Box<dyn Decoder> = match dialect {
            Dialect::Chat => Box::<chat::ReplyDecoder>::default(),
            Dialect::Responses => Box::<responses::ReplyDecoder>::default(),
            Dialect::Anthropic => Box::<anthropic::ReplyDecoder>::default(),
            Dialect::Ollama => Box::<ollama::ReplyDecoder>::default(),
        };
        let (frames, is_whole) = match dialect {
            Dialect::Ollama => (Frames::lines(), Some(false)),
            _ => (Frames::default(), None),
        };
        Self { decoder, frames, is_whole, bytes_read: 0, is_done: false }
    }

    /// The last event has been given, and further bytes are ignored.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Takes the next bytes, cut anywhere, and gives the pieces that they complete.
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        if self.is_done {
            return pieces;
        }
        self.bytes_read += bytes.len();
        self.frames.extend(bytes);
        let is_said = |byte: &&u8| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte);
        self.is_whole =
            self.is_whole.or_else(|| bytes.iter().find(is_said).map(|byte| *byte == b'{'));
        while self.is_whole == Some(false)
            && !self.is_done
            && let Some(frame) = self.frames.next()
        {
            pieces.extend(self.frame(frame));
        }
        let sizes =
            [(self.frames.unread().len(), MAX_FRAME_BYTES), (self.bytes_read, MAX_REPLY_BYTES)];
        if let Some((_, limit)) = sizes.into_iter().find(|(size, limit)| size > limit) {
            let message = format!("the provider's reply is over the limit of {} MiB", limit >> 20);
            pieces.extend(self.fault(Failure::broken(message)));
        }
        pieces
    }

    /// No more bytes will come. `cause` says why, if the connection broke. A reply that is not
    /// finished by now ends as an error.
    pub fn end(&mut self, cause: Option<&str>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let unread = self.frames.take_unread();
        if self.is_done {
            return pieces;
        }
        if self.is_whole != Some(true) {
            // Some servers leave out the last blank line. A frame that was cut short is no loss.
            let last = self.frame([&unread, &b"\n\n"[..]].concat().into());
            pieces.extend(last.filter(|piece| piece.kind == Kind::Frame));
            self.is_done = pieces.iter().flat_map(Piece::events).any(Event::is_last);
            if !self.is_done {
                let mut decoded = Decoded::default();
                self.decoder.end(&mut decoded);
                if !decoded.events.is_empty() {
                    pieces.push(self.piece(Kind::Frame, Bytes::new(), decoded, Ok(())));
                }
            }
        } else if cause.is_none() {
            let mut decoded = Decoded::default();
            let outcome =
                parse(unread.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&unread)).and_then(|raw| {
                    let body = Json::within(&unread, raw);
                    decoded.mark = Some(Mark::Started(body.clone()));
                    self.decoder.whole(&body, &mut decoded)
                });
            pieces.push(self.piece(Kind::Body, unread, decoded, outcome));
        }
        let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
        pieces.extend(self.fault(Failure::broken(format!(
            "the provider's reply ended before it was finished{cause}"
        ))));
        pieces
    }

    fn frame(&mut self, frame: Bytes) -> Option<Piece> {
        let mut decoded = Decoded::default();
        match self.frames.data(&frame) {
            Some(data) => {
                let outcome = self.decoder.frame(&data, &mut decoded);
                Some(self.piece(Kind::Frame, frame, decoded, outcome))
            }
            None if frame.starts_with(b":") => {
                Some(self.piece(Kind::KeepAlive, frame, decoded, Ok(())))
            }
            None => None,
        }
    }

    fn fault(&mut self, failure: Failure) -> Option<Piece> {
        (!self.is_done)
            .then(|| self.piece(Kind::Fault, Bytes::new(), Decoded::default(), Err(failure)))
    }

    fn piece(
        &mut self,
        mut kind: Kind,
        bytes: Bytes,
        mut decoded: Decoded,
        outcome: Result<(), Failure>,
    ) -> Piece {
        if let Err(failure) = outcome {
            kind = Kind::Fault;
            decoded.events.push(Event::Error(failure));
        }
        let last = decoded.events.last();
        // Bytes that no stage has seen must not leave along with an error.
        if matches!(last, Some(Event::Error(_))) && !self.decoder.is_settled() {
            kind = Kind::Fault;
        }
        self.is_done = last.is_some_and(Event::is_last);
        Piece { kind, bytes, decoded, is_settled: self.is_done || self.decoder.is_settled() }
    }
}
