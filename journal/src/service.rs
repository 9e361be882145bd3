//! The controller's jobs, done on a store. Time is an argument, and replies are returned.

use std::time::{Duration, Instant};

use ipc::Region;
use process::journal_figures::JournalFigures;
use protocol::controller::{Extent, Job, Lane, Operation, Space, ToController};
use protocol::ids::{JobNumber, Sequence};
use protocol::stored::{ENTRY_OVERHEAD_BYTES, Key, Kind};

use crate::disk::{Disk, activity};
use crate::store::{self, Batch, Opening, Options, PUT_OVERHEAD_BYTES, Result, Store};

const _: () = assert!(PUT_OVERHEAD_BYTES <= ENTRY_OVERHEAD_BYTES);

/// Holds the number of the last write in its batch, so that no successor does a write twice.
const LAST_WRITE: store::Key = store::Key { kind: 0, id: 0 };

/// How long a write that nobody waits for lingers, to share the sync of one that somebody does.
const LINGER: Duration = Duration::from_millis(5);
const BATCH_BYTES: usize = 2 << 20;
/// How long puts are refused after the disk was found full, before it is tried again.
const FULL_FOR: Duration = Duration::from_millis(200);
const RESTORED_BYTES: usize = 24 << 10;

fn stored(key: Key) -> store::Key {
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

pub struct Service<D> {
    store: Store<D>,
    arena: Region,
    batch: Batch,
    /// When the batch must be written, if it holds anything.
    due: Option<Duration>,
    is_mid_commit: bool,
    last_write: JobNumber,
    last_read: JobNumber,
    synced: JobNumber,
    full_until: Option<Duration>,
    reported: Option<(JobNumber, Space)>,
    /// Where its syncs and refusals are counted, if anywhere.
    pub figures: Option<JournalFigures>,
    /// For the controller, in order.
    pub replies: Vec<ToController>,
}

impl<D: Disk> Service<D> {
    pub fn new(mut store: Store<D>, arena: Region) -> Result<Self> {
        let mut value = Vec::new();
        store.read(LAST_WRITE, &mut value)?;
        let synced = JobNumber(value.try_into().map_or(0, u64::from_le_bytes));
        let mut service = Self {
            store,
            replies: vec![ToController::JournalUp { arena_bytes: arena.len() as u64 }],
            arena,
            batch: Batch::new(),
            due: None,
            is_mid_commit: false,
            last_write: synced,
            last_read: JobNumber::default(),
            synced,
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
            Job::Restore { after } => self.restore(number, after)?,
            Job::Load { extent, bodies } => {
                ToController::Loaded { job: number, unreadable: self.load(extent, &bodies) }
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
        self.due.filter(|_| !self.is_mid_commit).into_iter().chain(self.full_until).min()
    }

    /// Writes whatever has arrived as one batch, if it is due.
    pub fn attend(&mut self, now: Duration) -> Result<()> {
        self.full_until = self.full_until.filter(|&until| until > now);
        if !self.is_mid_commit && self.due.is_some_and(|due| due <= now) {
            self.write()?;
        }
        self.report();
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        self.batch.put(LAST_WRITE, &self.last_write.0.to_le_bytes());
        process::fault::point("journal.writing");
        let timing = self.figures.as_ref().map(|figures| (figures, Instant::now()));
        self.store.write(&mut self.batch)?;
        if let Some((figures, began)) = timing {
            figures.count_sync(began.elapsed());
        }
        process::fault::point("journal.written");
        self.batch.clear();
        (self.due, self.synced) = (None, self.last_write);
        self.report();
        Ok(())
    }

    /// Ends the log with a batch that holds nothing of value, so that damage to the last one that
    /// does is not taken for a torn tail.
    pub fn close(mut self) -> Result<()> {
        if self.is_mid_commit {
            return Ok(());
        }
        if self.due.is_some() {
            self.write()?;
        }
        self.write()
    }

    pub fn store(&self) -> &Store<D> {
        &self.store
    }

    /// One slice of the store's upkeep.
    pub fn maintain(&mut self) -> Result<()> {
        self.store.maintain()?;
        process::fault::point("journal.maintained");
        self.report();
        Ok(())
    }

    fn report(&mut self) {
        let space = Space { room_bytes: self.store.room(), full: self.full_until.is_some() };
        if self.reported.replace((self.synced, space)) != self.reported {
            self.replies.push(ToController::Synced { through: self.synced, space });
        }
    }

    fn reserve(&mut self, bytes: u64, now: Duration) -> Result<()> {
        if !self.store.reserve(bytes)? {
            tracing::warn!("the journal's disk is full: persistent puts fail with 2102");
            self.full_until = Some(now + FULL_FOR);
            self.figures.iter().for_each(JournalFigures::count_refusal);
        }
        self.report();
        Ok(())
    }

    fn restore(&mut self, job: JobNumber, after: Option<Key>) -> Result<ToController> {
        let mut last = after.map_or(LAST_WRITE, stored);
        let (mut entries, mut bytes) = (Vec::<(Key, Vec<u8>)>::new(), 0);
        while let Some(next) = self.store.key_after(Some(last)) {
            activity::step();
            last = next;
            let Some(kind) = Kind::from_number(next.kind) else { continue };
            let (key, mut value) = (Key { kind, id: next.id }, Vec::new());
            if bytes > RESTORED_BYTES || entries.first().is_some_and(|first| first.0.kind != kind) {
                return Ok(ToController::Restored { job, entries, last: false });
            }
            if kind != Kind::Body {
                self.store.read(next, &mut value)?;
            } else if self.store.contains(stored(Key { kind: Kind::Message, ..key })) {
                continue;
            }
            bytes += size_of::<Key>() + value.len();
            entries.push((key, value));
        }
        Ok(ToController::Restored { job, entries, last: true })
    }

    /// Returns the bodies that could not be read. A missing one has been deleted meanwhile.
    fn load(&mut self, extent: Extent, bodies: &[(Sequence, u32)]) -> Vec<Sequence> {
        let (mut offset, mut value, mut unreadable) = (extent.span().0, Vec::new(), Vec::new());
        for &(sequence, bytes) in bodies {
            match self.store.read(stored(Key::body(sequence)), &mut value) {
                // A message that has become a report keeps only the start of its body.
                Ok(true) if value.len() >= bytes as usize => {
                    self.arena.write(offset, &value[..bytes as usize])
                }
                Ok(_) => unreadable.push(sequence),
                Err(error) => {
                    tracing::error!(
                        "a message cannot be read, and its get fails with 2101: {error}"
                    );
                    unreadable.push(sequence);
                }
            }
            offset += bytes as usize;
        }
        unreadable
    }
}
