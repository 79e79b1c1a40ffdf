//! Raises items up their ladders, in a given order, for as long as there is room.
//!
//! Filling from the floor reaches the same place as cutting from the top in the reverse order,
//! and leaves no room unused behind one large cut.

use super::order::{Tier, Wants};
use super::render::{self, Ways};
use super::{Fixed, Interest, Rung, Subject, terse};
use crate::draft::{Loss, WayBack};
use crate::fit::epoch::Choices;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Chars,
    Tokens,
}

/// Ways back are not worth more than this share of the fixed part.
const WAYS_BACK_SHARE: usize = 6;

impl Fixed<'_> {
    /// The most that fits in `allowance` tokens, or what cannot shrink if that is more.
    pub(in crate::fit) fn choose(&self, allowance: usize, interest: &Interest) -> Choices {
        let cost = |way: &WayBack| self.counter.tool(&way.tool);
        let ways_back: usize = self.ways_back().map(cost).sum();
        // A reader of sections comes along with the others, and never costs the model those.
        let others = self.ways_back().filter(|way| way.reaches != [Loss::Sections]);
        let no_ways_back = others.map(cost).sum::<usize>() > allowance / WAYS_BACK_SHARE;
        let order = self.order(interest);
        let mut room = allowance.saturating_sub(if no_ways_back { 0 } else { ways_back });
        loop {
            let rungs = self.climb(&order, room, Unit::Tokens);
            let lowered = self.items.iter().zip(rungs).filter(|(item, rung)| *rung < item.ceiling);
            let lowered = lowered.map(|(item, rung)| (self.key(item), rung)).collect();
            let choices = Choices {
                lowered,
                loaded: interest.loaded.clone(),
                allowance: (!interest.roomy).then_some(allowance),
                chosen_at: interest.depth,
                no_ways_back,
            };
            // Counts do not add across joins, so only the final text can say that it fits.
            let excess = self.render(&choices, &[Loss::History]).tokens.saturating_sub(allowance);
            if excess == 0 || room == 0 {
                return choices;
            }
            room = room.saturating_sub(excess);
        }
    }

    pub(super) fn climb(&self, order: &[Tier], room: usize, unit: Unit) -> Vec<Rung> {
        let mut climb = Climb {
            fixed: self,
            unit,
            left: isize::try_from(room).unwrap_or(isize::MAX / 2),
            rungs: vec![Rung::Out; self.items.len()],
            opened: vec![false; self.groups.len()],
            framed: vec![false; self.groups.len()],
            short: self
                .groups
                .iter()
                .map(|group| self.allowed(group.items.clone()).count())
                .collect(),
        };
        let mut tiers = order.iter();
        for &(item, rung) in tiers.next().into_iter().flatten().flatten() {
            climb.raise(item, rung, isize::MIN);
        }
        for tier in tiers {
            // Equals share: none may take more than half of what is left until all have had a turn.
            tier.iter().for_each(|wants| climb.grant(wants, (climb.left / 2).max(0)));
            tier.iter().for_each(|wants| climb.grant(wants, 0));
        }
        climb.rungs
    }

    fn measure(&self, text: &str, unit: Unit) -> usize {
        match unit {
            Unit::Chars => text.chars().count(),
            Unit::Tokens => self.counter.text(text),
        }
    }

    pub(super) fn cost(&self, item: usize, rung: Rung, unit: Unit) -> usize {
        let subject = self.items[item].subject;
        let name =
            || self.measure(subject.name(), unit) + self.measure(render::NAME_SEPARATOR, unit);
        match (subject, rung) {
            (_, Rung::Out) => 0,
            (_, Rung::Named) | (Subject::Entry(..), Rung::Brief) => name(),
            (Subject::Section(document, section), Rung::Brief) => {
                name() + self.measure(&render::rules(document, section), unit)
            }
            (Subject::Section(document, section), Rung::Whole) => {
                self.measure(document.outline.text_of(section), unit)
            }
            (Subject::Entry(_, entry), Rung::Whole) => self.measure(&entry.text, unit),
            (Subject::Tool(tool), Rung::Brief) => self.counter.tool(&terse::shorten(tool)),
            (Subject::Tool(tool), Rung::Whole) => self.counter.tool(tool),
        }
    }
}

struct Climb<'f, 'a> {
    fixed: &'f Fixed<'a>,
    unit: Unit,
    /// Below zero when what cannot shrink is more than the room.
    left: isize,
    rungs: Vec<Rung>,
    /// For each group, whether its note and its frame are paid for, and how many of its items it has yet to show.
    opened: Vec<bool>,
    framed: Vec<bool>,
    short: Vec<usize>,
}

impl Climb<'_, '_> {
    fn grant(&mut self, wants: &Wants, leaving: isize) {
        for &(item, rung) in wants {
            self.raise(item, rung, leaving);
        }
    }

    /// Raises `item` if that leaves enough. Raising it to `Out` only makes its group say that it was cut.
    fn raise(&mut self, item: usize, rung: Rung, leaving: isize) {
        let (fixed, from) = (self.fixed, self.rungs[item]);
        let (group, subject) = (fixed.items[item].group, fixed.items[item].subject);
        let to = rung.min(fixed.items[item].ceiling);
        if to <= from && (self.opened[group] || rung != Rung::Out) {
            return;
        }
        let note =
            || fixed.measure(&fixed.longest_note(group, Ways::all(fixed)), self.unit) as isize;
        let mut price =
            fixed.cost(item, to, self.unit) as isize - fixed.cost(item, from, self.unit) as isize;
        if !self.opened[group] {
            price += note();
        }
        if !self.framed[group] && subject.needs_frame(to) {
            let (opening, closing) = fixed.frame(group);
            price += (fixed.measure(&opening, self.unit) + fixed.measure(closing, self.unit) + 2)
                as isize;
        }
        let completes = subject.is_shown(to) && !subject.is_shown(from);
        if completes && self.short[group] == 1 {
            price -= note();
        }
        if self.left - price >= leaving || price <= 0 {
            self.left -= price;
            self.rungs[item] = to;
            self.opened[group] = true;
            self.framed[group] |= subject.needs_frame(to);
            self.short[group] -= usize::from(completes);
        }
    }
}
