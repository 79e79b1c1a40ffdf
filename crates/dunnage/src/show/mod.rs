//! Reports and turns as text for a terminal.

mod bar;
pub(crate) mod context;
pub(crate) mod sizes;
pub(crate) mod turn;

use dunnage_core::reply::Usage;
use dunnage_core::report::{Decision, Kind, Report};
use dunnage_engine::config::Alias;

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

/// `$0.0123`, with as many places as a small amount needs.
fn dollars(amount: f64) -> String {
    let places = if amount < 0.001 { 6 } else { 4 };
    format!("${amount:.places$}")
}

/// What `tokens` of prompt cost without a cache, if the alias has prices.
fn prompt_cost(alias: &Alias, tokens: usize) -> Option<String> {
    alias.cost.of(Usage { input: tokens, ..Usage::default() }).map(dollars)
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
