//! One request on its way to a model: drafted, fitted in step with the earlier ones, and given
//! what its message calls for.
//!
//! The agent, the gateway and the inspection commands all come through here, which is why
//! `debug context` shows the very bytes that the others would send.

mod account;
mod assemble;
mod ledger;
mod outage;
mod recall;
mod summarise;
mod ways_back;

use std::sync::{Arc, OnceLock};

pub use account::Account;
use bytes::Bytes;
use dunnage_core::count::Counter;
use dunnage_core::draft::Draft;
use dunnage_core::fit::{Epoch, Fitted, Fitting, Wishes};
use dunnage_core::harness::Harness;
use dunnage_core::policy::Policy;
use dunnage_core::report::Report;
use dunnage_core::request::Request;
use ledger::Ledger;
pub(crate) use outage::Outage;
pub(crate) use ways_back::LOADER;
pub use ways_back::{LONGEST_ANSWER, memory_search};

use crate::config::Alias;
use crate::engine::{Engine, Home};
use crate::error::Error;
use crate::progressive::Shelf;
use crate::provider::Lesson;
use crate::session::{Privacy, SessionKey};

/// Whose request it is. The door vouches for all of this; nothing in a request's text can change it.
#[derive(Clone, Debug)]
pub struct Caller {
    pub door: Door,
    pub session: SessionKey,
    pub privacy: Privacy,
    /// Whose epochs and summaries it may use. Without one, nothing is remembered between requests.
    pub scope: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    /// The built-in agent, whose prompt and tools Dunnage supplies.
    Agent,
    /// A client that brings its own.
    Gateway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Send,
    /// Writes nothing and calls no model.
    Inspect,
}

#[derive(Clone)]
pub struct Context {
    engine: Engine,
    alias: Alias,
    caller: Caller,
    counter: Counter,
    draft: Draft,
    /// The workspace, if this request draws on it.
    home: Option<Arc<Home>>,
    /// The files that the model may read, if the request has any from Dunnage.
    shelf: Option<Shelf>,
    /// Stands in for the store, where there is no scope.
    last_epoch: Option<Epoch>,
    /// The same request, once its provider has taught something.
    successor: OnceLock<Box<Self>>,
    warnings: Vec<String>,
}

/// A request that was only inspected.
#[derive(Debug, serde::Serialize)]
pub struct Preview {
    #[serde(flatten)]
    pub report: Report,
    /// The body as it would be sent.
    pub request: serde_json::Value,
}

/// A request that is ready to leave.
pub struct Prepared<'a> {
    fitting: Fitting<'a>,
    fitted: Fitted<'a>,
    policy: &'a Policy,
    warnings: Vec<String>,
    /// What can count it, if only its bytes have been measured.
    uncounted: Option<&'a Context>,
}

impl Context {
    pub async fn new(
        engine: &Engine,
        alias: &Alias,
        request: Request,
        caller: Caller,
    ) -> Result<Self, Error> {
        let mut alias = engine.informed(alias);
        let profile = engine.config().agent_profile(&alias, caller.session.agent())?;
        profile.apply(&mut alias, &request);
        let draft = Draft::new(request, &alias.policy);
        let has_plugin =
            engine.harness_workspace().is_some() && draft.harness() == Harness::OpenClaw;
        let uses_workspace = caller.door == Door::Agent || alias.inject_workspace || has_plugin;
        let mut context = Self {
            home: uses_workspace.then(|| engine.home(caller.session.agent())).transpose()?,
            counter: engine.counter(&alias.tokenizer).await?,
            draft,
            engine: engine.clone(),
            alias,
            warnings: Vec::new(),
            shelf: None,
            last_epoch: None,
            successor: OnceLock::new(),
            caller,
        };
        context.assemble(&profile).await?;
        Ok(context)
    }

    /// For a conversation without a scope: the epoch of the request before this one.
    pub fn after(self, epoch: Option<Epoch>) -> Self {
        Self { last_epoch: epoch.filter(|_| self.caller.scope.is_none()), ..self }
    }

