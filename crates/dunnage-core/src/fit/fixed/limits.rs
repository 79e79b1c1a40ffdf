//! `bootstrapMaxChars` and `bootstrapTotalMaxChars`: the same ladders, measured in characters.

use super::climb::Unit;
use super::{Fixed, Interest};
use crate::draft::{Piece, Standing, Turns};

impl Fixed<'_> {
    pub(super) fn apply_file_limits(&mut self) {
        let is_file = |piece: Option<&Piece>| matches!(piece, Some(Piece::Document(file)) if file.standing == Standing::File && file.turns == Turns::All);
        let files: Vec<usize> =
            (0..self.groups.len()).filter(|&group| is_file(self.groups[group].piece)).collect();
        let limits = self.policy.file_limits;
        for &file in &files {
            self.limit(&[file], limits.chars_each, "bootstrapMaxChars");
        }
        self.limit(&files, limits.chars_total, "bootstrapTotalMaxChars");
    }

    /// `groups` are in order.
    fn limit(&mut self, groups: &[usize], chars: usize, setting: &str) {
        let items = || groups.iter().flat_map(|&group| self.groups[group].items.clone());
        if items().map(|item| self.cost(item, self.items[item].ceiling, Unit::Chars)).sum::<usize>()
            <= chars
        {
            return;
        }
        let mut order = self.order(&Interest::default());
        for wants in order.iter_mut().flatten() {
            wants.retain(|&(item, _)| groups.binary_search(&self.items[item].group).is_ok());
        }
        let rungs = self.climb(&order, chars, Unit::Chars);
        for position in items().collect::<Vec<_>>() {
            let item = &mut self.items[position];
            if rungs[position] < item.ceiling {
                item.ceiling = rungs[position];
                item.limit = Some(format!("over {setting} ({chars})").into());
            }
        }
    }
}
