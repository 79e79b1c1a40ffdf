//! One turn: the user's message, then replies and tool results until the model has answered.

use dunnage_core::fit::Wishes;
use dunnage_core::reply::{Collector, Event, Finish, Usage};
use dunnage_core::report::Report;
use dunnage_core::request::{Call, Content, Message, Part, Role, ToolResult};
use reqwest::header::HeaderMap;

use super::{Agent, refusal};
use crate::config::Alias;
use crate::context::Account;
use crate::error::Error;
use crate::exchange::Exchange;
use crate::progressive::Shelf;
use crate::tools::Toolbox;

/// The most replies in one turn.
const MOST_ROUNDS: usize = 50;

/// Providers refuse an empty message, and some a conversation in which the user speaks twice running.
const SAID_NOTHING: &str = "(No reply.)";
const INTERRUPTED: &str = "(The reply was interrupted.)";

/// What happens during a turn, for a door to show.
#[derive(Debug)]
pub enum Progress<'a> {
    /// A request was sent.
    Fitted(&'a Report),
    Text(&'a str),
    /// What the provider counted for a reply.
    Used(Usage),
    /// The model wrote a call that it could not make, and was asked again before any of it was shown.
    Corrected,
    /// The provider may not have read the whole prompt.
    Warning(&'a str),
    Calling(&'a Call),
    Returned(&'a ToolResult),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished(Finish),
    Stopped,
}

/// What a turn has done so far, which is kept even if it goes no further.
struct Record {
    messages: Vec<Content>,
    /// The text of the reply that is still coming.
    streaming: String,
}

impl Agent {
    /// Holds one turn, and stores it. When `stop` completes, the reply or tool that is running ends.
    pub async fn turn(
        &mut self,
        alias: &Alias,
        message: &str,
        mut watch: impl FnMut(Progress),
        stop: impl Future<Output = ()>,
    ) -> Result<Ending, Error> {
        let alias = &self.engine.informed(alias);
        let (config, mut profiled) = (self.engine.config(), alias.clone());
        config
            .agent_profile(alias, self.session.agent())?
            .apply(&mut profiled, &Default::default());
        refusal::check(config, &profiled, message)?;
        self.catch_up().await?;
        let mut record =
            Record { messages: vec![text(Role::User, message)], streaming: String::new() };
        let outcome = tokio::select! {
            finish = self.rounds(alias, &mut record, &mut watch) => finish.map(Ending::Finished),
            () = stop => Ok(Ending::Stopped),
        };
        if !matches!(outcome, Ok(Ending::Finished(_))) {
            // A turn that came to nothing leaves no trace, so that it can simply be tried again.
            if record.messages.len() == 1 && (outcome.is_err() || record.streaming.is_empty()) {
                self.epoch = None;
                return outcome;
            }
            record.close();
        }
        self.keep(alias, record.messages).await?;
        outcome
    }

    async fn rounds(
        &mut self,
        alias: &Alias,
        record: &mut Record,
        watch: &mut impl FnMut(Progress),
    ) -> Result<Finish, Error> {
        let mut toolbox = None;
        let mut wishes = Wishes::default();
        for _ in 0..MOST_ROUNDS {
            let context =
                self.context(alias, record.messages.iter().cloned().map(Message::from)).await?;
            let observe = |account: Account| watch(Progress::Fitted(account.report()));
            let mut exchange = Exchange::start(
                &context,
                std::mem::take(&mut wishes),
                HeaderMap::new(),
                Collector::new,
                observe,
            )
            .await?;
            while let Some(events) = exchange.next().await {
                for event in events {
                    if let Event::Text(text) = event {
                        watch(Progress::Text(&text));
                        record.streaming.push_str(&text);
                    }
                }
            }
            exchange.warning().into_iter().for_each(|warning| watch(Progress::Warning(warning)));
            if exchange.was_corrected() {
                watch(Progress::Corrected);
            }
            let mut reply = exchange.sink().take_reply()?;
            self.epoch = Some(exchange.prepared().epoch().clone());
            record.streaming.clear();
            reply.usage.into_iter().for_each(|usage| watch(Progress::Used(usage)));

            let calls: Vec<Call> = reply.content.calls().cloned().collect();
            if calls.is_empty() && reply.content.text().trim().is_empty() {
                reply.content.parts.push(Part::Text(SAID_NOTHING.to_owned()));
            }
            record.messages.push(reply.content);
            if calls.is_empty() {
                return Ok(reply.finish);
            }
            for call in &calls {
                watch(Progress::Calling(call));
                let result = match context.answer(call, exchange.prepared(), &mut wishes).await {
                    Some(result) => result,
                    None => self.run(call, context.alias(), &mut toolbox).await?,
                };
                watch(Progress::Returned(&result));
                record.messages.push(Content::new(Role::User, vec![Part::Result(result)]));
            }
        }
        Err(Error::TooManyRounds(MOST_ROUNDS))
    }

    async fn run(
        &self,
        call: &Call,
        alias: &Alias,
        toolbox: &mut Option<Toolbox>,
    ) -> Result<ToolResult, Error> {
        if !self.engine.config().tools.contains_key(&call.name)
            && let Some(result) =
                self.engine.mcp_servers().call(call, &alias.policy.tools.value).await
        {
            return Ok(result);
        }
        Ok(self.toolbox(alias, toolbox)?.run(call).await)
    }

    /// Made on the first call, which most turns never make.
    fn toolbox<'t>(
        &self,
        alias: &Alias,
        made: &'t mut Option<Toolbox>,
    ) -> Result<&'t Toolbox, Error> {
        if let Some(toolbox) = made {
            return Ok(toolbox);
        }
        let config = self.engine.config();
        let privacy = config.privacy(&self.session);
        let shelf = Shelf::open(&self.engine, self.session.agent(), privacy, &alias.policy)?;
        let toolbox = Toolbox::new(config, &shelf, &self.session, self.approver.clone())?;
        Ok(made.insert(toolbox))
    }
}

impl Record {
    /// Ends a turn that was cut short. The fit gives any call that is still open a result.
    fn close(&mut self) {
        self.messages
            .push(text(Role::Assistant, format!("{}\n{INTERRUPTED}", self.streaming).trim_start()));
    }
}

fn text(role: Role, text: &str) -> Content {
    Content::new(role, vec![Part::Text(text.to_owned())])
}
