//! Reports as the page's scripts read them. `page/types.d.ts` has the same shapes.

use dunnage_core::report::{Cause, Decision, Kind, Report, Text};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::{Listed, Page};

pub(super) fn of(page: &Page) -> Value {
    let mut texts = Texts::default();
    let reports: Vec<Value> = (page.reports.iter())
        .map(|report| {
            let mut view = totals(report);
            view["agentProfile"] = json!(report.agent_profile);
            view["warnings"] = json!(report.warnings);
            view["items"] = texts.items(report);
            view
        })
        .collect();

    let listed = |listed: &Listed| {
        let mut view = totals(listed.report);
        view["time"] = json!(listed.time);
        view["link"] = json!(listed.link);
        view["isShown"] =
            page.reports.iter().any(|shown| std::ptr::eq(*shown, listed.report)).into();
        view
    };
    let mut turns: Vec<Value> = page.turns.iter().map(listed).collect();
    for (turn, pair) in turns.iter_mut().skip(1).zip(page.turns.windows(2)) {
        let (previous, report) = (pair[0].report, pair[1].report);
        let broken = report.prefix_break(previous);
        let cause = cause(previous, report).filter(|_| broken.is_some());
        turn["startsEpoch"] =
            (cause.is_some() || report.epoch.number != previous.epoch.number).into();
        turn["cause"] = json!(cause.map(|cause| cause.to_string()));
        turn["prefixBreak"] = json!(broken);
    }
    let recent: Vec<Value> = page.recent.iter().map(listed).collect();
    json!({"reports": reports, "texts": texts.0, "turns": turns, "recent": recent, "notes": page.notes})
}

/// The gateway stores no epoch while everything fits, so until then each request counts as a first.
fn cause(previous: &Report, report: &Report) -> Option<Cause> {
    let cuts =
        |report: &Report| report.decisions.iter().filter(|made| made.outcome.is_cut()).count();
    match report.epoch.started? {
        Cause::FirstRequest => (cuts(report) > cuts(previous)).then_some(Cause::Overflow),
        cause => Some(cause),
    }
}

fn totals(report: &Report) -> Value {
    let (mut before, mut after) = (IndexMap::<Kind, usize>::new(), IndexMap::<Kind, usize>::new());
    for decision in report.decisions.iter().filter(|decision| decision.kind != Kind::Section) {
        *before.entry(decision.kind).or_default() += decision.tokens_before;
        *after.entry(decision.kind).or_default() += decision.tokens_after;
    }
    json!({
        "alias": report.alias,
        "model": report.model,
        "window": report.window,
        "windowSource": report.window_source,
        "budget": report.budget,
        "tokens": report.tokens,
        "tokensBefore": report.tokens_before,
        "exact": report.exact,
        "tokenizer": report.tokenizer,
        "before": before,
        "after": after,
    })
}

/// Each text is in the page once, however many aliases get it.
#[derive(Default)]
struct Texts(IndexSet<String>);

impl Texts {
    fn items(&mut self, report: &Report) -> Value {
        let families = report.decisions.chunk_by(|_, next| next.kind == Kind::Section);
        let items = families.filter_map(<[Decision]>::split_first).map(|(decision, listed)| {
            let derived = if listed.is_empty() { decision.sections() } else { Vec::new() };
            let sections = if derived.len() > 1 { &derived } else { listed };
            self.item(decision, sections)
        });
        items.collect()
    }

    fn item(&mut self, decision: &Decision, sections: &[Decision]) -> Value {
        let length =
            |decision: &Decision| decision.text.as_ref().map_or(0, |text| text.read().len());
        let is_its_sections =
            !sections.is_empty() && sections.iter().map(length).sum::<usize>() == length(decision);
        let mut item = json!(decision);
        item["isSent"] = decision.outcome.is_sent().into();
        item["text"] = self.place(decision.text.as_ref().filter(|_| !is_its_sections));
        item["sent"] = self.place(decision.sent.as_ref().filter(|_| decision.outcome.is_sent()));
        item["sections"] = sections.iter().map(|section| self.item(section, &[])).collect();
        item
    }

    fn place(&mut self, text: Option<&Text>) -> Value {
        json!(text.map(|text| self.0.insert_full(text.read().into_owned()).0))
    }
}
