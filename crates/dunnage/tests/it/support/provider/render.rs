//! Replies, as each provider writes them.

use serde_json::{Value, json};

use super::received::{Api, Prefix, Received};
use super::says::Said;

pub(super) fn error(api: Api, status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    match api {
        Api::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
        _ => json!({"error": {"message": message, "type": kind, "param": null, "code": null}}),
    }
}

pub(super) struct Reply<'a> {
    request: &'a Received,
    said: &'a Said,
    /// Which request this answers, to make ids unique.
    number: usize,
}

impl<'a> Reply<'a> {
    pub(super) fn new(request: &'a Received, said: &'a Said, number: usize) -> Self {
        Self { request, said, number }
    }

    pub(super) fn body(&self) -> Value {
        match self.request.api {
            Api::Chat => self.completion(),
            Api::Responses => self.response(),
            Api::Anthropic => self.message(),
        }
    }

    pub(super) fn frames(&self) -> Vec<String> {
        let named = |frame: &Value| {
            format!("event: {}\ndata: {frame}\n\n", frame["type"].as_str().unwrap())
        };
        match self.request.api {
            Api::Chat => {
                let chunks = self.chunks().into_iter().map(|chunk| chunk.to_string());
                chunks.chain(["[DONE]".into()]).map(|data| format!("data: {data}\n\n")).collect()
            }
            Api::Responses => self.response_events().iter().map(named).collect(),
            Api::Anthropic => self.message_events().iter().map(named).collect(),
        }
    }

    /// Each call's id, name and arguments.
    fn calls(&self) -> impl Iterator<Item = (String, &str, &str)> {
        let calls = self.said.calls.iter().enumerate();
        calls.map(|(index, (name, arguments))| {
            (format!("call_{}_{index}", self.number), &**name, &**arguments)
        })
    }

    /// Prompt, cached and reply tokens. The reply is counted in words.
    fn tokens(&self) -> (usize, usize, usize) {
        let prompt = self.request.prompt_tokens;
        (
            prompt,
            self.said.cached_tokens.min(prompt),
            words(&self.said.text).count() + self.said.calls.len(),
        )
    }

    fn signature(&self) -> String {
        let mut prefix = Prefix::new(self.request);
        self.request.turns.iter().for_each(|turn| prefix.extend(turn));
        prefix.sign(&self.said.thinking)
    }

    fn completion(&self) -> Value {
        let Said { thinking, text, calls, .. } = self.said;
        let mut message =
            json!({"role": "assistant", "content": (!text.is_empty()).then_some(text)});
        if !thinking.is_empty() {
            message["reasoning_content"] = json!(thinking);
        }
        if !calls.is_empty() {
            let call = |(id, name, arguments)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            message["tool_calls"] = self.calls().map(call).collect();
        }
        let (prompt, cached, reply) = self.tokens();
        json!({
            "id": format!("chatcmpl-{}", self.number), "object": "chat.completion", "created": 1,
            "model": self.request.body["model"], "system_fingerprint": "fp_strict",
            "choices": [{
                "index": 0, "message": message, "finish_reason": if calls.is_empty() { "stop" } else { "tool_calls" },
            }],
            "usage": {
                "prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply,
                "prompt_tokens_details": {"cached_tokens": cached},
            },
        })
    }

