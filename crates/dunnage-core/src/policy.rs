//! Everything that decides what one model is sent, resolved once.

use std::borrow::Cow;
use std::fmt;

use wildmatch::WildMatch;

use crate::harness;
use crate::request::Request;
use crate::wire::{Dialect, Quirks, ThinkingWish};

/// The Agent Profile that changes nothing.
pub const BASE_PROFILE: &str = "openclaw/base";

/// The tool by which some harnesses deliver a reply.
const MESSAGE_TOOL: &str = "message";
/// What a lean Agent Profile hides: tools with large schemas that small models seldom use well.
const HIDDEN_WHEN_LEAN: [&str; 9] = [
    "automations",
    "browser",
    "cron",
    "image_generate",
    MESSAGE_TOOL,
    "music_generate",
    "pdf",
    "tts",
    "video_generate",
];

/// The settings of one alias.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Policy {
    pub alias: String,
    /// The name that the provider knows the model by.
    pub model: String,
    pub dialect: Dialect,
    pub quirks: Quirks,
    /// An unknown window cuts nothing.
    pub window: Option<Setting<usize>>,
    /// The longest reply that the model may give.
    pub max_tokens: Option<usize>,
    /// `None` lets in every file of the draft.
    pub files: Option<Setting<Vec<FileSelector>>>,
    pub tools: Setting<Selection>,
    pub skills: Setting<Selection>,
    /// A cap on instructions, skills and tools together.
    pub max_prompt_tokens: Option<usize>,
    pub file_limits: FileLimits,
    /// The id of the Agent Profile that was applied.
    pub agent_profile: String,
    pub thinking: Option<Setting<ThinkingWish>>,
    pub bootstrap: Bootstrap,
}

impl Policy {
    /// A policy that sends everything to a model of unknown size.
    pub fn new(model: impl Into<String>, dialect: Dialect) -> Self {
        let model = model.into();
        Self {
            alias: model.clone(),
            model,
            dialect,
            quirks: Quirks::default(),
            window: None,
            max_tokens: None,
            files: None,
            tools: Setting::new(Selection::All, "default"),
            skills: Setting::new(Selection::All, "default"),
            max_prompt_tokens: None,
            file_limits: FileLimits::default(),
            agent_profile: BASE_PROFILE.to_owned(),
            thinking: None,
            bootstrap: Bootstrap::default(),
        }
    }

    /// Narrows the tools for `request`, as the Agent Profile `profile` asks.
    pub fn make_lean(&mut self, profile: &str, request: &Request) {
        if matches!(self.tools.value, Selection::All | Selection::Auto) {
            self.tools.source = format!("Agent Profile {profile}").into();
        }
        if !self.is_chat_only() {
            self.tools.value = Selection::Lean {
                within: Box::new(self.tools.value.clone()),
                profile: profile.to_owned(),
                replies_by_message: harness::replies_by_message(&request.system),
            };
        }
    }

    pub fn with_window(self, tokens: usize) -> Self {
        Self { window: Some(Setting::new(tokens, "the caller")), ..self }
    }

    pub fn is_chat_only(&self) -> bool {
        self.tools.value == Selection::None
    }
}

/// A value, and where it came from, so that a report can say what decided.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting<T> {
    pub value: T,
    /// Such as `contextProfile` or `catalogue`.
    pub source: Cow<'static, str>,
}

impl<T> Setting<T> {
    pub fn new(value: T, source: impl Into<Cow<'static, str>>) -> Self {
        Self { value, source: source.into() }
    }
}

/// Which tools, or which skills, a model may use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    All,
    None,
    /// Any, but only those that the conversation needs are sent.
    Auto,
    /// Names, or globs with `*` and `?`, in any letter case.
    Only(Vec<String>),
    /// What `within` allows, less the tools that lean profiles hide, and sent as under `Auto`.
    Lean {
        within: Box<Self>,
        profile: String,
        replies_by_message: bool,
    },
}

impl Selection {
    pub fn allows(&self, name: &str) -> bool {
        match self {
            Self::All | Self::Auto => true,
            Self::None => false,
            Self::Only(patterns) => patterns.iter().any(|pattern| glob_matches(pattern, name)),
            Self::Lean { within, .. } => {
                let is_hidden = HIDDEN_WHEN_LEAN.iter().any(|tool| tool.eq_ignore_ascii_case(name));
                within.allows(name) && (!is_hidden || self.carries_reply(name))
            }
        }
    }

    /// Whether a lean selection keeps this tool, since the user would see no reply without it.
    pub(crate) fn carries_reply(&self, name: &str) -> bool {
        name == MESSAGE_TOOL && matches!(self, Self::Lean { replies_by_message: true, .. })
    }

    /// Whether only what the conversation needs is sent.
    pub fn is_on_demand(&self) -> bool {
        matches!(self, Self::Auto | Self::Lean { .. })
    }

    /// The Agent Profile that hides a tool which would be allowed without it.
    pub fn hidden_by(&self, name: &str) -> Option<&str> {
        match self {
            Self::Lean { within, profile, .. } if within.allows(name) && !self.allows(name) => {
                Some(profile)
            }
            _ => None,
        }
    }
}

/// As it is written in a config.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("true"),
            Self::None => f.write_str("false"),
            Self::Auto => f.write_str("auto"),
            Self::Only(patterns) => write!(f, "{patterns:?}"),
            Self::Lean { within, profile, .. } => write!(f, "{within}, made lean by {profile}"),
        }
    }
}

pub fn glob_matches(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(name)
}

/// A workspace file, or one section of it: `USER.md`, `AGENTS.md#Red Lines`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSelector {
    /// Relative to the workspace.
    pub file: String,
    pub section: Option<String>,
}

impl FileSelector {
    pub fn names(&self, file: &str) -> bool {
        self.file.to_lowercase() == file.to_lowercase()
    }
}

impl From<&str> for FileSelector {
    fn from(text: &str) -> Self {
        let (file, section) = match text.split_once('#') {
            Some((file, section)) => (file, Some(section.trim_start_matches('#').trim())),
            None => (text, None),
        };
        let file = file.trim().replace('\\', "/");
        Self {
            file: file.trim_start_matches("./").to_owned(),
            section: section.filter(|section| !section.is_empty()).map(str::to_owned),
        }
    }
}

impl fmt::Display for FileSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.section {
            Some(section) => write!(f, "{}#{section}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// Progressive context's `bootstrapKeep` and `bootstrapCompact`. With neither, every file is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bootstrap {
    pub keep: Vec<String>,
    /// Files, each with the text that stands in for it.
    pub stubs: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate<'a> {
    Keep,
    Stub(&'a str),
    Drop,
}

impl Bootstrap {
    /// A bare name stands for a file of that name in any folder.
    pub fn fate(&self, file: &str) -> Fate<'_> {
        let names = |name: &str| {
            [file, file_name(file)].iter().any(|file| file.to_lowercase() == name.to_lowercase())
        };
        if *self == Self::default() || self.keep.iter().any(|name| names(name)) {
            return Fate::Keep;
        }
        let stub = self.stubs.iter().find(|(name, _)| names(name));
        stub.map_or(Fate::Drop, |(_, text)| Fate::Stub(text))
    }
}

/// The last part of a path in the workspace.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `bootstrapMaxChars` and `bootstrapTotalMaxChars`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileLimits {
    pub chars_each: usize,
    pub chars_total: usize,
}

impl Default for FileLimits {
    fn default() -> Self {
        Self { chars_each: 20_000, chars_total: 60_000 }
    }
}
