//! One reply from a model, for the agent or for a client. It may take more than one request.

mod learn;
mod upstream;

use dunnage_core::fit::{Pin, Wishes};
use dunnage_core::reply::{CallGate, Guard, Sink};
use dunnage_core::request::Request;
use reqwest::header::HeaderMap;
use upstream::Upstream;

use crate::config::Alias;
use crate::context::{Account, Context, Door, LOADER, Prepared};
use crate::engine::Engine;
use crate::error::Error;

/// How often one request is run again for the loader.
const MOST_LOADS: usize = 2;

/// What every reply passes through.
pub type Stages = (Option<Guard>, Option<CallGate>);

/// A reply that has begun. Dropping it cancels the call.
pub struct Exchange<'a, S> {
    upstream: Upstream<'a>,
    sink: S,
    loads: usize,
    was_corrected: bool,
}

impl<'a, S: Sink<Stages>> Exchange<'a, S> {
    /// Prepares and sends the request. `observe` gets the report of what was sent last, even if the
    /// provider refused it.
    pub async fn start(
        context: &'a Context,
        wishes: Wishes,
        client_headers: HeaderMap,
        sink: impl FnOnce(Stages) -> S,
        observe: impl FnOnce(Account),
    ) -> Result<Self, Error> {
        let mut upstream = Upstream::prepare(context, wishes, client_headers).await?;
        let sent = upstream.send().await;
        observe(upstream.prepared.take_account());
        sent?;
        let sink = sink(stages(upstream.context, upstream.prepared.request()));
        Ok(Self { upstream, sink, loads: 0, was_corrected: false })
    }

    /// What the sink makes of the next bytes. `None` once the reply has ended, well or badly.
    pub async fn next(&mut self) -> Option<S::Output> {
        loop {
            // After an error of our own the provider may go on for minutes; only a finished reply is worth draining.
            if self.sink.is_over() && !self.upstream.is_done() {
                return None;
            }
            let went_on = match self.upstream.next().await {
                Ok(Some(pieces)) => return Some(self.sink.push(pieces)),
                Ok(None) if self.sink.is_over() => return None,
                Ok(None) => Box::pin(self.go_on()).await,
                Err(error) => Err(error),
            };
            if let Err(error) = went_on {
                return Some(self.sink.fail(error.failure()));
            }
        }
    }

    pub fn prepared(&self) -> &Prepared<'a> {
        &self.upstream.prepared
    }

    /// Why a reply that went well may not have been made from the whole prompt.
    pub fn warning(&self) -> Option<&str> {
        self.upstream.warning.as_deref()
    }

    pub fn sink(&mut self) -> &mut S {
        &mut self.sink
    }

    /// Whether the guard swallowed a reply and had the model try again.
    pub fn was_corrected(&self) -> bool {
        self.was_corrected
    }

    /// A stage kept the reply from ending: the guard wants another try, or the model called the
    /// loader. Either way the request runs again, and that round is never replayed.
    async fn go_on(&mut self) -> Result<(), Error> {
        let (guard, gate) = self.sink.stage_mut();
        let loads = gate.as_mut().map(CallGate::take_loads).unwrap_or_default();
        let wishes = match guard.as_ref().and_then(Guard::correction) {
            Some(text) => {
                self.was_corrected = true;
                let pin = Pin {
                    sources: vec!["the guard".to_owned()],
                    text: text.to_owned(),
                    ..Pin::default()
                };
                Wishes { pin: Some(pin), ..Wishes::default() }
            }
            None => {
                self.loads += 1;
                self.upstream.context.answer_loader(&loads, &self.upstream.prepared)
            }
        };
        let is_last = self.loads == MOST_LOADS;
        self.upstream.prepare_round(wishes, is_last).await?;
        if is_last {
            gate.iter_mut().for_each(CallGate::expect_last_reply);
        }
        self.upstream.send().await?;
        guard.iter_mut().for_each(|guard| guard.follow(self.upstream.prepared.request()));
        Ok(())
    }
}

fn stages(context: &Context, sent: &Request) -> Stages {
    let (policy, draft) = (&context.alias().policy, context.draft());
    let loader = draft.ways_back.iter().any(|way| way.tool.name == LOADER).then_some(LOADER);
    // The agent needs no gate: it tells the model that it has no such tool, and lets it try again.
    let is_gated = context.caller().door == Door::Gateway;
    let gate = is_gated.then(|| CallGate::new(policy, sent, draft.harness(), loader));
    (Guard::new(policy, draft, sent), gate)
}

/// The text that a model gives for a request that is already fitted.
pub(crate) async fn plain_answer(
    engine: &Engine,
    alias: &Alias,
    request: &Request,
) -> Result<String, Error> {
    let body = alias.policy.dialect.encode_request_for(request, &alias.policy.quirks)?;
    let answer = engine.config().endpoint(alias)?.send(body).await?;
    Ok(answer.reply((), |_| {}).await?.content.text())
}
