use super::Dialect;
use super::decode::MAX_NESTING;

/// Why a request cannot be read or written. Each is the client's to mend.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("the request is not a JSON object: {0}")]
    Malformed(String),
    #[error("the request nests arrays and objects deeper than the limit of {MAX_NESTING}")]
    TooDeep,
    #[error("`{field}` must be {expected}")]
    Invalid { field: String, expected: &'static str },
    #[error(
        "UNTRANSLATABLE: {what} cannot be said in {target}, which this model's provider speaks"
    )]
    Untranslatable { what: String, target: Dialect },
}

impl WireError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Malformed(_) | Self::TooDeep | Self::Invalid { .. } => "INVALID_REQUEST",
            Self::Untranslatable { .. } => "UNTRANSLATABLE",
        }
    }

    pub(super) fn invalid(field: impl Into<String>, expected: &'static str) -> Self {
        Self::Invalid { field: field.into(), expected }
    }
}
