//! The fit: from a [`Draft`] to a request that fits its model, and a [`Report`] of how.
//!
//! 1. The profile removes what the model may not use, and the file limits apply.
//! 2. If the conversation's [`Epoch`] still fits, it is replayed and nothing more changes.
//! 3. Otherwise the fixed part is given at most half of the window, and the history the rest.
//! 4. The request is shaped for its server and counted, and what cannot be made to fit is a [`FitError`].

mod budget;
mod epoch;
mod error;
mod fixed;
mod history;
mod plan;

use budget::Budget;
pub use epoch::{Epoch, Pin, Summary};
pub use error::{FitError, Overflow};
use fixed::{Fixed, Rendered};
pub use fixed::{LeftOut, pointing_at};
use history::{History, Sent};
pub use history::{handle, transcript_line};

use crate::count::{Calibration, Count, Counter};
use crate::draft::{Draft, Loss, Place};
use crate::harness::Harness;
use crate::memo::fingerprint;
use crate::policy::Policy;
use crate::report::{Cause, Decision, Decisions, EpochReport, Kind, Outcome, Report, TAIL, Text};
use crate::request::{Request, ToolChoice};
use crate::wire::{Quirk, ThinkingPlan};

/// Fits a request that has no earlier turns to stay in step with.
pub fn fit<'a>(
    draft: &'a Draft,
    policy: &'a Policy,
    counter: &'a Counter,
) -> Result<Fitted<'a>, FitError> {
    Fitting::new(draft, policy, counter).fit(None, &Wishes::default())
}

/// A request that fits.
#[derive(Clone, Debug)]
pub struct Fitted<'a> {
    pub request: Request,
    pub report: Report,
    /// To be given to the next fit of the same conversation.
    pub epoch: Epoch,
    pub left_out: LeftOut<'a>,
    /// The prompt's tokens before any calibration.
    pub counted: usize,
}

/// What is asked of a fit besides fitting.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wishes {
    /// Tools and skills to bring in, by name.
    pub load: Vec<String>,
    /// Recalled text, to go with the newest message.
    pub pin: Option<Pin>,
    /// Fold the history now, though it fits.
    pub compact: bool,
    /// Something that was recalled is no longer true of its source.
    pub drop_pins: bool,
    /// Part of the reply to this very request has already gone to the client, signed under the old prefix.
    pub rerun: bool,
    /// The provider found this very request too long, so an earlier calibration no longer holds.
    pub was_refused: bool,
    /// How close each of [`Fitting::candidates`] is to the request in meaning. Empty: they are
    /// ranked by their words alone.
    pub likeness: Vec<f32>,
}

/// A draft that has been measured under a policy, ready to be fitted.
pub struct Fitting<'a> {
    draft: &'a Draft,
    policy: &'a Policy,
    counter: &'a Counter,
    budget: Budget,
    thinking: Option<ThinkingPlan<'a>>,
    fixed: Fixed<'a>,
    history: History<'a>,
    tail: Count,
    basis: String,
}

/// An epoch, written out and counted.
struct Attempt<'a> {
    epoch: Epoch,
    fixed: Rendered<'a>,
    decisions: Decisions,
    request: Request,
    count: Count,
}

impl<'a> Fitting<'a> {
    pub fn new(draft: &'a Draft, policy: &'a Policy, counter: &'a Counter) -> Self {
        let fixed = Fixed::new(draft, policy, counter);
        let lost_all_tools =
            !draft.request.tools.is_empty() && fixed.allowed_tools().next().is_none();
        let refuses_calls =
            draft.request.tools.is_empty() && policy.quirks.has(Quirk::NoCallsWithoutTools);
        let in_prose = policy.is_chat_only() || lost_all_tools || refuses_calls;
        let history = History::new(&draft.request, counter, in_prose);
        let tail = draft.tail.iter().map(|message| counter.facts(message).count).sum();

        let stable: Vec<_> =
            draft.pieces().filter(|piece| piece.place() != Place::Changing).collect();
        let tools = draft.request.tools.iter().chain(draft.ways_back.iter().map(|way| &way.tool));
        let tools: Vec<_> =
            tools.map(|tool| (&tool.name, &tool.description, &tool.parameters)).collect();
        let basis = format!("{:032x}", fingerprint(&(policy, stable, tools)));
        let thinking = ThinkingPlan::new(policy, &draft.request);
        let thinking_tokens = thinking.as_ref().map_or(0, ThinkingPlan::tokens);
        Self {
            draft,
            policy,
            counter,
            budget: Budget::new(policy, draft.request.reply_limit, thinking_tokens),
            thinking,
            fixed,
            history,
            tail,
            basis,
        }
    }

