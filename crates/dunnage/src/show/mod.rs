//! Reports and turns as text for a terminal.

pub(crate) mod context;
pub(crate) mod sizes;
pub(crate) mod turn;

use dunnage_core::report::{Decision, Kind, Report};

/// `18,420`
pub(crate) fn number(value: usize) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", number(count), if count == 1 { one } else { many })
}

pub(crate) fn tokens(count: usize) -> String {
    counted(count, "token", "tokens")
}

/// The inputs of a kind that the model can use.
fn sent(report: &Report, kind: Kind) -> Vec<&Decision> {
    report.of_kind(kind).filter(|decision| decision.outcome.is_sent()).collect()
}

/// `exact, o200k_base`, or `an estimate, …`
fn accuracy(report: &Report) -> String {
    format!("{}, {}", if report.exact { "exact" } else { "an estimate" }, report.tokenizer)
}

pub(crate) fn warnings(report: &Report) {
    report
        .warnings
        .iter()
        .for_each(|warning| crate::terminal::note(format_args!("Warning: {warning}")));
}
