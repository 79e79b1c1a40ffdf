//! From a provider's reply to a client's.

use bytes::Bytes;
use serde_json::Value;

use super::lockstep::Lockstep;
use super::reader::Kind;
use super::{Encoder, Head, Mark, Piece};
use crate::json::{Encode, Object};
use crate::reply::{Accumulator, Event, Failure, Finish, Reply, Stage, Usage};
use crate::request::Request;
use crate::wire::{Dialect, anthropic, chat, responses};

/// Passes a reply through a [`Stage`] and writes it in the client's dialect, streamed or whole.
///
/// While the provider's bytes suit the client and the stage changes nothing, the client gets those
/// very bytes. From the first change on, the rest is written from events, and goes on from the
/// block, index and sequence number that the client has reached.
///
/// If a reply ends and the relay has no [`outcome`](Relay::outcome), the stage has kept its
/// `Finish`: push the pieces of another reply, and the client sees the two as one.
pub struct Relay<S> {
    stage: S,
    provider: Dialect,
    /// Present while the provider's bytes are passed on.
    lockstep: Option<Lockstep>,
    client: Client,
    passed: Vec<Event>,
}

/// What the client has been sent.
struct Client {
    dialect: Dialect,
    form: Form,
    head: Head,
    has_started: bool,
    usage: Option<Usage>,
    outcome: Option<Result<Finish, Failure>>,
}

enum Form {
    Streamed(Box<dyn Encoder>),
    Whole(Accumulator),
}

impl<S: Stage> Relay<S> {
    /// `request` is the client's, as it was decoded. `id` is unique to this reply, and `created` is
    /// the time in seconds since 1970.
    pub fn new(request: &Request, provider: Dialect, id: &str, created: u64, stage: S) -> Self {
        let dialect = request.origin.unwrap_or(provider);
        let form = match dialect {
            _ if !request.stream => Form::Whole(Accumulator::default()),
            Dialect::Chat | Dialect::Ollama => {
                let options =
                    request.rest.get("stream_options").and_then(|json| json.parse::<Value>().ok());
                let wants_usage = options.is_some_and(|options| options["include_usage"] == true);
                Form::Streamed(Box::new(chat::StreamEncoder::new(wants_usage)))
            }
            Dialect::Responses => Form::Streamed(Box::new(responses::StreamEncoder::new(provider))),
            Dialect::Anthropic => Form::Streamed(Box::<anthropic::StreamEncoder>::default()),
        };
        let head = Head { id: id.into(), model: request.model.clone(), created, original: None };
        Self {
            stage,
            provider,
            lockstep: (dialect == provider).then(Lockstep::default),
            client: Client { dialect, form, head, has_started: false, usage: None, outcome: None },
            passed: Vec::new(),
        }
    }

    /// Gives what the client can be sent now, which may be nothing. A client that does not stream
    /// gets its whole body at once.
    pub fn push(&mut self, pieces: Vec<Piece>) -> Bytes {
        let mut out = Vec::new();
        for piece in pieces {
            if self.client.outcome.is_none() {
                self.push_piece(piece, &mut out);
            }
        }
        out.into()
    }

    /// Ends the client's reply with an error, as when a request to splice on was refused.
    pub fn fail(&mut self, failure: Failure) -> Bytes {
        let mut out = Vec::new();
        self.leave_lockstep(&mut out);
        self.client.write(Event::Error(failure), &mut out);
        out.into()
    }

    /// How the client's reply ended, once it has. A failure holds the status for a whole body.
    pub fn outcome(&self) -> Option<&Result<Finish, Failure>> {
        self.client.outcome.as_ref()
    }

    /// The usage that the stage passed last.
    pub fn usage(&self) -> Option<Usage> {
        self.client.usage
    }

    pub fn stage_mut(&mut self) -> &mut S {
        &mut self.stage
    }

    fn push_piece(&mut self, piece: Piece, out: &mut Vec<u8>) {
        let client = &mut self.client;
        let is_streamed = matches!(client.form, Form::Streamed(_));
        if piece.kind == Kind::KeepAlive {
            return out.extend_from_slice(if is_streamed { &piece.bytes } else { &[] });
        }
        if let Some(Mark::Started(head)) = &piece.decoded.mark
            && client.dialect == self.provider
            && !(is_streamed && client.has_started)
        {
            client.head.original = Some(head.clone());
        }
        for event in piece.events() {
            self.stage.push(event.clone(), &mut self.passed);
        }
        let suits_client = piece.kind == if is_streamed { Kind::Frame } else { Kind::Body };
        let is_last = piece.events().last().is_some_and(Event::is_last);
        let is_cut_short = matches!(self.passed.last(), Some(Event::Error(_)));
        let is_unchanged = suits_client
            && self.lockstep.as_mut().is_some_and(|lockstep| {
                lockstep.push(piece, &mut self.passed, |piece| client.copy(&piece, out))
            });
        // Nothing more is coming that could confirm what is still held.
        if !is_unchanged || is_last || is_cut_short {
            self.leave_lockstep(out);
        }
    }

    fn leave_lockstep(&mut self, out: &mut Vec<u8>) {
        let unsent = self.lockstep.take().map(Lockstep::into_unsent).unwrap_or_default();
        for event in unsent.into_iter().chain(self.passed.drain(..)) {
            self.client.write(event, out);
        }
    }
}

impl Client {
    fn copy(&mut self, piece: &Piece, out: &mut Vec<u8>) {
        self.has_started |= matches!(piece.decoded.mark, Some(Mark::Started(_)));
        piece.events().iter().for_each(|event| self.note(event));
        if let Form::Streamed(encoder) = &mut self.form {
            encoder.follow(&piece.decoded);
        }
        out.extend_from_slice(&piece.bytes);
    }

    fn write(&mut self, event: Event, out: &mut Vec<u8>) {
        let event = match event {
            _ if self.outcome.is_some() => return,
            Event::Text(text) | Event::Reasoning(text) | Event::Arguments(text)
                if text.is_empty() =>
            {
                return;
            }
            Event::Foreign { kind, source } if source.dialect != self.dialect => {
                let message = format!(
                    "UNTRANSLATABLE: the reply's `{kind}` cannot be said in {}",
                    self.dialect
                );
                Event::Error(Failure::new(502, "UNTRANSLATABLE", message))
            }
            event => event,
        };
        self.has_started = true;
        self.note(&event);
        match &mut self.form {
            Form::Streamed(encoder) => encoder.write(event, &self.head, out),
            Form::Whole(accumulator) => match accumulator.push(event) {
                Some(Ok(reply)) => self.body(&reply).encode(out),
                Some(Err(failure)) => self.dialect.error(&failure).encode(out),
                None => {}
            },
        }
    }

    fn body(&self, reply: &Reply) -> Object {
        Object::new().extend(&match self.dialect {
            Dialect::Chat | Dialect::Ollama => chat::encode_reply(reply, &self.head),
            Dialect::Responses => responses::encode_reply(reply, &self.head),
            Dialect::Anthropic => anthropic::encode_reply(reply, &self.head),
        })
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::Usage(usage) => self.usage = Some(*usage),
            Event::Finish(finish) => self.outcome = Some(Ok(*finish)),
            Event::Error(failure) => self.outcome = Some(Err(failure.clone())),
            _ => {}
        }
    }
}
