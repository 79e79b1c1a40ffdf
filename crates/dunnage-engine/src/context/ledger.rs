//! Finds and keeps a conversation's epochs and summaries, by hashes of its history.
//!
//! A stateless client sends no id with its messages. Since each hash covers all that came before,
//! a retry finds its own epoch, and an edited history is just another branch.

use dunnage_core::fit::{Epoch, Fitting, Summary};

use super::{Context, Door};
use crate::error::Error;
use crate::store::{Derived, StoreError};

pub(super) struct Ledger<'a> {
    context: &'a Context,
    fitting: &'a Fitting<'a>,
    /// `None` if there is nothing to remember, or nobody to remember it for.
    scope: Option<&'a str>,
    /// Summaries serve every model; a client's epochs only the prompt, tools and policy that they were made for.
    summaries: String,
    epochs: String,
    found: Option<(Derived, Epoch)>,
    failure: Option<String>,
}

impl<'a> Ledger<'a> {
    pub(super) async fn open(
        context: &'a Context,
        fitting: &'a Fitting<'a>,
    ) -> Result<Self, Error> {
        let first = fitting.anchor(1);
        let scope = context.caller.scope.as_deref().filter(|_| first.is_some());
        let summaries = first.unwrap_or_default();
        // The agent's scope is one conversation, so it can see a switch of model for what it is.
        let basis = if context.caller.door == Door::Gateway { fitting.basis() } else { "" };
        let mut ledger = Self {
            context,
            fitting,
            scope,
            epochs: format!("{summaries}{basis}"),
            summaries,
            found: None,
            failure: None,
        };

        let Some(scope) = scope else { return Ok(ledger) };
        let (store, lineage) = (context.engine.store(), ledger.epochs.clone());
        let row = ledger
            .ask(store.find_epoch(scope, &lineage, ledger.depth(), |depth| anchor(fitting, depth)))
            .await?;
        // An epoch is only a cache of choices: one that cannot be read is made again.
        ledger.found = row.flatten().map(|row| {
            let epoch = serde_json::from_str(&row.text).unwrap_or_default();
            (row, epoch)
        });
        Ok(ledger)
    }

    pub(super) fn epoch(&self) -> Option<&Epoch> {
        self.found.as_ref().map(|(_, epoch)| epoch)
    }

    /// Whether the epoch was stored for exactly this history.
    pub(super) fn is_up_to_date(&self) -> bool {
        self.found.as_ref().is_some_and(|(row, _)| row.depth == self.depth())
    }

    pub(super) fn is_degraded(&self) -> bool {
        self.failure.is_some()
    }

    /// Stores `epoch` if it is new. Gives another if a replica stored that one first.
    pub(super) async fn commit(&mut self, epoch: &Epoch) -> Result<Option<Epoch>, Error> {
        let is_needless =
            self.found.is_none() && self.context.caller.door == Door::Gateway && epoch.is_blank();
        let Some(scope) = self.scope.filter(|_| !is_needless && self.epoch() != Some(epoch)) else {
            return Ok(None);
        };
        let revision = self
            .found
            .as_ref()
            .filter(|_| self.is_up_to_date())
            .map_or(0, |(row, _)| row.revision + 1);
        let text = serde_json::to_string(epoch).unwrap_or_default();
        let row = Derived {
            depth: self.depth(),
            anchor: anchor(self.fitting, self.depth()),
            revision,
            text: text.clone(),
        };
        let (store, lineage) = (self.context.engine.store(), self.epochs.clone());
        let winner = self.ask(store.save_epoch(scope, &lineage, row)).await?;
        Ok(winner
            .filter(|winner| winner.text != text)
            .and_then(|winner| serde_json::from_str(&winner.text).ok()))
    }

    /// The summary that covers the most of the first `messages`.
    pub(super) async fn summary(&mut self, messages: usize) -> Result<Option<Summary>, Error> {
        let Some(scope) = self.scope else { return Ok(None) };
        let (store, lineage, fitting) =
            (self.context.engine.store(), self.summaries.clone(), self.fitting);
        let row = self
            .ask(store.find_summary(scope, &lineage, messages, |depth| anchor(fitting, depth)))
            .await?;
        Ok(row.flatten().and_then(|row| serde_json::from_str(&row.text).ok()))
    }

    /// Gives back the summary that every replica will use.
    pub(super) async fn keep_summary(&mut self, summary: Summary) -> Result<Summary, Error> {
        let Some(scope) = self.scope else { return Ok(summary) };
        let row = Derived {
            depth: summary.covers,
            anchor: anchor(self.fitting, summary.covers),
            revision: 0,
            text: serde_json::to_string(&summary).unwrap_or_default(),
        };
        let (store, lineage) = (self.context.engine.store(), self.summaries.clone());
        let winner = self.ask(store.save_summary(scope, &lineage, row)).await?;
        Ok(winner.and_then(|row| serde_json::from_str(&row.text).ok()).unwrap_or(summary))
    }

    pub(super) fn into_warning(self) -> Option<String> {
        self.failure.map(|problem| {
            format!("degraded: fitted without the store, so the prefix may change ({problem})")
        })
    }

    fn depth(&self) -> usize {
        self.context.draft.request.messages.len()
    }

    /// The agent cannot do without its transcript's store. The gateway can, and then gets `None`.
    async fn ask<T>(
        &mut self,
        query: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<Option<T>, Error> {
        if self.context.caller.door == Door::Agent {
            return Ok(Some(query.await?));
        }
        if self.failure.is_some() {
            return Ok(None);
        }
        let answer = self.context.engine.outage().ask(query).await;
        self.failure = answer.as_ref().err().cloned();
        Ok(answer.ok())
    }
}

fn anchor(fitting: &Fitting, depth: usize) -> String {
    fitting.anchor(depth).unwrap_or_default()
}
