//! The reports of recent requests. They hold the text of a prompt, so they live in memory only.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, State};
use axum::response::Response;
use dunnage_core::report::Report;
use dunnage_core::wire::Dialect;
use dunnage_engine::context::Account;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Gateway;
use super::access::{Client, Identity};
use super::rejection::{Rejection, json};
use super::visit::Stamp;

const MOST_REPORTS: usize = 500;
/// The newest report is kept even if it is larger.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Reports(Mutex<Ring>);

#[derive(Default)]
struct Ring {
    newest_first: VecDeque<Arc<Kept>>,
    bytes: usize,
}

pub(super) struct Kept {
    pub(super) stamp: Stamp,
    author: Identity,
    account: Arc<Account>,
    bytes: usize,
}

impl Kept {
    /// It may have to be counted first, while another thread takes over the waiting requests.
    pub(super) fn report(&self) -> &Report {
        tokio::task::block_in_place(|| self.account.report())
    }

    /// Where no session is named, a conversation is known by its first message.
    pub(super) fn is_of_conversation(&self, other: &Self) -> bool {
        self.author
            .shares_session(&other.author)
            .unwrap_or(self.account.at_a_glance().opening == other.account.at_a_glance().opening)
    }
}

impl Reports {
    /// A report's texts are slices of the request's body, so it keeps all `body_bytes` alive.
    pub(super) fn keep(
        &self,
        stamp: Stamp,
        author: Identity,
        account: Arc<Account>,
        body_bytes: usize,
    ) {
        let bytes = match account.is_counted() {
            true => body_bytes + account.at_a_glance().decisions.bytes(),
            // It keeps the request's draft too.
            false => 2 * body_bytes,
        };
        let mut ring = self.ring();
        while (ring.newest_first.len() >= MOST_REPORTS || ring.bytes + bytes > MOST_BYTES)
            && let Some(oldest) = ring.newest_first.pop_back()
        {
            ring.bytes -= oldest.bytes;
        }
        ring.bytes += bytes;
        ring.newest_first.push_front(Arc::new(Kept { stamp, author, account, bytes }));
    }

    /// Newest first.
    pub(super) fn seen_by(&self, viewer: &Identity) -> Vec<Arc<Kept>> {
        let ring = self.ring();
        ring.newest_first.iter().filter(|kept| viewer.may_see(&kept.author)).cloned().collect()
    }

    pub(super) fn latest_of(&self, author: &Identity) -> Option<Arc<Kept>> {
        let ring = self.ring();
        let kept =
            ring.newest_first.iter().find(|kept| kept.author.shares_session(author) == Some(true));
        kept.cloned()
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn list(State(gateway): State<Arc<Gateway>>, client: Client) -> Response {
    let line = |kept: &Arc<Kept>| {
        let report = kept.report();
        json!({
            "id": kept.stamp.id.simple().to_string(),
            "time": kept.stamp.time,
            "session": kept.author.session.to_string(),
            "alias": report.alias,
            "tokensBefore": report.tokens_before,
            "tokens": report.tokens,
            "window": report.window,
        })
    };
    let lines: Value = gateway.reports.seen_by(&client.identity).iter().map(line).collect();
    json(200, lines.to_string())
}

/// Another client's report gets the same answer as one that never was.
pub(super) async fn one(
    State(gateway): State<Arc<Gateway>>,
    client: Client,
    Path(id): Path<String>,
) -> Response {
    let id = Uuid::try_parse(&id).ok();
    match gateway.reports.seen_by(&client.identity).iter().find(|kept| Some(kept.stamp.id) == id) {
        Some(kept) => json(200, json!(kept.report()).to_string()),
        None => Rejection::new(404, "UNKNOWN_REPORT", "no recent report of yours has this id")
            .response(Dialect::Chat),
    }
}
