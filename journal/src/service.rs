//! The controller's jobs, done on a store. Time is an argument, and replies are returned.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ipc::Region;
use process::journal_figures::JournalFigures;
use protocol::controller::{Job, Lane, Operation, Space, ToController};
use protocol::ids::JobNumber;
use protocol::stored::{ENTRY_OVERHEAD_BYTES, Key};

use crate::disk::Disk;
use crate::reading;
use crate::storage::Storage;
use crate::store::{self, Batch, Opening, Options, PUT_OVERHEAD_BYTES, Result, Store};

const _: () = assert!(PUT_OVERHEAD_BYTES <= ENTRY_OVERHEAD_BYTES);

/// Holds the number of the last write in its batch, so that no successor does a write twice.
pub(crate) const LAST_WRITE: store::Key = store::Key { kind: 0, id: 0 };

/// How long a write that nobody waits for lingers, to share the sync of one that somebody does.
const LINGER: Duration = Duration::from_millis(5);
const BATCH_BYTES: usize = 2 << 20;
/// How long puts are refused after the disk was found full, before it is tried again.
const FULL_FOR: Duration = Duration::from_millis(200);

pub(crate) fn stored(key: Key) -> store::Key {
    store::Key { kind: key.kind as u8, id: key.id }
}

pub fn create<D: Disk>(
    disk: impl Fn() -> D,
    options: Options,
    entries: &[(Key, Vec<u8>)],
) -> Result<()> {
    Store::create(disk(), options)?;
    let mut batch = Batch::new();
    entries.iter().for_each(|(key, value)| batch.put(stored(*key), value));
    Store::open(disk(), options, Opening::Cold, Box::new(|_| {}))?.write(&mut batch)
}

pub struct Service<S> {
    pub storage: S,
    arena: Region,
    batch: Batch,
    /// When the batch must be written, if it holds anything.
    due: Option<Duration>,
    is_mid_commit: bool,
    last_write: JobNumber,
    last_read: JobNumber,
    synced: JobNumber,
    /// For each batch that is not known to be durable, its last job and when it was written.
    unsynced: VecDeque<(JobNumber, Option<Instant>)>,
    full_until: Option<Duration>,
    reported: Option<(JobNumber, Space)>,
    /// Where its syncs and refusals are counted, if anywhere.
    pub figures: Option<JournalFigures>,
    /// For the controller, in order.
    pub replies: Vec<ToController>,
}

impl<S: Storage> Service<S> {
    pub fn new(mut storage: S, arena: Region) -> Result<Self> {
        let mut value = Vec::new();
        storage.read(|store| store.read(LAST_WRITE, &mut value))?;
        let synced = JobNumber(value.try_into().map_or(0, u64::from_le_bytes));
        let mut service = Self {
            storage,
            replies: vec![ToController::JournalUp { arena_bytes: arena.len() as u64 }],
            arena,
            batch: Batch::new(),
            due: None,
            is_mid_commit: false,
            last_write: synced,
            last_read: JobNumber::default(),
            synced,
            unsynced: VecDeque::new(),
            full_until: None,
            reported: None,
            figures: None,
        };
        service.report();
        Ok(service)
    }

    /// Takes one job. One that comes again after a takeover has been answered already.
    pub fn accept(&mut self, lane: Lane, number: JobNumber, job: Job, now: Duration) -> Result<()> {
        let last = if lane == Lane::Writes { &mut self.last_write } else { &mut self.last_read };
        if number <= *last {
            return Ok(());
        }
        *last = number;
        let reply = match job {
            Job::Write { operations, urgent, boundary } => {
                return self.add(operations, if urgent { now } else { now + LINGER }, boundary);
            }
            Job::Restore { after } => self.storage.restore(number, after)?,
            Job::Load { extent, bodies } => {
                let load = |store: &mut _| Ok(reading::load(store, &self.arena, extent, &bodies));
                ToController::Loaded { job: number, unreadable: self.storage.read(load)? }
            }
            Job::Reserve { bytes } => {
                self.reserve(bytes, now)?;
                ToController::Done { lane, job: number }
            }
            Job::Release { extent } => {
                let (offset, bytes) = extent.span();
                if let Err(error) = self.arena.release(offset, bytes) {
                    tracing::warn!("cannot give back memory of the journal's arena: {error}");
                }
                ToController::Done { lane, job: number }
            }
            other => unreachable!("the journal's lanes have no {other:?}"),
        };
        self.replies.push(reply);
        Ok(())
    }

