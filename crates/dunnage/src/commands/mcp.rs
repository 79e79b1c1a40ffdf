//! `mcp`: the workspace, the memory and the context report, for any MCP client.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, bail};
use clap::Args;
use dunnage_core::count::Counter;
use dunnage_core::draft::WORKSPACE_CONTEXT;
use dunnage_core::policy::Policy;
use dunnage_core::rank::Search;
use dunnage_core::request::Tool;
use dunnage_core::wire::Dialect;
use dunnage_engine::Engine;
use dunnage_engine::agent::Agent;
use dunnage_engine::config::{Alias, Config, ConfigError, Sources};
use dunnage_engine::context::{LONGEST_ANSWER, memory_search};
use dunnage_engine::progressive::{Lookup, Shelf};
use dunnage_engine::session::{Privacy, SessionKey};
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::cli::{Global, Session};
use crate::show;
use crate::show::context::Depth;

const EXPLAIN: &str = "explain_context";
/// A client may serve anyone, so it is a stranger until `--session` says otherwise.
const UNNAMED_SESSION: &str = "isolated:mcp";

#[derive(Debug, Args)]
pub(crate) struct McpArgs {
    /// Serve only what this alias's contextProfile allows [default: no profile]
    #[arg(long, value_name = "ALIAS")]
    model: Option<String>,
    #[command(flatten)]
    session: Session,
}

struct Server {
    sources: Sources,
    engine: Mutex<Engine>,
    alias: Option<String>,
    session: SessionKey,
}

/// The server under the config as it is now.
struct Current<'a> {
    engine: Engine,
    alias: Option<Alias>,
    session: &'a SessionKey,
}

pub(crate) async fn run(global: &Global, args: McpArgs) -> anyhow::Result<()> {
    let session = match args.session.key()? {
        key if args.session.is_named() => key,
        key => SessionKey::parse(Some(UNNAMED_SESSION), Some(key.agent()))?,
    };
    let engine = Mutex::new(global.engine()?);
    let server = Server { sources: global.sources(), engine, alias: args.model, session };
    // A wrong alias is told at once, and not on the client's first call.
    server.current()?;
    let running = server.serve(rmcp::transport::stdio()).await;
    running.context("no MCP client spoke on standard input")?.waiting().await?;
    Ok(())
}

impl Server {
    fn current(&self) -> anyhow::Result<Current<'_>> {
        let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
        if !engine.config().is_current() {
            *engine = engine.reconfigured(Config::load(&self.sources)?)?;
        }
        let alias = self.alias.as_deref().map(|name| engine.config().alias(Some(name)).cloned());
        let alias: Result<_, ConfigError> = alias.transpose();
        Ok(Current { engine: engine.clone(), alias: alias?, session: &self.session })
    }
}

impl Current<'_> {
    fn privacy(&self) -> Privacy {
        self.engine.config().privacy(self.session)
    }

    fn has_memory(&self) -> bool {
        self.privacy() == Privacy::Private && self.alias.as_ref().is_none_or(Alias::recalls)
    }

    fn shelf(&self) -> anyhow::Result<Shelf> {
        let open = Policy::new("", Dialect::Chat);
        let policy = self.alias.as_ref().map_or(&open, |alias| &alias.policy);
        Ok(Shelf::open(&self.engine, self.session.agent(), self.privacy(), policy)?)
    }

    fn tools(&self) -> anyhow::Result<Vec<Tool>> {
        let explain = Tool::new(
            EXPLAIN,
            "Show which files, tools and skills a model would be sent, their tokens, and why.",
            json!({"type": "object", "properties": {
                "alias": {"type": "string", "description": "Default: the default alias"},
                "message": {"type": "string", "description": "The user's message"},
            }}),
        );
        Ok(vec![self.shelf()?.tool(), memory_search(), explain])
    }

    async fn call(&self, tool: &str, arguments: &Value) -> anyhow::Result<String> {
        let counter = Counter::o200k();
        match tool {
            WORKSPACE_CONTEXT => {
                let lookup = Lookup::from_arguments(arguments);
                Ok(self.shelf()?.look_up(&lookup, &[], &counter, LONGEST_ANSWER)?)
            }
            EXPLAIN => self.explain(arguments).await,
            _ if tool == memory_search().name => self.search(arguments, &counter).await,
            _ => bail!("There is no tool named {tool:?}."),
        }
    }

    async fn search(&self, arguments: &Value, counter: &Counter) -> anyhow::Result<String> {
        anyhow::ensure!(
            self.has_memory(),
            "Memory is private. It needs `dunnage mcp --session main`, and a profile that allows it."
        );
        let query = arguments["query"].as_str().context("Give a query, as text.")?;
        let budget = self.engine.config().settings.memory.budget();
        let count = |text: &str| counter.text(text);
        let search = Search { explicit: true, ..Search::new(query, budget, &count) };
        let text = self.engine.memory(self.session.agent())?.recall(search).await.recalled.text;
        Ok(if text.is_empty() { "Nothing matches.".to_owned() } else { text })
    }

    async fn explain(&self, arguments: &Value) -> anyhow::Result<String> {
        let own = self.alias.as_ref().map(|alias| alias.name.as_str());
        let alias = self.engine.config().alias(arguments["alias"].as_str().or(own))?;
        let agent = Agent::unstored(&self.engine, self.session.clone());
        let report = agent.preview(alias, arguments["message"].as_str()).await?.report;
        let mut text = show::context::overview(alias, &report, Depth::Detail);
        text.extend(report.warnings.iter().map(|warning| format!("\nWarning: {warning}")));
        Ok(text)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("dunnage", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = |tool: Tool| {
            let schema: Option<model::JsonObject> = tool.parameters.and_then(|it| it.parse().ok());
            model::Tool::new(tool.name, tool.description, schema.unwrap_or_default())
                .annotate(ToolAnnotations::new().read_only(true))
        };
        let tools = (self.current().and_then(|current| current.tools()))
            .map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(listed).collect()))
    }

    /// What goes wrong is the call's result, so that the model can try again.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::from(request.arguments.unwrap_or_default());
        let answer = async { self.current()?.call(&request.name, &arguments).await };
        Ok(CallToolResponse::from(match answer.await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }))
    }
}