    /// This request under what `lessons` say of its model. It lives as long as this one does.
    pub(crate) fn taught(&self, lessons: &[Lesson]) -> &Self {
        if let Some(successor) = self.successor.get() {
            return successor.taught(lessons);
        }
        let mut successor = Box::new(self.clone());
        lessons.iter().for_each(|lesson| lesson.apply(&mut successor.alias));
        self.successor.get_or_init(|| successor)
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn alias(&self) -> &Alias {
        &self.alias
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// What would be sent. This writes nothing and calls no model.
    pub async fn preview(&self) -> Result<Preview, Error> {
        let mut prepared = self.prepare(Mode::Inspect, Wishes::default()).await?;
        Ok(Preview {
            request: serde_json::from_slice(&prepared.body()?).unwrap_or_default(),
            report: prepared.take_report(),
        })
    }

    /// Fits the request and, unless it is only inspected, commits its epoch before it is sent.
    pub async fn prepare(&self, mode: Mode, wishes: Wishes) -> Result<Prepared<'_>, Error> {
        self.prepare_after(self.last_epoch.as_ref(), mode, wishes).await
    }

    /// The same request once more, with what the model or the provider asked for.
    pub(crate) async fn prepare_again(
        &self,
        sent: &Prepared<'_>,
        wishes: Wishes,
    ) -> Result<Prepared<'_>, Error> {
        self.prepare_after(Some(sent.epoch()), Mode::Send, wishes).await
    }

    async fn prepare_after(
        &self,
        known: Option<&Epoch>,
        mode: Mode,
        mut wishes: Wishes,
    ) -> Result<Prepared<'_>, Error> {
        let fitting = self.fitting(&self.counter);
        let mut warnings = self.warnings.clone();
        let mut ledger = Ledger::open(self, &fitting).await?;
        let previous = known.or(ledger.epoch()).cloned();
        wishes.drop_pins = previous.as_ref().is_some_and(|epoch| self.has_stale_pin(epoch));
        let mut fitted = fitting.fit(previous.as_ref(), &wishes)?;

        // A retry finds the choices that were made for this very message, and repeats them.
        let is_retry = ledger.is_up_to_date() && fitted.report.epoch.started.is_none();
        if let Some(message) = fitting.fresh_request().filter(|_| !is_retry && wishes.pin.is_none())
        {
            let recall = recall::Recall {
                context: self,
                fitting: &fitting,
                previous: previous.as_ref(),
                message: &message,
            };
            fitted = recall.apply(fitted, &mut wishes, &mut warnings).await?;
        }
        if fitted.report.epoch.started.is_some() {
            fitted = Box::pin(self.summarise(&fitting, fitted, &mut ledger, mode, &mut warnings))
                .await?;
        }
        if mode == Mode::Send
            && let Some(winner) = ledger.commit(&fitted.epoch).await?
        {
            fitted = fitting.fit(Some(&winner), &Wishes::default())?;
        }
        warnings.extend(ledger.into_warning());
        Ok(Prepared { fitting, fitted, policy: &self.alias.policy, warnings, uncounted: None })
    }
}

impl Prepared<'_> {
    pub fn request(&self) -> &Request {
        &self.fitted.request
    }

    pub fn epoch(&self) -> &Epoch {
        &self.fitted.epoch
    }

    /// The prompt's tokens, as the provider is expected to count them.
    pub(crate) fn tokens(&self) -> usize {
        self.fitted.report.tokens
    }

    /// The same, before any calibration.
    pub(crate) fn counted(&self) -> usize {
        self.fitted.counted
    }

    /// The bytes to send.
    pub fn body(&self) -> Result<Bytes, Error> {
        Ok(self.policy.dialect.encode_request_for(&self.fitted.request, &self.policy.quirks)?)
    }

    /// Takes the report out, leaving one without decisions.
    pub fn take_report(&mut self) -> Report {
        let decisions = std::mem::take(&mut self.fitted.report.decisions);
        let mut report = Report { decisions, ..self.fitted.report.clone() };
        report.warnings.append(&mut self.warnings);
        report
    }

    pub(crate) fn without_ways_back(self) -> Self {
        Self { fitted: self.fitting.without_ways_back(self.fitted), ..self }
    }
}