    /// Allows for how the provider has been counting. This is no part of the basis.
    pub fn calibrated(self, calibration: Calibration) -> Self {
        Self { budget: self.budget.calibrated(calibration), ..self }
    }

    /// A hash of the policy, the stable prompt and the tools. An epoch serves only the basis that it was made for.
    pub fn basis(&self) -> &str {
        &self.basis
    }

    /// A hash of the first `depth` messages that does not change when a client replays them.
    pub fn anchor(&self, depth: usize) -> Option<String> {
        self.history.anchor(depth).map(|hash| format!("{hash:032x}"))
    }

    pub fn has_reasoning(&self) -> bool {
        self.history.has_reasoning()
    }

    /// The user's own words, if the newest message is theirs and so has no answer begun.
    pub fn fresh_request(&self) -> Option<String> {
        let is_newest = self
            .history
            .request_position()
            .is_some_and(|position| position + 1 == self.history.len());
        is_newest.then(|| self.history.request_text())
    }

    /// The text of each tool and skill that the model may use, for a ranker to compare with the request.
    pub fn candidates(&self) -> Vec<String> {
        self.fixed.candidate_texts()
    }

    /// The most tokens that one [`Pin`] may have.
    pub fn pin_room(&self) -> usize {
        self.budget.share(8)
    }

