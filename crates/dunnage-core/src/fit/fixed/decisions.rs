//! The report's account of the fixed part.

use std::borrow::Cow;

use super::climb::Unit;
use super::render::{NO_TOOLS, Rendered, rules};
use super::{Fixed, Rung, Subject};
use crate::draft::{Document, Piece};
use crate::report::{Decision, Kind, Outcome, Text};
use crate::request::Tool;

const FITS: &str = "allowed, and fits";

impl Fixed<'_> {
    /// `offered` are the request's tools. `shortage` is the reason for whatever the window cut.
    pub(in crate::fit) fn decisions(
        &self,
        rendered: &Rendered,
        offered: &[Tool],
        shortage: &'static str,
    ) -> Vec<Decision> {
        let mut decisions = Vec::with_capacity(self.items.len());
        for (position, group) in self.groups.iter().enumerate() {
            let items = group
                .items
                .clone()
                .map(|item| self.item_decision(item, rendered.rungs[item], offered, shortage));
            match group.piece {
                Some(Piece::Document(document)) => {
                    decisions.extend(self.document_decisions(position, document, rendered, items))
                }
                _ => decisions.extend(items),
            }
        }
        for tool in rendered.ways.0.iter().map(|way| &way.tool) {
            if self.allowed_tools().all(|own| own.name != tool.name) {
                decisions.push(Decision::added(
                    Kind::Tool,
                    &tool.name,
                    "reaches what was left out",
                    Text::tool(tool),
                    self.counter.tool(tool),
                ));
            }
        }
        if rendered.says_no_tools {
            decisions.push(Decision::added(
                Kind::Instructions,
                "No tools",
                "tells the model that it has none",
                Text::plain(NO_TOOLS),
                self.counter.text(NO_TOOLS),
            ));
        }
        decisions
    }

    fn item_decision(
        &self,
        position: usize,
        rung: Rung,
        offered: &[Tool],
        shortage: &'static str,
    ) -> Decision {
        let item = &self.items[position];
        let outcome = match (rung, item.subject) {
            _ if item.excluded.is_some() => Outcome::Excluded,
            (Rung::Whole, _) => Outcome::Included,
            (Rung::Brief, Subject::Tool(_)) => Outcome::Terse,
            (Rung::Brief, _) => Outcome::Truncated,
            (Rung::Named, _) => Outcome::Named,
            (Rung::Out, _) => Outcome::Omitted,
        };
        let reason: Cow<str> =
            match item.excluded.as_ref().or(item.limit.as_ref().filter(|_| rung == item.ceiling)) {
                Some(reason) => reason.clone(),
                None if rung == Rung::Whole => FITS.into(),
                None if rung < Rung::Brief && self.is_on_demand(position) => {
                    "auto: not needed so far".into()
                }
                None => shortage.into(),
            };
        let name = match item.subject {
            Subject::Section(document, section) => format!("{}#{}", document.name, section.name),
            subject => subject.name().to_owned(),
        };
        let text = match item.subject {
            Subject::Section(document, section) => Text::section(&document.outline, section),
            Subject::Entry(_, entry) => Text::plain(entry.text.clone()),
            Subject::Tool(tool) => Text::tool(tool),
        };
        let sent = match (rung, item.subject) {
            (Rung::Brief, Subject::Section(document, section)) => {
                Some(Text::plain(rules(document, section)))
            }
            (Rung::Brief, _) => offered.iter().find(|tool| tool.name == name).map(Text::tool),
            _ => None,
        };
        let tokens = |rung| self.cost(position, rung, Unit::Tokens);
        let tokens_before = tokens(Rung::Whole);
        Decision {
            kind: item.subject.kind(),
            name,
            outcome,
            reason,
            tokens_before,
            tokens_after: if rung == Rung::Whole { tokens_before } else { tokens(rung) },
            text: Some(text),
            sent,
        }
    }

    /// One for the document, then one for each section unless they all fared alike.
    fn document_decisions(
        &self,
        group: usize,
        document: &Document,
        rendered: &Rendered,
        sections: impl Iterator<Item = Decision>,
    ) -> Vec<Decision> {
        let tokens_before = self
            .counter
            .text(document.before_profile.as_deref().unwrap_or(document.outline.text()));
        let outline = Text::document(&document.outline, self.counter);
        let original = document.before_profile.clone().map(Text::plain);
        let whole = |outcome, reason: Cow<'static, str>, tokens_after| Decision {
            kind: document.kind(),
            name: document.name.clone(),
            outcome,
            reason,
            tokens_before,
            tokens_after,
            text: original.clone().or_else(|| Some(outline.clone())),
            sent: original.as_ref().map(|_| outline.clone()),
        };
        let items = self.groups[group].items.clone();
        if let Some(reason) = self.file_refusal(document) {
            return vec![whole(Outcome::Excluded, reason.into(), 0)];
        }
        let text = || self.group_text(group, &rendered.rungs, &rendered.ways);
        if let Some(reason) = self.deferral(document) {
            let stub = text();
            let tokens = stub.as_deref().map_or(0, |stub| self.counter.text(stub));
            let deferred = whole(Outcome::Deferred, reason.into(), tokens);
            return vec![Decision { sent: stub.map(Text::plain), ..deferred }];
        }
        if rendered.rungs[items.clone()].iter().all(|&rung| rung == Rung::Whole) {
            let about_tools =
                || format!("about tools that {} excludes", self.policy.tools.source).into();
            return vec![match &document.before_profile {
                None => whole(Outcome::Included, FITS.into(), tokens_before),
                Some(_) if items.is_empty() => whole(Outcome::Excluded, about_tools(), 0),
                Some(_) => whole(
                    Outcome::Rewritten,
                    format!("without the lines {}", about_tools()).into(),
                    self.counter.text(document.outline.text()),
                ),
            }];
        }

        let sections: Vec<Decision> = sections.collect();
        let text = text();
        let tokens = text.as_deref().map_or(0, |text| self.counter.text(text));
        let summary = match (sections.iter().find(|section| section.outcome.is_cut()), &text) {
            (Some(cut), Some(_)) => whole(Outcome::Truncated, cut.reason.clone(), tokens),
            (Some(cut), None) => whole(Outcome::Omitted, cut.reason.clone(), 0),
            (None, Some(_)) => {
                whole(Outcome::Included, "only the sections that the profile lists".into(), tokens)
            }
            (None, None) => whole(
                Outcome::Excluded,
                "it has none of the sections that the profile lists".into(),
                0,
            ),
        };

        let summary = Decision { sent: text.map(Text::plain), ..summary };
        [summary].into_iter().chain(sections.into_iter().filter(|_| document.is_prose())).collect()
    }
}
