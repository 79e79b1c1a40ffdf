//! Epochs and summaries: text that holds for any history which begins with the same messages.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::{AnyExecutor, AnyPool};

use super::{Backend, Conversation, Fault, Latest, Store, StoreError, now};

const MILLISECONDS_A_DAY: i64 = 24 * 60 * 60 * 1000;

/// How many anchors one query looks up.
const BATCH: usize = 64;

/// An epoch or a summary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derived {
    /// How many messages it covers.
    pub depth: usize,
    /// The chain hash of those messages.
    pub anchor: String,
    /// Orders the rows that follow one another at one anchor.
    pub revision: u32,
    pub text: String,
}

pub(super) type Columns = (i64, String, i64, Vec<u8>);

impl Derived {
    pub(super) fn from_columns((depth, anchor, revision, text): Columns) -> Result<Self, Fault> {
        Ok(Self {
            depth: depth.try_into().map_err(Fault::damaged)?,
            anchor,
            revision: revision.try_into().map_err(Fault::damaged)?,
            text: String::from_utf8(text).map_err(Fault::damaged)?,
        })
    }
}

/// The rows of one kind, scope and lineage.
#[derive(Serialize, Deserialize)]
pub(super) struct Series {
    /// A digest, so that a scope of any length fits an index and is not itself stored. It is a
    /// cryptographic one since clients choose part of their scope.
    pub(super) series: String,
    pub(super) conversation: Option<String>,
}

impl Series {
    fn new(kind: &str, scope: &str, lineage: &str) -> Self {
        let mut digest = Sha256::new();
        for part in [kind, scope, lineage] {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self {
            series: BASE64_STANDARD_NO_PAD.encode(digest.finalize()),
            conversation: Conversation::id_in(scope).map(str::to_owned),
        }
    }

    /// Whether the row was new.
    pub(super) async fn insert(
        &self,
        executor: impl AnyExecutor<'_>,
        row: &Derived,
        stored_at: i64,
    ) -> Result<bool, Fault> {
        const INSERT: &str = "
            INSERT INTO derived (series, anchor, revision, depth, conversation, stored_at, text)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
        let insert = sqlx::query(INSERT)
            .bind(&self.series)
            .bind(&row.anchor)
            .bind(i64::from(row.revision))
            .bind(row.depth as i64)
            .bind(self.conversation.clone())
            .bind(stored_at)
            .bind(row.text.as_bytes());
        Ok(insert.execute(executor).await?.rows_affected() > 0)
    }

    async fn save(&self, pool: &AnyPool, row: Derived) -> Result<Derived, Fault> {
        const WINNER: &str = "
            SELECT depth, anchor, revision, text FROM derived
            WHERE series = $1 AND anchor = $2 AND revision = $3";
        if self.insert(pool, &row, now()).await? {
            return Ok(row);
        }
        let winner = sqlx::query_as(WINNER).bind(&self.series).bind(row.anchor);
        Derived::from_columns(winner.bind(i64::from(row.revision)).fetch_one(pool).await?)
    }

    async fn deepest(&self, pool: &AnyPool, reach: i64) -> Result<Option<Derived>, Fault> {
        const DEEPEST: &str = "
            SELECT depth, anchor, revision, text FROM derived WHERE series = $1 AND depth <= $2
            ORDER BY depth DESC, revision DESC LIMIT 1";
        let deepest = sqlx::query_as(DEEPEST).bind(&self.series).bind(reach);
        deepest.fetch_optional(pool).await?.map(Derived::from_columns).transpose()
    }

    /// The deepest row is nearly always the one wanted. When it is another branch's, the history's
    /// own anchors are looked up, so the cost never depends on how many branches there are.
    async fn find(
        &self,
        pool: &AnyPool,
        latest: Option<&Latest>,
        mut reach: usize,
        anchor_at: impl Fn(usize) -> String,
    ) -> Result<Option<Derived>, Fault> {
        // `+ 0` keeps the planner from walking the index of depths through every branch.
        static AMONG: LazyLock<String> = LazyLock::new(|| {
            let anchors: Vec<_> = (0..BATCH).map(|n| format!("${}", n + 2)).collect();
            format!(
                "SELECT depth, anchor, revision, text FROM derived
                 WHERE series = $1 AND anchor IN ({})
                 ORDER BY depth + 0 DESC, revision DESC LIMIT 1",
                anchors.join(", ")
            )
        });
        if let Some(latest) = latest {
            let row = latest
                .get(&self.series, async { Box::pin(self.deepest(pool, i64::MAX)).await })
                .await?;
            if row
                .as_ref()
                .is_none_or(|row| row.depth <= reach && row.anchor == anchor_at(row.depth))
            {
                return Ok(row);
            }
        }
        loop {
            let Some(deepest) = self.deepest(pool, reach as i64).await? else { return Ok(None) };
            if deepest.anchor == anchor_at(deepest.depth) {
                return Ok(Some(deepest));
            }
            let mut among = sqlx::query_as(AMONG.as_str()).bind(&self.series);
            for back in 0..BATCH {
                among = among.bind(anchor_at(deepest.depth.saturating_sub(back)));
            }
            match (among.fetch_optional(pool).await?, deepest.depth.checked_sub(BATCH)) {
                (None, Some(shallower)) => reach = shallower,
                (found, _) => return found.map(Derived::from_columns).transpose(),
            }
        }
    }
}

impl Store {
    /// Stores an epoch unless its anchor and revision are taken, and returns the one that won.
    pub async fn save_epoch(
        &self,
        scope: &str,
        lineage: &str,
        epoch: Derived,
    ) -> Result<Derived, StoreError> {
        self.save(Series::new("epoch", scope, lineage), epoch).await
    }

