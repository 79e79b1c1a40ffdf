use std::mem;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{Json, Object, Take, Text};
use crate::reply::{Event, Failure, Finish, Usage};
use crate::request::Call;
use crate::wire::Dialect::Chat;
use crate::wire::decode::arguments;
use crate::wire::reply::{Decoded, Decoder, Mark, Sequencer, parse};

/// A chunk of a stream, or a whole reply.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u32>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Text>,
    reasoning_content: Option<Text>,
    reasoning: Option<Text>,
    tool_calls: Option<Vec<Fragment>>,
    audio: Option<Json>,
    images: Option<Json>,
}

#[derive(Deserialize)]
struct Fragment {
    index: Option<u32>,
    id: Option<String>,
    #[serde(alias = "custom")]
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    #[serde(alias = "input")]
    arguments: Option<Json>,
}

#[derive(Default)]
pub(crate) struct ReplyDecoder {
    sequencer: Sequencer,
    has_started: bool,
    /// The reasoning in progress, and the field that the server wants it back in.
    reasoning: Option<(&'static str, String)>,
    usage: Option<Usage>,
    /// Usage follows the reason, so the reply finishes only at `[DONE]`.
    finish: Option<Finish>,
}

impl Decoder for ReplyDecoder {
    fn frame(&mut self, data: &Bytes, out: &mut Decoded) -> Result<(), Failure> {
        if data == "[DONE]" {
            self.end(out);
            let unfinished =
                || Failure::broken("the provider's reply ended without a `finish_reason`");
            return self.finish.map(drop).ok_or_else(unfinished);
        }
        let chunk: Chunk<'_> = parse(data)?;
        if chunk.error.is_some() {
            out.events.push(Event::Error(Failure::read_in_reply(data)));
            return Ok(());
        }
        let choices = chunk.choices.unwrap_or_default();
        if !choices.is_empty() && !mem::replace(&mut self.has_started, true) {
            self.sequencer.reply_id = chunk.id.map(RawValue::to_string).unwrap_or_default();
            out.mark = Some(Mark::Started(Json::already_read(data)));
        }
        self.usage = chunk.usage.and_then(|usage| Chat.decode_usage(&usage)).or(self.usage);
        choices.into_iter().try_for_each(|choice| self.choice(choice, data, &mut out.events))
    }

    fn whole(&mut self, body: &Json, out: &mut Decoded) -> Result<(), Failure> {
        self.frame(body.as_bytes(), out)?;
        if !self.has_started {
            out.events = vec![Event::Error(Failure::read_in_reply(body.as_bytes()))];
            return Ok(());
        }
        // A body that parses is whole, whether or not it gives a reason.
        self.finish.get_or_insert(Finish::Stop);
        self.end(out);
        Ok(())
    }

    fn end(&mut self, out: &mut Decoded) {
        if let Some(finish) = self.finish {
            self.end_reasoning(&mut out.events);
            self.sequencer.flush(&mut out.events);
            out.events.extend(self.usage.map(Event::Usage));
            out.events.push(Event::Finish(finish));
        }
    }

    fn is_settled(&self) -> bool {
        self.finish.is_none() && self.sequencer.is_settled()
    }
}

impl ReplyDecoder {
    /// The events are those of the first choice, but the stages see the calls of all.
    fn choice(
        &mut self,
        choice: Choice<'_>,
        data: &Bytes,
        out: &mut Vec<Event>,
    ) -> Result<(), Failure> {
        let number = choice.index.unwrap_or(0);
        let is_whole = choice.delta.is_none();
        if let Some(mut delta) = choice.delta.or(choice.message) {
            let fragments = delta.tool_calls.take().unwrap_or_default();
            if number == 0 {
                self.delta(delta, data, out);
            }
            for (position, Fragment { index, id, function }) in (0..).zip(fragments) {
                let function = function.unwrap_or_default();
                let (id, name) = (id.unwrap_or_default(), function.name.unwrap_or_default());
                let key = u64::from(number) << 32
                    | u64::from(index.filter(|_| !is_whole).unwrap_or(position));
                self.end_reasoning(out);
                self.sequencer.fragment(
                    key,
                    Call { id, name, arguments: arguments(function.arguments) },
                    out,
                )?;
            }
        }
        match choice.finish_reason.as_deref().filter(|_| number == 0) {
            None | Some("") => {}
            Some("length" | "model_length") => self.finish = Some(Finish::Length),
            Some("content_filter") => self.finish = Some(Finish::Refused),
            Some(reason) if is_a_failure(reason) => {
                return Err(Failure::broken(format!("the provider stopped with `{reason}`")));
            }
            Some(_) => self.finish = Some(Finish::Stop),
        }
        Ok(())
    }

    fn delta(&mut self, delta: Delta<'_>, data: &Bytes, out: &mut Vec<Event>) {
        match (delta.reasoning_content, delta.reasoning) {
            (Some(Text(text)), _) if !text.is_empty() => {
                self.reason("reasoning_content", text, out)
            }
            (_, Some(Text(text))) => self.reason("reasoning", text, out),
            _ => {}
        }
        if let Some(content) = delta.content.map(|raw| Json::within(data, raw)) {
            match content.text() {
                Some(text) => self.text(text, out),
                None => self.blocks(&content, out),
            }
        }
        self.text(delta.refusal.unwrap_or_default().0, out);
        for (kind, json) in [("audio", delta.audio), ("images", delta.images)] {
            if let Some(json) = json.filter(|json| json.as_bytes() != "[]") {
                self.sequencer
                    .say(Event::Foreign { kind: kind.into(), source: Chat.source(&json) }, out);
            }
        }
    }

    /// Mistral's reasoning models answer in blocks.
    fn blocks(&mut self, content: &Json, out: &mut Vec<Event>) {
        let blocks =
            |list: &Json| list.items().into_iter().flatten().filter_map(|block| block.fields());
        for mut block in blocks(content) {
            for mut thought in block.take("thinking").iter().flat_map(blocks) {
                let text = thought.take_text("text").filter(|text| !text.is_empty());
                text.into_iter().for_each(|text| self.sequencer.say(Event::Reasoning(text), out));
            }
            self.text(block.take_text("text").unwrap_or_default(), out);
        }
    }

    fn text(&mut self, text: String, out: &mut Vec<Event>) {
        if !text.is_empty() {
            self.end_reasoning(out);
            self.sequencer.say(Event::Text(text), out);
        }
    }

    fn reason(&mut self, field: &'static str, text: String, out: &mut Vec<Event>) {
        if !text.is_empty() {
            self.reasoning.get_or_insert((field, String::new())).1.push_str(&text);
            self.sequencer.say(Event::Reasoning(text), out);
        }
    }

    fn end_reasoning(&mut self, out: &mut Vec<Event>) {
        if let Some((field, text)) = self.reasoning.take() {
            self.sequencer
                .say(Event::Signature(Chat.source(&Object::new().set(field, text).into())), out);
        }
    }
}

/// Reasons by which a server says that it gave up: vLLM's, DeepSeek's, and any that says so.
fn is_a_failure(reason: &str) -> bool {
    matches!(reason, "abort" | "insufficient_system_resource") || reason.ends_with("error")
}
