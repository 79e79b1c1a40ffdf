//! What is known of the harnesses whose requests pass through.

mod openclaw;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::draft::{Document, Piece, Standing};
use crate::policy::{Policy, Selection};
use crate::request::{Call, Message, Request, SystemBlock};

/// The bytes of prompt text whose pieces are remembered.
const REMEMBERED_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    OpenClaw,
    Unknown,
}

impl Harness {
    pub(crate) fn take_tail(self, messages: &mut Vec<Message>) -> Vec<Message> {
        let is_tail =
            |message: &&Message| self == Self::OpenClaw && openclaw::is_internal_context(message);
        let length = messages.iter().skip(1).rev().take_while(is_tail).count();
        messages.split_off(messages.len() - length)
    }

    pub(crate) fn repair_reply_limit(self, limit: Option<usize>, policy: &Policy) -> Option<usize> {
        match self {
            Self::OpenClaw => limit.map(|limit| openclaw::repair_reply_limit(limit, policy)),
            Self::Unknown => limit,
        }
    }

    /// Whether the harness would have sent this workspace file itself, had it wanted to.
    pub fn brings(self, file: &str) -> bool {
        self == Self::OpenClaw && openclaw::FILES.iter().any(|it| it.eq_ignore_ascii_case(file))
    }

    /// Whether this is a file's text with the harness's own mark of a cut in it.
    pub fn has_cut(self, file: &str) -> bool {
        self == Self::OpenClaw && openclaw::CUT_MARKS.iter().any(|mark| file.contains(mark))
    }

    /// Whether a call to this tool names another tool in its arguments.
    pub fn is_dispatcher(self, tool: &str) -> bool {
        self == Self::OpenClaw && tool == openclaw::DISPATCHER
    }

    /// The tool that `call` would really run.
    pub fn called_tool(self, call: &Call) -> Cow<'_, str> {
        let dispatched = self
            .is_dispatcher(&call.name)
            .then(|| openclaw::dispatched_tool(&call.arguments))
            .flatten();
        dispatched.map_or(Cow::Borrowed(call.name.as_str()), Cow::Owned)
    }
}

/// Whether the user sees only what the model sends with the harness's `message` tool.
pub(crate) fn replies_by_message(system: &[SystemBlock]) -> bool {
    system.iter().any(|block| block.text.contains(openclaw::REPLIES_BY_MESSAGE))
}

/// A message without what a harness adds to it and later rewrites.
pub(crate) fn replayed_part(text: &str) -> &str {
    openclaw::without_runtime_line(text)
}

/// A user's message without anything that a harness added.
pub fn own_words(text: &str) -> &str {
    openclaw::without_timestamp(replayed_part(text))
}

/// What a client calls its conversation. Anyone can write it, so it must never grant anything.
pub fn session_id(request: &Request) -> Option<String> {
    let field = |name: &str| request.rest.get(name);
    field("prompt_cache_key")
        .and_then(|key| key.text())
        .or_else(|| field("metadata")?.fields()?.get("user_id")?.text())
        .or_else(|| openclaw::session_id(request))
}

type Split = (Harness, Vec<Arc<Piece>>);

#[derive(Clone)]
struct ByLength;

impl Weighter<(String, Selection), Split> for ByLength {
    fn weight(&self, (prompt, _): &(String, Selection), _: &Split) -> u64 {
        prompt.len() as u64 + 1
    }
}

/// The pieces of a prompt, without the lines about tools that `tools` excludes.
pub(crate) fn split(system: &[SystemBlock], tools: &Selection) -> Split {
    // Keyed by the text itself and not by a hash, since the pieces hold one client's words.
    static SPLITS: LazyLock<Cache<(String, Selection), Split, ByLength>> =
        LazyLock::new(|| Cache::with_weighter(64, REMEMBERED_BYTES, ByLength));

    let blocks: Vec<&str> = system.iter().map(|block| block.text.as_str()).collect();
    let key = (blocks.join("\n\n"), tools.clone());
    SPLITS.get(&key).unwrap_or_else(|| {
        let (harness, pieces) = match openclaw::split(&key.0, tools) {
            Some(pieces) => (Harness::OpenClaw, pieces),
            None if key.0.trim().is_empty() => (Harness::Unknown, Vec::new()),
            None => (
                Harness::Unknown,
                vec![Document::instructions("System prompt", Standing::Plain, &key.0).into()],
            ),
        };
        let split = (harness, pieces.into_iter().map(Arc::new).collect());
        SPLITS.insert(key, Split::clone(&split));
        split
    })
}
