//! A store as JSON Lines, for backups and for moving between SQLite and PostgreSQL.

use std::collections::HashSet;
use std::io::BufRead;

use dunnage_core::json::Json;
use dunnage_core::request::Content;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::AnyConnection;

use super::derived::Series;
use super::migrate::FORMAT;
use super::transcript::INSERT_CONVERSATION;
use super::{Derived, Fault, Store, StoreError, time};
use crate::session::SessionKey;

/// One line of an export.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Record {
    /// The first line.
    Dunnage {
        format: i64,
    },
    Conversation {
        id: String,
        session: String,
        number: i64,
        time: Timestamp,
    },
    Turn {
        conversation: String,
        start: i64,
        time: Timestamp,
        alias: String,
        messages: Json,
    },
    Derived {
        of: Series,
        time: Timestamp,
        row: Derived,
    },
    /// The last line, without which the export was cut short.
    End {},
}

/// How many rows an import added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub conversations: u64,
    pub turns: u64,
    pub derived: u64,
}

impl Store {
    /// Hands over the store as it is at one moment, a line at a time: the sessions that `wanted`
    /// accepts and, if it accepts `None`, the gateway's rows.
    pub async fn export(
        &self,
        wanted: impl Fn(Option<&SessionKey>) -> bool,
        mut line: impl FnMut(&str),
    ) -> Result<(), StoreError> {
        let mut emit = |record: Record| {
            line(&serde_json::to_string(&record).map_err(Fault::damaged)?);
            Ok(())
        };
        let failed = |fault| StoreError::new(&self.backend, fault);
        emit(Record::Dunnage { format: FORMAT }).map_err(failed)?;
        self.read(|pool| async {
            let mut snapshot = pool.begin_with(self.backend.begin_snapshot()).await?;
            export_rows(&mut snapshot, wanted, &mut emit).await
        })
        .await?;
        emit(Record::End {}).map_err(failed)
    }

    /// Adds what an export holds and the store does not: all of it or, on any error, none.
    pub async fn import(&self, export: impl BufRead) -> Result<Imported, StoreError> {
        self.write(|pool| async move {
            let mut transaction = pool.begin_with(self.backend.begin_alone()).await?;
            let mut imported = Imported::default();
            let mut ended = false;
            let mut line = 0;
            for text in export.lines() {
                line += 1;
                let refuse = |problem: String| Fault::Import { line, problem };
                let text = text.map_err(|error| refuse(error.to_string()))?;
                let text = text.trim_start_matches('\u{feff}').trim();
                if text.is_empty() {
                    continue;
                }
                let record = serde_json::from_str(text).map_err(|error| {
                    refuse(format!("not a line that `sessions export` writes ({error})"))
                })?;
                ended = matches!(record, Record::End {});
                import_record(&mut transaction, record, &mut imported, refuse).await?;
            }
            if !ended {
                return Err(Fault::Import { line, problem: "the export is cut short".into() });
            }
            transaction.commit().await?;
            Ok(imported)
        })
        .await
    }
}

async fn export_rows(
    snapshot: &mut AnyConnection,
    wanted: impl Fn(Option<&SessionKey>) -> bool,
    mut emit: impl FnMut(Record) -> Result<(), Fault>,
) -> Result<(), Fault> {
    const CONVERSATIONS: &str = "SELECT id, session, number, started_at FROM conversations
        ORDER BY started_at, number, id";
    const TURNS: &str = "SELECT start, stored_at, alias, messages FROM turns
        WHERE conversation = $1 ORDER BY start";
    const DERIVED: &str = "SELECT series, conversation, stored_at, depth, anchor, revision, text
        FROM derived";

    let mut exported = HashSet::new();
    let conversations: Vec<(String, String, i64, i64)> =
        sqlx::query_as(CONVERSATIONS).fetch_all(&mut *snapshot).await?;
    for (id, session, number, started_at) in conversations {
        if !wanted(Some(&SessionKey::parse(Some(&session), None).map_err(Fault::damaged)?)) {
            continue;
        }
        emit(Record::Conversation { id: id.clone(), session, number, time: time(started_at)? })?;
        let mut turns =
            sqlx::query_as::<_, (_, _, _, String)>(TURNS).bind(&id).fetch(&mut *snapshot);
        while let Some((start, stored_at, alias, messages)) = turns.try_next().await? {
            // A provider's own JSON is stored as it came, and may have line breaks between tokens.
            let messages = messages.replace(['\n', '\r'], " ");
            let messages = serde_json::from_str(&messages).map_err(Fault::damaged)?;
            let conversation = id.clone();
            emit(Record::Turn { conversation, start, time: time(stored_at)?, alias, messages })?;
        }
        exported.insert(id.clone());
    }

    let mut rows = sqlx::query_as(DERIVED).fetch(snapshot);
    while let Some((series, conversation, stored_at, depth, anchor, revision, text)) =
        rows.try_next().await?
    {
        let of = Series { series, conversation };
        if of.conversation.as_ref().map_or_else(|| wanted(None), |id| exported.contains(id)) {
            let row = Derived::from_columns((depth, anchor, revision, text))?;
            emit(Record::Derived { of, time: time(stored_at)?, row })?;
        }
    }
    Ok(())
}

