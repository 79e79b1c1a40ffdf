//! The tools that the built-in agent runs.
//!
//! A [`Toolbox`] serves one session. For each call it works out an allow-list from where things
//! are, and both the file tools and the shell's sandbox keep to that list. Whatever goes wrong is
//! told to the model as the call's result.

mod access;
mod arguments;
mod definitions;
mod files;
mod layout;
mod mcp;
mod paths;
mod process;
mod sandbox;
mod shell;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use access::Layout;
pub use definitions::definitions;
use definitions::{Action, Definition};
use dunnage_core::request::{Call, ToolResult};
use files::{ReadFile, WriteFile};
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
pub use layout::scratch_folder;
pub(crate) use mcp::Servers;
use shell::Bash;
use tokio::process::Command;
use tokio::task::spawn_blocking;

use crate::config::{Config, ConfigError, Env};
use crate::progressive::Shelf;
use crate::session::SessionKey;
use crate::text::TextError;

const SMALLEST_PAGE: usize = 1 << 10;
const LARGEST_PAGE: usize = 32 << 10;

/// Asks the user whether a shell command may run on a system that has no sandbox.
pub type Approver = Arc<dyn Fn(String) -> BoxFuture<'static, bool> + Send + Sync>;

/// The tools of one session under one policy.
pub struct Toolbox {
    tools: IndexMap<String, Definition>,
    layout: Arc<Layout>,
    network: bool,
    approver: Option<Approver>,
    /// Where command tools start, and the variables that they get.
    config_folder: PathBuf,
    env: Env,
    page_bytes: usize,
}

/// Each of these is read by a model, which should be able to tell what to do next.
#[derive(Debug, thiserror::Error)]
enum ToolError {
    #[error("There is no tool named {name:?} here. Tools that can run: {known:?}.")]
    Unknown { name: String, known: Vec<String> },
    #[error("Bad arguments: {problem}. Call again with a JSON object of this schema: {schema}")]
    Arguments { problem: String, schema: String },
    #[error("{} is not among the files that this session may read.", .0.display())]
    Unreadable(PathBuf),
    #[error("This session may not write {}. It may write to: {allowed}.", path.display())]
    Unwritable { path: PathBuf, allowed: String },
    #[error("The offset {offset} is past the end: there are {lines} lines.")]
    PastTheEnd { offset: usize, lines: usize },
    #[error(transparent)]
    Read(#[from] TextError),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot run {program}: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("This tool cannot run: the config gives it no command.")]
    NoCommand,
    #[error("Not run: this system has no sandbox, and nobody is there to approve the command.")]
    NoSandbox,
    #[error("Not run: the user declined.")]
    Declined,
    #[error("{0}")]
    Failed(String),
}

impl Toolbox {
    /// Without an `approver`, the shell runs only where there is a sandbox.
    pub fn new(
        config: &Config,
        shelf: &Shelf,
        session: &SessionKey,
        approver: Option<Approver>,
    ) -> Result<Self, ConfigError> {
        let policy = shelf.policy();
        let mut tools = definitions::registry(config);
        tools.retain(|name, _| policy.tools.value.allows(name));
        // About an eighth of the window in English, so that a page is not cut again to fit.
        let page_bytes = policy.window.as_ref().map_or(LARGEST_PAGE, |window| window.value / 2);
        Ok(Self {
            tools,
            layout: Arc::new(Layout::new(config, shelf, session)?),
            network: config.settings.sandbox.network.0,
            approver,
            config_folder: config.folder().to_owned(),
            env: config.env().clone(),
            page_bytes: page_bytes.clamp(SMALLEST_PAGE, LARGEST_PAGE),
        })
    }

    /// Runs a call if the policy allows its tool. Dropping the future kills what it started.
    pub async fn run(&self, call: &Call) -> ToolResult {
        result_of(call, self.dispatch(call).await)
    }

    async fn dispatch(&self, call: &Call) -> Result<String, ToolError> {
        let tool = self.tools.get(&call.name).ok_or_else(|| ToolError::Unknown {
            name: call.name.clone(),
            known: self.tools.keys().cloned().collect(),
        })?;
        let (given, schema) = (&call.arguments, &tool.schema);
        match &tool.action {
            Action::Bash => arguments::parse::<Bash>(given, schema)?.run(self).await,
            Action::ReadFile => {
                let read: ReadFile = arguments::parse(given, schema)?;
                let page_bytes = self.page_bytes;
                self.on_disk(move |layout| read.run(layout, page_bytes)).await
            }
            Action::WriteFile => {
                let write: WriteFile = arguments::parse(given, schema)?;
                self.on_disk(|layout| write.run(layout)).await
            }
            Action::Command(words) => {
                self.run_command(words, &format!("{}\n", arguments::object(given, schema)?)).await
            }
        }
    }

    async fn on_disk(
        &self,
        work: impl FnOnce(&Layout) -> Result<String, ToolError> + Send + 'static,
    ) -> Result<String, ToolError> {
        let layout = self.layout.clone();
        let done = spawn_blocking(move || work(&layout)).await;
        done.map_err(|error| ToolError::Failed(error.to_string()))?
    }

    /// The program is the owner's own, so it is not confined. The model gives only its input.
    async fn run_command(&self, words: &[String], input: &str) -> Result<String, ToolError> {
        let (program, arguments) = words.split_first().ok_or(ToolError::NoCommand)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.config_folder).envs(self.env.iter());
        let running = process::run(command, |it, _| it.spawn(), input, process::DEFAULT_SECONDS);
        let mut finished =
            running.await.map_err(|cause| ToolError::Start { program: program.clone(), cause })?;
        if finished.failure.is_none() {
            finished.stderr.clear();
        }
        finished.report()
    }
}

pub(crate) fn result_of(call: &Call, outcome: Result<String, impl ToString>) -> ToolResult {
    match outcome {
        Ok(text) => ToolResult::new(&call.id, text),
        Err(error) => ToolResult { is_error: true, ..ToolResult::new(&call.id, error.to_string()) },
    }
}
