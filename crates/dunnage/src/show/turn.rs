//! A turn as it happens: the reply on standard output, everything else on standard error.

use std::collections::HashSet;

use dunnage_core::reply::{Finish, Usage};
use dunnage_core::report::{Cause, Kind, Outcome, Report};
use dunnage_engine::agent::{Ending, Progress};
use dunnage_engine::config::Alias;
use dunnage_engine::config::settings::Cost;
use indicatif::ProgressBar;

use super::{counted, dollars, number};
use crate::terminal::{self, OutputError};

/// How much of a call's arguments, or of its error, is shown.
const GLIMPSE: usize = 160;

#[derive(Default)]
pub(crate) struct TurnView {
    /// Put before each line of the reply.
    prefix: &'static str,
    in_line: bool,
    was_corrected: bool,
    /// A conversation says each thing once, not on every turn.
    noted: HashSet<String>,
    /// The first failure to print. The turn goes on, so that it is still stored.
    failed: Option<OutputError>,
    cost: Cost,
    spinner: Option<ProgressBar>,
}

impl TurnView {
    pub(crate) fn quoting() -> Self {
        Self { prefix: "> ", ..Self::default() }
    }

    pub(crate) fn begin(&mut self, alias: &Alias) {
        self.cost = alias.cost.clone();
        self.spinner = terminal::spinner(format_args!("Asking {}", alias.name));
    }

    pub(crate) fn show(&mut self, progress: Progress) {
        self.spinner = None;
        match progress {
            Progress::Text(text) => self.text(text),
            Progress::Fitted(report) => {
                self.fitted(report);
                // A spinner would wipe a line that the reply has begun.
                if !self.in_line {
                    self.spinner = terminal::spinner(format_args!("Waiting for {}", report.alias));
                }
            }
            Progress::Warning(warning) => {
                self.end_line();
                terminal::note(format_args!("Warning: {warning}"));
            }
            Progress::Calling(call) => {
                self.end_line();
                terminal::note(format_args!("· {} {}", call.name, glimpse(&call.arguments)));
            }
            Progress::Returned(result) if result.is_error => {
                terminal::note(format_args!("  ✗ {}", glimpse(&result.text())))
            }
            Progress::Corrected => self.was_corrected = true,
            Progress::Used(usage) => self.used(usage),
            Progress::Returned(_) => {}
        }
    }

    pub(crate) fn end(&mut self, ending: Option<&Ending>) -> Result<(), OutputError> {
        self.spinner = None;
        self.end_line();
        match ending {
            Some(Ending::Stopped) => terminal::note("(stopped)"),
            Some(Ending::Finished(Finish::Length)) => {
                terminal::note("Warning: the reply was cut off at its token limit")
            }
            Some(Ending::Finished(Finish::Refused)) => {
                terminal::note("Warning: the model or its provider declined to go on")
            }
            _ => {}
        }
        self.failed.take().map_or(Ok(()), Err)
    }

    /// What the guard found in the finished reply of a model without tools.
    pub(crate) fn verdict(&self) -> String {
        let first = match self.was_corrected {
            true => {
                "✗ Tool hallucination in the first reply, which was withheld and asked for again"
            }
            false => "✓ No tool hallucinations detected",
        };
        format!(
            "\n{first}\n✓ Response format: conversation (expected)\n✓ No function_call syntax in response"
        )
    }

    fn used(&mut self, usage: Usage) {
        if let Some(cost) = self.cost.of(usage) {
            self.end_line();
            let [input, output] = [usage.input, usage.output].map(number);
            terminal::note(format_args!("({input} tokens in, {output} out: {})", dollars(cost)));
        }
    }

    fn text(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            let prefix = if self.in_line { "" } else { self.prefix };
            self.in_line = !line.ends_with('\n');
            self.failed =
                self.failed.take().or(terminal::write(format_args!("{prefix}{line}")).err());
        }
    }

    fn end_line(&mut self) {
        if self.in_line {
            self.text("\n");
        }
    }

    pub(crate) fn fitted(&mut self, report: &Report) {
        let cut = report.of_kind(Kind::File).filter(|file| file.outcome.is_cut());
        let cut = cut.map(|file| {
            format!("{} is TRUNCATED {} for '{}'", file.name, file.reason, report.alias)
        });
        for warning in cut.chain(report.warnings.iter().cloned()) {
            if self.noted.insert(warning.clone()) {
                terminal::note(format_args!("Warning: {warning}"));
            }
        }
        let folded = folded(report);
        if folded > 0
            && matches!(
                report.epoch.started,
                Some(Cause::Overflow | Cause::Changed | Cause::FirstRequest)
            )
        {
            terminal::note(format_args!(
                "(compacted: {} folded into a recap)",
                counted(folded, "old message", "old messages")
            ));
        }
    }
}

pub(crate) fn folded(report: &Report) -> usize {
    let is_folded =
        |outcome| matches!(outcome, Outcome::Summarised | Outcome::Digested | Outcome::Omitted);
    report.of_kind(Kind::Message).filter(|message| is_folded(message.outcome)).count()
}

fn glimpse(text: &str) -> String {
    let line = text.split_whitespace().take(GLIMPSE).collect::<Vec<_>>().join(" ");
    let shown = &line[..line.floor_char_boundary(GLIMPSE)];
    format!("{shown}{}", if shown.len() < line.len() { "…" } else { "" })
}