    /// The deepest epoch of a history of `length` messages, at its highest revision.
    /// `anchor_at(n)` is the chain hash of the first `n` of them, for `n` up to `length`.
    pub async fn find_epoch(
        &self,
        scope: &str,
        lineage: &str,
        length: usize,
        anchor_at: impl Fn(usize) -> String,
    ) -> Result<Option<Derived>, StoreError> {
        self.find(Series::new("epoch", scope, lineage), length, anchor_at).await
    }

    /// As [`Store::save_epoch`], for a summary.
    pub async fn save_summary(
        &self,
        scope: &str,
        lineage: &str,
        summary: Derived,
    ) -> Result<Derived, StoreError> {
        self.save(Series::new("summary", scope, lineage), summary).await
    }

    /// As [`Store::find_epoch`], for a summary.
    pub async fn find_summary(
        &self,
        scope: &str,
        lineage: &str,
        length: usize,
        anchor_at: impl Fn(usize) -> String,
    ) -> Result<Option<Derived>, StoreError> {
        self.find(Series::new("summary", scope, lineage), length, anchor_at).await
    }

    /// Writes a row and takes it back, since a store that is full can still be read.
    pub(crate) async fn ping(&self) -> Result<(), StoreError> {
        let series = Series::new("ping", "", "");
        let row = Derived { depth: 0, anchor: String::new(), revision: 0, text: String::new() };
        self.write(|pool| async {
            let mut transaction = pool.begin().await?;
            series.insert(&mut *transaction, &row, now()).await?;
            let delete = sqlx::query("DELETE FROM derived WHERE series = $1").bind(&series.series);
            delete.execute(&mut *transaction).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    async fn save(&self, series: Series, row: Derived) -> Result<Derived, StoreError> {
        self.write(|pool| async {
            let writing = self.latest_for(&series).map(|latest| latest.writing(&series.series));
            let winner = series.save(pool, row).await?;
            writing.into_iter().for_each(|writing| writing.done(&winner));
            Ok(winner)
        })
        .await
    }

    async fn find(
        &self,
        series: Series,
        length: usize,
        anchor_at: impl Fn(usize) -> String,
    ) -> Result<Option<Derived>, StoreError> {
        self.read(|pool| series.find(pool, self.latest_for(&series), length, anchor_at)).await
    }

    /// Replicas share PostgreSQL, and an agent's conversation may go on in any process.
    fn latest_for(&self, series: &Series) -> Option<&Latest> {
        let is_local = series.conversation.is_none() && matches!(*self.backend, Backend::Sqlite(_));
        (is_local && self.latest.is_valid()).then_some(&self.latest)
    }

    /// Erases the gateway's rows that are `keep_days` old, and says how many there were.
    pub async fn expire(&self, keep_days: u32) -> Result<u64, StoreError> {
        const EXPIRE: &str = "DELETE FROM derived WHERE conversation IS NULL AND stored_at <= $1";
        self.read(|pool| async move {
            let cutoff = now() - i64::from(keep_days) * MILLISECONDS_A_DAY;
            let expired = sqlx::query(EXPIRE).bind(cutoff).execute(pool).await?.rows_affected();
            if expired > 0 {
                self.latest.forget_all();
                self.backend.erase_deleted(pool).await?;
            }
            Ok(expired)
        })
        .await
    }
}
