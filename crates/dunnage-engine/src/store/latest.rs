//! The deepest row of each of a gateway's conversations, so that a turn need not wait for SQLite.
//!
//! Replicas share PostgreSQL, and an agent's conversation may go on in another process, so their
//! rows are never kept here.

use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::{Cache, EntryAction, EntryResult};

use super::{Derived, Fault};

const REMEMBERED_BYTES: u64 = 4 << 20;
/// What an entry takes besides its text.
const ENTRY_BYTES: u64 = 256;

/// By series. `None` if it has no rows.
pub(super) struct Latest(Cache<String, Option<Derived>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<String, Option<Derived>> for BySize {
    fn weight(&self, _: &String, row: &Option<Derived>) -> u64 {
        ENTRY_BYTES + row.as_ref().map_or(0, |row| row.text.len() as u64)
    }
}

/// A write that is under way. Unless it is [done](Writing::done), it may or may not have happened.
pub(super) struct Writing<'a> {
    latest: &'a Latest,
    series: &'a str,
    is_noted: bool,
}

impl Latest {
    pub(super) fn new() -> Self {
        Self(Cache::with_weighter(1_000, REMEMBERED_BYTES, BySize))
    }

    pub(super) async fn get(
        &self,
        series: &str,
        query: impl Future<Output = Result<Option<Derived>, Fault>>,
    ) -> Result<Option<Derived>, Fault> {
        self.0.get_or_insert_async(series, query).await
    }

    pub(super) fn writing<'a>(&'a self, series: &'a str) -> Writing<'a> {
        Writing { latest: self, series, is_noted: false }
    }

    pub(super) fn forget_all(&self) {
        self.0.clear();
    }
}

impl Writing<'_> {
    pub(super) fn done(mut self, row: &Derived) {
        let order = |row: &Derived| (row.depth, row.revision);
        let noted = self.latest.0.entry(self.series, Some(Duration::ZERO), |_, known| {
            if known.as_ref().is_none_or(|known| order(known) <= order(row)) {
                *known = Some(row.clone());
            }
            EntryAction::Retain(())
        });
        self.is_noted = matches!(noted, EntryResult::Retained(()));
    }
}

impl Drop for Writing<'_> {
    /// This also turns away the answer to a query that began before the write.
    fn drop(&mut self) {
        if !self.is_noted {
            self.latest.0.remove(self.series);
        }
    }
}
