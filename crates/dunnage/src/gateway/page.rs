//! The inspector's page, for the recent requests that a client may see.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, X_FRAME_OPTIONS};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use dunnage_core::wire::Dialect;
use uuid::Uuid;

use super::access::Client;
use super::rejection::Rejection;
use super::reports::Kept;
use super::{Gateway, Role};
use crate::inspector::{Listed, MOST_TURNS, Page};

const MOST_RECENT: usize = 50;

const OBSERVING: &str = "The gateway is only observing. Requests went on unchanged, and this is what a fit would have sent.";
const WITHOUT_KEY: &str =
    "Requests that were sent with the owner's key are not shown. To see them, open /sign-in.";
const UNKNOWN: &str =
    "No recent report of yours has this id. Reports are kept in memory, and the oldest make way.\n";

/// The newest report, or the one that `?report=ID` names.
pub(super) async fn show(
    State(gateway): State<Arc<Gateway>>,
    client: Client,
    uri: Uri,
) -> Response {
    let visible = gateway.reports.seen_by(&client.identity);
    let mut parameters = uri.query().unwrap_or_default().split('&');
    let shown = match parameters.find_map(|pair| pair.strip_prefix("report=")).map(Uuid::try_parse)
    {
        None => visible.first().cloned(),
        Some(id) => match visible.iter().find(|kept| Ok(kept.stamp.id) == id) {
            Some(kept) => Some(kept.clone()),
            None => return (StatusCode::NOT_FOUND, UNKNOWN).into_response(),
        },
    };
    let has_owner = client.engine.config().settings.gateway.owner_key.is_some();
    let notes = [
        (gateway.role == Role::Observe).then_some(OBSERVING),
        (has_owner && !client.identity.has_key()).then_some(WITHOUT_KEY),
    ];
    // Reading a long conversation's text takes long enough to hold up other clients' replies.
    let page = tokio::task::spawn_blocking(move || {
        let mut page = Page { notes: notes.into_iter().flatten().collect(), ..Page::default() };
        page.recent = visible.iter().take(MOST_RECENT).map(listed).collect();
        if let Some(shown) = &shown {
            let turns = visible.iter().filter(|kept| kept.is_of_conversation(shown));
            page.turns = turns.take(MOST_TURNS).map(listed).collect();
            page.turns.reverse();
            page.reports.push(shown.report());
        }
        page.html()
    });
    match page.await {
        Ok(html) => {
            ([(CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY")], Html(html)).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A browser sends a key only once it has been refused, which an open gateway never does.
pub(super) async fn sign_in(client: Client) -> Response {
    match client.identity.has_key() {
        true => Redirect::to("./").into_response(),
        false => Rejection::new(401, "UNAUTHORIZED", "give a key as the password")
            .response(Dialect::Chat),
    }
}

fn listed(kept: &Arc<Kept>) -> Listed<'_> {
    let link = format!("?report={}", kept.stamp.id.simple());
    Listed { report: kept.report(), time: Some(kept.stamp.time), link: Some(link) }
}
