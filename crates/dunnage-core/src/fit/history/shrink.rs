//! Takes a history down its ladders: old tool results first, then old steps.

use super::excerpt::EXCERPT_BYTES;
use super::{History, Step};
use crate::fit::epoch::View;
use crate::request::Part;

/// Percentages of the room. An epoch starts well below its limit, so that it lasts.
const NEWEST_STEP_SHARE: usize = 70;
const RESULTS_GOAL: usize = 50;
const FOLD_GOAL: usize = 30;
/// Old steps that take less than this are not worth the loss of folding them.
const NOT_WORTH_FOLDING: usize = 20;

/// What the recap's own words and framing take.
const RECAP_FRAME: usize = 64;
const LONGEST_SUMMARY: usize = 2_000;

/// The sizes that a shrinking history must keep to, in tokens.
#[derive(Clone, Copy)]
pub(in crate::fit) struct Room<'a> {
    pub(in crate::fit) total: usize,
    pub(in crate::fit) verbatim: usize,
    pub(in crate::fit) finder: Option<&'a str>,
}

impl History<'_> {
    /// The fewest tokens that the conversation can be cut to, and what the present turn would like.
    /// Its newest step can be folded, so it claims no more than `most_for_newest`.
    pub(in crate::fit) fn needs(&self, most_for_newest: usize) -> (usize, usize) {
        if self.remote {
            let whole = self.facts.iter().map(|facts| facts.count.tokens).sum();
            return (whole, whole);
        }
        let bare = self
            .newest()
            .map(|step| self.with_results_cut(View::default(), step, 0))
            .unwrap_or_default();
        let tokens = |step: usize| self.step_tokens(&self.steps[step], &bare, None);
        let least = (0..self.steps.len()).filter(|&step| self.is_protected(step)).map(tokens).sum();
        let newest = self.newest().filter(|&step| !self.is_protected(step)).map_or(0, tokens);
        (
            least,
            least
                + newest.min(most_for_newest)
                + if self.steps.len() > 1 { RECAP_FRAME } else { 0 },
        )
    }

    /// The user's request is never dropped, also when it comes in one message with tool results.
    fn is_protected(&self, step: usize) -> bool {
        let speaks = || {
            let last = self.len() - 1;
            self.facts[last].is_answer && !self.messages[last].content().text().is_empty()
        };
        Some(step) == self.request
            || (Some(step) == self.newest() && (self.request.is_none() || speaks()))
    }

    fn newest(&self) -> Option<usize> {
        self.steps.len().checked_sub(1)
    }

    /// Cuts `view` further until it lies well within `room`.
    pub(in crate::fit) fn shrink(&self, mut view: View, room: Room) -> View {
        let Some(newest) = self.newest().filter(|_| !self.remote) else { return view };
        let tokens =
            |step: usize, view: &View| self.step_tokens(&self.steps[step], view, room.finder);
        let pinned: usize =
            view.pins.values().flatten().map(|pin| self.counter.text(&pin.text) + 1).sum();
        let request = self
            .request
            .filter(|&request| request != newest)
            .map_or(0, |request| tokens(request, &view));
        let free = room.total.saturating_sub(request + pinned);

        let framing = if self.steps.len() > 2 { RECAP_FRAME } else { 0 };
        view = self.within(
            view,
            newest,
            (free * NEWEST_STEP_SHARE / 100).min(free.saturating_sub(framing)),
            room,
        );
        let keeps_newest = self.is_protected(newest) || tokens(newest, &view) <= free;
        let free = free.saturating_sub(if keeps_newest { tokens(newest, &view) } else { 0 });

        let is_old = |&step: &usize| {
            let folded = view.recap.as_ref().is_some_and(|recap| recap.folds(&self.steps[step]));
            !folded && !self.is_protected(step) && (step != newest || !keeps_newest)
        };
        let mut old: Vec<(usize, usize)> =
            (0..self.steps.len()).filter(is_old).map(|step| (step, tokens(step, &view))).collect();
        let skill = (old.iter().rev())
            .find(|&&(step, _)| {
                self.facts[self.steps[step].messages.clone()].iter().any(|facts| facts.reads_skill)
            })
            .filter(|&&(_, tokens)| tokens <= free / 3)
            .copied();
        old.retain(|&step| Some(step) != skill);
        let free = free - skill.map_or(0, |(_, tokens)| tokens);

        let recap =
            view.recap.as_ref().map_or(0, |recap| self.counter.text(&recap.text(room.finder)) + 8);
        let mut total = recap + old.iter().map(|(_, tokens)| tokens).sum::<usize>();
        let goal = (free * RESULTS_GOAL / 100).max(free.min(room.total * NOT_WORTH_FOLDING / 100));
        for bytes in [EXCERPT_BYTES, 0] {
            for (step, before) in
                old.iter_mut().filter(|(step, _)| self.tool_messages(*step).next().is_some())
            {
                if total <= goal {
                    break;
                }
                let alone =
                    View { without_reasoning: view.without_reasoning.clone(), ..View::default() };
                let after = tokens(*step, &self.with_results_cut(alone, *step, bytes));
                if after < *before {
                    view.shortened
                        .extend(self.tool_messages(*step).map(|position| (position, bytes)));
                    total -= *before - after;
                    *before = after;
                }
            }
        }
        if total <= goal {
            return view;
        }

        let mut recent = 0;
        let last_folded = old.iter().rev().find(|(_, tokens)| {
            recent += tokens;
            recent > free.saturating_sub(RECAP_FRAME) * FOLD_GOAL / 100
        });
        let covers = last_folded.map_or(0, |&(step, _)| self.steps[step].messages.end);
        let covers = covers.max(view.recap.as_ref().map_or(0, |recap| recap.covers));
        let spared = self.request.into_iter().chain(skill.map(|(step, _)| step));
        self.fold(view, covers, spared, Room { total: free, ..room })
    }

    /// Folds the first `messages`, however well they fit.
    pub(in crate::fit) fn compact(&self, view: View, messages: usize, room: Room) -> View {
        let covered = view.recap.as_ref().map_or(0, |recap| recap.covers);
        if messages > covered && !self.remote { self.fold(view, messages, [], room) } else { view }
    }

    fn fold(
        &self,
        mut view: View,
        covers: usize,
        spared: impl IntoIterator<Item = usize>,
        room: Room,
    ) -> View {
        let mut spared: Vec<usize> =
            spared.into_iter().map(|step| self.steps[step].messages.start).collect();
        spared.retain(|&start| start < covers);
        let free = room.total.saturating_sub(RECAP_FRAME);
        let earlier = view.recap.take().and_then(|recap| recap.summary);
        let verbatim = self.verbatim(covers, &spared, room.verbatim.min(free / 2));
        let recap = self.recap(covers, spared, verbatim, earlier, (free / 8).min(LONGEST_SUMMARY));
        let sent = |position: &usize| {
            *position >= covers
                || recap.spared.iter().any(|start| self.step_at(*start).messages.contains(position))
        };
        view.shortened.retain(|position, _| sent(position));
        view.pins.retain(|position, _| sent(position));
        View { recap: (covers > 0).then_some(recap), ..view }
    }

    /// Cuts the results of `step` to the most that leaves it within `tokens`.
    fn within(&self, mut view: View, step: usize, tokens: usize, room: Room) -> View {
        let parts =
            self.tool_messages(step).flat_map(|position| &self.messages[position].content().parts);
        let length = |part: &Part| match part {
            Part::Result(result) => result.text().len(),
            Part::Call(call) => call.arguments.len(),
            _ => 0,
        };
        let mut bytes = parts.map(length).max().unwrap_or(0);
        loop {
            let now = self.step_tokens(&self.steps[step], &view, room.finder);
            let is_bare =
                self.tool_messages(step).all(|position| view.shortened.get(&position) == Some(&0));
            if now <= tokens || is_bare {
                return view;
            }
            bytes = (bytes * tokens / now).min(bytes * 19 / 20);
            view = self.with_results_cut(view, step, bytes);
        }
    }

    fn with_results_cut(&self, mut view: View, step: usize, bytes: usize) -> View {
        view.shortened.extend(self.tool_messages(step).map(|position| (position, bytes)));
        view
    }

    /// The positions of a step's messages that hold calls or results.
    fn tool_messages(&self, step: usize) -> impl Iterator<Item = usize> {
        self.steps[step].messages.clone().filter(|&position| {
            !(self.facts[position].results.is_empty() && self.facts[position].calls.is_empty())
        })
    }

    fn step_at(&self, position: usize) -> &Step {
        &self.steps[self.steps.partition_point(|step| step.messages.end <= position)]
    }
}
