use super::Source;
use crate::json::Json;

/// A tool that a model may be offered.
#[derive(Clone, Debug)]
pub struct Tool {
    /// A provider's own tool that has no name goes by its type, such as `web_search`.
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments. `None` for a tool that is not a plain function, which
    /// only its `source` can describe.
    pub parameters: Option<Json>,
    pub source: Option<Source>,
}

impl Tool {
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: impl Into<Json>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters: Some(parameters.into()),
            source: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolChoice {
    Auto,
    None,
    /// Any tool, but one must be called.
    Required,
    Named(String),
}
