//! All that the program prints. Files, models and servers write much of it, so none of it may
//! reach the terminal as a command.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

/// Standard output would take no more.
#[derive(Debug)]
pub(crate) struct OutputError(io::Error);

impl Display for OutputError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot write the output: {}", self.0)
    }
}

impl std::error::Error for OutputError {}

/// Prints part of a result at once, adding no line end.
pub(crate) fn write(text: impl Display) -> Result<(), OutputError> {
    let mut out = io::stdout().lock();
    out.write_all(inert(&text.to_string()).as_bytes())
        .and_then(|()| out.flush())
        .map_err(OutputError)
}

/// Prints a line of a result.
pub(crate) fn line(text: impl Display) -> Result<(), OutputError> {
    write(format_args!("{text}\n"))
}

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(line(serde_json::to_string_pretty(value)?)?)
}

/// Prints a warning, an error or progress, on standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{}", inert(&text.to_string()));
}

/// Whether the program that we print to has ended, as `head` does.
pub(crate) fn reader_has_left(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|OutputError(error)| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Spells out control characters as JSON does, so that inside JSON they keep their value.
fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars().filter(|c| *c != '\r') {
        if c.is_control() && c != '\n' && c != '\t' {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}
