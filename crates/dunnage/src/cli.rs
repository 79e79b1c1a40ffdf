//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use dunnage_engine::config::{Config, ConfigError, Sources};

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
    /// Check the config, or print its schema
    #[command(subcommand)]
    Config(commands::config::Command),
    /// List, read, search, move and delete stored conversations
    #[command(subcommand)]
    Sessions(commands::sessions::Command),
    /// Search the notes in MEMORY.md and memory/
    #[command(subcommand)]
    Memory(commands::memory::Command),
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
}
