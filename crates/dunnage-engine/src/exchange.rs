//! One reply from a model, for the agent or for a client. It may take more than one request.

use dunnage_core::fit::{Pin, Wishes};
use dunnage_core::reply::{CallGate, Guard, Sink};
use dunnage_core::report::Report;
use dunnage_core::request::Request;
use reqwest::header::HeaderMap;

use crate::config::Alias;
use crate::context::{Context, Door, LOADER, Mode, Prepared};
use crate::engine::Engine;
use crate::error::Error;
use crate::provider::{Answer, Endpoint};

/// How often one request is run again for the loader.
const MOST_LOADS: usize = 2;

/// What every reply passes through.
pub type Stages = (Option<Guard>, Option<CallGate>);

/// A reply that has begun. Dropping it cancels the call.
pub struct Exchange<'a, S> {
    context: &'a Context,
    endpoint: Endpoint,
    client_headers: HeaderMap,
    prepared: Prepared<'a>,
    answer: Answer,
    sink: S,
    loads: usize,
    was_corrected: bool,
}

impl<'a, S: Sink<Stages>> Exchange<'a, S> {
    /// Prepares and sends the request. `observe` gets its report, even if the provider then refuses it.
    pub async fn start(
        context: &'a Context,
        wishes: Wishes,
        client_headers: HeaderMap,
        sink: impl FnOnce(Stages) -> S,
        observe: impl FnOnce(Report),
    ) -> Result<Self, Error> {
        let endpoint = context.engine().config().endpoint(context.alias())?;
        let mut prepared = context.prepare(Mode::Send, wishes).await?;
        observe(prepared.take_report());
        let answer = endpoint.forward(prepared.body()?, &client_headers).await?;
        let sink = sink(stages(context, prepared.request()));
        Ok(Self {
            context,
            endpoint,
            client_headers,
            prepared,
            answer,
            sink,
            loads: 0,
            was_corrected: false,
        })
    }

    /// What the sink makes of the next bytes. `None` once the reply has ended, well or badly.
    pub async fn next(&mut self) -> Option<S::Output> {
        loop {
            // After an error of our own the provider may go on for minutes; only a finished reply is worth draining.
            if self.sink.is_over() && !self.answer.is_done() {
                return None;
            }
            match self.answer.next().await {
                Some(pieces) => return Some(self.sink.push(pieces)),
                None if self.sink.is_over() => return None,
                None => {}
            }
            if let Err(error) = self.go_on().await {
                return Some(self.sink.fail(error.failure()));
            }
        }
    }

    pub fn prepared(&self) -> &Prepared<'a> {
        &self.prepared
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
                self.context.answer_loader(&loads, &self.prepared)
            }
        };
        let mut prepared = self.context.prepare_again(&self.prepared, wishes).await?;
        if self.loads == MOST_LOADS {
            prepared = prepared.without_ways_back();
            gate.iter_mut().for_each(CallGate::expect_last_reply);
        }
        guard.iter_mut().for_each(|guard| guard.follow(prepared.request()));
        self.prepared = prepared;
        self.answer = self.endpoint.forward(self.prepared.body()?, &self.client_headers).await?;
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
    let body = alias.policy.dialect.encode_request(request)?;
    let answer = engine.config().endpoint(alias)?.send(body).await?;
    Ok(answer.reply((), |_| {}).await?.content.text())
}
