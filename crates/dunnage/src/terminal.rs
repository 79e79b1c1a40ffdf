//! All that the program prints. Files, models and servers write much of it, so none of it may
//! reach the terminal as a command.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// What is coloured at the start of a line.
const MARKS: [(&str, Style); 5] = [
    ("✓", AnsiColor::Green.on_default()),
    ("✗", AnsiColor::Red.on_default()),
    ("Error:", AnsiColor::Red.on_default().bold()),
    ("Warning:", AnsiColor::Yellow.on_default().bold()),
    ("Hint:", AnsiColor::Cyan.on_default()),
];

/// The shades of a bar.
const SHADES: [(char, AnsiColor); 3] =
    [('█', AnsiColor::Blue), ('▓', AnsiColor::Yellow), ('▒', AnsiColor::Green)];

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
    put(&inert(&text.to_string()))
}

/// Prints a result that Dunnage laid out, in colour where that is wanted.
pub(crate) fn report(text: impl Display) -> Result<(), OutputError> {
    put(&(coloured(&io::stdout(), text) + "\n"))
}

fn put(text: &str) -> Result<(), OutputError> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(OutputError)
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
    let _ = writeln!(io::stderr(), "{}", coloured(&io::stderr(), text));
}

/// Shows a person that work is going on, until it is dropped. Nothing else may print meanwhile.
pub(crate) fn spinner(doing: impl Display) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}").ok()?;
    let spinner = io::stderr().is_terminal().then(ProgressBar::new_spinner)?;
    let spinner = spinner.with_style(style).with_message(inert(&doing.to_string()));
    spinner.enable_steady_tick(Duration::from_millis(100));
    Some(spinner.with_finish(ProgressFinish::AndClear))
}

/// Colour is added only after the text is made inert, so the only escape codes are our own.
fn coloured(stream: &impl RawStream, text: impl Display) -> String {
    let text = inert(&text.to_string());
    match AutoStream::choice(stream) {
        ColorChoice::Never => text,
        _ => text.split('\n').map(paint).collect::<Vec<_>>().join("\n"),
    }
}

fn paint(line: &str) -> String {
    let styled = |text: &str, style: Style| format!("{style}{text}{style:#}");
    match MARKS.iter().find(|(mark, _)| line.trim_start().starts_with(mark)) {
        Some(&(mark, style)) => line.replacen(mark, &styled(mark, style), 1),
        None if line.starts_with("===") => styled(line, Style::new().bold()),
        None => SHADES.iter().fold(line.to_owned(), |line, &(shade, colour)| {
            line.replace(shade, &styled(&shade.to_string(), colour.on_default()))
        }),
    }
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