/// A row that the store already has is passed over. One that contradicts it is refused.
async fn import_record(
    store: &mut AnyConnection,
    record: Record,
    imported: &mut Imported,
    refuse: impl Fn(String) -> Fault,
) -> Result<(), Fault> {
    const CONVERSATION_AT: &str = "SELECT id FROM conversations WHERE session = $1 AND number = $2";
    const INSERT_TURN: &str = "
        INSERT INTO turns (conversation, start, finish, stored_at, alias, messages)
        SELECT id, $2, $3, $4, $5, $6 FROM conversations WHERE id = $1 AND $2 = COALESCE(
            (SELECT finish FROM turns WHERE conversation = $1 ORDER BY start DESC LIMIT 1), 0
        )";
    const TURN_AT: &str = "SELECT messages FROM turns WHERE conversation = $1 AND start = $2";

    match record {
        Record::Dunnage { format } if format > FORMAT => {
            return Err(refuse(format!("a newer Dunnage wrote this export (format {format})")));
        }
        Record::Dunnage { .. } | Record::End {} => {}
        Record::Conversation { id, session, number, time } => {
            let session = SessionKey::parse(Some(&session), None)
                .map_err(|error| refuse(error.to_string()))?
                .to_string();
            let insert = sqlx::query(INSERT_CONVERSATION).bind(&id).bind(&session).bind(number);
            let added = insert.bind(time.as_millisecond()).execute(&mut *store).await?;
            imported.conversations += added.rows_affected();
            let stored = sqlx::query_scalar(CONVERSATION_AT).bind(&session).bind(number);
            if stored.fetch_optional(store).await? != Some(id) {
                return Err(refuse(format!(
                    "the session {session} already has other conversations here. Export and \
                     delete it first, or import into an empty store"
                )));
            }
        }
        Record::Turn { conversation, start, time, alias, messages } => {
            let turn: Vec<Content> = messages.parse().map_err(|error| refuse(error.to_string()))?;
            let messages = messages.to_string();
            let finish = start.saturating_add(turn.len() as i64);
            let insert = sqlx::query(INSERT_TURN).bind(&conversation).bind(start).bind(finish);
            let insert = insert.bind(time.as_millisecond()).bind(alias).bind(&messages);
            imported.turns += insert.execute(&mut *store).await?.rows_affected();
            let stored = sqlx::query_scalar::<_, String>(TURN_AT).bind(conversation).bind(start);
            if !stored.fetch_optional(store).await?.is_some_and(|it| same_json(&it, &messages)) {
                return Err(refuse("this turn does not continue its conversation here".into()));
            }
        }
        Record::Derived { of, time, row } => {
            imported.derived += u64::from(of.insert(store, &row, time.as_millisecond()).await?);
        }
    }
    Ok(())
}

/// On its way here an export may have been spaced or escaped differently.
fn same_json(a: &str, b: &str) -> bool {
    let value = |text| serde_json::from_str::<Value>(text).ok();
    a == b || value(a).is_some_and(|a| Some(a) == value(b))
}
