//! Each session is a sequence of conversations, and each conversation a list of messages.

use dunnage_core::request::Content;
use jiff::Timestamp;
use serde::Serialize;
use sqlx::AnyPool;
use uuid::Uuid;

use super::{Fault, Store, StoreError, now, time};
use crate::session::SessionKey;

const SCOPE_PREFIX: &str = "conversation:";

/// The messages of a session from one `/new` to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversation {
    /// Random, so that a session that is deleted and begun again inherits nothing.
    pub id: String,
    /// Its place in the session, from 1.
    pub number: i64,
}

impl Conversation {
    /// The scope of its epochs and summaries, which last as long as it does.
    pub fn scope(&self) -> String {
        format!("{SCOPE_PREFIX}{}", self.id)
    }

    /// The id of the conversation that `scope` belongs to, unless it is one of the gateway's.
    pub(super) fn id_in(scope: &str) -> Option<&str> {
        scope.strip_prefix(SCOPE_PREFIX)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StoredMessage {
    /// When its turn ended.
    pub time: Timestamp,
    /// The alias that the turn was held with.
    pub alias: String,
    #[serde(flatten)]
    pub content: Content,
}

/// A conversation as a listing shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Overview {
    pub session: SessionKey,
    pub conversation: Conversation,
    pub messages: usize,
    pub updated: Timestamp,
}

impl Store {
    /// The session's latest conversation, if it has one. This writes nothing.
    pub async fn current(&self, session: &SessionKey) -> Result<Option<Conversation>, StoreError> {
        self.read(|pool| latest(pool, session)).await
    }

    /// The session's latest conversation, which is started if there is none.
    pub async fn resume(&self, session: &SessionKey) -> Result<Conversation, StoreError> {
        self.write(|pool| async move {
            match latest(pool, session).await? {
                Some(conversation) => Ok(conversation),
                None => start_numbered(pool, session, 1).await,
            }
        })
        .await
    }

    /// Starts an empty conversation. The earlier ones stay stored.
    pub async fn start(&self, session: &SessionKey) -> Result<Conversation, StoreError> {
        self.write(|pool| async move {
            let last = latest(pool, session).await?.map_or(0, |last| last.number);
            start_numbered(pool, session, last + 1).await
        })
        .await
    }

    /// Adds a finished turn, whole, after whatever the conversation holds by now.
    pub async fn append(
        &self,
        conversation: &Conversation,
        alias: &str,
        turn: &[Content],
    ) -> Result<(), StoreError> {
        const APPEND: &str = "
            INSERT INTO turns (conversation, start, finish, stored_at, alias, messages)
            SELECT $1, size, size + $2, $3, $4, $5 FROM (SELECT COALESCE(
                (SELECT finish FROM turns WHERE conversation = $1 ORDER BY start DESC LIMIT 1), 0
            ) AS size) AS so_far
            WHERE TRUE ON CONFLICT DO NOTHING";
        if turn.is_empty() {
            return Ok(());
        }
        self.write(|pool| async move {
            let messages = serde_json::to_string(turn).map_err(Fault::damaged)?;
            // Nothing is inserted only when another process has just taken the place.
            loop {
                let append = sqlx::query(APPEND).bind(&conversation.id).bind(turn.len() as i64);
                let append = append.bind(now()).bind(alias).bind(&messages);
                if append.execute(pool).await?.rows_affected() > 0 {
                    return Ok(());
                }
            }
        })
        .await
    }

    /// The conversation's messages, without the first `after`.
    pub async fn messages(
        &self,
        conversation: &Conversation,
        after: usize,
    ) -> Result<Vec<StoredMessage>, StoreError> {
        const TURNS: &str = "
            SELECT start, stored_at, alias, messages FROM turns
            WHERE conversation = $1 AND finish > $2
              AND start >= (SELECT MAX(start) FROM turns WHERE conversation = $1 AND start <= $2)
            ORDER BY start";
        self.read(|pool| async move {
            let turns = sqlx::query_as::<_, (i64, i64, String, String)>(TURNS);
            let turns = turns.bind(&conversation.id).bind(after as i64).fetch_all(pool).await?;
            let mut messages = Vec::new();
            for (start, stored_at, alias, turn) in turns {
                let time = time(stored_at)?;
                let turn: Vec<Content> = serde_json::from_str(&turn).map_err(Fault::damaged)?;
                let unseen = turn.into_iter().skip(after.saturating_sub(start as usize));
                messages.extend(unseen.map(|content| StoredMessage {
                    time,
                    alias: alias.clone(),
                    content,
                }));
            }
            Ok(messages)
        })
        .await
    }

    /// Every conversation, those of one session together and in order.
    pub async fn conversations(&self) -> Result<Vec<Overview>, StoreError> {
        const ALL: &str = "
            SELECT session, id, number, COALESCE(finish, 0), COALESCE(stored_at, started_at)
            FROM conversations LEFT JOIN turns ON conversation = id
                AND start = (SELECT MAX(start) FROM turns WHERE conversation = id)
            ORDER BY session, number";
        self.read(|pool| async move {
            let rows = sqlx::query_as::<_, (String, String, i64, i64, i64)>(ALL).fetch_all(pool);
            let overviews = rows.await?.into_iter().map(|(key, id, number, messages, updated)| {
                Ok(Overview {
                    session: SessionKey::parse(Some(&key), None).map_err(Fault::damaged)?,
                    conversation: Conversation { id, number },
                    messages: messages as usize,
                    updated: time(updated)?,
                })
            });
            overviews.collect()
        })
        .await
    }

    /// Erases a session with all that was derived from it, and says how many conversations it had.
    pub async fn delete(&self, session: &SessionKey) -> Result<u64, StoreError> {
        self.read(|pool| async move {
            let delete = sqlx::query("DELETE FROM conversations WHERE session = $1");
            let deleted = delete.bind(session.to_string()).execute(pool).await?;
            self.backend.erase_deleted(pool).await?;
            Ok(deleted.rows_affected())
        })
        .await
    }
}

async fn latest(pool: &AnyPool, session: &SessionKey) -> Result<Option<Conversation>, Fault> {
    const LATEST: &str =
        "SELECT id, number FROM conversations WHERE session = $1 ORDER BY number DESC LIMIT 1";
    let row = sqlx::query_as(LATEST).bind(session.to_string()).fetch_optional(pool).await?;
    Ok(row.map(|(id, number)| Conversation { id, number }))
}

/// Two processes that start the same conversation at once both get the one that was stored.
async fn start_numbered(
    pool: &AnyPool,
    session: &SessionKey,
    number: i64,
) -> Result<Conversation, Fault> {
    let insert = sqlx::query(INSERT_CONVERSATION).bind(Uuid::new_v4().to_string());
    insert.bind(session.to_string()).bind(number).bind(now()).execute(pool).await?;
    latest(pool, session).await?.ok_or(Fault::Deleted)
}

pub(super) const INSERT_CONVERSATION: &str = "
    INSERT INTO conversations (id, session, number, started_at) VALUES ($1, $2, $3, $4)
    ON CONFLICT DO NOTHING";
