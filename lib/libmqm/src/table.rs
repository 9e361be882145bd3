//! The things that handles stand for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const SHARDS: usize = 64;

/// A map whose neighbouring handles have different locks, so that threads with a connection each
/// do not meet here.
pub struct Table<T>([Shard<T>; SHARDS]);

/// One to a cache line.
#[repr(align(64))]
struct Shard<T>(Mutex<BTreeMap<i64, Arc<T>>>);

impl<T> Shard<T> {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<i64, Arc<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Shard(Mutex::default())))
    }
}

impl<T> Table<T> {
    pub fn get(&self, handle: i64) -> Option<Arc<T>> {
        self.shard(handle).lock().get(&handle).cloned()
    }

    pub fn insert(&self, handle: i64, value: T) {
        self.shard(handle).lock().insert(handle, Arc::new(value));
    }

    pub fn remove(&self, handle: i64) -> Option<Arc<T>> {
        self.shard(handle).lock().remove(&handle)
    }

    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.0.iter().for_each(|shard| shard.lock().retain(|_, value| keep(value)));
    }

    pub fn values(&self) -> Vec<Arc<T>> {
        self.0.iter().flat_map(|shard| Vec::from_iter(shard.lock().values().cloned())).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|shard| shard.lock().is_empty())
    }

    fn shard(&self, handle: i64) -> &Shard<T> {
        &self.0[usize::from(handle.to_le_bytes()[0]) % SHARDS]
    }
}
