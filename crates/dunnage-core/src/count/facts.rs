//! What the fit needs to know of a message, without its text.

use std::hash::Hash;
use std::iter::Sum;

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Count, Counter, MESSAGE_FRAME, media};
use crate::harness;
use crate::request::{Content, Message, Part, Role};

/// Small enough to remember for every message of every conversation, so that a message which
/// was seen before is neither parsed nor counted again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub(crate) role: Role,
    pub(crate) count: Count,
    /// The ids of its calls, and of the calls that its results answer.
    pub(crate) calls: Ids,
    pub(crate) results: Ids,
    /// It answers the assistant's calls, a provider's own kinds of call included.
    pub(crate) is_answer: bool,
    pub(crate) has_reasoning: bool,
    pub(crate) reads_skill: bool,
    /// Leaves out what clients rewrite between turns: cache markers, call ids and reasoning.
    pub(crate) fingerprint: [u8; 16],
}

/// Stands for some ids, in any order: the sum of their hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ids(u64);

impl Ids {
    fn of(id: &str) -> Self {
        Self(xxh3_64(id.as_bytes()))
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Sum for Ids {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        Self(all.fold(0, |sum, ids| sum.wrapping_add(ids.0)))
    }
}

/// How the texts of a message are counted.
type Measure = fn(&Counter, &str) -> usize;

impl Counter {
    pub(crate) fn facts(&self, message: &Message) -> Facts {
        let learn = |measure| self.learn(message.content(), measure);
        match message.source() {
            // It is remembered as a whole, so its texts need not be.
            Some(source) => self.0.messages.get(source.json.as_bytes(), || learn(Self::tokenize)),
            None => learn(Self::text),
        }
    }

    fn learn(&self, content: &Content, measure: Measure) -> Facts {
        let mut hasher = Xxh3::new();
        content.role.hash(&mut hasher);
        hash_parts(&content.parts, &mut hasher);
        let any = |test: fn(&Part) -> bool| content.parts.iter().any(test);
        Facts {
            role: content.role,
            count: self.measured(content, measure),
            calls: content.calls().map(|call| Ids::of(&call.id)).sum(),
            results: content.results().map(|result| Ids::of(&result.call_id)).sum(),
            is_answer: content.role == Role::User
                && any(|part| match part {
                    Part::Foreign { kind, .. } => {
                        kind.ends_with("_output") || kind.ends_with("_response")
                    }
                    other => matches!(other, Part::Result(_)),
                }),
            has_reasoning: any(|part| matches!(part, Part::Reasoning(_))),
            reads_skill: content.calls().any(|call| call.arguments.contains("SKILL.md")),
            fingerprint: hasher.digest128().to_le_bytes(),
        }
    }

    pub(crate) fn content(&self, content: &Content) -> Count {
        self.measured(content, Self::text)
    }

    fn measured(&self, content: &Content, measure: Measure) -> Count {
        // Each result is framed as a message of its own, as chat completions sends it.
        let only_results = content.parts.iter().all(|part| matches!(part, Part::Result(_)));
        let rest: usize =
            content.rest.values().map(|value| measure(self, &value.to_string())).sum();
        self.parts(&content.parts, measure)
            + Count::exact(rest + if only_results { 0 } else { MESSAGE_FRAME })
    }

    fn parts(&self, parts: &[Part], measure: Measure) -> Count {
        let joins =
            parts.iter().filter(|part| matches!(part, Part::Text(_))).count().saturating_sub(1);
        parts.iter().map(|part| self.part(part, measure)).sum::<Count>() + Count::exact(joins)
    }

    fn part(&self, part: &Part, measure: Measure) -> Count {
        let text = |text: &str| Count::exact(measure(self, text));
        let frame = Count::exact(MESSAGE_FRAME);
        match part {
            Part::Text(words) => text(words),
            Part::Reasoning(reasoning) => text(&reasoning.text),
            Part::Call(call) => frame + text(&call.id) + text(&call.name) + text(&call.arguments),
            Part::Result(result) => {
                frame + text(&result.call_id) + self.parts(&result.parts, measure)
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
