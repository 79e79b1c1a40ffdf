use serde_json::{Value, json};

use super::output::{Item, Kind, response, summary_part, text_part};
use crate::json::{Json, Object, Take};
use crate::reply::{Event, Failure, Finish, Usage};
use crate::wire::Dialect::{self, Responses};
use crate::wire::reply::{Decoded, Encoder, Head, Mark, sse};

pub(crate) struct StreamEncoder {
    /// Encrypted reasoning is bound to its item's id, which comes only with the signature.
    waits_for_signatures: bool,
    has_started: bool,
    sequence_number: u64,
    /// Every item so far. One that is still open is null here.
    output: Vec<Json>,
    /// The open items and their indexes. Only llama.cpp leaves more than one open.
    open: Vec<(usize, Item)>,
    usage: Option<Usage>,
}

impl Encoder for StreamEncoder {
    fn follow(&mut self, frame: &Decoded) {
        self.sequence_number =
            frame.sequence_number.unwrap_or(self.sequence_number).saturating_add(1);
        match (&frame.mark, self.open.last_mut()) {
            (Some(Mark::Started(_)), _) => self.has_started = true,
            (Some(Mark::Opened(item)), _) => self.note_opened(Item::announced(item)),
            (Some(Mark::NextPart), Some((_, item))) => item.next_part(),
            (Some(Mark::Done(item)), _) => drop(self.note_done(item.clone())),
            _ => {}
        }
        for event in &frame.events {
            if let (
                Event::Text(text) | Event::Reasoning(text) | Event::Arguments(text),
                Some((_, item)),
            ) = (event, self.open.last_mut())
            {
                item.text.push_str(text);
            }
        }
    }

    fn write(&mut self, event: Event, head: &Head, out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_started, true) {
            let started = Object::new().extend(&response(head, None, &[], None));
            self.send("created", |frame| frame.set("response", &started), out);
            self.send("in_progress", |frame| frame.set("response", &started), out);
        }
        let is_open = |kind: Kind| self.open.last().is_some_and(|(_, item)| item.kind == kind);
        match event {
            Event::Text(text) => {
                if !is_open(Kind::Message) {
                    self.open(Kind::Message, head, out);
                }
                self.delta(&text, out);
            }
            Event::Reasoning(text) if is_open(Kind::Reasoning) => self.delta(&text, out),
            Event::Reasoning(_) if self.waits_for_signatures => {}
            Event::Reasoning(text) => {
                self.open(Kind::Reasoning, head, out);
                self.delta(&text, out);
            }
            Event::Signature(source) if source.dialect != Responses => {}
            Event::Signature(source) | Event::Foreign { source, .. } => {
                self.whole_item(source.json, out)
            }
            Event::Call { id, name } => self.open(Kind::Call { id, name }, head, out),
            Event::Arguments(text) => self.delta(&text, out),
            Event::Usage(usage) => self.usage = Some(usage),
            Event::Finish(finish) => {
                self.close(out);
                let kind = if finish == Finish::Stop { "completed" } else { "incomplete" };
                let finished = response(head, Some(Ok(finish)), &self.output, self.usage);
                self.send(
                    kind,
                    |frame| frame.set("response", Object::new().extend(&finished)),
                    out,
                );
            }
            Event::Error(failure) => self.fail(&failure, head, out),
        }
    }
}

impl StreamEncoder {
    pub(crate) fn new(provider: Dialect) -> Self {
        Self {
            waits_for_signatures: provider == Responses,
            has_started: false,
            sequence_number: 0,
            output: Vec::new(),
            open: Vec::new(),
            usage: None,
        }
    }

    fn note_opened(&mut self, item: Item) {
        self.open.push((self.output.len(), item));
        self.output.push(Value::Null.into());
    }

    /// Gives the item's index.
    fn note_done(&mut self, item: Json) -> usize {
        let index = match self.position(&item).or((!self.open.is_empty()).then_some(0)) {
            Some(position) => self.open.remove(position).0,
            None => self.output.len(),
        };
        self.output.splice(index..self.output.len().min(index + 1), [item]);
        index
    }

    fn position(&self, item: &Json) -> Option<usize> {
        let id = item.fields()?.take_text("id")?;
        self.open.iter().position(|(_, open)| open.id == id)
    }

