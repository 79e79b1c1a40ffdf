use std::mem;

use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::json::{Json, Object, Text};
use crate::reply::{Event, Failure, Finish, Usage};
use crate::request::Call;
use crate::wire::Dialect::Ollama;
use crate::wire::decode::arguments;
use crate::wire::reply::{Decoded, Decoder, Sequencer, parse};

/// A line of a stream. A whole reply is one such line.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    created_at: String,
    message: Said,
    done: bool,
    done_reason: String,
    prompt_eval_count: Option<u32>,
    eval_count: u32,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    content: Text,
    thinking: Text,
    tool_calls: Option<Vec<Called>>,
}

#[derive(Deserialize)]
struct Called {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<Json>,
}

#[derive(Default)]
pub(crate) struct ReplyDecoder {
    sequencer: Sequencer,
    calls: u64,
    is_thinking: bool,
}

impl Decoder for ReplyDecoder {
    fn frame(&mut self, data: &Bytes, out: &mut Decoded) -> Result<(), Failure> {
        let (line, out): (Line, _) = (parse(data)?, &mut out.events);
        if line.error.is_some() {
            out.push(Event::Error(Failure::read_in_reply(data)));
            return Ok(());
        }
        let Said { content: Text(text), thinking: Text(thought), tool_calls } = line.message;
        if !thought.is_empty() {
            self.is_thinking = true;
            self.sequencer.say(Event::Reasoning(thought), out);
        }
        let has_moved_on = !text.is_empty() || tool_calls.is_some() || line.done;
        if has_moved_on && mem::take(&mut self.is_thinking) {
            // Nothing is signed. This marks the reasoning as Ollama's, to be sent back to it.
            self.sequencer.say(Event::Signature(Ollama.source(&Object::new().into())), out);
        }
        if !text.is_empty() {
            self.sequencer.say(Event::Text(text), out);
        }
        self.sequencer.reply_id = line.created_at;
        for Called { id, function } in tool_calls.unwrap_or_default() {
            let (id, arguments) = (id.unwrap_or_default(), arguments(function.arguments));
            self.calls += 1;
            self.sequencer.fragment(
                self.calls,
                Call { id, name: function.name, arguments },
                out,
            )?;
        }
        if line.done {
            self.sequencer.flush(out);
            let output = line.eval_count as usize;
            let usage = |input| Usage { input: input as usize, output, ..Usage::default() };
            out.extend(line.prompt_eval_count.map(usage).map(Event::Usage));
            let is_cut = line.done_reason == "length";
            out.push(Event::Finish(if is_cut { Finish::Length } else { Finish::Stop }));
        }
        Ok(())
    }

    fn whole(&mut self, body: &Json, out: &mut Decoded) -> Result<(), Failure> {
        self.frame(body.as_bytes(), out)
    }

    /// The line that says why a reply stopped also ends it.
    fn end(&mut self, _: &mut Decoded) {}

    fn is_settled(&self) -> bool {
        self.sequencer.is_settled()
    }
}