    fn chunks(&self) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(words(&self.said.thinking).map(|word| json!({"reasoning_content": word})));
        deltas.extend(words(&self.said.text).map(|word| json!({"content": word})));
        for (index, (id, name, arguments)) in self.calls().enumerate() {
            let function = json!({"name": name, "arguments": ""});
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            let fragment =
                |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
            deltas.extend(pieces(arguments).map(fragment));
        }
        let whole = self.completion();
        let chunk = |choices, usage| {
            with(
                &whole,
                json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}),
            )
        };
        let choice = |delta, reason| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": reason}]), &Value::Null)
        };
        let mut chunks: Vec<_> =
            deltas.into_iter().map(|delta| choice(delta, &Value::Null)).collect();
        chunks.push(choice(json!({}), &whole["choices"][0]["finish_reason"]));
        let body = &self.request.body;
        if body["stream"] != true || body["stream_options"]["include_usage"] == true {
            chunks.push(chunk(json!([]), &whole["usage"]));
        }
        chunks
    }

    fn message(&self) -> Value {
        let Said { thinking, text, calls, .. } = self.said;
        let mut content = Vec::new();
        if !thinking.is_empty() {
            content.push(
                json!({"type": "thinking", "thinking": thinking, "signature": self.signature()}),
            );
        }
        content.extend((!text.is_empty()).then(|| json!({"type": "text", "text": text})));
        content.extend(self.calls().map(|(id, name, arguments)| {
            let input = serde_json::from_str(arguments).unwrap_or(json!({}));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }));
        let (prompt, cached, reply) = self.tokens();
        json!({
            "id": format!("msg_{}", self.number), "type": "message", "role": "assistant",
            "model": self.request.body["model"], "content": content,
            "stop_reason": if calls.is_empty() { "end_turn" } else { "tool_use" }, "stop_sequence": null,
            "usage": {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": reply},
        })
    }

    fn message_events(&self) -> Vec<Value> {
        let whole = self.message();
        let usage = with(&whole["usage"], json!({"output_tokens": 1}));
        let started = with(&whole, json!({"content": [], "stop_reason": null, "usage": usage}));
        let mut events =
            vec![json!({"type": "message_start", "message": started}), json!({"type": "ping"})];
        let mut calls = self.calls();
        for (index, block) in whole["content"].as_array().unwrap().iter().enumerate() {
            let (empty, deltas): (_, Vec<_>) = if block["type"] == "text" {
                let deltas =
                    words(&self.said.text).map(|word| json!({"type": "text_delta", "text": word}));
                (json!({"text": ""}), deltas.collect())
            } else if block["type"] == "thinking" {
                let deltas = words(&self.said.thinking)
                    .map(|word| json!({"type": "thinking_delta", "thinking": word}));
                let signed = json!({"type": "signature_delta", "signature": block["signature"]});
                (json!({"thinking": "", "signature": ""}), deltas.chain([signed]).collect())
            } else {
                let delta = |piece| json!({"type": "input_json_delta", "partial_json": piece});
                (json!({"input": {}}), pieces(calls.next().unwrap().2).map(delta).collect())
            };
            events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, empty)}));
            events.extend(deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = json!({"stop_reason": whole["stop_reason"], "stop_sequence": null});
        let usage = json!({"output_tokens": whole["usage"]["output_tokens"]});
        events.extend([
            json!({"type": "message_delta", "delta": delta, "usage": usage}),
            json!({"type": "message_stop"}),
        ]);
        events
    }

    fn response(&self) -> Value {
        let (Said { thinking, text, .. }, number) = (self.said, self.number);
        let mut output = Vec::new();
        if !thinking.is_empty() {
            output.push(json!({
                "type": "reasoning", "id": format!("rs_{number}"), "encrypted_content": self.signature(),
                "summary": [{"type": "summary_text", "text": thinking}],
            }));
        }
        if !text.is_empty() {
            output.push(json!({
                "type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            }));
        }
        output.extend(self.calls().map(|(id, name, arguments)| {
            json!({
                "type": "function_call", "id": format!("fc_{id}"), "status": "completed",
                "call_id": id, "name": name, "arguments": arguments,
            })
        }));
        let (prompt, cached, reply) = self.tokens();
        json!({
            "id": format!("resp_{number}"), "object": "response", "created_at": 1, "status": "completed",
            "model": self.request.body["model"], "output": output, "error": null, "incomplete_details": null,
            "usage": {
                "input_tokens": prompt, "output_tokens": reply, "total_tokens": prompt + reply,
                "input_tokens_details": {"cached_tokens": cached}, "output_tokens_details": {"reasoning_tokens": 0},
            },
        })
    }

    fn response_events(&self) -> Vec<Value> {
        let whole = self.response();
        let started = with(&whole, json!({"status": "in_progress", "output": [], "usage": null}));
        let mut events = vec![("created".to_owned(), json!({"response": started}))];
        for (index, item) in whole["output"].as_array().unwrap().iter().enumerate() {
            // The list that holds the text, and the names of the events about its part and its text.
            let (list, part_event, text_event) = match item["type"].as_str().unwrap() {
                "message" => ("content", "content_part", "output_text"),
                "reasoning" => ("summary", "reasoning_summary_part", "reasoning_summary_text"),
                _ => ("", "", "function_call_arguments"),
            };
            let mut about = json!({"item_id": item["id"], "output_index": index});
            let mut steps = Vec::new();
            let empty = if let Some(arguments) = item["arguments"].as_str() {
                steps.extend(
                    pieces(arguments).map(|piece| (text_event, "delta", json!({"delta": piece}))),
                );
                steps.push((text_event, "done", json!({"arguments": arguments})));
                json!({"arguments": ""})
            } else {
                let part = &item[list][0];
                about[format!("{list}_index")] = json!(0);
                steps.push((part_event, "added", json!({"part": with(part, json!({"text": ""}))})));
                let deltas = words(part["text"].as_str().unwrap());
                steps.extend(deltas.map(|word| (text_event, "delta", json!({"delta": word}))));
                steps.push((text_event, "done", json!({"text": part["text"]})));
                steps.push((part_event, "done", json!({"part": part})));
                json!({list: []})
            };
            events.push((
                "output_item.added".into(),
                json!({"output_index": index, "item": with(item, empty)}),
            ));
            events.extend(steps.into_iter().map(|(subject, verb, fields)| {
                (format!("{subject}.{verb}"), with(&about, fields))
            }));
            events.push(("output_item.done".into(), json!({"output_index": index, "item": item})));
        }
        events.push(("completed".into(), json!({"response": whole})));
        let numbered = |(number, (kind, fields))| {
            with(&json!({"type": format!("response.{kind}"), "sequence_number": number}), fields)
        };
        events.into_iter().enumerate().map(numbered).collect()
    }
}

fn with(object: &Value, changes: Value) -> Value {
    let mut object = object.as_object().unwrap().clone();
    object.extend(changes.as_object().unwrap().clone());
    object.into()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

/// Arguments, cut where no piece is JSON by itself.
fn pieces(arguments: &str) -> impl Iterator<Item = &str> {
    arguments.split_inclusive([':', ','])
}
