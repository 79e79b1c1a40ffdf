use std::borrow::Cow;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::messages::decode_block;
use crate::json::{Encode, Fields, Json, Object, Take, Text};
use crate::reply::{Event, Failure, Finish};
use crate::request::Part;
use crate::wire::Dialect::Anthropic;
use crate::wire::decode::parts;
use crate::wire::reply::{Decoded, Decoder, Mark, events_of, parse};

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow, default)]
    r#type: Cow<'a, str>,
    message: Option<Json>,
    content_block: Option<Json>,
    delta: Option<Delta>,
    usage: Option<Map<String, Value>>,
    error: Option<Json>,
}

#[derive(Default, Deserialize)]
struct Delta {
    text: Option<Text>,
    thinking: Option<Text>,
    signature: Option<String>,
    partial_json: Option<Text>,
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<Json>,
    stop_reason: Option<String>,
    usage: Option<Map<String, Value>>,
}

/// The open block.
#[derive(Default)]
struct Block {
    kind: String,
    fields: Fields,
    /// The deltas of a block that is needed whole: its thinking, or the input of a server's tool.
    gathered: String,
    signature: String,
    has_deltas: bool,
}

#[derive(Default)]
pub(crate) struct ReplyDecoder {
    block: Option<Block>,
    /// The first frame counts the prompt, and the last the reply.
    usage: Map<String, Value>,
    finish: Option<Finish>,
}

impl Decoder for ReplyDecoder {
    fn frame(&mut self, data: &Bytes, out: &mut Decoded) -> Result<(), Failure> {
        let frame: Frame<'_> = parse(data)?;
        let delta = frame.delta.unwrap_or_default();
        match &*frame.r#type {
            _ if frame.error.is_some() => {
                out.events.push(Event::Error(Failure::read_in_reply(data)))
            }
            "message_start" => {
                let message = frame.message.unwrap_or_else(|| Object::new().into());
                self.count(parse::<Message>(message.as_bytes())?.usage);
                out.mark = Some(Mark::Started(message));
            }
            "content_block_start" => {
                self.close(&mut out.events);
                let block = frame.content_block.unwrap_or_else(|| Object::new().into());
                self.block = Some(Block::open(&block, &mut out.events));
                out.mark = Some(Mark::Opened(block));
            }
            "content_block_delta" => {
                let stray = || Failure::broken("the provider sent a delta outside any block");
                self.block.as_mut().ok_or_else(stray)?.extend(delta, &mut out.events);
            }
            "content_block_stop" => {
                self.close(&mut out.events);
                out.mark = Some(Mark::Closed);
            }
            "message_delta" => {
                self.count(frame.usage);
                self.finish = delta.stop_reason.as_deref().map(finish).or(self.finish);
            }
            "message_stop" => {
                self.finish.get_or_insert(Finish::Stop);
                self.end(out);
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &Json, out: &mut Decoded) -> Result<(), Failure> {
        let Message { content: content @ Some(_), stop_reason, usage } = parse(body.as_bytes())?
        else {
            out.events.push(Event::Error(Failure::read_in_reply(body.as_bytes())));
            return Ok(());
        };
        out.events.extend(
            parts(Anthropic, content, &mut None, decode_block).into_iter().flat_map(events_of),
        );
        self.count(usage);
        self.finish = Some(finish(&stop_reason.unwrap_or_default()));
        self.end(out);
        Ok(())
    }

    fn end(&mut self, out: &mut Decoded) {
        if let Some(finish) = self.finish {
            self.close(&mut out.events);
            out.events.extend(Anthropic.decode_usage(&self.usage.clone().into()).map(Event::Usage));
            out.events.push(Event::Finish(finish));
        }
    }

    fn is_settled(&self) -> bool {
        self.finish.is_none()
            && self
                .block
                .as_ref()
                .is_none_or(|block| block.has_deltas && block.signature.is_empty())
    }
}

impl ReplyDecoder {
    fn count(&mut self, usage: Option<Map<String, Value>>) {
        self.usage.extend(usage.into_iter().flatten().filter(|(_, count)| !count.is_null()));
    }

    fn close(&mut self, out: &mut Vec<Event>) {
        out.extend(self.block.take().and_then(Block::close));
    }
}

impl Block {
    fn open(json: &Json, out: &mut Vec<Event>) -> Self {
        let fields = json.fields().unwrap_or_default();
        let text = |name: &str| fields.get(name).and_then(Json::text).unwrap_or_default();
        let (kind, signature) = (text("type"), text("signature"));
        let delta = Delta {
            text: Some(Text(text("text"))),
            thinking: Some(Text(text("thinking"))),
            ..Delta::default()
        };
        if kind == "tool_use" {
            out.push(Event::Call { id: text("id"), name: text("name") });
        }
        let mut block = Self { kind, fields, signature, ..Self::default() };
        block.extend(delta, out);
        block
    }

    fn extend(&mut self, delta: Delta, out: &mut Vec<Event>) {
        self.signature.push_str(&delta.signature.unwrap_or_default());
        let text = delta.text.into_iter().chain(delta.thinking).chain(delta.partial_json);
        for Text(text) in text.filter(|text| !text.0.is_empty()) {
            out.push(match self.kind.as_str() {
                "text" => Event::Text(text),
                "tool_use" => Event::Arguments(text),
                "thinking" => {
                    self.gathered.push_str(&text);
                    Event::Reasoning(text)
                }
                _ => return self.gathered.push_str(&text),
            });
            self.has_deltas = true;
        }
    }

    /// What could not be said until the block was whole.
    fn close(mut self) -> Option<Event> {
        match self.kind.as_str() {
            "text" => return None,
            "tool_use" => {
                let input = self.fields.take("input").filter(|_| !self.has_deltas)?;
                return Some(Event::Arguments(input.to_string()));
            }
            "thinking" => {
                self.fields.insert("thinking".into(), self.gathered.to_json());
                self.fields.insert("signature".into(), self.signature.to_json());
            }
            _ => self.fields.extend(
                serde_json::from_str(&self.gathered).ok().map(|input| ("input".into(), input)),
            ),
        }
        let json = Object::new().extend(&self.fields).into();
        match decode_block(&self.kind, self.fields, &json) {
            Some(Part::Reasoning(reasoning)) => reasoning.source.map(Event::Signature),
            _ => Some(Event::Foreign { kind: self.kind, source: Anthropic.source(&json) }),
        }
    }
}

fn finish(reason: &str) -> Finish {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "refusal" => Finish::Refused,
        "pause_turn" => Finish::Paused,
        _ => Finish::Stop,
    }
}
