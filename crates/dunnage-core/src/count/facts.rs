//! What the fit needs to know of a message, without its text.

use std::hash::Hash;
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Count, Counter, MESSAGE_FRAME, media};
use crate::harness;
use crate::request::{Content, Message, Part, Role};

/// Small enough to remember for every message of every conversation, so that a message which
/// was seen before is neither parsed nor counted again.
#[derive(Debug)]
pub(crate) struct Facts {
    pub(crate) role: Role,
    pub(crate) count: Count,
    /// Hashes of the ids of its calls, and of the calls that its results answer.
    pub(crate) calls: Vec<u64>,
    pub(crate) results: Vec<u64>,
    /// It answers the assistant's calls, a provider's own kinds of call included.
    pub(crate) is_answer: bool,
    pub(crate) has_reasoning: bool,
    pub(crate) reads_skill: bool,
    /// Leaves out what clients rewrite between turns: cache markers, call ids and reasoning.
    pub(crate) fingerprint: u128,
}

impl Counter {
    pub(crate) fn facts(&self, message: &Message) -> Arc<Facts> {
        let learn = || Arc::new(self.learn(message.content()));
        match message.source() {
            Some(source) => self.0.messages.get(source.json.as_bytes(), learn),
            None => learn(),
        }
    }

    fn learn(&self, content: &Content) -> Facts {
        let mut hasher = Xxh3::new();
        content.role.hash(&mut hasher);
        hash_parts(&content.parts, &mut hasher);
        let any = |test: fn(&Part) -> bool| content.parts.iter().any(test);
        Facts {
            role: content.role,
            count: self.content(content),
            calls: content.calls().map(|call| xxh3_64(call.id.as_bytes())).collect(),
            results: content.results().map(|result| xxh3_64(result.call_id.as_bytes())).collect(),
            is_answer: content.role == Role::User
                && any(|part| match part {
                    Part::Foreign { kind, .. } => {
                        kind.ends_with("_output") || kind.ends_with("_response")
                    }
                    other => matches!(other, Part::Result(_)),
                }),
            has_reasoning: any(|part| matches!(part, Part::Reasoning(_))),
            reads_skill: content.calls().any(|call| call.arguments.contains("SKILL.md")),
            fingerprint: hasher.digest128(),
        }
    }

    pub(crate) fn content(&self, content: &Content) -> Count {
        // Each result is framed as a message of its own, as chat completions sends it.
        let only_results = content.parts.iter().all(|part| matches!(part, Part::Result(_)));
        let rest = content.rest.values().map(|value| self.text(&value.to_string())).sum::<usize>();
        self.parts(&content.parts)
            + Count::exact(rest + if only_results { 0 } else { MESSAGE_FRAME })
    }

    fn parts(&self, parts: &[Part]) -> Count {
        let joins =
            parts.iter().filter(|part| matches!(part, Part::Text(_))).count().saturating_sub(1);
        parts.iter().map(|part| self.part(part)).sum::<Count>() + Count::exact(joins)
    }

    fn part(&self, part: &Part) -> Count {
        match part {
            Part::Text(text) => Count::exact(self.text(text)),
            Part::Reasoning(reasoning) => Count::exact(self.text(&reasoning.text)),
            Part::Call(call) => Count::exact(
                MESSAGE_FRAME
                    + self.text(&call.id)
                    + self.text(&call.name)
                    + self.text(&call.arguments),
            ),
            Part::Result(result) => {
                self.parts(&result.parts) + Count::exact(MESSAGE_FRAME + self.text(&result.call_id))
            }
            Part::Image(image) => Count::estimate(media::image_tokens(image)),
            Part::Foreign { source, .. } => {
                Count::estimate(media::foreign_tokens(&source.json, self))
            }
        }
    }
}

fn hash_parts(parts: &[Part], hasher: &mut Xxh3) {
    for part in parts {
        match part {
            Part::Text(text) => harness::replayed_part(text).hash(hasher),
            Part::Image(image) => image.url.hash(hasher),
            Part::Call(call) => (&call.name, &call.arguments).hash(hasher),
            Part::Result(result) => hash_parts(&result.parts, hasher),
            Part::Foreign { source, .. } => source.json.hash(hasher),
            Part::Reasoning(_) => {}
        }
    }
}
