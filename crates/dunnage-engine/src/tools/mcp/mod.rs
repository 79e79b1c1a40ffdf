//! The tools of `mcp.servers`, for the built-in agent.
//!
//! A server is started when a model that may use it is first prepared for, and never again. One
//! that hangs or dies costs its own tools and a warning, and nothing else.

mod connect;

use std::time::Duration;

use connect::{Connection, Failure};
use dunnage_core::policy::{Selection, glob_matches};
use dunnage_core::request::{Call, Tool, ToolResult};
use futures_util::future::join_all;
use rmcp::model::{self, CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_64;

use super::{ToolError, arguments, result_of};
use crate::config::Config;
use crate::config::settings::McpServer;

const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Providers refuse a longer name.
const LONGEST_NAME: usize = 64;
const LONGEST_RESULT: usize = 1 << 20;

pub(crate) struct Servers(Vec<Server>);

struct Server {
    name: String,
    settings: McpServer,
    started: OnceCell<Result<Started, Failure>>,
}

struct Started {
    connection: Connection,
    /// Each tool as the model is told of it, and as the server knows it.
    tools: Vec<(Tool, model::Tool)>,
}

impl Servers {
    /// Starts nothing.
    pub(crate) fn new(config: &Config) -> Self {
        let server = |(name, settings): (&String, &McpServer)| Server {
            name: name.clone(),
            settings: settings.clone(),
            started: OnceCell::new(),
        };
        Self(config.mcp_servers().map(server).collect())
    }

    /// The tools of the servers that `allowed` could have any use for.
    pub(crate) async fn tools(
        &self,
        config: &Config,
        allowed: &Selection,
        warnings: &mut Vec<String>,
    ) -> Vec<Tool> {
        let wanted: Vec<&Server> = self.0.iter().filter(|it| it.may_serve(allowed)).collect();
        let starting =
            wanted.iter().map(|server| server.started.get_or_init(|| server.start(config)));
        let mut tools = Vec::new();
        for (server, started) in wanted.iter().zip(join_all(starting).await) {
            let failure = match started {
                Ok(started) if started.connection.client.is_transport_closed() => &Failure::Ended,
                Ok(started) => {
                    tools.extend(started.tools.iter().map(|(tool, _)| tool.clone()));
                    continue;
                }
                Err(failure) => failure,
            };
            warnings
                .push(format!("MCP server '{}' {failure}, so its tools are left out", server.name));
        }
        tools
    }

    /// `None` unless the call is to a server's tool that is allowed.
    pub(crate) async fn call(&self, call: &Call, allowed: &Selection) -> Option<ToolResult> {
        let (server, started, tool) = self.0.iter().find_map(|server| {
            let started = server.started.get()?.as_ref().ok()?;
            let (_, tool) = started.tools.iter().find(|(tool, _)| tool.name == call.name)?;
            allowed.allows(&call.name).then_some((server, started, tool))
        })?;
        Some(result_of(call, server.call(&started.connection, tool, &call.arguments).await))
    }
}

impl Server {
    /// Whether a name that begins with this server's could be allowed.
    fn may_serve(&self, allowed: &Selection) -> bool {
        let patterns = match allowed {
            Selection::All | Selection::Auto => return true,
            Selection::None => return false,
            Selection::Lean { within, .. } => return self.may_serve(within),
            Selection::Only(patterns) => patterns,
        };
        let prefix = tool_name(&self.name, "").to_lowercase();
        patterns.iter().map(|pattern| pattern.to_lowercase()).any(|pattern| {
            let open = pattern.split_once(['*', '?']);
            pattern.starts_with(&prefix) || open.is_some_and(|(start, _)| prefix.starts_with(start))
        })
    }

    async fn start(&self, config: &Config) -> Result<Started, Failure> {
        let (connection, mut tools) = connect::connect(config, &self.settings).await?;
        let filter = &self.settings.tool_filter;
        tools.retain(|tool| {
            let is_in = |globs: &[String]| globs.iter().any(|glob| glob_matches(glob, &tool.name));
            (filter.include.is_empty() || is_in(&filter.include)) && !is_in(&filter.exclude)
        });
        let described = |tool: model::Tool| {
            let mut schema = (*tool.input_schema).clone();
            schema.entry("type").or_insert("object".into());
            schema.entry("properties").or_insert(json!({}));
            let description = tool.description.as_deref().unwrap_or_default();
            (Tool::new(tool_name(&self.name, &tool.name), description, Value::from(schema)), tool)
        };
        Ok(Started { connection, tools: tools.into_iter().map(described).collect() })
    }

    async fn call(
        &self,
        connection: &Connection,
        tool: &model::Tool,
        arguments: &str,
    ) -> Result<String, ToolError> {
        let mut request = CallToolRequestParams::new(tool.name.clone());
        request.arguments =
            arguments::object(arguments, &tool.schema_as_json_value())?.as_object().cloned();
        let limit = self.settings.request_timeout_ms.map_or(CALL_TIMEOUT, connect::milliseconds);
        let failure = match timeout(limit, connection.client.call_tool(request)).await {
            Ok(Ok(result)) if result.is_error == Some(true) => {
                return Err(ToolError::Failed(text_of(&result)));
            }
            Ok(Ok(result)) => return Ok(text_of(&result)),
            Ok(Err(rmcp::ServiceError::McpError(error))) => {
                return Err(ToolError::Failed(error.message.into_owned()));
            }
            Ok(Err(rmcp::ServiceError::UnexpectedResponse)) => Failure::Unreadable,
            Ok(Err(_)) => Failure::Ended,
            Err(_) => Failure::Silent(limit),
        };
        Err(ToolError::Failed(format!("MCP server '{}' {failure}.", self.name)))
    }
}

/// `server__tool`, as OpenClaw names it, in the characters that every provider takes.
fn tool_name(server: &str, tool: &str) -> String {
    let safe = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let name = format!("{}__{}", safe(server), safe(tool));
    if name.len() <= LONGEST_NAME && tool.is_ascii() {
        return name;
    }
    // What was lost may be all that tells two tools apart.
    let mark = format!("_{:08x}", xxh3_64(tool.as_bytes()) as u32);
    format!("{}{mark}", &name[..name.len().min(LONGEST_NAME - mark.len())])
}

fn text_of(result: &CallToolResult) -> String {
    let text = |block: &ContentBlock| match block {
        ContentBlock::Text(block) => block.text.clone(),
        ContentBlock::ResourceLink(link) => link.uri.clone(),
        ContentBlock::Resource(model::EmbeddedResource {
            resource: ResourceContents::TextResourceContents { text, .. },
            ..
        }) => text.clone(),
        _ => "[Left out: content that is not text.]".to_owned(),
    };
    let text = match (&result.content[..], &result.structured_content) {
        ([], Some(value)) => value.to_string(),
        ([], None) => "[No output.]".to_owned(),
        (blocks, _) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
    };
    match text.split_at(text.floor_char_boundary(LONGEST_RESULT)) {
        (_, "") => text,
        (kept, rest) => format!("{kept}\n[Left out: {} more bytes.]", rest.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::tool_name;

    #[test]
    fn names_suit_every_provider_and_stay_apart() {
        assert_eq!(tool_name("my files", "fs.read"), "my_files__fs_read");
        let long = |end: &str| tool_name("docs", &format!("{}{end}", "x".repeat(80)));
        assert_eq!(long("a").len(), 64);
        assert_ne!(long("a"), long("b"));
        assert_ne!(tool_name("docs", "读取"), tool_name("docs", "写入"));
    }
}
