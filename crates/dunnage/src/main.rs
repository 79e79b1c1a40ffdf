//! The `dunnage` command. It reads arguments and shows results; the engine decides everything.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod cli;
mod commands;
mod gateway;
mod inspector;
mod show;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Exits with 0 on success, warnings included, and 1 on failure. Clap exits with 2 on wrong usage.
fn main() -> ExitCode {
    match commands::run(cli::Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if terminal::reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::note(format_args!("Error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
