//! Results remembered by their input. A client sends the same prompt and history with every
//! request, so nearly all the work of a fit has been done before.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use quick_cache::sync::Cache;
use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_secret};

/// Remembers by a hash of the input, so that the input itself is not kept. Only for values that
/// hold no text: a collision may then cost a wrong count, but can show nobody another's words.
pub(crate) struct Memo<T>(Cache<[u8; 16], T>);

impl<T: Clone> Memo<T> {
    pub(crate) fn new(entries: usize) -> Self {
        Self(Cache::new(entries))
    }

    pub(crate) fn get(&self, input: &[u8], compute: impl FnOnce() -> T) -> T {
        // Unknown to clients, so that they cannot prepare collisions.
        static SECRET: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let random = RandomState::new();
            (0..24).flat_map(|word: u8| random.hash_one(word).to_le_bytes()).collect()
        });
        let key = xxh3_128_with_secret(input, &SECRET).to_le_bytes();
        self.0.get(&key).unwrap_or_else(|| {
            let value = compute();
            self.0.insert(key, value.clone());
            value
        })
    }
}

/// A hash that is the same in every process, for what is stored.
pub(crate) fn fingerprint(value: &impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}
