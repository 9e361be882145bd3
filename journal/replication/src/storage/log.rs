//! Raft's log and vote. openraft waits for each write anyway, so they are made on its thread.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use journal::store::{Batch, Key, Options, Result};
use openraft::storage::{LogFlushed, RaftLogStorage};
use openraft::{EntryPayload, LogState, RaftLogReader};
use tokio::sync::watch;

use super::{Bookmark, Store, decode, encode, for_raft, lock, read};
use crate::raft::{Entry, LogId, StorageError, Types, Vote};

const VOTE: Key = Key { kind: 1, id: 0 };
const PURGED: Key = Key { kind: 1, id: 1 };
/// The id is the entry's index, and below it the 32-bit number of a piece.
const ENTRIES: u8 = 2;
const PIECE_BYTES: usize = 64 << 20;

/// An entry may have a block of the disk to itself.
const ENTRY_BYTES_MIN: u64 = 4096;
/// Direct writes leave nothing in the page cache.
const RECENT_BYTES: u64 = 8 << 20;
const SENT_BYTES: u64 = 1 << 20;
/// openraft holds what is committed in memory until it has been applied.
const UNAPPLIED_BYTES_MAX: u64 = 16 << 20;

#[derive(Clone)]
pub struct Log {
    entries: Arc<Mutex<Entries>>,
    applied: watch::Receiver<u64>,
    committed: u64,
    /// The store's, for those who must not wait for its lock.
    room_bytes: Arc<AtomicU64>,
}

struct Entries {
    path: PathBuf,
    store: Store,
    batch: Batch,
    vote: Option<Vote>,
    purged: Option<LogId>,
    /// By index, the size of every entry.
    bytes: BTreeMap<u64, u64>,
    recent: BTreeMap<u64, Entry>,
    recent_bytes: u64,
}

fn piece_key(index: u64, piece: u64) -> Key {
    Key { kind: ENTRIES, id: u128::from(index) << 32 | u128::from(piece) }
}

impl Log {
    pub(super) fn open(
        path: &Path,
        mark: &Bookmark,
        applied: watch::Receiver<u64>,
    ) -> Result<Self> {
        let mut store = mark.open(path, Options::default())?;
        let (mut bytes, mut last) = (BTreeMap::new(), PURGED);
        while let Some(key) = store.key_after(Some(last)) {
            let index = u64::try_from(key.id >> 32).unwrap_or(u64::MAX);
            *bytes.entry(index).or_default() += store.value_bytes(key).max(ENTRY_BYTES_MIN);
            last = key;
        }
        let room_bytes = Arc::new(AtomicU64::new(store.room()));
        let entries = Entries {
            vote: read(&mut store, VOTE, path)?,
            purged: read(&mut store, PURGED, path)?,
            path: path.to_owned(),
            store,
            batch: Batch::new(),
            bytes,
            recent: BTreeMap::new(),
            recent_bytes: 0,
        };
        Ok(Self { entries: Arc::new(Mutex::new(entries)), applied, committed: 0, room_bytes })
    }

    /// Keeps openraft from leading again without an election. A log that has been through a power
    /// cut or a copy may lack entries that the others have from it in the same term.
    pub fn forget_winning(&self, own_id: u64) {
        let mut entries = lock(&self.entries);
        if let Some(vote) = entries.vote.as_mut().filter(|it| it.leader_id.node_id == own_id) {
            vote.committed = false;
        }
    }

    pub fn purged(&self) -> Option<LogId> {
        lock(&self.entries).purged
    }

    /// The newest entry that has more than `bytes` of log after it.
    pub fn index_behind(&self, bytes: u64) -> Option<u64> {
        let (entries, mut newer) = (lock(&self.entries), 0);
        let mut sizes = entries.bytes.iter().rev();
        sizes.find_map(|(&index, size)| {
            let is_behind = newer > bytes;
            newer += size;
            is_behind.then_some(index)
        })
    }

    pub fn with_store<T>(&self, action: impl FnOnce(&mut Store) -> T) -> T {
        let store = &mut lock(&self.entries).store;
        let result = action(store);
        self.room_bytes.store(store.room(), SeqCst);
        result
    }

    pub fn room_bytes(&self) -> u64 {
        self.room_bytes.load(SeqCst)
    }

    fn unapplied_bytes(&self, applied: u64) -> u64 {
        let entries = lock(&self.entries);
        let unapplied = entries.bytes.range(applied.saturating_add(1)..);
        unapplied.take_while(|(index, _)| **index <= self.committed).map(|(_, size)| size).sum()
    }
}

impl Entries {
    fn get(&mut self, index: u64) -> Result<Entry> {
        if let Some(entry) = self.recent.get(&index) {
            return Ok(entry.clone());
        }
        let (mut whole, mut piece) = (Vec::new(), Vec::new());
        for number in 0.. {
            if !self.store.read(piece_key(index, number), &mut piece)? {
                break;
            }
            whole.append(&mut piece);
        }
        decode(&whole, &self.path)
    }

