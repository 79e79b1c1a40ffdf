use std::borrow::Cow;
use std::mem;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::items::decode_item;
use crate::json::{Fields, Json, Take};
use crate::reply::{Event, Failure, Finish};
use crate::request::{Call, Part};
use crate::wire::Dialect::Responses;
use crate::wire::reply::{Decoded, Decoder, Mark, Sequencer, events_of, parse};

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow, default)]
    r#type: Cow<'a, str>,
    sequence_number: Option<u64>,
    output_index: Option<u64>,
    item_id: Option<&'a RawValue>,
    summary_index: Option<u64>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response {
    status: Option<String>,
    output: Option<Vec<Json>>,
    usage: Option<Value>,
    incomplete_details: Option<Value>,
}

#[derive(Default)]
pub(crate) struct ReplyDecoder {
    sequencer: Sequencer,
    /// The last frame opened or closed something that no event stands for yet.
    is_between_events: bool,
    /// The items that were announced and are not done, and that only their `done` will tell.
    foreign_items: usize,
    has_items: bool,
    /// Whether deltas have told what the next `done` of each kind repeats.
    has_text: bool,
    has_reasoning: bool,
}

impl Decoder for ReplyDecoder {
    fn frame(&mut self, data: &Bytes, out: &mut Decoded) -> Result<(), Failure> {
        let frame: Frame<'_> = parse(data)?;
        let json = |raw: Option<&RawValue>| raw.map(|raw| Json::within(data, raw));
        let required = |raw| {
            json(raw).ok_or_else(|| Failure::broken(format!("`{}` came empty", frame.r#type)))
        };
        let delta = || json(frame.delta).and_then(|delta| delta.text()).unwrap_or_default();
        out.sequence_number = frame.sequence_number;
        let events = &mut out.events;
        match frame.r#type.strip_prefix("response.").unwrap_or(&frame.r#type) {
            "created" => out.mark = json(frame.response).map(Mark::Started),
            "output_text.delta" => self.text(delta(), events),
            "refusal.delta" => {
                // Text cannot be added to a refusal, so its frames leave only when it is done.
                self.text(delta(), events);
                self.is_between_events = true;
            }
            "reasoning_text.delta" | "reasoning_summary_text.delta" => self.reason(delta(), events),
            "reasoning_summary_part.added" if frame.summary_index > Some(0) => {
                self.reason("\n".into(), events)
            }
            "function_call_arguments.delta" => {
                let key = key(frame.output_index, json(frame.item_id));
                self.sequencer.fragment(
                    key,
                    Call { id: String::new(), name: String::new(), arguments: delta() },
                    events,
                )?;
            }
            "output_item.added" => {
                let item = required(frame.item)?;
                self.added(frame.output_index, &item, events)?;
                out.mark = Some(Mark::Opened(item));
            }
            "content_part.added" => {
                self.is_between_events = true;
                out.mark = Some(Mark::NextPart);
            }
            "output_text.done" | "function_call_arguments.done" | "reasoning_summary_text.done" => {
                self.is_between_events = true;
            }
            "output_item.done" => {
                let item = required(frame.item)?;
                self.done(frame.output_index, &item, events)?;
                out.mark = Some(Mark::Done(item));
            }
            "completed" | "incomplete" | "failed" => self.whole(&required(frame.response)?, out)?,
            kind if kind == "error" || frame.error.is_some() => {
                events.push(Event::Error(Failure::read_in_reply(data)))
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &Json, out: &mut Decoded) -> Result<(), Failure> {
        let response: Response = parse(body.as_bytes())?;
        let reason = response.incomplete_details.unwrap_or_default();
        let finish = match response.status.as_deref() {
            Some("incomplete") if reason["reason"] == "content_filter" => Some(Finish::Refused),
            Some("incomplete") => Some(Finish::Length),
            Some("failed" | "cancelled") => None,
            None if response.output.is_none() && !self.has_items => None,
            _ => Some(Finish::Stop),
        };
        let Some(finish) = finish else {
            out.events.push(Event::Error(Failure::read_in_reply(body.as_bytes())));
            return Ok(());
        };
        if !self.has_items {
            for (index, item) in (0..).zip(response.output.unwrap_or_default()) {
                self.done(Some(index), &item, &mut out.events)?;
            }
        }
        self.sequencer.flush(&mut out.events);
        out.events.extend(
            response.usage.and_then(|usage| Responses.decode_usage(&usage)).map(Event::Usage),
        );
        out.events.push(Event::Finish(finish));
        Ok(())
    }

    /// The frame that gives the reason is the last, so there is nothing left to finish.
    fn end(&mut self, _: &mut Decoded) {}

    fn is_settled(&self) -> bool {
        !self.is_between_events && self.foreign_items == 0 && self.sequencer.is_settled()
    }
}

impl ReplyDecoder {
    fn text(&mut self, text: String, out: &mut Vec<Event>) {
        if !text.is_empty() {
            self.has_text = true;
            self.say(Event::Text(text), out);
        }
    }

    fn reason(&mut self, text: String, out: &mut Vec<Event>) {
        if !text.is_empty() {
            self.has_reasoning = true;
            self.say(Event::Reasoning(text), out);
        }
    }

    fn say(&mut self, event: Event, out: &mut Vec<Event>) {
        self.is_between_events = false;
        self.sequencer.say(event, out);
    }

    fn added(
        &mut self,
        index: Option<u64>,
        item: &Json,
        out: &mut Vec<Event>,
    ) -> Result<(), Failure> {
        let mut fields = item.fields().unwrap_or_default();
        self.has_items = true;
        match fields.take_text("type").as_deref() {
            Some("function_call") => {
                let key = call_key(index, &fields);
                let mut text = |name| fields.take_text(name).unwrap_or_default();
                let call =
                    Call { id: text("call_id"), name: text("name"), arguments: String::new() };
                self.sequencer.fragment(key, call, out)?;
            }
            Some("message" | "reasoning") => self.is_between_events = true,
            _ => self.foreign_items += 1,
        }
        Ok(())
    }

    /// Says whatever of an item its deltas have not.
    fn done(
        &mut self,
        index: Option<u64>,
        item: &Json,
        out: &mut Vec<Event>,
    ) -> Result<(), Failure> {
        let mut fields = item.fields().unwrap_or_default();
        let kind = fields.take_text("type").unwrap_or_default();
        let parts = decode_item(item).map(|content| content.parts).unwrap_or_default();
        self.has_items = true;
        self.is_between_events = false;
        let is_told = match kind.as_str() {
            "message" => mem::take(&mut self.has_text),
            "reasoning" => mem::take(&mut self.has_reasoning),
            "function_call" => false,
            _ => {
                self.foreign_items = self.foreign_items.saturating_sub(1);
                self.say(Event::Foreign { kind, source: Responses.source(item) }, out);
                return Ok(());
            }
        };
        for part in parts {
            if let Part::Call(mut call) = part {
                let key = call_key(index, &fields);
                let told = self.sequencer.arguments(key).unwrap_or_default();
                call.arguments = call.arguments.strip_prefix(told).unwrap_or_default().into();
                self.sequencer.fragment(key, call, out)?;
            } else {
                let is_new = |event: &Event| !is_told || matches!(event, Event::Signature(_));
                events_of(part).filter(is_new).for_each(|event| self.say(event, out));
            }
        }
        Ok(())
    }
}

fn call_key(index: Option<u64>, item: &Fields) -> u64 {
    key(index, item.get("id").or(item.get("call_id")).cloned())
}

/// What tells one call's frames from another's. llama.cpp sends ids but no indexes.
fn key(index: Option<u64>, id: Option<Json>) -> u64 {
    index.or_else(|| id.map(|id| xxh3_64(id.as_bytes()))).unwrap_or(0)
}