    fn add(&mut self, operations: Vec<Operation>, due: Duration, boundary: bool) -> Result<()> {
        for operation in operations {
            match operation {
                Operation::Put(key, value) => self.batch.put(stored(key), &value),
                Operation::Delete(key) => self.batch.delete(stored(key)),
                Operation::PutBody(sequence, extent) => {
                    let (key, (offset, bytes)) = (stored(Key::body(sequence)), extent.span());
                    self.batch.put_with(key, bytes, |value| self.arena.read(offset, value));
                }
            }
        }
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
        // At the end of a long commit, or the next one could keep the batch open for ever.
        let was_mid_commit = std::mem::replace(&mut self.is_mid_commit, !boundary);
        if boundary && (was_mid_commit || self.batch.bytes() >= BATCH_BYTES) {
            self.write()?;
        }
        Ok(())
    }

    /// When [`Self::attend`] next has something to do, if no job comes first.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.due.filter(|_| self.may_write()).into_iter().chain(self.full_until).min()
    }

    /// What arrives while a batch is on its way shares the next.
    fn may_write(&self) -> bool {
        !self.is_mid_commit && self.unsynced.is_empty()
    }

    /// Writes whatever has arrived as one batch, if it is due.
    pub fn attend(&mut self, now: Duration) -> Result<()> {
        self.full_until = self.full_until.filter(|&until| until > now);
        self.report();
        if self.may_write() && self.due.is_some_and(|due| due <= now) {
            self.write()?;
        }
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        self.batch.put(LAST_WRITE, &self.last_write.0.to_le_bytes());
        process::fault::point("journal.writing");
        self.unsynced.push_back((self.last_write, self.figures.as_ref().map(|_| Instant::now())));
        self.storage.write(&mut self.batch)?;
        process::fault::point("journal.written");
        self.batch.clear();
        self.due = None;
        self.report();
        Ok(())
    }

    /// Ends the log with a batch that holds nothing of value, so that damage to the last one that
    /// does is not taken for a torn tail.
    pub fn close(&mut self) -> Result<()> {
        if self.is_mid_commit {
            return Ok(());
        }
        if self.due.is_some() {
            self.write()?;
        }
        self.write()
    }

    /// One slice of the store's upkeep.
    pub fn maintain(&mut self) -> Result<()> {
        self.storage.in_care().map(Store::maintain).transpose()?;
        process::fault::point("journal.maintained");
        self.report();
        Ok(())
    }

    fn report(&mut self) {
        // First, since the room must not be from before the batches that it is reported with.
        let durable = self.unsynced.len() - self.storage.unsynced();
        for (last, began) in self.unsynced.drain(..durable) {
            self.synced = last;
            if let Some((figures, began)) = self.figures.as_ref().zip(began) {
                figures.count_sync(began.elapsed());
            }
        }
        let space = Space { room_bytes: self.storage.room(), full: self.full_until.is_some() };
        if self.reported.replace((self.synced, space)) != self.reported {
            self.replies.push(ToController::Synced { through: self.synced, space });
        }
    }

    fn reserve(&mut self, bytes: u64, now: Duration) -> Result<()> {
        if !self.storage.reserve(bytes)? {
            tracing::warn!("the journal's disk is full: persistent puts fail with 2102");
            self.full_until = Some(now + FULL_FOR);
            self.figures.iter().for_each(JournalFigures::count_refusal);
        }
        self.report();
        Ok(())
    }
}
