//! The provider's side of an exchange: a request is sent and, for as long as its refusal teaches
//! something and nothing of a reply has been given, fitted and sent again.

use std::mem;
use std::time::Duration;

use dunnage_core::fit::Wishes;
use dunnage_core::reply::{Event, Finish, Usage};
use dunnage_core::wire::{Dialect, Piece};
use reqwest::header::HeaderMap;
use tokio::time::{Instant, timeout_at};

use super::learn::{self, Remedy};
use crate::context::{Context, Mode, Prepared};
use crate::error::Error;
use crate::provider::{Answer, Complaint, Endpoint, Lesson, Overflow, ProviderError};

/// How often one exchange is fitted again after a refusal.
const MOST_REFITS: usize = 4;

/// Some providers refuse only after the frames that open a reply, so those wait this long for the next.
const OPENING_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Upstream<'a> {
    /// With all that this exchange has learnt.
    pub(super) context: &'a Context,
    pub(super) prepared: Prepared<'a>,
    /// What the user should know of a reply that seemed to go well.
    pub(super) warning: Option<String>,
    endpoint: Endpoint,
    client_headers: HeaderMap,
    wishes: Wishes,
    is_last_round: bool,
    answer: Option<Answer>,
    /// The pieces before a reply's first event. `None` once any have been given.
    opening: Option<Vec<Piece>>,
    refits: usize,
    /// Remembered only once the provider has taken a request that follows them, since an error
    /// can quote a client's words.
    unproven: Vec<Lesson>,
}

impl<'a> Upstream<'a> {
    pub(super) async fn prepare(
        mut context: &'a Context,
        wishes: Wishes,
        client_headers: HeaderMap,
    ) -> Result<Self, Error> {
        let endpoint = context.engine().config().endpoint(context.alias())?;
        if endpoint.dialect == Dialect::Ollama
            && !learn::has_asked(context)
            && Box::pin(endpoint.load(&context.alias().policy)).await.is_some()
            && let Some(window) = learn::ask_window(context, &endpoint).await
        {
            context = context.taught(&[Lesson::window(window, learn::TOLD)]);
        }
        let prepared = match context.prepare_uncounted(&wishes).await? {
            Some(prepared) => prepared,
            None => context.prepare(Mode::Send, wishes.clone()).await?,
        };
        Ok(Self {
            prepared,
            context,
            warning: None,
            endpoint,
            client_headers,
            wishes,
            is_last_round: false,
            answer: None,
            opening: None,
            refits: 0,
            unproven: Vec::new(),
        })
    }

    /// Prepares the same request once more, after a reply that a stage kept from ending.
    pub(super) async fn prepare_round(
        &mut self,
        wishes: Wishes,
        is_last: bool,
    ) -> Result<(), Error> {
        (self.wishes, self.is_last_round) = (Wishes { rerun: true, ..wishes }, is_last);
        self.prepared = self.fit_again(self.context).await?;
        Ok(())
    }