    fn open(&mut self, kind: Kind, head: &Head, out: &mut Vec<u8>) {
        self.close(out);
        let index = self.output.len();
        let item = Item::new(kind, head, index);
        self.send(
            "output_item.added",
            |frame| frame.set("output_index", index).set("item", item.started()),
            out,
        );
        match item.kind {
            Kind::Message => {
                self.about(index, &item, "content_part.added", "part", text_part("").into(), out)
            }
            Kind::Reasoning => {
                self.about(
                    index,
                    &item,
                    "reasoning_summary_part.added",
                    "part",
                    summary_part("").into(),
                    out,
                );
            }
            Kind::Call { .. } => {}
        }
        self.note_opened(item);
    }

    fn delta(&mut self, text: &str, out: &mut Vec<u8>) {
        let Some((index, mut item)) = self.open.pop() else { return };
        let kind = match item.kind {
            Kind::Message => "output_text.delta",
            Kind::Reasoning => "reasoning_summary_text.delta",
            Kind::Call { .. } => "function_call_arguments.delta",
        };
        self.about(index, &item, kind, "delta", json!(text).into(), out);
        item.text.push_str(text);
        self.open.push((index, item));
    }

    fn close(&mut self, out: &mut Vec<u8>) {
        for (index, item) in std::mem::take(&mut self.open) {
            let mut say =
                |kind, field, value: Json| self.about(index, &item, kind, field, value, out);
            match item.kind {
                Kind::Message => {
                    say("output_text.done", "text", json!(item.text).into());
                    say("content_part.done", "part", text_part(&item.text).into());
                }
                Kind::Reasoning => {
                    say("reasoning_summary_text.done", "text", json!(item.text).into());
                    say("reasoning_summary_part.done", "part", summary_part(&item.text).into());
                }
                Kind::Call { .. } => {
                    say("function_call_arguments.done", "arguments", json!(item.arguments()).into())
                }
            }
            self.output[index] = item.finished().into();
            self.done(index, out);
        }
    }

    /// Writes an item of the provider's own, which the client may have seen open.
    fn whole_item(&mut self, item: Json, out: &mut Vec<u8>) {
        if self.position(&item).is_none() {
            self.close(out);
            let index = self.output.len();
            self.send(
                "output_item.added",
                |frame| frame.set("output_index", index).set("item", &item),
                out,
            );
        }
        let index = self.note_done(item);
        self.done(index, out);
    }

    fn done(&mut self, index: usize, out: &mut Vec<u8>) {
        let item = self.output[index].clone();
        self.send(
            "output_item.done",
            |frame| frame.set("output_index", index).set("item", item),
            out,
        );
    }

    /// The SDKs raise at a frame with an `error`; other clients wait for `response.failed`.
    fn fail(&mut self, failure: &Failure, head: &Head, out: &mut Vec<u8>) {
        let frame =
            self.frame("error").set("code", failure.code.as_ref()).set("message", &failure.message);
        let frame = frame.set("param", Value::Null).set("error", Responses.error_details(failure));
        sse::write(Some("error"), &frame, out);
        self.output.retain(|item| !item.is_null());
        let failed = response(head, Some(Err(failure)), &self.output, None);
        self.send("failed", |frame| frame.set("response", Object::new().extend(&failed)), out);
    }

    /// Writes a frame about the latest part of an item.
    fn about(
        &mut self,
        index: usize,
        item: &Item,
        kind: &str,
        field: &str,
        value: Json,
        out: &mut Vec<u8>,
    ) {
        let fill = |frame: Object| {
            let frame = frame.set("item_id", &item.id).set("output_index", index).set(field, value);
            match &item.kind {
                Kind::Message => frame
                    .set("content_index", item.earlier_parts.len())
                    .maybe("logprobs", kind.starts_with("output_text").then(|| json!([]))),
                Kind::Reasoning => frame.set("summary_index", 0_usize),
                Kind::Call { name, .. } => {
                    frame.maybe("name", kind.ends_with("done").then_some(name))
                }
            }
        };
        self.send(kind, fill, out);
    }

    fn send(&mut self, kind: &str, fill: impl FnOnce(Object) -> Object, out: &mut Vec<u8>) {
        let kind = format!("response.{kind}");
        sse::write(Some(&kind), &fill(self.frame(&kind)), out);
    }

    fn frame(&mut self, kind: &str) -> Object {
        let number = self.sequence_number;
        self.sequence_number = number.saturating_add(1);
        Object::typed(kind).set("sequence_number", number)
    }
}
