//! `sessions list`, `show` and `search`.

use std::cmp::Reverse;

use comfy_table::{Table, presets};
use dunnage_core::rank::Index;
use dunnage_core::request::{Content, Part, Role};
use dunnage_engine::session::SessionKey;
use dunnage_engine::store::{Overview, Store, StoreError};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::json;

use super::{Wanted, no_such};
use crate::cli::Global;
use crate::terminal;

const EXCERPT_CHARS: usize = 200;

#[derive(Serialize)]
struct Listed {
    session: String,
    conversations: usize,
    messages: usize,
    updated: Timestamp,
}

#[derive(Serialize)]
struct Found {
    session: String,
    conversation: i64,
    /// Its place in the conversation, from 1.
    message: usize,
    time: Timestamp,
    speaker: &'static str,
    text: String,
}

pub(super) async fn list(global: &Global, store: &Store, wanted: &Wanted) -> anyhow::Result<()> {
    let conversations = conversations(store, wanted).await?;
    let sessions = conversations.chunk_by(|a, b| a.session == b.session).map(|of_one| Listed {
        session: of_one[0].session.to_string(),
        conversations: of_one.len(),
        messages: of_one.iter().map(|it| it.messages).sum(),
        updated: of_one.iter().map(|it| it.updated).fold(Timestamp::MIN, Timestamp::max),
    });
    let mut sessions: Vec<_> = sessions.collect();
    sessions.sort_by_key(|session| Reverse(session.updated));
    if global.json {
        return terminal::json(&sessions);
    }
    if sessions.is_empty() {
        terminal::note("No sessions are stored.");
        return Ok(());
    }
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header([
        "SESSION",
        "CONVERSATIONS",
        "MESSAGES",
        "UPDATED",
    ]);
    for Listed { session, conversations, messages, updated } in sessions {
        table.add_row([session, conversations.to_string(), messages.to_string(), local(updated)]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    Ok(terminal::line(table.trim_fmt())?)
}

pub(super) async fn show(
    global: &Global,
    store: &Store,
    session: SessionKey,
    number: Option<i64>,
) -> anyhow::Result<()> {
    let all = conversations(store, &Wanted::One(session.clone())).await?;
    let latest = all.last().ok_or_else(|| no_such(&session))?.conversation.number;
    let number = number.unwrap_or(latest);
    let Some(shown) = all.iter().find(|it| it.conversation.number == number) else {
        anyhow::bail!("the session '{session}' has conversations 1 to {latest}");
    };
    let messages = store.messages(&shown.conversation, 0).await?;
    if global.json {
        let session = session.to_string();
        return terminal::json(
            &json!({"session": session, "conversation": number, "messages": messages}),
        );
    }
    terminal::line(format_args!("{session}, conversation {number} of {latest}"))?;
    for (message, place) in messages.iter().zip(1..) {
        let (time, speaker) = (local(message.time), speaker(&message.content));
        let (alias, text) = (&message.alias, in_words(&message.content.parts));
        terminal::line(format_args!("\n#{place} {speaker} ({alias}, {time})\n{text}"))?;
    }
    Ok(())
}

pub(super) async fn search(
    global: &Global,
    store: &Store,
    wanted: &Wanted,
    query: &str,
    limit: usize,
) -> anyhow::Result<()> {
    let mut all = Vec::new();
    for Overview { session, conversation, .. } in conversations(store, wanted).await? {
        let messages = store.messages(&conversation, 0).await?;
        all.extend(messages.iter().zip(1..).map(|(stored, message)| Found {
            session: session.to_string(),
            conversation: conversation.number,
            message,
            time: stored.time,
            speaker: speaker(&stored.content),
            text: in_words(&stored.content.parts),
        }));
    }
    // Of equal matches, the newest leads.
    all.sort_by_key(|found| Reverse(found.time));
    let ranked = all.iter().map(|found| &found.text).collect::<Index>().search(query);
    let best: Vec<_> = ranked.iter().take(limit).map(|&(position, _)| &all[position]).collect();
    if global.json {
        return terminal::json(&best);
    }
    if best.is_empty() {
        terminal::note("No message matches.");
    }
    for Found { session, conversation, message, time, speaker, text } in best {
        let (time, excerpt) = (local(*time), excerpt(text, query));
        terminal::line(format_args!(
            "{session}, conversation {conversation}, #{message} {speaker} ({time})\n  {excerpt}"
        ))?;
    }
    Ok(())
}

async fn conversations(store: &Store, wanted: &Wanted) -> Result<Vec<Overview>, StoreError> {
    let mut conversations = store.conversations().await?;
    conversations.retain(|it| wanted.includes(Some(&it.session)));
    Ok(conversations)
}

fn speaker(content: &Content) -> &'static str {
    match content.role {
        Role::User if content.results().next().is_some() => "tool",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::System => "system",
    }
}

fn in_words(parts: &[Part]) -> String {
    let lines = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::Call(call) => Some(format!("{}({})", call.name, call.arguments)),
        Part::Result(result) => Some(in_words(&result.parts)),
        Part::Image(_) => Some("[image]".to_owned()),
        Part::Foreign { kind, .. } => Some(format!("[{kind}]")),
        Part::Reasoning(_) => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The sentence of `text` that matches best.
fn excerpt(text: &str, query: &str) -> String {
    let lines = text.split_inclusive(['\n', '。']);
    let sentences: Vec<_> = lines.flat_map(|line| line.split_inclusive(". ")).collect();
    let ranked = sentences.iter().collect::<Index>().search(query);
    let best = ranked.first().map_or(text, |&(position, _)| sentences[position]).trim();
    match best.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &best[..end]),
        None => best.to_owned(),
    }
}

fn local(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()
}
