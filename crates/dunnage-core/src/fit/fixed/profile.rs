//! The first step of a fit: take out what the model may not use.

use std::borrow::Cow;

use super::{Fixed, Rung, Subject};
use crate::draft::{Document, Piece, Standing};
use crate::policy::{Fate, Selection, Setting};
use crate::report::Kind;

impl Fixed<'_> {
    pub(super) fn apply_profile(&mut self) {
        let (tools, skills) = (&self.policy.tools, &self.policy.skills);
        let dispatchers: Vec<&str> = (self.draft.pieces())
            .filter_map(|piece| match piece {
                Piece::Listing(listing) => Some(listing),
                Piece::Document(_) => None,
            })
            .filter(|listing| listing.entries.iter().any(|entry| tools.value.allows(&entry.name)))
            .flat_map(|listing| listing.dispatchers.iter().copied())
            .collect();

        for position in 0..self.items.len() {
            let subject = self.items[position].subject;
            let refusal = match subject.kind() {
                Kind::Tool if !dispatchers.contains(&subject.name()) => {
                    refusal(tools, "tools", subject)
                }
                Kind::Skill => refusal(skills, "skills", subject),
                _ => None,
            };
            if let Some(reason) = refusal {
                self.exclude(position, reason);
            }
        }
        for group in 0..self.groups.len() {
            if let Some(Piece::Document(file)) = self.groups[group].piece
                && file.standing == Standing::File
            {
                let items = self.groups[group].items.clone();
                match self.file_refusal(file) {
                    Some(reason) => {
                        items.for_each(|item| self.exclude(item, reason.clone().into()))
                    }
                    None => self.select_sections(file, items.start),
                }
            }
        }
    }

    fn select_sections(&mut self, file: &Document, first_item: usize) {
        let Some(reason) = self.unlisted() else { return };
        let selectors = self.policy.files.iter().flat_map(|files| &files.value);
        let mut selected = vec![false; file.outline.sections().len()];
        for selector in selectors.filter(|selector| selector.names(&file.name)) {
            match selector.section.as_deref().map(|section| (section, file.outline.find(section))) {
                None => selected.fill(true),
                Some((_, Some(sections))) => selected[sections].fill(true),
                Some((section, None)) => {
                    self.warnings.push(format!("{} has no section '{section}'", file.name))
                }
            }
        }
        for (section, _) in selected.iter().enumerate().filter(|(_, selected)| !**selected) {
            self.exclude(first_item + section, reason.clone().into());
        }
    }

    /// Why none of a file is allowed. Both the profile and progressive context must let it in.
    pub(super) fn file_refusal(&self, file: &Document) -> Option<String> {
        let mut listed = self.policy.files.iter().flat_map(|files| &files.value);
        let is_listed = file.standing != Standing::File || listed.any(|it| it.names(&file.name));
        let dropped = || "not in progressive-context.bootstrapKeep".to_owned();
        (self.unlisted().filter(|_| !is_listed))
            .or_else(|| (self.fate(file) == Fate::Drop).then(dropped))
    }

    /// The reason for a file or section that the profile does not list, if it has a list.
    fn unlisted(&self) -> Option<String> {
        self.policy.files.as_ref().map(|files| format!("not in {}.workspaceFiles", files.source))
    }

    fn exclude(&mut self, item: usize, reason: Cow<'static, str>) {
        self.items[item].excluded = Some(reason);
        self.items[item].ceiling = Rung::Out;
    }
}

fn refusal(setting: &Setting<Selection>, key: &str, subject: Subject) -> Option<Cow<'static, str>> {
    if let Some(profile) = setting.value.hidden_by(subject.name()) {
        return Some(format!("hidden by the lean tools of {profile}").into());
    }
    match &setting.value {
        selection if selection.allows(subject.name()) => None,
        Selection::None => Some(format!("{}.{key} = false", setting.source).into()),
        _ => Some(format!("not in {}.{key}", setting.source).into()),
    }
}
