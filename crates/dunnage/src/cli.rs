//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use dunnage_engine::config::{Config, ConfigError, Sources};
use dunnage_engine::session::{SessionKey, SessionKeyError};
use dunnage_engine::{Engine, Error};

use crate::commands;

#[derive(Debug, Parser)]
#[command(version, about)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a first config, from openclaw.json or for one endpoint
    Init(commands::init::InitArgs),
    /// Check the config, or print its schema
    #[command(subcommand)]
    Config(commands::config::Command),
    /// Show what would be sent, without sending it
    #[command(subcommand)]
    Debug(commands::inspect::DebugCommand),
    /// Compare the size of a prompt, before and after the fit, with its model's window
    AnalyzePromptSize(commands::inspect::AnalyzeArgs),
    /// Ask a model one thing
    Model(commands::model::ModelArgs),
    /// Hold a conversation
    Chat(commands::chat::ChatArgs),
    /// Run the gateway, which fits any client's requests to their models
    Serve(commands::serve::ServeArgs),
    /// Check, install and inspect Agent Profiles
    #[command(subcommand)]
    Profile(commands::profile::Command),
    /// Ask an endpoint what it really supports, and remember it
    Probe(commands::probe::ProbeArgs),
    /// Serve the workspace to an MCP client, on standard input and output
    Mcp(commands::mcp::McpArgs),
    /// Connect a harness to Dunnage
    #[command(subcommand)]
    Connect(crate::connect::Command),
    /// List, read, search, move and delete stored conversations
    #[command(subcommand)]
    Sessions(commands::sessions::Command),
    /// Search the notes in MEMORY.md and memory/
    #[command(subcommand)]
    Memory(commands::memory::Command),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// The options of every command.
#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Use this file in place of config.yaml and openclaw.json in ~/.openclaw
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this folder as the workspace
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Global {
    pub(crate) fn sources(&self) -> Sources {
        Sources { config: self.config.clone(), workspace: self.workspace.clone() }
    }

    pub(crate) fn load_config(&self) -> Result<Config, ConfigError> {
        Config::load(&self.sources())
    }

    pub(crate) fn engine(&self) -> Result<Engine, Error> {
        Engine::new(self.load_config()?)
    }
}

/// Whose conversation a command is about.
#[derive(Debug, Args)]
pub(crate) struct Session {
    /// The session: main, group:ID or isolated:ID
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// The agent, with its own workspace and sessions [default: main]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

impl Session {
    pub(crate) fn key(&self) -> Result<SessionKey, SessionKeyError> {
        SessionKey::parse(self.session.as_deref(), self.agent.as_deref())
    }

    pub(crate) fn is_named(&self) -> bool {
        self.session.is_some()
    }
}
