//! One module for each command.

pub(crate) mod chat;
pub(crate) mod config;
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod mcp;
pub(crate) mod memory;
pub(crate) mod model;
pub(crate) mod probe;
pub(crate) mod profile;
pub(crate) mod serve;
pub(crate) mod sessions;

use crate::cli::{Cli, Command};

pub(crate) fn run(Cli { global, command }: Cli) -> anyhow::Result<()> {
    match command {
        Command::Completions { shell } => crate::help::completions(shell),
        Command::Init(args) => init::run(&global, args),
        Command::Config(command) => config::run(&global, command),
        Command::Debug(command) => on_one_thread(inspect::debug(&global, command)),
        Command::AnalyzePromptSize(args) => on_one_thread(inspect::analyze(&global, args)),
        Command::Model(args) => on_one_thread(model::run(&global, args)),
        Command::Chat(args) => on_one_thread(chat::run(&global, args)),
        Command::Serve(args) => serve::run(&global, args),
        Command::Profile(command) => profile::run(&global, command),
        Command::Probe(args) => on_one_thread(probe::run(&global, args)),
        Command::Mcp(args) => on_one_thread(mcp::run(&global, args)),
        Command::Connect(command) => crate::connect::run(&global, command),
        Command::Sessions(command) => on_one_thread(sessions::run(&global, command)),
        Command::Memory(command) => on_one_thread(memory::run(&global, command)),
    }
}

fn on_one_thread(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    // Indexing that was begun in the background can be finished by the next run.
    runtime.shutdown_background();
    outcome
}
