//! The account of one request: its report, its metrics and its line in the log.
//!
//! The line is written on drop, so there is exactly one however the request ends. It holds no text
//! of a message, nor of an error, which may quote one.

use std::sync::Arc;
use std::time::Instant;

use axum::http::HeaderValue;
use axum::response::Response;
use dunnage_core::fit::Wishes;
use dunnage_core::reply::{Failure, Stage, Usage};
use dunnage_core::report::Outcome;
use dunnage_core::request::Request;
use dunnage_core::wire::{Dialect, Relay};
use dunnage_engine::context::{Account, Context, Mode};
use jiff::Timestamp;
use uuid::Uuid;

use super::Gateway;
use super::access::Identity;
use super::body::Posted;
use super::rejection::Rejection;

/// What nginx logs for a client that hung up.
const CLIENT_LEFT: u16 = 499;

pub(super) struct Visit {
    gateway: Arc<Gateway>,
    pub(super) dialect: Dialect,
    path: &'static str,
    stamp: Stamp,
    began: Instant,
    /// Empty until the request has named one that exists.
    alias: String,
    body_bytes: usize,
    account: Option<Arc<Account>>,
    status: u16,
    code: Option<String>,
    would_refuse: Option<String>,
    usage: Option<Usage>,
}

/// What tells one request from all others.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) id: Uuid,
    pub(super) time: Timestamp,
}

impl Stamp {
    pub(super) fn relay<S: Stage>(
        self,
        request: &Request,
        provider: Dialect,
        stage: S,
    ) -> Relay<S> {
        let created = self.time.as_second().unsigned_abs();
        Relay::new(request, provider, &self.id.simple().to_string(), created, stage)
    }
}

impl Visit {
    pub(super) fn begin(gateway: Arc<Gateway>, dialect: Dialect, path: &'static str) -> Self {
        gateway.metrics.begin();
        Self {
            gateway,
            dialect,
            path,
            stamp: Stamp { id: Uuid::new_v4(), time: Timestamp::now() },
            began: Instant::now(),
            alias: String::new(),
            body_bytes: 0,
            account: None,
            status: CLIENT_LEFT,
            code: None,
            would_refuse: None,
            usage: None,
        }
    }

    pub(super) fn stamp(&self) -> Stamp {
        self.stamp
    }

    pub(super) fn status(&self) -> u16 {
        self.status
    }

    /// Hands the request to the engine.
    pub(super) async fn context(&mut self, posted: &Posted) -> Result<Context, Rejection> {
        self.body_bytes = posted.body.len();
        let request = self.dialect.decode_request(posted.body.clone())?;
        let engine = &posted.client.engine;
        let alias = engine.config().alias(Some(&request.model))?;
        self.alias.clone_from(&alias.name);
        let caller = posted.client.identity.caller(&request);
        Ok(Context::new(engine, alias, request, caller).await?)
    }

    /// Keeps the report of a fit that is not sent.
    pub(super) async fn inspect(&mut self, posted: &Posted) -> Result<(), Rejection> {
        let context = self.context(posted).await?;
        let mut prepared = context.prepare(Mode::Inspect, Wishes::default()).await?;
        self.keep(prepared.take_report().into(), &posted.client.identity);
        Ok(())
    }

    pub(super) fn keep(&mut self, account: Account, author: &Identity) {
        let account = Arc::new(account);
        self.gateway.metrics.fitted(&account, self.began.elapsed());
        self.gateway.reports.keep(self.stamp, author.clone(), account.clone(), self.body_bytes);
        self.account = Some(account);
    }

    pub(super) fn would_refuse(&mut self, failure: &Failure) {
        self.would_refuse.clone_from(&failure.code);
    }

    pub(super) fn end(&mut self, failure: Option<&Failure>, usage: Option<Usage>) {
        self.status = failure.map_or(200, |failure| failure.status);
        self.code = failure.and_then(|failure| failure.code.clone());
        self.usage = usage;
    }

    pub(super) fn reject(&mut self, rejection: Rejection) -> Response {
        self.end(Some(rejection.failure()), None);
        self.label(rejection.response(self.dialect))
    }

    /// Names the report, if there is one.
    pub(super) fn label(&self, mut response: Response) -> Response {
        if self.account.is_some()
            && let Ok(id) = HeaderValue::try_from(self.stamp.id.simple().to_string())
        {
            response.headers_mut().insert("x-dunnage-report", id);
        }
        response
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.gateway.metrics.end(&self.alias, self.status, self.usage);
        let report = self.account.as_deref().map(Account::at_a_glance);
        let is_counted = self.account.as_deref().is_some_and(Account::is_counted);
        let (sizes, bounds) = if is_counted { (report, None) } else { (None, report) };
        let tally =
            |counts: fn(Outcome) -> bool| report.map(|report| report.decisions.count(counts));
        tracing::info!(
            status = self.status,
            error = self.code.as_deref(),
            would_refuse = self.would_refuse.as_deref(),
            alias = Some(self.alias.as_str()).filter(|alias| !alias.is_empty()),
            before = sizes.map(|report| report.tokens_before),
            fitted = sizes.map(|report| report.tokens),
            at_most = bounds.map(|report| report.tokens),
            window = report.and_then(|report| report.window),
            excluded = tally(|outcome| outcome == Outcome::Excluded),
            cut = tally(Outcome::is_cut),
            epoch = report.map(|report| report.epoch.number),
            warnings = report.map(|report| report.warnings.len()).filter(|count| *count > 0),
            cached = self.usage.map(|usage| usage.cached),
            output = self.usage.map(|usage| usage.output),
            ms = self.began.elapsed().as_millis(),
            report = report.map(|_| tracing::field::display(self.stamp.id.simple())),
            "POST /v1/{}",
            self.path,
        );
    }
}
