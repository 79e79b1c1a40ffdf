//! One module for each command.

pub(crate) mod config;
pub(crate) mod memory;
pub(crate) mod sessions;

use crate::cli::{Cli, Command};

pub(crate) fn run(Cli { global, command }: Cli) -> anyhow::Result<()> {
    match command {
        Command::Config(command) => config::run(&global, command),
        Command::Sessions(command) => sessions::run(&global, command),
        Command::Memory(command) => memory::run(&global, command),
    }
}
