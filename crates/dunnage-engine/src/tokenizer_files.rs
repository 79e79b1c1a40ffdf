//! The files that an open model's tokens are counted with.

use crate::config::{Config, TokenizerSpec};
use crate::hub::{self, HubError};
use crate::text::{self, TextError};

const TOKENIZER: &str = "tokenizer.json";
const CONFIG: &str = "tokenizer_config.json";
const TEMPLATE: &str = "chat_template.jinja";

pub struct TokenizerFiles {
    pub tokenizer_json: Vec<u8>,
    /// tokenizer_config.json
    pub config_json: Option<String>,
    /// chat_template.jinja
    pub chat_template: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenizerFilesError {
    #[error(transparent)]
    Hub(#[from] HubError),
    #[error(transparent)]
    Unreadable(#[from] TextError),
}

/// `None` for a tokenizer that has no files: one that is built in, or unknown.
pub async fn load(
    config: &Config,
    spec: &TokenizerSpec,
) -> Result<Option<TokenizerFiles>, TokenizerFilesError> {
    let folder = match spec {
        TokenizerSpec::O200k | TokenizerSpec::Cl100k | TokenizerSpec::Unknown => return Ok(None),
        TokenizerSpec::Folder(folder) => folder.clone(),
        TokenizerSpec::Hub(id) => hub::fetch(config, id, TOKENIZER, &[CONFIG, TEMPLATE]).await?,
    };
    let path = folder.join(TOKENIZER);
    Ok(Some(TokenizerFiles {
        tokenizer_json: std::fs::read(&path).map_err(|cause| TextError::Io { path, cause })?,
        config_json: text::read_if_present(&folder.join(CONFIG))?,
        chat_template: text::read_if_present(&folder.join(TEMPLATE))?,
    }))
}
