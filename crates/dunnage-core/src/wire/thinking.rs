//! An Agent Profile's thinking level, in the words of each model. Where the model or the request
//! cannot have that level, the fallback is named.

use std::fmt;

use serde_json::{Value, json};

use self::Level::{Adaptive, High, Low, Max, Medium, Minimal, Off, Xhigh};
use super::{Dialect, anthropic};
use crate::json::Fields;
use crate::policy::{Policy, glob_matches};
use crate::request::{Request, Role, ToolChoice};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
    /// The model decides.
    Adaptive,
}

/// What a profile asks of one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThinkingWish {
    pub level: Level,
    /// False if the config says that the model takes no level.
    pub is_supported: bool,
}

/// The thinking that a request is sent with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thinking {
    Effort(Level),
    /// Anthropic's older form, in tokens.
    Budget(usize),
}

const UP_TO_HIGH: &[Level] = &[Low, Medium, High];
/// What nearly every compatible server takes.
const COMMON: &[Level] = &[Off, Low, Medium, High];

/// The efforts of models behind any dialect but Anthropic's. The first row that matches counts.
const EFFORTS: &[(&str, &[Level])] = &[
    ("gpt-3* gpt-4* chatgpt-* gpt-*-chat* o1-mini* o1-preview*", &[]),
    ("o1 o1-* o3 o3-* o4-* gpt-oss* gpt-5-codex* gpt-5-1-codex gpt-5-1-codex-mini*", UP_TO_HIGH),
    ("gpt-5-pro*", &[High]),
    ("gpt-5-?-pro*", &[Medium, High, Xhigh]),
    ("gpt-5-?-codex*", &[Low, Medium, High, Xhigh]),
    ("gpt-5 gpt-5-20* gpt-5-mini* gpt-5-nano*", &[Minimal, Low, Medium, High]),
    ("gpt-5-1*", COMMON),
    ("gpt-6-astra*", &[Low, Medium, High, Xhigh, Max]),
    ("gpt-5-6* gpt-6*", &[Off, Low, Medium, High, Xhigh, Max]),
    ("gpt-5*", &[Off, Low, Medium, High, Xhigh]),
    ("gemini-2-5-pro* gemini-3*", UP_TO_HIGH),
];
/// OpenAI refuses these an effort beside tools, except in the Responses dialect.
const NO_EFFORT_WITH_TOOLS: &str = "gpt-5-4* gpt-5-5* gpt-5-6* gpt-6*";

/// The levels of models behind Anthropic's dialect. One without `Adaptive` takes a budget.
const CLAUDE: &[(&str, &[Level])] = &[
    ("claude-3-7* claude-*-4 claude-*-4-0* claude-*-4-1* claude-*-4-20* claude-*-4-5*", BUDGETED),
    ("claude-3*", &[]),
    ("claude-*-4-6*", &[Off, Low, Medium, High, Max, Adaptive]),
    ("claude-fable* claude-mythos* claude-opus-5-5*", &[Low, Medium, High, Xhigh, Max, Adaptive]),
    ("claude-*", &[Off, Low, Medium, High, Xhigh, Max, Adaptive]),
];
const BUDGETED: &[Level] = &[Off, Minimal, Low, Medium, High, Xhigh];

/// Where clients set a level, in any dialect or for a local server: a field, and a place within it.
const CLIENT_LEVELS: [(&str, &str); 10] = [
    ("reasoning_effort", ""),
    ("reasoning", "/effort"),
    ("reasoning", "/max_tokens"),
    ("reasoning", "/enabled"),
    ("thinking", ""),
    ("output_config", "/effort"),
    ("think", ""),
    ("enable_thinking", ""),
    ("chat_template_kwargs", "/enable_thinking"),
    ("chat_template_kwargs", "/reasoning_effort"),
];

impl Level {
    /// Those of `spec.common`.
    pub const PORTABLE: [Self; 6] = [Off, Minimal, Low, Medium, High, Xhigh];

