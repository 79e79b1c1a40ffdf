//! The tools that a config defines.

use std::path::Path;

use dunnage_core::policy::file_name;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::settings::{McpServer, ToolSettings};
use super::{Config, ConfigError, Template, alias};

/// A tool of `tools.*`.
#[derive(Clone, Debug)]
pub struct ConfiguredTool {
    pub description: String,
    /// A JSON Schema of type object.
    pub parameters: Value,
    /// The program and its arguments, never empty.
    pub command: Option<Vec<String>>,
}

impl Config {
    pub(super) fn resolve_tools(&self) -> Result<IndexMap<String, ConfiguredTool>, ConfigError> {
        let resolve =
            |(name, tool): (&String, _)| Ok((name.clone(), self.resolve_tool(name, tool)?));
        self.settings.tools.iter().map(resolve).collect()
    }

    fn resolve_tool(&self, name: &str, tool: &ToolSettings) -> Result<ConfiguredTool, ConfigError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if !(1..=64).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(ConfigError::at(
                self.layers.place(&["tools", name]),
                format!("providers refuse a tool named '{name}'"),
                "Use up to 64 ASCII letters, digits, '_' and '-'",
            ));
        }
        let mut parameters = tool.parameters.clone().unwrap_or_default();
        let has_only_arguments = !parameters.is_empty()
            && !parameters.contains_key("properties")
            && parameters.values().all(Value::is_object);
        if has_only_arguments || *parameters.entry("type").or_insert("object".into()) != "object" {
            return Err(ConfigError::at(
                self.layers.place(&["tools", name, "parameters"]),
                format!("the parameters of tool '{name}' are not the schema of an object"),
                "Write {type: object, properties: {NAME: {type: string}}}",
            ));
        }
        parameters.entry("properties").or_insert(Map::new().into());
        let words = tool.command.iter().enumerate();
        let command: Vec<String> = words
            .map(|(at, word)| self.command_word(&self.folder, at, self.env.fill(word).0))
            .collect();
        Ok(ConfiguredTool {
            description: tool.description.clone(),
            parameters: parameters.into(),
            command: (!command.is_empty()).then_some(command),
        })
    }

    /// The enabled servers, but for `dunnage mcp`: the agent has its tools already, and through it
    /// a group could reach the owner's memory.
    pub(crate) fn mcp_servers(&self) -> impl Iterator<Item = (&String, &McpServer)> {
        self.settings.mcp.servers.iter().filter(|(_, server)| {
            let is_us = matches!(&server.command, Some(Template::Text(program)) if file_name(program) == alias::OURSELVES);
            !is_us && server.enabled.is_none_or(|flag| flag.0)
        })
    }

    /// A server's program and arguments. Empty for one that has only an address.
    pub(crate) fn mcp_command(&self, server: &McpServer) -> Result<Vec<String>, ConfigError> {
        let Some(program) = &server.command else { return Ok(Vec::new()) };
        let folder = server.cwd.as_ref().map(|folder| self.path(folder)).transpose()?;
        let folder = folder.as_deref().unwrap_or(&self.folder);
        let words = [program].into_iter().chain(server.args.iter().map(|word| &word.0)).enumerate();
        words.map(|(at, word)| Ok(self.command_word(folder, at, self.expand(word)?))).collect()
    }

    /// A bare program is left for PATH to find, and an argument is a path only if it says so.
    fn command_word(&self, folder: &Path, position: usize, word: String) -> String {
        let is_path = ["./", "../", "~/"].iter().any(|start| word.starts_with(start))
            || position == 0 && word.contains('/');
        if is_path { self.env.resolve(folder, &word).display().to_string() } else { word }
    }
}