    /// At least one, if the range has any.
    fn get_up_to(&mut self, range: impl RangeBounds<u64>, most_bytes: u64) -> Result<Vec<Entry>> {
        let (mut indexes, mut bytes) = (Vec::new(), 0);
        // A range that ends before its start is empty to openraft, and a panic to the map.
        for (&index, size) in self.bytes.range((range.start_bound().cloned(), Bound::Unbounded)) {
            if !range.contains(&index) || bytes >= most_bytes {
                break;
            }
            indexes.push(index);
            bytes += size;
        }
        indexes.into_iter().map(|index| self.get(index)).collect()
    }

    fn append(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        for entry in entries {
            let (index, mut encoded) = (entry.log_id.index, Vec::with_capacity(capacity(&entry)));
            postcard::to_io(&entry, &mut encoded).expect("a vector takes any length");
            for (number, piece) in (0..).zip(encoded.chunks(PIECE_BYTES)) {
                self.batch.put(piece_key(index, number), piece);
            }
            let bytes = ENTRY_BYTES_MIN.max(encoded.len() as u64);
            while self.recent_bytes > RECENT_BYTES
                && let Some((oldest, _)) = self.recent.pop_first()
            {
                self.recent_bytes -= self.bytes[&oldest];
            }
            self.remove_from_memory(index);
            self.bytes.insert(index, bytes);
            self.recent.insert(index, entry);
            self.recent_bytes += bytes;
        }
        self.write()
    }

    fn remove(&mut self, range: impl RangeBounds<u64>) -> Result<()> {
        for index in Vec::from_iter(self.bytes.range(range).map(|(&index, _)| index)) {
            let pieces = (0..).map(|piece| piece_key(index, piece));
            pieces
                .take_while(|&key| self.store.contains(key))
                .for_each(|key| self.batch.delete(key));
            self.remove_from_memory(index);
        }
        self.write()
    }

    fn remove_from_memory(&mut self, index: u64) {
        let bytes = self.bytes.remove(&index).unwrap_or(0);
        if self.recent.remove(&index).is_some() {
            self.recent_bytes -= bytes;
        }
    }

    fn write(&mut self) -> Result<()> {
        self.store.write(&mut self.batch)?;
        self.batch.clear();
        Ok(())
    }
}

fn capacity(entry: &Entry) -> usize {
    size_of::<Entry>() + if let EntryPayload::Normal(it) = &entry.payload { it.bytes() } else { 0 }
}

type Answer<T> = std::result::Result<T, StorageError>;

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> Answer<Vec<Entry>> {
        lock(&self.entries).get_up_to(range, u64::MAX).map_err(for_raft)
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> Answer<Vec<Entry>> {
        lock(&self.entries).get_up_to(start..end, SENT_BYTES).map_err(for_raft)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> Answer<LogState<Types>> {
        let mut entries = lock(&self.entries);
        let last = entries.bytes.last_key_value().map(|(&index, _)| index);
        let last = last.map(|index| entries.get(index)).transpose().map_err(for_raft)?;
        let last_log_id = last.map(|entry| entry.log_id).or(entries.purged);
        Ok(LogState { last_purged_log_id: entries.purged, last_log_id })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> Answer<()> {
        let mut entries = lock(&self.entries);
        entries.batch.put(VOTE, &encode(vote));
        entries.vote = Some(*vote);
        entries.write().map_err(for_raft)
    }

    async fn read_vote(&mut self) -> Answer<Option<Vote>> {
        Ok(lock(&self.entries).vote)
    }

    /// It need not last: nobody reads the machine before an entry of a new term has committed.
    async fn save_committed(&mut self, committed: Option<LogId>) -> Answer<()> {
        self.committed = committed.map_or(0, |it| it.index);
        Ok(())
    }

    async fn append<I>(&mut self, entries: I, callback: LogFlushed<Types>) -> Answer<()>
    where
        I: IntoIterator<Item = Entry, IntoIter: Send> + Send,
    {
        let mut applied = self.applied.clone();
        // It fails only if the machine has gone.
        let _ = applied.wait_for(|&index| self.unapplied_bytes(index) <= UNAPPLIED_BYTES_MAX).await;
        process::fault::point("replica.appending");
        lock(&self.entries).append(entries).map_err(for_raft)?;
        self.with_store(|_| ());
        process::fault::point("replica.appended");
        callback.log_io_completed(Ok(()));
        Ok(())
    }

    async fn truncate(&mut self, first: LogId) -> Answer<()> {
        lock(&self.entries).remove(first.index..).map_err(for_raft)
    }

    async fn purge(&mut self, last: LogId) -> Answer<()> {
        let mut entries = lock(&self.entries);
        entries.batch.put(PURGED, &encode(&last));
        entries.purged = Some(last);
        entries.remove(..=last.index).map_err(for_raft)
    }
}

#[cfg(test)]
mod tests {
    use super::{ENTRIES, Key, PURGED, VOTE, piece_key};

    /// They are on replicas' disks.
    #[test]
    fn the_keys_keep_their_numbers() {
        assert_eq!([VOTE, PURGED], [Key { kind: 1, id: 0 }, Key { kind: 1, id: 1 }]);
        assert_eq!(ENTRIES, 2);
        let id = 0x0102_0304_0506_0708_0000_0009;
        assert_eq!(piece_key(0x0102_0304_0506_0708, 9), Key { kind: 2, id });
    }
}
