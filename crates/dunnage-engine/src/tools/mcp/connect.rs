//! Reaching an MCP server: as a child process, or over streamable HTTP.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::ServiceExt;
use rmcp::model::Tool;
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::config::settings::McpServer;
use crate::config::{Config, ConfigError, Count, Template, Variable};
use crate::provider::http_client;
use crate::tools::process::Group;

const START_TIMEOUT: Duration = Duration::from_secs(15);

/// A server is somebody else's program, so it gets no key that its own `env` does not give it.
const INHERITED: [&str; 8] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];

pub(super) struct Connection {
    pub(super) client: RunningService<RoleClient, ()>,
    /// The server, and all that it started, ends soon after this is dropped.
    _process: Option<(Child, Group)>,
}

/// Each follows the server's name. None quotes its address or its output, which may hold a key.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("is not set up: {0}")]
    Config(String),
    #[error("cannot be started: {0}")]
    Start(#[from] io::Error),
    #[error("did not answer in {0:?}")]
    Silent(Duration),
    #[error("cannot be reached, or refused the connection")]
    Unreachable,
    #[error("has stopped, or does not speak MCP")]
    Ended,
    #[error("gave an answer that cannot be read")]
    Unreadable,
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Config(error.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

pub(super) fn milliseconds(count: Count) -> Duration {
    Duration::from_millis(count.0 as u64)
}

pub(super) async fn connect(
    config: &Config,
    server: &McpServer,
) -> Result<(Connection, Vec<Tool>), Failure> {
    if let Some(problem) = server.problem() {
        return Err(Failure::Config(problem.to_owned()));
    }
    let limit = server.connection_timeout_ms.map_or(START_TIMEOUT, milliseconds);
    let connecting = async {
        let connection = match server.url.as_ref().filter(|_| server.command.is_none()) {
            Some(url) => over_http(config, server, url).await?,
            None => as_child(config, server).await?,
        };
        let tools = connection.client.list_all_tools().await.map_err(|_| Failure::Ended)?;
        Ok((connection, tools))
    };
    timeout(limit, connecting).await.unwrap_or(Err(Failure::Silent(limit)))
}

async fn as_child(config: &Config, server: &McpServer) -> Result<Connection, Failure> {
    let words = config.mcp_command(server)?;
    let (program, arguments) = words.split_first().ok_or(Failure::Ended)?;
    let folder = server.cwd.as_ref().map(|folder| config.path(folder)).transpose()?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder.as_deref().unwrap_or(config.folder())).env_clear();
    command.envs(INHERITED.iter().filter_map(|name| Some((name, config.env().get(name)?))));
    for (name, value) in &server.env {
        command.env(name, config.expand(&value.0)?);
    }
    let group = Group::with_grace()?;
    command.process_group(group.id());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let pipes = child.stdout.take().zip(child.stdin.take()).ok_or(Failure::Ended)?;
    let client = ().serve(pipes).await.map_err(|_| Failure::Ended)?;
    Ok(Connection { client, _process: Some((child, group)) })
}

async fn over_http(
    config: &Config,
    server: &McpServer,
    url: &Template,
) -> Result<Connection, Failure> {
    let header = |(name, value): (&String, &Variable)| {
        let value = HeaderValue::try_from(config.expand(&value.0)?.trim()).ok();
        let header = HeaderName::try_from(name).ok().zip(value);
        header.ok_or_else(|| Failure::Config(format!("its header '{name}' is not valid")))
    };
    let headers = server.headers.iter().map(header).collect::<Result<_, _>>()?;
    let settings =
        StreamableHttpClientTransportConfig::with_uri(config.expand(url)?).custom_headers(headers);
    let http = http_client().map_err(|_| Failure::Unreachable)?;
    let transport = StreamableHttpClientTransport::with_client(http, settings);
    let client = ().serve(transport).await.map_err(|_| Failure::Unreachable)?;
    Ok(Connection { client, _process: None })
}
