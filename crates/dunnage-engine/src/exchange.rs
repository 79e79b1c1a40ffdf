//! One reply from a model, for the agent or for a client. It may take more than one request.

use dunnage_core::fit::Wishes;
use dunnage_core::reply::{CallGate, Sink};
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
pub type Stages = Option<CallGate>;

/// A reply that has begun. Dropping it cancels the call.
pub struct Exchange<'a, S> {
    context: &'a Context,
    endpoint: Endpoint,
    client_headers: HeaderMap,
    prepared: Prepared<'a>,
    answer: Answer,
    sink: S,
    loads: usize,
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
        Ok(Self { context, endpoint, client_headers, prepared, answer, sink, loads: 0 })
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
            if let Err(error) = self.load().await {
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

    /// Answers the calls to the loader, and runs the request again. The rounds are never replayed.
    async fn load(&mut self) -> Result<(), Error> {
        self.loads += 1;
        let is_last = self.loads == MOST_LOADS;
        let mut calls = Vec::new();
        if let Some(gate) = self.sink.stage_mut() {
            calls = gate.take_loads();
            if is_last {
                gate.expect_last_reply();
            }
        }
        let wishes = self.context.answer_loader(&calls, &self.prepared);
        let prepared = self.context.prepare_again(&self.prepared, wishes).await?;
        self.prepared = if is_last { prepared.without_ways_back() } else { prepared };
        self.answer = self.endpoint.forward(self.prepared.body()?, &self.client_headers).await?;
        Ok(())
    }
}

fn stages(context: &Context, sent: &Request) -> Stages {
    let (policy, draft) = (&context.alias().policy, context.draft());
    // The agent tells a model that has other tools of its mistake, and lets it try again.
    let is_gated = context.caller().door == Door::Gateway || policy.is_chat_only();
    let loader = draft.ways_back.iter().any(|way| way.tool.name == LOADER).then_some(LOADER);
    is_gated.then(|| CallGate::new(policy, sent, draft.harness(), loader))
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
