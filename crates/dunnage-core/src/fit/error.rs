use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FitError {
    #[error("CONTEXT_EXCEEDS_WINDOW: {0}")]
    ContextExceedsWindow(Box<Overflow>),
    #[error(
        "TOOL_CALL_UNSUPPORTED: the request forces a call to {}, which the contextProfile or Agent Profile of '{alias}' does not allow",
        .tool.as_ref().map_or("a tool".to_owned(), |tool| format!("'{tool}'"))
    )]
    ToolCallUnsupported { alias: String, tool: Option<String> },
}

impl FitError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::ContextExceedsWindow(_) => "CONTEXT_EXCEEDS_WINDOW",
            Self::ToolCallUnsupported { .. } => "TOOL_CALL_UNSUPPORTED",
        }
    }
}

/// The arithmetic of a request that cannot be made to fit, in tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overflow {
    pub alias: String,
    /// The instructions and tools that are never dropped.
    pub fixed: usize,
    /// The current request, and whatever else of the conversation is never dropped.
    pub conversation: usize,
    pub window: usize,
    pub reserve: usize,
    /// `maxPromptTokens`, if that is the limit that was passed.
    pub cap: Option<usize>,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { alias, fixed, conversation, window, reserve, cap } = self;
        match cap {
            Some(cap) => write!(
                f,
                "the instructions that '{alias}' cannot do without take {fixed} tokens, but its maxPromptTokens is {cap}"
            ),
            None => write!(
                f,
                "what cannot be cut takes {} tokens ({conversation} for the message + {fixed} for instructions), but '{alias}' has room \
                 for {} ({window} in its window - {reserve} for the reply). Shorten the message, or use a model with a larger window",
                fixed + conversation,
                window - reserve,
            ),
        }
    }
}
