//! Shapes a request for a server that is stricter than its dialect.

mod roles;
mod schema;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::Dialect;
use crate::request::{Content, Part, Reasoning, Request, Role};

/// One way in which a server is strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Quirk {
    NoDeveloperRole,
    /// One system message, and only at the start.
    SystemFirst,
    NoSystemRole,
    AssistantAfterResult,
    Alternation,
    StringContent,
    PlainMessageKeys,
    /// Mistral's: nine letters and digits.
    ShortCallIds,
    /// Every assistant message must carry `reasoning_content`.
    ReasoningContent,
    NoReasoning,
    /// Gemini's: a message with calls must carry a thought signature.
    SignedCalls,
    /// Calls in the history need tools in the request.
    NoCallsWithoutTools,
    /// llama.cpp, and all that is built on it, compiles a schema into a grammar.
    GrammarSchemas,
    GeminiSchemas,
    /// No `oneOf`, `anyOf` or `allOf` at the top of a schema.
    FlatSchemas,
    NoStreamOptions,
    MaxTokens,
    MaxCompletionTokens,
}

/// All that one server needs beyond its dialect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quirks {
    pub set: BTreeSet<Quirk>,
    /// More keywords that it refuses in a tool's schema.
    pub schema_keywords: BTreeSet<String>,
    /// The window to ask Ollama for, in place of the one that it runs.
    pub num_ctx: Option<usize>,
}

/// Rewrites a request, and says whether it changed.
type Rewrite = fn(&mut Request) -> bool;

/// In order: the quirks that call for a rewrite, the rewrite, and what a report says of it.
const REWRITES: [(&[Quirk], Rewrite, &str); 10] = {
    use Quirk::*;
    [
        (&[NoDeveloperRole], roles::developer_as_system, "developer messages are system messages"),
        (
            &[SystemFirst, NoSystemRole, Alternation],
            roles::system_first,
            "the only system message is the first",
        ),
        (&[NoSystemRole], roles::system_as_user, "the instructions open the first user message"),
        (
            &[AssistantAfterResult, Alternation],
            roles::assistant_after_results,
            "the assistant speaks between a tool's result and the user",
        ),
        (&[Alternation], roles::alternate, "user and assistant take turns"),
        (&[StringContent], string_content, "content is a string"),
        (&[PlainMessageKeys], plain_keys, "messages have no extra fields"),
        (&[ShortCallIds], short_call_ids, "call ids are nine letters and digits"),
        (&[NoReasoning, PlainMessageKeys], without_reasoning, "earlier reasoning is left out"),
        (&[ReasoningContent], with_reasoning, "assistant messages have reasoning_content"),
    ]
};

impl Quirks {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.set.contains(&quirk)
    }

    /// Says what it changed. Each rewrite depends only on the messages up to the one that it
    /// changes, so a conversation that grows keeps its prefix.
    pub fn shape(&self, request: &mut Request) -> Vec<&'static str> {
        let needed = REWRITES.iter().filter(|(quirks, ..)| quirks.iter().any(|q| self.has(*q)));
        let made = needed.filter_map(|(_, rewrite, said)| rewrite(request).then_some(*said));
        let mut changes: Vec<_> = made.collect();
        changes.extend(
            schema::clean(&mut request.tools, self).then_some("schemas lack refused keywords"),
        );
        changes
    }
}

/// Replaces each message that `change` gives new content for.
fn rewrite(request: &mut Request, change: impl Fn(&Content, &str) -> Option<Content>) -> bool {
    let mut is_changed = false;
    for message in request.messages.iter_mut() {
        let json = message.source().and_then(|source| str::from_utf8(source.json.as_bytes()).ok());
        if let Some(content) = change(message.content(), json.unwrap_or_default()) {
            *message = content.into();
            is_changed = true;
        }
    }
    is_changed
}

/// Text is written as a string whenever it is rebuilt without a cache marker.
fn string_content(request: &mut Request) -> bool {
    let has_blocks = |json: &str| {
        serde_json::from_str::<serde_json::Value>(json).is_ok_and(|json| json["content"].is_array())
    };
    let mut is_changed = false;
    for block in &mut request.system {
        let had_blocks = block.source.take_if(|source| has_blocks(&source.json.to_string()));
        is_changed |= block.cache.take().is_some() | had_blocks.is_some();
    }
    is_changed
        | rewrite(request, |content, json| {
            (content.cache.is_some() || has_blocks(json))
                .then(|| Content { cache: None, ..content.clone() })
        })
}

fn plain_keys(request: &mut Request) -> bool {
    rewrite(request, |content, _| {
        // Reading a tool message lets go of its `name`, which only rebuilding it then leaves out.
        let is_plain = content.rest.is_empty() && content.results().next().is_none();
        (!is_plain).then(|| Content::new(content.role, content.parts.clone()))
    })
}

fn short_call_ids(request: &mut Request) -> bool {
    const LENGTH: usize = 9;
    rewrite(request, |content, _| {
        let mut shortened = content.clone();
        for part in &mut shortened.parts {
            let id = match part {
                Part::Call(call) => &mut call.id,
                Part::Result(result) => &mut result.call_id,
                _ => continue,
            };
            if id.len() != LENGTH || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                *id = format!("{:0LENGTH$x}", xxh3_64(id.as_bytes()) >> (64 - 4 * LENGTH));
            }
        }
        (shortened != *content).then_some(shortened)
    })
}

fn is_reasoning(part: &Part) -> bool {
    matches!(part, Part::Reasoning(_))
}

fn without_reasoning(request: &mut Request) -> bool {
    let is_changed = rewrite(request, |content, _| {
        let parts = content.parts.iter().filter(|part| !is_reasoning(part)).cloned();
        (content.parts.iter().any(is_reasoning))
            .then(|| Content { parts: parts.collect(), ..content.clone() })
    });
    request.messages.retain(|message| !is_changed || !message.content().parts.is_empty());
    is_changed
}

fn with_reasoning(request: &mut Request) -> bool {
    rewrite(request, |content, _| {
        let reasoning = content.parts.iter().find_map(|part| match part {
            Part::Reasoning(reasoning) => Some(reasoning),
            _ => None,
        });
        let is_sent = Dialect::Chat.own(reasoning.and_then(|it| it.source.as_ref())).is_some();
        (content.role == Role::Assistant && !is_sent).then(|| {
            let text = reasoning.map(|reasoning| reasoning.text.clone()).unwrap_or_default();
            let source = Some(Dialect::Chat.source(&json!({"reasoning_content": text}).into()));
            let others = content.parts.iter().filter(|part| !is_reasoning(part)).cloned();
            let parts = [Part::Reasoning(Reasoning { text, source })].into_iter().chain(others);
            Content { parts: parts.collect(), ..content.clone() }
        })
    })
}