    pub fn fit(&self, previous: Option<&Epoch>, wishes: &Wishes) -> Result<Fitted<'a>, FitError> {
        self.check_forced_tool()?;
        let (attempt, cause) = match self.extend(previous, wishes) {
            Ok(attempt) => (attempt, previous.is_none().then_some(Cause::FirstRequest)),
            Err(cause) => (self.start_epoch(previous, cause, wishes)?, Some(cause)),
        };
        Ok(self.finish(attempt, cause))
    }

    /// What [`Self::fit`] gives without an epoch, if that keeps every input and all of the reply's
    /// room. A counter that counts less then gives the same request.
    pub fn untouched(&self) -> Option<Fitted<'a>> {
        self.check_forced_tool().ok()?;
        let attempt = self.extend(None, &Wishes::default()).ok()?;
        let fitted = self.finish(attempt, Some(Cause::FirstRequest));
        (fitted.request.reply_limit == self.budget.reply_limit(0)
            && fitted.report.decisions.are_all(Outcome::Included))
        .then_some(fitted)
    }

    /// `fitted` with a model's summary in place of its digest, unless that would not fit.
    pub fn with_summary(&self, fitted: Fitted<'a>, summary: Summary) -> Fitted<'a> {
        let mut epoch = fitted.epoch.clone();
        epoch.history.recap =
            epoch.history.recap.map(|recap| self.history.summarised(recap, Some(summary)));
        let started = fitted.report.epoch.started;
        self.if_it_fits(epoch).map_or(fitted, |attempt| self.finish(attempt, started))
    }

    /// `fitted` with no way back on offer, so that the model has to answer with what it has.
    pub fn without_ways_back(&self, fitted: Fitted<'a>) -> Fitted<'a> {
        let mut epoch = fitted.epoch.clone();
        epoch.fixed.no_ways_back = true;
        epoch.history.without_reasoning = 0..self.history.len();
        self.if_it_fits(epoch).map_or(fitted, |attempt| self.finish(attempt, None))
    }

    fn check_forced_tool(&self) -> Result<(), FitError> {
        let mut allowed = self.fixed.allowed_tools();
        let tool = match &self.draft.request.tool_choice {
            Some(ToolChoice::Named(name))
                if !self.policy.tools.value.allows(name)
                    && !allowed.any(|tool| tool.name == *name) =>
            {
                Some(name.clone())
            }
            Some(ToolChoice::Required) if allowed.next().is_none() => None,
            _ => return Ok(()),
        };
        Err(FitError::ToolCallUnsupported { alias: self.policy.alias.clone(), tool })
    }

    fn attempt(&self, epoch: Epoch) -> Attempt<'a> {
        let lost_history = epoch.history.recap.is_some() || !epoch.history.shortened.is_empty();
        let mut fixed =
            self.fixed.render(&epoch.fixed, if lost_history { &[Loss::History] } else { &[] });
        let Sent { mut messages, count, mut decisions } =
            self.history.render(&epoch.history, fixed.ways.to(Loss::History));
        messages.extend(self.draft.tail.iter().cloned());

        let drafted = &self.draft.request;
        let mut request = Request {
            origin: drafted.origin,
            model: self.policy.model.clone(),
            system: std::mem::take(&mut fixed.system),
            messages,
            tool_choice: drafted.tool_choice.clone().filter(|_| !fixed.tools.is_empty()),
            tools: std::mem::take(&mut fixed.tools),
            reply_limit: None,
            thinking: None,
            stream: drafted.stream,
            history_is_remote: drafted.history_is_remote,
            system_in_history: drafted.system_in_history,
            rest: drafted.rest.clone(),
        };
        let changes = self.policy.quirks.shape(&mut request);
        let messages = match changes.is_empty() {
            true => count + self.tail,
            false => request.messages.iter().map(|message| self.counter.facts(message).count).sum(),
        };
        let added = Count::exact(self.policy.dialect.tokens_added_to(&request.tools));
        let count = self.counter.request_of(&request, messages + added);
        decisions.extend(changes.into_iter().map(|change| {
            let reason = format!("for its server, {change}");
            Decision::withheld(Kind::Message, "shape", Outcome::Rewritten, reason)
        }));
        Attempt { epoch, fixed, decisions, request, count }
    }

    fn if_it_fits(&self, epoch: Epoch) -> Option<Attempt<'a>> {
        Some(self.attempt(epoch)).filter(|attempt| self.fits(attempt))
    }

    fn fits(&self, attempt: &Attempt) -> bool {
        // A prompt that a conversation is sure to follow is cut now, and not on its second turn.
        let crowds_out_the_rest = self.draft.harness == Harness::OpenClaw
            && attempt.epoch.fixed.allowance.is_none()
            && self.budget.window.is_some_and(|_| attempt.fixed.tokens > self.budget.share(2));
        !crowds_out_the_rest
            && attempt.count.tokens <= self.budget.calibrated(attempt.epoch.calibration).prompt()
            && self.policy.max_prompt_tokens.is_none_or(|cap| attempt.fixed.tokens <= cap)
    }

    fn finish(&self, attempt: Attempt<'a>, started: Option<Cause>) -> Fitted<'a> {
        let Attempt { epoch, fixed, mut decisions, mut request, count } = attempt;
        let calibration = epoch.calibration;
        let is_calibrated = calibration != Calibration::default();
        let tokens = calibration.theirs(count.tokens);
        request.reply_limit = self.budget.reply_limit(tokens);
        let settled =
            self.thinking.as_ref().map(|plan| plan.settle(&request, self.budget.sure_reply()));
        let (thinking, fallback) = settled.unwrap_or_default();
        request.thinking = thinking;

        let capped = self
            .policy
            .max_prompt_tokens
            .is_some_and(|cap| self.budget.window.is_none_or(|window| cap <= window / 2));
        let shortage = if capped { "over maxPromptTokens" } else { "to fit the window" };
        let of_fixed = self.fixed.decisions(&fixed, &request.tools, shortage);
        decisions.prepend(of_fixed.into_iter().chain(self.draft.withheld.iter().cloned()));
        decisions.extend(self.draft.tail.iter().enumerate().map(|(position, message)| {
            let tokens = self.counter.facts(message).count.tokens;
            let sent = Decision::withheld(
                Kind::Message,
                format!("{TAIL} {}", position + 1),
                Outcome::Included,
                "the harness's own",
            );
            let text = Some(Text::message(message));
            Decision { tokens_before: tokens, tokens_after: tokens, text, ..sent }
        }));

        let report = Report {
            alias: self.policy.alias.clone(),
            model: self.policy.model.clone(),
            agent_profile: self.policy.agent_profile.clone(),
            window: self.budget.window,
            window_source: self.policy.window.as_ref().map(|window| window.source.clone()),
            budget: self.budget.window.map(|window| window - self.budget.reserve),
            tokens,
            exact: count.exact && !is_calibrated,
            tokenizer: match is_calibrated {
                true => format!("{}, calibrated to {calibration}", self.counter.name()),
                false => self.counter.name(),
            },
            tokens_before: calibration.theirs(count.tokens + decisions.removed_tokens()),
            fixed_tokens: calibration.theirs(fixed.tokens),
            reply_limit: request.reply_limit,
            epoch: EpochReport { number: epoch.number, started },
            opening: self.history.anchor(1),
            decisions,
            warnings: self.fixed.warnings.iter().cloned().chain(fallback).collect(),
        };
        let left_out = self.fixed.left_out(&fixed);
        Fitted { request, report, left_out, epoch, counted: count.tokens }
    }
}