    fn effort(self) -> String {
        if self == Off { "none".to_owned() } else { self.to_string() }
    }

    /// The tokens that thinking is expected to take.
    fn tokens(self) -> usize {
        anthropic::budget_for(&if self == Adaptive { High } else { self.min(Xhigh) }.effort())
    }

    /// The closest of `levels`, the lower of two, and never `Off` for a level that thinks.
    fn nearest(self, levels: &[Self]) -> Option<Self> {
        let aim = if self == Adaptive && !levels.contains(&Adaptive) { Medium } else { self };
        let alike = |level: &Self| *level == aim || !matches!(level, Off | Adaptive);
        levels.iter().copied().filter(alike).min_by_key(|&level| (level as u8).abs_diff(aim as u8))
    }
}

/// As a profile writes it.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A profile's level, matched to a model.
pub(crate) struct ThinkingPlan<'a> {
    policy: &'a Policy,
    wish: ThinkingWish,
    name: String,
    levels: &'static [Level],
}

impl<'a> ThinkingPlan<'a> {
    /// `None` if the profile sets no level, or the client has set its own.
    pub(crate) fn new(policy: &'a Policy, request: &Request) -> Option<Self> {
        let wish = policy.thinking.as_ref()?.value;
        let is_set = |(name, within): &(&str, &str)| {
            field(&request.rest, name).pointer(within).is_some_and(|value| !value.is_null())
        };
        if CLIENT_LEVELS.iter().any(is_set) {
            return None;
        }
        let name = plain_name(&policy.model);
        let levels = if wish.is_supported { levels_of(&name, policy.dialect) } else { &[] };
        Some(Self { policy, wish, name, levels })
    }

    /// The room that thinking needs in the window.
    pub(crate) fn tokens(&self) -> usize {
        self.wish.level.nearest(self.levels).map_or(0, Level::tokens)
    }

    /// What to send with the fitted `request`, whose reply is sure of `room` tokens, and a warning
    /// if that is not what the profile asked for.
    pub(crate) fn settle(
        &self,
        request: &Request,
        room: usize,
    ) -> (Option<Thinking>, Option<String>) {
        let (thinking, fallback) = self.choose(request, room);
        let warning = fallback.zip(self.policy.thinking.as_ref()).map(|(why, asked)| {
            let sent = match thinking {
                Some(Thinking::Effort(level)) => format!("'{level}'"),
                Some(Thinking::Budget(tokens)) => format!("a budget of {tokens} tokens"),
                None => "the model's default".to_owned(),
            };
            let (level, source, model) = (self.wish.level, &asked.source, &self.policy.model);
            format!("thinkingLevel '{level}' of {source} falls back to {sent} for {model}: {why}")
        });
        (thinking, warning)
    }

    fn choose(&self, request: &Request, room: usize) -> (Option<Thinking>, Option<&'static str>) {
        let level = match self.wish.level.nearest(self.levels) {
            Some(level) => level,
            None if self.wish.level == Off => return (None, None),
            None if self.wish.is_supported => return (None, Some("it does not think")),
            None => return (None, Some("its alias does not say `reasoning: true`")),
        };
        if let Some(obstacle) = self.obstacle(request).filter(|_| level != Off) {
            return (None, Some(obstacle));
        }
        let lacks = (level != self.wish.level).then_some("it lacks that level");
        if level == Off || !self.takes_budget() {
            return (Some(Thinking::Effort(level)), lacks);
        }
        match anthropic::most_budget(room) {
            Some(most) if most >= level.tokens() => (Some(Thinking::Budget(level.tokens())), lacks),
            most => (most.map(Thinking::Budget), Some("the reply has too little room")),
        }
    }

    fn takes_budget(&self) -> bool {
        self.policy.dialect == Dialect::Anthropic && !self.levels.contains(&Adaptive)
    }