    /// Sends what is prepared, and waits for a reply to begin.
    pub(super) async fn send(&mut self) -> Result<(), Error> {
        self.answer = None;
        loop {
            match self.endpoint.forward(self.prepared.body()?, &self.client_headers).await {
                Ok(answer) => {
                    (self.answer, self.opening) = (Some(answer), Some(Vec::new()));
                    return Ok(());
                }
                Err(ProviderError::Refused(refusal))
                    if self.refit(refusal.complaint(), &refusal.failure.message).await? => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Whether the reply's last event has come.
    pub(super) fn is_done(&self) -> bool {
        self.answer.as_ref().is_some_and(Answer::is_done)
    }

    pub(super) async fn next(&mut self) -> Result<Option<Vec<Piece>>, Error> {
        let pieces = match self.opening.is_some() {
            true => self.open().await?,
            false => self.read().await,
        };
        if let Some(usage) = pieces.as_deref().and_then(usage_in) {
            let warning =
                learn::from_usage(self.context, &self.endpoint, &mut self.prepared, usage);
            self.warning = warning.await.inspect(|warning| tracing::warn!("{warning}"));
        }
        Ok(pieces)
    }

    async fn read(&mut self) -> Option<Vec<Piece>> {
        self.answer.as_mut()?.next().await
    }

    /// The first pieces of a reply that is no refusal, or of one that no refit can help.
    async fn open(&mut self) -> Result<Option<Vec<Piece>>, Error> {
        let mut deadline = None;
        loop {
            let pieces = match deadline {
                Some(deadline) => timeout_at(deadline, self.read()).await.ok().flatten(),
                None => self.read().await,
            };
            let mut held = self.opening.take().unwrap_or_default();
            match pieces {
                Some(pieces) if held.is_empty() && pieces.iter().all(Piece::is_keep_alive) => {
                    self.opening = Some(held);
                    return Ok(Some(pieces));
                }
                Some(pieces) => held.extend(pieces),
                None if held.is_empty() => return Ok(None),
                None => return Ok(Some(self.accept(held))),
            }
            let events: Vec<_> = held.iter().flat_map(Piece::events).take(2).collect();
            let (complaint, said) = match events.as_slice() {
                [] => {
                    deadline.get_or_insert(Instant::now() + OPENING_WAIT);
                    self.opening = Some(held);
                    continue;
                }
                [Event::Error(failure), ..] => (Complaint::of(failure, ""), &*failure.message),
                // The prompt was cut to fill the window, which left no room to answer.
                [
                    Event::Usage(Usage {
                        input: window @ learn::LEAST_CUT_PROMPT..,
                        output: 0,
                        ..
                    }),
                    Event::Finish(Finish::Length),
                ] if self.prepared.request().reply_limit.is_none_or(|limit| limit > 1) => {
                    let overflow = Overflow { window: Some(*window), ..Overflow::default() };
                    (Some(Complaint::Overflow(overflow)), "")
                }
                _ => return Ok(Some(self.accept(held))),
            };
            if !self.refit(complaint, said).await? {
                return Ok(Some(held));
            }
            self.send().await?;
            deadline = None;
        }
    }

    fn accept(&mut self, opening: Vec<Piece>) -> Vec<Piece> {
        learn::remember(self.context, mem::take(&mut self.unproven));
        opening
    }

    /// Prepares a request that answers the complaint. False if there is none, or no tries are left.
    async fn refit(&mut self, complaint: Option<Complaint>, said: &str) -> Result<bool, Error> {
        let remedy = match complaint {
            Some(Complaint::NoTools) if !self.prepared.request().tools.is_empty() => {
                return Err(Error::no_tools(self.context.alias(), said));
            }
            _ if self.refits == MOST_REFITS => return Ok(false),
            Some(Complaint::Overflow(mut overflow)) => {
                // llama.cpp also says so when other requests have filled the window that they share.
                let may_tell = matches!(self.endpoint.dialect, Dialect::Chat | Dialect::Ollama);
                if may_tell && overflow.window.is_none() && !overflow.is_vague {
                    overflow.window = learn::ask_window(self.context, &self.endpoint).await;
                }
                self.prepared.count();
                Remedy::for_overflow(overflow, self.context.alias(), &self.prepared, self.refits)
            }
            Some(Complaint::Shape(quirk)) => Remedy::for_quirk(quirk),
            Some(Complaint::NoTools | Complaint::RateLimit) | None => return Ok(false),
        };
        self.refits += 1;
        self.wishes.was_refused = true;
        let (context, refused) = (self.context.taught(&remedy.lessons), self.prepared.body()?);
        let prepared = match (self.fit_again(context).await, remedy.named_window) {
            (Ok(prepared), _) => prepared,
            (Err(error @ Error::Fit(_)), Some(window)) => {
                // No request can prove it, but a number that the client never wrote is the provider's.
                let written = String::from_utf8_lossy(&refused).replace([',', '_'], "");
                if !written.contains(&window.to_string()) {
                    learn::remember(context, remedy.lasting);
                }
                return Err(error);
            }
            // The arithmetic of a guessed window would mislead.
            (Err(Error::Fit(_)), None) => return Ok(false),
            (Err(error), _) => return Err(error),
        };
        if prepared.body()? == refused {
            return Ok(false);
        }
        (self.context, self.prepared) = (context, prepared);
        self.unproven.extend(remedy.lasting);
        Ok(true)
    }

    async fn fit_again(&mut self, context: &'a Context) -> Result<Prepared<'a>, Error> {
        let prepared = Box::pin(context.prepare_again(&self.prepared, self.wishes.clone())).await?;
        Ok(if self.is_last_round { prepared.without_ways_back() } else { prepared })
    }
}

fn usage_in(pieces: &[Piece]) -> Option<Usage> {
    pieces.iter().flat_map(Piece::events).find_map(|event| match event {
        Event::Usage(usage) => Some(*usage),
        _ => None,
    })
}
