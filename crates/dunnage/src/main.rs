//! The `dunnage` command. It reads arguments and shows results; the engine decides everything.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allocator;
mod cli;
mod commands;
mod connect;
mod gateway;
mod help;
mod inspector;
mod show;
mod terminal;

use std::process::ExitCode;

use clap::FromArgMatches;

/// Exits with 0 on success, warnings included, and 1 on failure. Clap exits with 2 on wrong usage.
fn main() -> ExitCode {
    let cli = cli::Cli::from_arg_matches(&help::command().get_matches());
    match commands::run(cli.unwrap_or_else(|error| error.exit())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if terminal::reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::note(format_args!("Error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
