//! The queue manager's own journal, as Raft's state machine.
//!
//! The log has made every entry durable, so they are gathered here and written many at a time.
//! Whoever reads the store has them written first.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use journal::restoring::{Memo, restore};
use journal::store::{Batch, Key, Opening, Options, Result};
use openraft::storage::RaftStateMachine;
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot};
use protocol::controller::ToController;
use protocol::home::Folder;
use protocol::ids::JobNumber;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{
    Bookmark, Changes, Image, Store, at_disk, encode, for_raft, image, lock, read, shared_files,
};
use crate::raft::{Entry, LogId, SnapshotMeta, StorageError, StoredMembership, Types};

pub(super) const APPLIED: Key = Key { kind: replica::FIRST_KIND, id: 0 };

/// Room for what is gathered, and for the writes on their way.
const ROOM_BYTES: u64 = 8 << 20;
/// Beyond this, applying waits for the disk.
const GATHERED_BYTES_MAX: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Applied {
    pub last: Option<LogId>,
    pub membership: StoredMembership,
}

#[derive(Default)]
struct Gathered {
    changes: Vec<Changes>,
    bytes: usize,
    room_bytes: u64,
    applied: Applied,
    is_unwritten: bool,
}

#[derive(Clone)]
pub struct Machine(Arc<Inner>);

struct Inner {
    folder: Folder,
    bookmark: Bookmark,
    /// It is locked before `gathered`.
    store: Mutex<Store>,
    gathered: Mutex<Gathered>,
    /// Only its memory is kept.
    spare_batch: Mutex<Batch>,
    /// None once this member has recovered as the leader. It is locked after `store`.
    memo: Mutex<Option<Memo>>,
    /// Where the last snapshot is from.
    snapshot: Mutex<Applied>,
    applied_index: watch::Sender<u64>,
    gathered_room_bytes: AtomicU64,
    /// The store's figures, for those who must not wait for its lock.
    room_bytes: AtomicU64,
    live_bytes: AtomicU64,
    disk_bytes: AtomicU64,
}

fn open_store(folder: &Folder, bookmark: &Bookmark) -> Result<(Store, Applied)> {
    let path = folder.journal();
    let mut store =
        bookmark.open(&path, Options { room_bytes: ROOM_BYTES, ..Options::default() })?;
    let applied = read(&mut store, APPLIED, &path)?.unwrap_or_default();
    Ok((store, applied))
}

impl Applied {
    pub fn meta(&self) -> SnapshotMeta {
        SnapshotMeta {
            last_log_id: self.last,
            last_membership: self.membership.clone(),
            snapshot_id: self.last.map(|it| it.to_string()).unwrap_or_default(),
        }
    }

    fn index(&self) -> u64 {
        self.last.map_or(0, |it| it.index)
    }
}

impl Machine {
    pub(super) fn open(folder: &Folder, bookmark: Bookmark) -> Result<Self> {
        let (store, applied) = open_store(folder, &bookmark)?;
        let machine = Self(Arc::new(Inner {
            folder: folder.clone(),
            bookmark,
            store: Mutex::new(store),
            applied_index: watch::Sender::new(applied.index()),
            snapshot: Mutex::new(applied.clone()),
            gathered: Mutex::new(Gathered { applied, ..Gathered::default() }),
            spare_batch: Mutex::default(),
            memo: Mutex::new(Some(Memo::default())),
            gathered_room_bytes: AtomicU64::new(0),
            room_bytes: AtomicU64::new(0),
            live_bytes: AtomicU64::new(0),
            disk_bytes: AtomicU64::new(0),
        }));
        machine.as_it_is(|_| ());
        Ok(machine)
    }

    pub(super) fn folder(&self) -> &Folder {
        &self.0.folder
    }

    pub(super) fn applied_index(&self) -> watch::Receiver<u64> {
        self.0.applied_index.subscribe()
    }

    pub(super) fn applied(&self) -> Applied {
        lock(&self.0.gathered).applied.clone()
    }

    /// None if there is nothing to write.
    pub(super) fn gathered_bytes(&self) -> Option<usize> {
        let gathered = lock(&self.0.gathered);
        gathered.is_unwritten.then_some(gathered.bytes)
    }

    pub fn room_bytes(&self) -> u64 {
        // In this order, a write between the two readings is counted twice rather than not at all.
        let gathered = self.0.gathered_room_bytes.load(SeqCst);
        self.0.room_bytes.load(SeqCst).saturating_sub(gathered)
    }

    /// Of its values, and of its files.
    pub fn sizes(&self) -> (u64, u64) {
        (self.0.live_bytes.load(SeqCst), self.0.disk_bytes.load(SeqCst))
    }

    /// Lends the store, with all that has been applied.
    pub fn with_store<T>(&self, action: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.as_it_is(|store| self.write_gathered(store).and_then(|_| action(store)))
    }

    pub fn restore(
        &self,
        job: JobNumber,
        after: Option<protocol::stored::Key>,
    ) -> Result<ToController> {
        self.with_store(|store| restore(store, lock(&self.0.memo).as_ref(), job, after))
    }

    /// Says whether the memo has still more to learn.
    pub fn learn(&self) -> Result<bool> {
        self.as_it_is(|store| {
            lock(&self.0.memo).as_mut().map_or(Ok(false), |memo| memo.learn(store))
        })
    }

    pub fn take_memo(&self) -> Option<Memo> {
        lock(&self.0.memo).take()
    }

    pub fn flush(&self) -> Result<()> {
        self.with_store(|_| Ok(()))
    }

    pub(super) fn as_it_is<T>(&self, action: impl FnOnce(&mut Store) -> T) -> T {
        let mut store = lock(&self.0.store);
        let result = action(&mut store);
        self.note_figures(&store);
        result
    }

