use dunnage_core::count::TokenizerError;
use dunnage_core::fit::FitError;
use dunnage_core::reply::Failure;
use dunnage_core::wire::WireError;

use crate::agent::ToolRefusal;
use crate::config::{Alias, ConfigError};
use crate::packs::Broken;
use crate::provider::{ProviderError, one_line};
use crate::store::StoreError;
use crate::tokenizer_files::TokenizerFilesError;
use crate::workspace::WorkspaceError;

/// Why a request was not answered. Each is fit to be shown, and none holds a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    AgentProfile(#[from] Broken),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    TokenizerFiles(#[from] TokenizerFilesError),
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Fit(#[from] FitError),
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// The reply began, but ended as an error.
    #[error(transparent)]
    Reply(#[from] Failure),
    #[error(transparent)]
    ToolRefused(#[from] ToolRefusal),
    #[error("the model was still calling tools after {0} rounds, so the turn was ended")]
    TooManyRounds(usize),
    #[error(
        "TOOL_CALL_UNSUPPORTED: the provider of '{alias}' takes no tools: \"{said}\". Set \
         models.aliases.{alias}.contextProfile.tools to false, or use a model and a server that have them"
    )]
    NoTools { alias: String, said: String },
    #[error("the findings could not be saved: {0}")]
    NotRemembered(std::io::Error),
}

impl Error {
    pub(crate) fn no_tools(alias: &Alias, said: &str) -> Self {
        Self::NoTools { alias: alias.name.clone(), said: one_line(said) }
    }

    /// The error as a client of the gateway is told it.
    pub fn failure(&self) -> Failure {
        let (status, code) = match self {
            Self::Provider(error) => return error.failure(),
            Self::Reply(failure) => return failure.clone(),
            Self::Config(ConfigError::UnknownAlias { .. } | ConfigError::AmbiguousModel { .. }) => {
                (404, "UNKNOWN_ALIAS")
            }
            // Clients compact and try again when they see OpenAI's code or Anthropic's words.
            Self::Fit(FitError::ContextExceedsWindow(overflow)) if overflow.cap.is_none() => {
                let message = format!("prompt is too long (context length exceeded). {self}");
                return Failure::new(400, "context_length_exceeded", message);
            }
            Self::Fit(error) => (400, error.code()),
            Self::Wire(WireError::Untranslatable { .. }) => (400, "UNTRANSLATABLE"),
            Self::Wire(_) => (400, "INVALID_REQUEST"),
            Self::ToolRefused(_) | Self::NoTools { .. } => (400, "TOOL_CALL_UNSUPPORTED"),
            Self::Workspace(WorkspaceError::NotFound { .. }) => (500, "WORKSPACE_FILE_NOT_FOUND"),
            Self::AgentProfile(_) => (500, "AGENT_PROFILE_INVALID"),
            Self::Config(_) | Self::Workspace(_) | Self::TokenizerFiles(_) | Self::Tokenizer(_) => {
                (500, "MISCONFIGURED")
            }
            Self::Store(_) | Self::TooManyRounds(_) | Self::NotRemembered(_) => (500, "INTERNAL"),
        };
        Failure::new(status, code, self.to_string())
    }
}