    /// What the provider would refuse beside thinking. The client asked for it, so it wins.
    fn obstacle(&self, request: &Request) -> Option<&'static str> {
        let is_tuned = |name| field(&request.rest, name).as_f64().is_some_and(|value| value != 1.0);
        let is_sampled = ["temperature", "top_p", "top_k"].into_iter().any(is_tuned);
        let sampled = (is_sampled, "the request sets temperature, top_p or top_k");
        let obstacles = if self.policy.dialect == Dialect::Anthropic {
            let is_forced =
                matches!(request.tool_choice, Some(ToolChoice::Required | ToolChoice::Named(_)));
            let is_begun =
                request.messages.last().is_some_and(|last| last.content().role == Role::Assistant);
            let is_unsigned =
                self.takes_budget() && anthropic::resumes_without_thinking(&request.messages);
            vec![
                sampled,
                (is_forced, "the request forces a tool"),
                (is_begun, "the request begins the reply"),
                (is_unsigned, "the tool call that it resumes has no signed thinking"),
            ]
        } else if is_among(&self.policy.model, "gpt-5* gpt-6*") {
            let is_barred = self.policy.dialect == Dialect::Chat
                && !request.tools.is_empty()
                && is_among(&self.name, NO_EFFORT_WITH_TOOLS);
            vec![sampled, (is_barred, "with tools, it takes a level only as api openai-responses")]
        } else {
            Vec::new()
        };
        obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why))
    }
}

impl Thinking {
    /// One of OpenAI's efforts for a Claude that takes efforts too. The newest take no budget.
    pub(super) fn adaptive(model: &str, effort: &str) -> Option<Self> {
        let levels = levels_of(&plain_name(model), Dialect::Anthropic);
        let mut efforts = Level::PORTABLE.into_iter().chain([Max]);
        let asked = efforts.find(|level| level.effort() == effort)?;
        asked.nearest(levels).filter(|_| levels.contains(&Adaptive)).map(Self::Effort)
    }

    pub(super) fn write(self, dialect: Dialect, fields: &mut Fields) {
        let mut set = |name: &str, within: Option<&str>, value: Value| {
            let value = match within {
                Some(key) => {
                    let mut group = field(fields, name).as_object().cloned().unwrap_or_default();
                    group.insert(key.to_owned(), value);
                    group.into()
                }
                None => value,
            };
            fields.insert(name.to_owned(), value.into());
        };
        match (self, dialect) {
            (Self::Budget(tokens), _) => {
                set("thinking", None, json!({"type": "enabled", "budget_tokens": tokens}))
            }
            // Ollama's settings are made from those of chat completions.
            (Self::Effort(level), Dialect::Chat | Dialect::Ollama) => {
                set("reasoning_effort", None, level.effort().into())
            }
            (Self::Effort(level), Dialect::Responses) => {
                set("reasoning", Some("effort"), level.effort().into())
            }
            (Self::Effort(level), Dialect::Anthropic) => {
                let kind = if level == Off { "disabled" } else { "adaptive" };
                set("thinking", None, json!({"type": kind}));
                if !matches!(level, Off | Adaptive) {
                    set("output_config", Some("effort"), level.effort().into());
                }
            }
        }
    }
}

/// A model's name without a router's prefix, and with dashes for dots.
fn plain_name(model: &str) -> String {
    let name = model.rsplit('/').next().unwrap_or(model).replace('.', "-");
    name.find("claude-").map_or(&*name, |at| &name[at..]).to_owned()
}

fn levels_of(name: &str, dialect: Dialect) -> &'static [Level] {
    let (table, otherwise) = match dialect {
        Dialect::Anthropic => (CLAUDE, BUDGETED),
        Dialect::Chat | Dialect::Responses | Dialect::Ollama => (EFFORTS, COMMON),
    };
    table.iter().find(|(models, _)| is_among(name, models)).map_or(otherwise, |row| row.1)
}

fn field(fields: &Fields, name: &str) -> Value {
    fields.get(name).and_then(|json| json.parse().ok()).unwrap_or_default()
}

fn is_among(name: &str, patterns: &str) -> bool {
    patterns.split(' ').any(|pattern| glob_matches(pattern, name))
}