    fn note_figures(&self, store: &Store) {
        self.0.room_bytes.store(store.room(), SeqCst);
        self.0.live_bytes.store(store.live_bytes(), SeqCst);
        self.0.disk_bytes.store(store.disk_bytes(), SeqCst);
    }

    /// Says how far the store has come.
    fn write_gathered(&self, store: &mut Store) -> Result<Applied> {
        let Gathered { changes, room_bytes, applied, is_unwritten, .. } = {
            let mut gathered = lock(&self.0.gathered);
            let applied = gathered.applied.clone();
            std::mem::replace(&mut *gathered, Gathered { applied, ..Gathered::default() })
        };
        if !is_unwritten {
            return Ok(applied);
        }
        let mut batch = std::mem::take(&mut *lock(&self.0.spare_batch));
        changes.iter().for_each(|changes| changes.add_to(&mut batch));
        batch.put(APPLIED, &encode(&applied));
        store.write(&mut batch)?;
        lock(&self.0.memo).iter_mut().for_each(|memo| memo.follow(store, &batch));
        batch.clear();
        *lock(&self.0.spare_batch) = batch;
        process::fault::point("replica.applied");
        self.note_figures(store);
        self.0.gathered_room_bytes.fetch_sub(room_bytes, SeqCst);
        if changes.iter().any(shared_files::are_changed_by) {
            shared_files::copy_out(store, self.folder())?;
        }
        Ok(applied)
    }

    /// Until the group has formed, the files are the replica's own.
    pub(super) fn copy_out_files(&self) -> Result<()> {
        if self.applied().last.is_none() {
            return Ok(());
        }
        self.with_store(|store| shared_files::copy_out(store, self.folder()))
    }

    /// For the founder, before the log begins.
    pub fn take_in_files(&self) -> Result<()> {
        self.with_store(|store| shared_files::take_in(store, self.folder()))
    }

    /// Opens whatever `exchange` has put in the store's place.
    pub(super) fn replace_store(&self, exchange: impl FnOnce() -> Result<()>) -> Result<()> {
        self.as_it_is(|store| {
            (self.0.bookmark.note)(0);
            exchange()?;
            let bookmark = Bookmark { opening: Opening::Cold, ..self.0.bookmark.clone() };
            let applied;
            (*store, applied) = open_store(self.folder(), &bookmark)?;
            self.0.applied_index.send_replace(applied.index());
            self.0.gathered_room_bytes.store(0, SeqCst);
            *lock(&self.0.memo) = Some(Memo::default());
            *lock(&self.0.snapshot) = applied.clone();
            *lock(&self.0.gathered) = Gathered { applied, ..Gathered::default() };
            shared_files::copy_out(store, self.folder())
        })
    }

    fn snapshot(&self) -> Snapshot<Types> {
        let meta = lock(&self.0.snapshot).meta();
        Snapshot { meta, snapshot: Box::new(Image::Live(self.clone())) }
    }

    /// Says how much has gathered, and how many entries it was given.
    fn gather(&self, entries: impl IntoIterator<Item = Entry>) -> (usize, usize) {
        let (mut gathered, mut count) = (lock(&self.0.gathered), 0);
        for Entry { log_id, payload } in entries {
            count += 1;
            (gathered.applied.last, gathered.is_unwritten) = (Some(log_id), true);
            match payload {
                EntryPayload::Blank => {}
                EntryPayload::Normal(changes) => {
                    let room_bytes = changes.room_bytes();
                    self.0.gathered_room_bytes.fetch_add(room_bytes, SeqCst);
                    gathered.room_bytes += room_bytes;
                    gathered.bytes += changes.bytes();
                    gathered.changes.push(changes);
                }
                EntryPayload::Membership(membership) => {
                    gathered.applied.membership = StoredMembership::new(Some(log_id), membership);
                }
            }
        }
        self.0.applied_index.send_replace(gathered.applied.index());
        (gathered.bytes, count)
    }
}

type Answer<T> = std::result::Result<T, StorageError>;

impl RaftStateMachine<Types> for Machine {
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> Answer<(Option<LogId>, StoredMembership)> {
        let Applied { last, membership } = self.applied();
        Ok((last, membership))
    }

    async fn apply<I>(&mut self, entries: I) -> Answer<Vec<()>>
    where
        I: IntoIterator<Item = Entry, IntoIter: Send> + Send,
    {
        let ((bytes, count), machine) = (self.gather(entries), self.clone());
        if bytes > GATHERED_BYTES_MAX {
            at_disk(move || machine.flush()).await.map_err(for_raft)?;
        }
        Ok(vec![(); count])
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn begin_receiving_snapshot(&mut self) -> Answer<Box<Image>> {
        Ok(Box::new(Image::Received))
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, image: Box<Image>) -> Answer<()> {
        let (machine, meta) = (self.clone(), meta.clone());
        at_disk(move || image::install(&machine, &meta, *image)).await.map_err(for_raft)
    }

    async fn get_current_snapshot(&mut self) -> Answer<Option<Snapshot<Types>>> {
        Ok(Some(self.snapshot()).filter(|it| it.meta.last_log_id.is_some()))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    /// Nothing is copied: see [`Image`].
    async fn build_snapshot(&mut self) -> Answer<Snapshot<Types>> {
        let machine = self.clone();
        let write = move || {
            machine.as_it_is(|store| {
                machine.write_gathered(store).map(|applied| *lock(&machine.0.snapshot) = applied)
            })
        };
        at_disk(write).await.map_err(for_raft)?;
        Ok(self.snapshot())
    }
}
