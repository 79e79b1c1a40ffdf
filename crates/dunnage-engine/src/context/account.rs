//! Counting on demand. No token is shorter than a byte, so a request whose bytes fit needs no
//! tokenizer until someone wants to know its size.

use std::sync::OnceLock;

use dunnage_core::count::Counter;
use dunnage_core::fit::{Fitting, Wishes};
use dunnage_core::reply::Guard;
use dunnage_core::report::{Decisions, Report};

use super::ledger::Ledger;
use super::{Context, Door, Prepared};
use crate::error::Error;

/// The report of a request that was sent.
pub struct Account {
    first: Report,
    /// What it takes to count the request, if only its bytes have been.
    uncounted: Option<Box<(Context, OnceLock<Report>)>>,
}

impl Account {
    /// The report as it is known without counting. Unless [`Self::is_counted`], its sizes are
    /// upper bounds, and it lists no decisions, since all of them are to include.
    pub fn at_a_glance(&self) -> &Report {
        &self.first
    }

    pub fn is_counted(&self) -> bool {
        self.uncounted.is_none()
    }

    /// The first call may have to count the whole request.
    pub fn report(&self) -> &Report {
        let Some((context, counted)) = self.uncounted.as_deref() else { return &self.first };
        counted.get_or_init(|| {
            let fitted = context.fitting(&context.counter).untouched();
            let report = fitted.map_or_else(|| self.first.clone(), |fitted| fitted.report);
            Report { warnings: self.first.warnings.clone(), ..report }
        })
    }
}

impl From<Report> for Account {
    fn from(report: Report) -> Self {
        Self { first: report, uncounted: None }
    }
}

impl Context {
    /// The request as it came, if its bytes alone show that a fit would leave it so.
    pub(crate) async fn prepare_uncounted(
        &self,
        wishes: &Wishes,
    ) -> Result<Option<Prepared<'_>>, Error> {
        let may_pass = *wishes == Wishes::default() && self.may_pass_uncounted();
        let Some(bytes) = self.counter.upper_bound().filter(|_| may_pass) else { return Ok(None) };
        let fitting = self.fitting(bytes);
        let Some(fitted) = fitting.untouched() else { return Ok(None) };
        let (policy, mut warnings) = (&self.alias.policy, self.warnings.clone());
        // An epoch can hold the guard's correction, or say which reasoning is no longer valid.
        // Anything else in it is a cut, which this request does not need.
        let may_be_guarded = !fitted.request.tools.is_empty()
            || Guard::is_needed(policy, &self.draft, &fitted.request);
        if may_be_guarded || fitting.has_reasoning() {
            let ledger = Ledger::open(self, &fitting).await?;
            if ledger.epoch().is_some() {
                return Ok(None);
            }
            warnings.extend(ledger.into_warning());
        }
        Ok(Some(Prepared { fitting, fitted, policy, warnings, uncounted: Some(self) }))
    }

    /// Recall has budgets to keep, and an unknown window is learnt from counts. The rest only
    /// spares a try that is likely to fail.
    fn may_pass_uncounted(&self) -> bool {
        let (policy, request) = (&self.alias.policy, &self.draft.request);
        let sources = request.messages.iter().filter_map(|message| message.source());
        let bytes = sources.map(|source| source.json.as_bytes().len()).sum::<usize>();
        self.caller.door == Door::Gateway
            && self.shelf.is_none()
            && self.last_epoch.is_none()
            && policy.window.as_ref().is_some_and(|window| bytes < window.value)
            && request.tools.iter().all(|tool| policy.tools.value.allows(&tool.name))
    }

    pub(super) fn fitting<'a>(&'a self, counter: &'a Counter) -> Fitting<'a> {
        Fitting::new(&self.draft, &self.alias.policy, counter).calibrated(self.alias.calibration)
    }
}

impl Prepared<'_> {
    /// If not, its sizes are upper bounds.
    pub(crate) fn is_counted(&self) -> bool {
        self.uncounted.is_none()
    }

    /// Makes its sizes true. The request stays as it is.
    pub(crate) fn count(&mut self) {
        let Some(context) = self.uncounted.take() else { return };
        self.fitting = context.fitting(&context.counter);
        if let Some(fitted) = self.fitting.untouched() {
            self.fitted = fitted;
        }
    }

    pub(crate) fn take_account(&mut self) -> Account {
        let mut first = self.take_report();
        if !self.is_counted() {
            first.decisions = Decisions::default();
        }
        let uncounted = self.uncounted.map(|context| Box::new((context.clone(), OnceLock::new())));
        Account { first, uncounted }
    }
}
