//! Token counting.

mod calibration;
mod encoding;
mod facts;
mod media;
mod open_model;

use std::ops::Add;
use std::sync::Arc;

pub use calibration::Calibration;
use encoding::CL100K;
pub(crate) use encoding::O200K;
pub(crate) use facts::{Facts, Ids};
pub use open_model::{OpenModel, TokenizerError};
use serde_json::{Value, json};

use crate::memo::Memo;
use crate::request::{Request, Tool};

/// Hosted providers do not publish their framing. This is OpenAI's: three tokens around each
/// message and one for its role, then three that open the reply.
pub(crate) const MESSAGE_FRAME: usize = 4;
pub(crate) const REPLY_FRAME: usize = 3;

/// What is added to an o200k count when the model's own tokenizer is unknown.
pub const ESTIMATE_MARGIN_PERCENT: usize = 25;

/// Of messages, this many take about 5 MB.
const REMEMBERED: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    pub tokens: usize,
    pub exact: bool,
}

impl Count {
    pub const fn exact(tokens: usize) -> Self {
        Self { tokens, exact: true }
    }

    pub const fn estimate(tokens: usize) -> Self {
        Self { tokens, exact: false }
    }
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, exact: self.exact && other.exact }
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::exact(0), Add::add)
    }
}

/// Counts in one model's tokens, and remembers what it has counted. Clones share that memory.
#[derive(Clone)]
pub struct Counter(Arc<Inner>);

struct Inner {
    vocabulary: Vocabulary,
    texts: Memo<usize>,
    tools: Memo<usize>,
    messages: Memo<Facts>,
    upper_bound: Option<Counter>,
}

enum Vocabulary {
    O200k,
    Cl100k,
    Open(Box<OpenModel>),
    Unknown,
    /// A token for each byte, and a margin in percent.
    Bytes(usize),
}

impl Counter {
    pub fn o200k() -> Self {
        Self::new(Vocabulary::O200k)
    }

    pub fn cl100k() -> Self {
        Self::new(Vocabulary::Cl100k)
    }

    pub fn open_model(model: OpenModel) -> Self {
        Self::new(Vocabulary::Open(Box::new(model)))
    }

    /// For a model whose tokenizer is not to be had.
    pub fn estimating() -> Self {
        Self::new(Vocabulary::Unknown)
    }

    fn new(vocabulary: Vocabulary) -> Self {
        let margin = match vocabulary {
            Vocabulary::O200k | Vocabulary::Cl100k => Some(0),
            Vocabulary::Unknown => Some(ESTIMATE_MARGIN_PERCENT),
            // A chat template adds text of its own.
            Vocabulary::Open(_) | Vocabulary::Bytes(_) => None,
        };
        Self(Arc::new(Inner {
            upper_bound: margin.map(|margin| Self::new(Vocabulary::Bytes(margin))),
            vocabulary,
            texts: Memo::new(REMEMBERED),
            tools: Memo::new(REMEMBERED),
            messages: Memo::new(REMEMBERED),
        }))
    }

    /// A counter that never counts less than this one, and needs no tokenizer.
    pub fn upper_bound(&self) -> Option<&Self> {
        self.0.upper_bound.as_ref()
    }

    /// How it counts, for a report.
    pub fn name(&self) -> String {
        match &self.0.vocabulary {
            Vocabulary::O200k => "o200k_base".to_owned(),
            Vocabulary::Cl100k => "cl100k_base".to_owned(),
            Vocabulary::Open(model) => model.name().to_owned(),
            Vocabulary::Unknown => format!("o200k_base + {ESTIMATE_MARGIN_PERCENT}%"),
            Vocabulary::Bytes(_) => "bytes".to_owned(),
        }
    }

    pub fn text(&self, text: &str) -> usize {
        match self.0.vocabulary {
            Vocabulary::Bytes(_) => self.tokenize(text),
            _ => self.0.texts.get(text.as_bytes(), || self.tokenize(text)),
        }
    }

    fn tokenize(&self, text: &str) -> usize {
        match &self.0.vocabulary {
            _ if text.is_empty() => 0,
            Vocabulary::O200k => O200K.count(text),
            Vocabulary::Cl100k => CL100K.count(text),
            Vocabulary::Open(model) => model.text(text),
            Vocabulary::Unknown => with_margin(O200K.count(text), ESTIMATE_MARGIN_PERCENT),
            Vocabulary::Bytes(margin) => with_margin(text.len(), *margin),
        }
    }

    /// A tool counts as its compact JSON.
    pub fn tool(&self, tool: &Tool) -> usize {
        let as_function = || self.tokenize(&function_json(tool).to_string());
        match (&tool.source, &tool.parameters) {
            (Some(source), _) => self.0.tools.get(source.json.as_bytes(), || {
                let as_sent = source.json.parse::<Value>().unwrap_or_default();
                self.tokenize(&as_sent.to_string()).max(as_function())
            }),
            (None, parameters) => {
                let schema = parameters.as_ref().map_or(&[][..], |schema| schema.as_bytes());
                self.0.tools.get(
                    &[tool.name.as_bytes(), tool.description.as_bytes(), schema].join(&0),
                    as_function,
                )
            }
        }
    }

    /// The prompt tokens of a whole request.
    pub fn request(&self, request: &Request) -> Count {
        self.request_of(
            request,
            request.messages.iter().map(|message| self.facts(message).count).sum(),
        )
    }

    /// [`Self::request`], for a caller that has already counted the messages.
    pub(crate) fn request_of(&self, request: &Request, messages: Count) -> Count {
        let system: usize =
            request.system.iter().map(|block| MESSAGE_FRAME + self.text(&block.text)).sum();
        let tools: usize = request.tools.iter().map(|tool| self.tool(tool)).sum();
        let sum = messages + Count::exact(system + tools + REPLY_FRAME);
        match &self.0.vocabulary {
            Vocabulary::O200k | Vocabulary::Cl100k => sum,
            Vocabulary::Unknown | Vocabulary::Bytes(_) => Count::estimate(sum.tokens),
            Vocabulary::Open(model) => {
                model.request(request).unwrap_or(Count::estimate(sum.tokens))
            }
        }
    }

    /// The longest start of `text` that has at most `tokens`, give or take a few characters.
    pub fn clip<'t>(&self, text: &'t str, tokens: usize) -> &'t str {
        let mut text = text;
        loop {
            let count = self.text(text);
            if count <= tokens {
                return text;
            }
            text = &text[..text.floor_char_boundary(text.len() * tokens / count)];
        }
    }

    /// Page `number` of `text`, counted from 1 in pages of `tokens`, and all that follows it.
    pub fn page<'t>(&self, text: &'t str, number: usize, tokens: usize) -> (&'t str, &'t str) {
        const SMALLEST_PAGE: usize = 24;
        let tokens = tokens.max(SMALLEST_PAGE);
        let (mut page, mut rest) = ("", text);
        for _ in 0..number {
            // Few tokens are this long, so the start is enough to fill a page.
            let start = &rest[..rest.floor_char_boundary(tokens * 8)];
            (page, rest) = rest.split_at(self.clip(start, tokens).len());
            if page.is_empty() {
                break;
            }
        }
        (page, rest)
    }
}

fn with_margin(tokens: usize, percent: usize) -> usize {
    (tokens * (100 + percent)).div_ceil(100)
}

/// A tool as chat completions and chat templates take it.
fn function_json(tool: &Tool) -> Value {
    let parameters = tool.parameters.as_ref().and_then(|schema| schema.parse::<Value>().ok());
    json!({
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    })
}
