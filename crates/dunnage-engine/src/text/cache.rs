//! Knowing by one `stat` that a file need not be read again.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_128;

use super::{TextError, read};

/// The coarsest clock among common file systems, FAT's.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// What `stat` said of a file or folder, or that it was absent. Take it before reading.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    facts: Option<Facts>,
    /// A file that has only just changed can change again without its times moving.
    settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Facts {
    len: u64,
    inode: u64,
    changed: SystemTime,
}

impl Stamp {
    pub fn take(path: &Path) -> Self {
        let facts = Facts::at(path);
        let age = |facts: Facts| facts.changed.elapsed().unwrap_or_else(|ahead| ahead.duration());
        Self { facts, settled: facts.is_none_or(|facts| age(facts) > CLOCK_TICK) }
    }

    /// The stamp as a number that can be stored. `None` if it cannot vouch for the file.
    pub fn fingerprint(&self) -> Option<u64> {
        self.settled.then(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(self.facts))
    }

    /// True only if `path` is certainly as it was when the stamp was taken.
    pub fn holds(&self, path: &Path) -> bool {
        self.settled && self.facts == Facts::at(path)
    }
}

impl Facts {
    fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata))
    }

    /// The change time, unlike the modification time, is one that `cp -p` cannot put back.
    fn of(metadata: &Metadata) -> Self {
        let since_epoch = Duration::from_secs(metadata.ctime().unsigned_abs())
            + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
        let changed = SystemTime::UNIX_EPOCH + since_epoch;
        Self { len: metadata.len(), inode: metadata.ino(), changed }
    }
}

/// Parsed files by path. A file is read only if it may have changed, and parsed only if it has.
#[derive(Debug)]
pub struct FileCache<T> {
    entries: Mutex<HashMap<PathBuf, Entry<T>>>,
}

#[derive(Debug)]
struct Entry<T> {
    stamp: Stamp,
    hash: u128,
    value: Arc<T>,
}

impl<T> FileCache<T> {
    pub fn get(&self, path: &Path, parse: impl FnOnce(String) -> T) -> Result<Arc<T>, TextError> {
        let known = self.entries().get(path).map(|old| (old.stamp, old.hash, old.value.clone()));
        if let Some((stamp, _, value)) = &known
            && stamp.holds(path)
        {
            return Ok(value.clone());
        }
        let stamp = Stamp::take(path);
        let text = read(path).inspect_err(|_| drop(self.entries().remove(path)))?;
        let hash = xxh3_128(text.as_bytes());
        let value = match known {
            Some((_, known_hash, value)) if known_hash == hash => value,
            _ => Arc::new(parse(text)),
        };
        self.entries().insert(path.to_owned(), Entry { stamp, hash, value: value.clone() });
        Ok(value)
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<PathBuf, Entry<T>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_of_the_same_size_in_the_same_instant_is_seen() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = FileCache::default();
        for text in ["one", "two", "six"] {
            fs::write(&file, text).unwrap();
            assert_eq!(*cache.get(file.path(), |text| text).unwrap(), text);
        }
    }

    #[test]
    fn an_unchanged_file_is_parsed_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = FileCache::default();
        cache.get(file.path(), |_| 1).unwrap();
        assert_eq!(*cache.get(file.path(), |_| 2).unwrap(), 1);
    }

    #[test]
    fn the_stamp_of_an_absent_file_holds_until_it_appears() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new");
        let stamp = Stamp::take(&path);
        assert!(stamp.holds(&path));
        fs::write(&path, "").unwrap();
        assert!(!stamp.holds(&path));
    }
}
