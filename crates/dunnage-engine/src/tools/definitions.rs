//! The tools as a model is told of them.

use dunnage_core::request::Tool;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::process::DEFAULT_SECONDS;
use super::shell::MOST_SECONDS;
use crate::config::Config;

#[derive(Clone, Debug)]
pub(super) struct Definition {
    description: String,
    pub(super) schema: Value,
    pub(super) action: Action,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Bash,
    ReadFile,
    WriteFile,
    /// A program and its arguments, or none for a tool that the config only describes.
    Command(Vec<String>),
}

/// The built-in tools, then those of the config, whatever a policy allows.
pub fn definitions(config: &Config) -> Vec<Tool> {
    let tools = registry(config).into_iter();
    tools.map(|(name, tool)| Tool::new(name, tool.description, tool.schema)).collect()
}

/// A configured tool takes the place of a built-in one of its name only if it has a command.
pub(super) fn registry(config: &Config) -> IndexMap<String, Definition> {
    let mut tools: IndexMap<_, _> = built_in().map(|(name, tool)| (name.to_owned(), tool)).into();
    for (name, tool) in &config.tools {
        if tool.command.is_some() || !tools.contains_key(name) {
            let definition = Definition {
                description: tool.description.clone(),
                schema: tool.parameters.clone(),
                action: Action::Command(tool.command.clone().unwrap_or_default()),
            };
            tools.insert(name.clone(), definition);
        }
    }
    tools
}

fn built_in() -> [(&'static str, Definition); 3] {
    let define = |action, description: &str, properties: Value, required: &[&str]| Definition {
        description: description.to_owned(),
        schema: json!({"type": "object", "properties": properties, "required": required}),
        action,
    };
    let timeout = format!("Seconds. Default {DEFAULT_SECONDS}, at most {MOST_SECONDS}.");
    let bash = define(
        Action::Bash,
        "Run a shell command. Each call starts a new shell and ends all that it started.",
        json!({
            "command": {"type": "string"},
            "timeout": {"type": "integer", "description": timeout},
        }),
        &["command"],
    );
    let read_file = define(
        Action::ReadFile,
        "Read a text file or list a folder. A long file comes in pages.",
        json!({
            "path": {"type": "string"},
            "offset": {"type": "integer", "description": "First line, from 1."},
            "limit": {"type": "integer", "description": "Most lines."},
            "column": {"type": "integer", "description": "Where to go on in a long line."},
        }),
        &["path"],
    );
    let write_file = define(
        Action::WriteFile,
        "Create or replace a text file, or add to its end.",
        json!({
            "path": {"type": "string"},
            "content": {"type": "string"},
            "append": {"type": "boolean", "description": "Keep what is there and add new lines."},
        }),
        &["path", "content"],
    );
    [("bash", bash), ("read_file", read_file), ("write_file", write_file)]
}
