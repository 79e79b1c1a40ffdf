use std::mem;

use super::{Event, Failure, Reply, Usage};
use crate::request::{Call, Content, Part, Reasoning, Role, Source};

/// Gathers events into a [`Reply`].
#[derive(Debug, Default)]
pub struct Accumulator {
    parts: Vec<Part>,
    usage: Option<Usage>,
}

impl Accumulator {
    /// Gives the outcome when the last event comes.
    pub fn push(&mut self, event: Event) -> Option<Result<Reply, Failure>> {
        match (event, self.parts.last_mut()) {
            (Event::Text(more), Some(Part::Text(text)))
            | (Event::Reasoning(more), Some(Part::Reasoning(Reasoning { text, source: None })))
            | (Event::Arguments(more), Some(Part::Call(Call { arguments: text, .. }))) => {
                text.push_str(&more)
            }
            (Event::Text(text), _) => self.parts.push(Part::Text(text)),
            (Event::Reasoning(text), _) => {
                self.parts.push(Part::Reasoning(Reasoning { text, source: None }))
            }
            (Event::Arguments(_), _) => {}
            (Event::Signature(source), _) => self.sign(source),
            (Event::Call { id, name }, _) => {
                self.parts.push(Part::Call(Call { id, name, arguments: String::new() }))
            }
            (Event::Foreign { kind, source }, _) => self.parts.push(Part::Foreign { kind, source }),
            (Event::Usage(usage), _) => self.usage = Some(usage),
            (Event::Finish(finish), _) => {
                let content = Content::new(Role::Assistant, mem::take(&mut self.parts));
                return Some(Ok(Reply { content, usage: self.usage.take(), finish }));
            }
            (Event::Error(failure), _) => return Some(Err(failure)),
        }
        None
    }

    /// What has come so far, for a reply that was stopped.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// llama.cpp signs reasoning only after the text that follows it, and hidden reasoning is a
    /// signature alone.
    fn sign(&mut self, source: Source) {
        let latest = self.parts.iter_mut().rev().find_map(|part| match part {
            Part::Reasoning(reasoning) => Some(reasoning),
            _ => None,
        });
        match latest {
            Some(reasoning) if reasoning.source.is_none() => reasoning.source = Some(source),
            _ => self
                .parts
                .push(Part::Reasoning(Reasoning { text: String::new(), source: Some(source) })),
        }
    }
}
