//! The built-in agent: one more stateless client, which keeps a transcript and runs tools.

mod refusal;
mod replay;
mod turn;

use dunnage_core::fit::{Epoch, Wishes};
use dunnage_core::report::Report;
use dunnage_core::request::{Content, Message, Request};
pub use refusal::ToolRefusal;
pub use turn::{Ending, Progress};

use crate::config::Alias;
use crate::context::{Caller, Context, Door, Mode, Preview};
use crate::engine::Engine;
use crate::error::Error;
use crate::session::SessionKey;
use crate::store::Conversation;
use crate::tools::Approver;

/// One conversation. The alias may change from turn to turn.
pub struct Agent {
    engine: Engine,
    session: SessionKey,
    /// `None` for a conversation that is not stored.
    conversation: Option<Conversation>,
    history: Vec<Message>,
    /// The latest epoch of a conversation that is not stored.
    epoch: Option<Epoch>,
    approver: Option<Approver>,
}

impl Agent {
    /// A conversation that starts empty and is never stored.
    pub fn unstored(engine: &Engine, session: SessionKey) -> Self {
        Self {
            engine: engine.clone(),
            session,
            conversation: None,
            history: Vec::new(),
            epoch: None,
            approver: None,
        }
    }

    /// The session's stored conversation, which is started if there is none.
    pub async fn resume(engine: &Engine, session: SessionKey) -> Result<Self, Error> {
        engine.store().resume(&session).await?;
        Self::look_at(engine, session).await
    }

    /// The session's stored conversation, if it has one. This writes nothing.
    pub async fn look_at(engine: &Engine, session: SessionKey) -> Result<Self, Error> {
        let mut agent = Self::unstored(engine, session);
        let current = engine.store().current(&agent.session).await?;
        agent.follow(current).await?;
        Ok(agent)
    }

    /// Who to ask before the shell runs on a system that has no sandbox.
    pub fn approve_with(&mut self, approver: Approver) {
        self.approver = Some(approver);
    }

    pub fn messages(&self) -> usize {
        self.history.len()
    }

    /// Starts a new conversation in the same session. Nothing older is ever sent again.
    pub async fn start_over(&mut self) -> Result<(), Error> {
        let next = match self.conversation {
            Some(_) => Some(self.engine.store().start(&self.session).await?),
            None => None,
        };
        (self.history, self.epoch) = Default::default();
        self.follow(next).await
    }

    /// What would be sent, with `message` as the next turn if there is one.
    pub async fn preview(&self, alias: &Alias, message: Option<&str>) -> Result<Preview, Error> {
        self.context(alias, message.map(Message::user)).await?.preview().await
    }

    /// Folds all but the last exchange into a summary, from now on. The transcript keeps it all.
    pub async fn compact(&mut self, alias: &Alias) -> Result<Report, Error> {
        self.catch_up().await?;
        let context = self.context(alias, []).await?;
        let mut prepared =
            context.prepare(Mode::Send, Wishes { compact: true, ..Wishes::default() }).await?;
        self.epoch = Some(prepared.epoch().clone());
        Ok(prepared.take_report())
    }

    async fn context(
        &self,
        alias: &Alias,
        new: impl IntoIterator<Item = Message>,
    ) -> Result<Context, Error> {
        let messages = self.history.iter().cloned().chain(new).collect();
        let caller = Caller {
            door: Door::Agent,
            privacy: self.engine.config().privacy(&self.session),
            session: self.session.clone(),
            scope: self.conversation.as_ref().map(Conversation::scope),
        };
        let context = Context::new(
            &self.engine,
            alias,
            Request { messages, stream: true, ..Request::default() },
            caller,
        )
        .await?;
        Ok(context.after(self.epoch.clone()))
    }

    /// Takes in what another process has done to the session: more turns, a new start, a deletion.
    async fn catch_up(&mut self) -> Result<(), Error> {
        if self.conversation.is_none() {
            return Ok(());
        }
        let current = self.engine.store().resume(&self.session).await?;
        self.follow(Some(current)).await
    }

    async fn follow(&mut self, conversation: Option<Conversation>) -> Result<(), Error> {
        if self.conversation != conversation {
            (self.conversation, self.history) = (conversation, Vec::new());
        }
        if let Some(conversation) = &self.conversation {
            let unseen = self.engine.store().messages(conversation, self.history.len()).await?;
            self.history.extend(unseen.into_iter().map(|stored| stored.content.into()));
        }
        Ok(())
    }

    async fn keep(&mut self, alias: &Alias, turn: Vec<Content>) -> Result<(), Error> {
        match &self.conversation {
            Some(conversation) => {
                self.engine.store().append(conversation, &alias.name, &turn).await?
            }
            None => self.history.extend(turn.into_iter().map(Message::from)),
        }
        self.follow(self.conversation.clone()).await
    }
}
