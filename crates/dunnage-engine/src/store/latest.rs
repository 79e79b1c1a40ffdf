//! The deepest row of each of a gateway's conversations, so that a turn need not wait for SQLite.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::{Cache, EntryAction, EntryResult};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{FlockType, fcntl_getlk};

use super::{Derived, Fault};
use crate::owner_only;

const REMEMBERED_BYTES: u64 = 4 << 20;
/// What an entry takes besides its text.
const ENTRY_BYTES: u64 = 256;

pub(super) struct Latest {
    /// By series. `None` if it has no rows.
    rows: Cache<String, Option<Derived>, BySize>,
    /// Each gateway that uses the store holds a shared lock on this file, and so can see the others.
    lock_file: PathBuf,
    lock: OnceLock<io::Result<File>>,
}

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
    pub(super) fn new(data_dir: &Path) -> Self {
        Self {
            rows: Cache::with_weighter(1_000, REMEMBERED_BYTES, BySize),
            lock_file: data_dir.join("gateways.lock"),
            lock: OnceLock::new(),
        }
    }

    /// False while another gateway may be writing rows. To be asked before every read and write.
    pub(super) fn is_valid(&self) -> bool {
        let lock = self.lock.get_or_init(|| {
            let file = owner_only::open_file(&self.lock_file)?;
            fcntl_lock(&file, FlockOperation::NonBlockingLockShared)?;
            Ok(file)
        });
        let others = lock.as_ref().map(|file| fcntl_getlk(file, &FlockType::WriteLock.into()));
        let is_alone = matches!(others, Ok(Ok(None)));
        if !is_alone {
            self.forget_all();
        }
        is_alone
    }

    pub(super) async fn get(
        &self,
        series: &str,
        query: impl Future<Output = Result<Option<Derived>, Fault>>,
    ) -> Result<Option<Derived>, Fault> {
        self.rows.get_or_insert_async(series, query).await
    }

    pub(super) fn writing<'a>(&'a self, series: &'a str) -> Writing<'a> {
        Writing { latest: self, series, is_noted: false }
    }

    pub(super) fn forget_all(&self) {
        self.rows.clear();
    }
}

impl Writing<'_> {
    pub(super) fn done(mut self, row: &Derived) {
        let order = |row: &Derived| (row.depth, row.revision);
        let noted = self.latest.rows.entry(self.series, Some(Duration::ZERO), |_, known| {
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
            self.latest.rows.remove(self.series);
        }
    }
}
