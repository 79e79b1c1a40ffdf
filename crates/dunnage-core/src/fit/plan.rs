//! Decides whether an epoch goes on, and makes the choices of the next one when it does not.

use super::epoch::{Choices, Epoch, View};
use super::fixed::Interest;
use super::history::Room;
use super::{Attempt, FitError, Fitting, Overflow, Wishes};
use crate::count::REPLY_FRAME;
use crate::draft::Loss;
use crate::report::{Cause, Kind};
use crate::request::ToolChoice;

impl<'a> Fitting<'a> {
    /// Replays `previous`, or sends everything if there is none. Else, why that will not do.
    pub(super) fn extend(
        &self,
        previous: Option<&Epoch>,
        wishes: &Wishes,
    ) -> Result<Attempt<'a>, Cause> {
        let mut epoch = match previous {
            _ if wishes.compact => return Err(Cause::Compacted),
            Some(epoch) if epoch.basis != self.basis => return Err(Cause::Changed),
            Some(epoch) if epoch.is_first_turn != self.fixed.is_first_turn => {
                return Err(Cause::Reminder);
            }
            Some(epoch)
                if !wishes.load.is_empty() || self.lacks_needed_tool(&epoch.fixed, wishes) =>
            {
                return Err(Cause::ToolNeeded);
            }
            Some(_) if wishes.drop_pins => return Err(Cause::NoteChanged),
            Some(epoch) if self.is_squeezed(&epoch.fixed) => return Err(Cause::RoomReturned),
            Some(epoch) => epoch.clone(),
            None if self.is_on_demand() => return Err(Cause::FirstRequest),
            None => Epoch { number: 1, basis: self.basis.clone(), ..Epoch::default() },
        };
        epoch.is_first_turn = self.fixed.is_first_turn;
        self.pin(&mut epoch.history, wishes);
        if wishes.rerun {
            let unsigned = &mut epoch.history.without_reasoning;
            *unsigned = unsigned.next().unwrap_or(self.history.len())..self.history.len() + 1;
        }
        if wishes.pin.is_some() && self.pinned_tokens(&epoch.history) > self.pin_room() {
            return Err(Cause::PinsFull);
        }
        // A new calibration ends no epoch: one that it would end goes on by its own.
        let own = std::mem::replace(&mut epoch.calibration, self.budget.calibration);
        let mut attempt = self.attempt(epoch);
        if !self.fits(&attempt) && previous.is_some() && !wishes.was_refused {
            attempt.epoch.calibration = own;
        }
        let cause = previous.map_or(Cause::FirstRequest, |_| Cause::Overflow);
        Some(attempt).filter(|attempt| self.fits(attempt)).ok_or(cause)
    }

    pub(super) fn start_epoch(
        &self,
        previous: Option<&Epoch>,
        cause: Cause,
        wishes: &Wishes,
    ) -> Result<Attempt<'a>, FitError> {
        let kept = previous.filter(|epoch| epoch.basis == self.basis);
        let mut epoch = kept
            .cloned()
            .unwrap_or_else(|| Epoch { basis: self.basis.clone(), ..Epoch::default() });
        epoch.number = previous.map_or(1, |epoch| epoch.number + 1);
        epoch.calibration = self.budget.calibration;
        let asked_now = self.history.request_position().filter(|_| wishes.compact);
        epoch.compacted = asked_now.or(previous.map(|epoch| epoch.compacted)).unwrap_or(0);
        epoch.is_first_turn = self.fixed.is_first_turn;
        let may_have_reasoning = wishes.rerun || self.history.has_reasoning();
        epoch.history.without_reasoning =
            0..if may_have_reasoning { self.history.len() + usize::from(wishes.rerun) } else { 0 };
        self.renew_pins(&mut epoch.history, wishes);

        let mut interest = self.interest(kept, wishes);
        let was_roomy = kept.is_none_or(|epoch| epoch.fixed.allowance.is_none());
        if was_roomy && (kept.is_none() || cause == Cause::ToolNeeded) {
            interest.roomy = true;
            epoch.fixed = if self.is_on_demand() {
                self.fixed.choose(usize::MAX, &interest)
            } else {
                Choices::default()
            };
            interest.roomy = false;
        }

        let mut attempt = self.attempt(epoch);
        let must_choose = matches!(cause, Cause::ToolNeeded | Cause::RoomReturned) && !was_roomy;
        if must_choose || cause == Cause::Overflow || !self.fits(&attempt) {
            attempt = self.cut(attempt.epoch, &interest, cause, must_choose)?;
        }
        if attempt.epoch.compacted > 0 {
            let room = self.room(&attempt.epoch.fixed, 0);
            let history =
                self.history.compact(attempt.epoch.history.clone(), attempt.epoch.compacted, room);
            attempt =
                self.if_it_fits(Epoch { history, ..attempt.epoch.clone() }).unwrap_or(attempt);
        }
        Ok(if wishes.rerun { attempt } else { self.keeping_valid_reasoning(attempt, previous) })
    }

    /// Takes the fixed part and then the history down their ladders, until the final text fits.
    fn cut(
        &self,
        start: Epoch,
        interest: &Interest,
        cause: Cause,
        must_choose: bool,
    ) -> Result<Attempt<'a>, FitError> {
        let (least, present_turn) = self.history.needs(self.budget.share(8));
        let mut start = start;
        // What a chat template adds, or joins cost, shows only in the final count.
        let mut slack = 0;
        loop {
            let mut epoch = start.clone();
            let allowance =
                self.allowance(slack + present_turn + self.pinned_tokens(&epoch.history));
            // Earlier choices keep the prefix, unless one huge message had squeezed them.
            let still_serve =
                epoch.fixed.allowance.is_some_and(|then| then >= allowance - allowance / 4)
                    && self.fixed.render(&epoch.fixed, &[Loss::History]).tokens <= allowance;
            if must_choose || !still_serve {
                epoch.fixed = self.fixed.choose(allowance, interest);
            }
            let mut attempt = self.attempt(epoch);
            if !self.fits(&attempt)
                || (cause == Cause::Overflow && attempt.epoch.fixed == start.fixed)
            {
                let history = self
                    .history
                    .shrink(attempt.epoch.history, self.room(&attempt.epoch.fixed, slack));
                attempt = self.attempt(Epoch { history, ..attempt.epoch });
            }
            if self.fits(&attempt) {
                return Ok(attempt);
            }
            let over_cap = self.policy.max_prompt_tokens.filter(|&cap| attempt.fixed.tokens > cap);
            if over_cap.is_none() && slack < self.usable() {
                slack += (attempt.count.tokens - self.budget.prompt()).max(slack / 2);
            } else if over_cap.is_none() && !start.history.pins.is_empty() {
                start.history.pins.clear();
                slack = 0;
            } else {
                let calibration = over_cap.map_or(self.budget.calibration, |_| Default::default());
                let conversation = attempt.count.tokens.saturating_sub(attempt.fixed.tokens);
                return Err(FitError::ContextExceedsWindow(Box::new(Overflow {
                    alias: self.policy.alias.clone(),
                    fixed: calibration.theirs(attempt.fixed.tokens),
                    conversation: calibration.theirs(conversation.max(least)),
                    window: self.budget.window.unwrap_or_default(),
                    reserve: self.budget.reserve,
                    cap: over_cap,
                })));
            }
        }
    }

    /// What the fixed part and the history have between them.
    fn usable(&self) -> usize {
        self.budget.prompt().saturating_sub(self.tail.tokens + REPLY_FRAME)
    }

    /// What the fixed part may take, if the conversation must have `needed`.
    fn allowance(&self, needed: usize) -> usize {
        let half = self.budget.window.map_or(usize::MAX, |_| self.budget.share(2));
        let cap = self.policy.max_prompt_tokens.unwrap_or(usize::MAX);
        self.usable().saturating_sub(needed).min(half).min(cap)
    }

    /// Whether `choices` gave way to a huge message that is no longer the current one.
    fn is_squeezed(&self, choices: &Choices) -> bool {
        let is_far_below = |now: usize| choices.allowance.is_some_and(|then| then < now - now / 4);
        self.history.request_position().is_some_and(|request| request >= choices.chosen_at)
            && is_far_below(self.allowance(0))
            && is_far_below(
                self.allowance(self.history.needs(self.budget.share(8)).1 + self.pin_room()),
            )
    }

    /// What `choices` leave for the history.
    fn room(&self, choices: &Choices, slack: usize) -> Room<'a> {
        let fixed = self.fixed.render(choices, &[Loss::History]);
        let usable = self.budget.prompt().min(self.budget.share(1));
        let total = usable.saturating_sub(fixed.tokens + self.tail.tokens + REPLY_FRAME + slack);
        Room { total, verbatim: self.budget.share(10), finder: fixed.ways.to(Loss::History) }
    }

    /// Reasoning is signed for the prefix that it followed, so only what precedes the break may stay.
    fn keeping_valid_reasoning(
        &self,
        attempt: Attempt<'a>,
        previous: Option<&Epoch>,
    ) -> Attempt<'a> {
        let blank = Epoch { basis: self.basis.clone(), ..Epoch::default() };
        let (before, now) = (previous.unwrap_or(&blank), &attempt.epoch);
        let (old, new) = (&before.history, &now.history);
        let had_lost_history = old.recap.is_some() || !old.shortened.is_empty();
        let gains_way_back = !had_lost_history && attempt.fixed.ways.to(Loss::History).is_some();
        let same_start = before.basis == now.basis
            && before.is_first_turn == now.is_first_turn
            && before.fixed.lowered == now.fixed.lowered
            && old.recap == new.recap;
        if !same_start || gains_way_back || new.without_reasoning.is_empty() {
            return attempt;
        }
        let results = new
            .shortened
            .iter()
            .filter(|(position, bytes)| old.shortened.get(position) != Some(bytes));
        let pins = old.pins.iter().filter(|(position, pins)| new.pins.get(position) != Some(pins));
        let earlier = old.without_reasoning.clone().next();
        let changes = results
            .map(|(position, _)| *position)
            .chain(pins.map(|(position, _)| *position))
            .chain(earlier);
        let mut epoch = now.clone();
        epoch.history.without_reasoning =
            changes.min().map_or(0..0, |first| first..self.history.len());
        self.if_it_fits(epoch).unwrap_or(attempt)
    }

    fn is_on_demand(&self) -> bool {
        [&self.policy.tools, &self.policy.skills].iter().any(|setting| setting.value.is_on_demand())
    }

    fn relevant(&self, query: &str, wishes: &Wishes) -> Vec<usize> {
        self.fixed.relevant(&self.fixed.rank(query, &wishes.likeness, &self.basis))
    }

    /// The tool or skill that a fresh request clearly calls for.
    pub fn clear_match(&self, kind: Kind, wishes: &Wishes) -> Option<&str> {
        let query = self.fresh_request().filter(|_| self.fixed.allows_any(kind))?;
        self.fixed.clear_match(kind, &query, &self.relevant(&query, wishes))
    }

    fn lacks_needed_tool(&self, choices: &Choices, wishes: &Wishes) -> bool {
        // Choices that were made for this very message could do no better.
        if choices.lowered.is_empty() || choices.chosen_at == self.history.len() {
            return false;
        }
        let hidden = self.fixed.hidden_tools(choices);
        let is_forced = |tool: &&str| matches!(&self.draft.request.tool_choice, Some(ToolChoice::Named(name)) if name == tool);
        hidden.iter().any(is_forced)
            || (!hidden.is_empty()
                && self.clear_match(Kind::Tool, wishes).is_some_and(|tool| hidden.contains(&tool)))
    }

    fn interest(&self, kept: Option<&Epoch>, wishes: &Wishes) -> Interest {
        let loaded_before = kept.iter().flat_map(|epoch| &epoch.fixed.loaded);
        Interest {
            loaded: wishes
                .load
                .iter()
                .chain(loaded_before)
                .take(Interest::MOST_LOADED)
                .cloned()
                .collect(),
            used: self.history.tools_used(),
            relevant: self.relevant(&self.history.request_text(), wishes),
            shown_before: kept.map(|epoch| self.fixed.shown(&epoch.fixed)).unwrap_or_default(),
            roomy: false,
            depth: self.history.len(),
        }
    }

    fn pin(&self, view: &mut View, wishes: &Wishes) {
        if let (Some(pin), Some(newest)) = (&wishes.pin, self.history.len().checked_sub(1)) {
            let pins = view.pins.entry(newest).or_default();
            pins.extend((!pins.contains(pin)).then(|| pin.clone()));
        }
    }

    /// Pins end with their epoch, but for those that the present turn still needs.
    fn renew_pins(&self, view: &mut View, wishes: &Wishes) {
        view.pins = view.pins.split_off(&self.history.request_position().unwrap_or(0));
        view.pins.retain(|_, _| !wishes.drop_pins);
        self.pin(view, wishes);
        if self.pinned_tokens(view) > self.pin_room() {
            view.pins.clear();
            self.pin(view, wishes);
        }
    }

    fn pinned_tokens(&self, view: &View) -> usize {
        view.pins.values().flatten().map(|pin| self.counter.text(&pin.text)).sum()
    }
}
