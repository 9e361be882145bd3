//! The primary's end of the ring: filling one backup, and keeping it current.

use std::time::{Duration, Instant};

use ipc::ring::{FRAME_HEADER_BYTES, Producer};

use crate::Machine;
use crate::frame::{COUNT_BYTES, Frame};
use crate::layout::{RING_CAPACITY, Shared};
use crate::standing::Standing;

/// The most that one checkpoint's encoded records may take: 8 bytes short of 8 MiB.
///
/// A larger checkpoint is still applied, but evicts the backup. Keep each entry 64 KiB below
/// this: it shares a slice of the fill, and one that cannot be sent evicts every new backup.
pub const CHECKPOINT_BYTES_MAX: usize = RING_CAPACITY - FRAME_HEADER_BYTES - COUNT_BYTES;

/// The backup is woken once for this many bytes, which bounds what a takeover has to drain.
pub const BATCH_BYTES: usize = 32 << 10;

pub const SLICE_ENTRIES_MAX: u32 = 256;
const SLICE_BYTES: usize = 64 << 10;
const STALL_TICK: Duration = Duration::from_millis(5);
const STALL_MAX: Duration = Duration::from_millis(500);

/// The backup is dead, stuck or cannot be sent something. The feed must end in an eviction.
pub struct GiveUp;

pub struct Feed<M: Machine> {
    producer: Producer,
    frame: Frame,
    fill: Fill<M::Key>,
    bytes_since_ring: usize,
}

/// Which keys the backup holds.
enum Fill<Key> {
    UpTo(Option<Key>),
    Complete,
}

impl<M: Machine> Feed<M> {
    /// Answers a backup that was seen asking. `None` means that it has been replaced since.
    pub fn start(shared: &Shared) -> Option<Feed<M>> {
        shared.consumer().skip_all();
        shared.standing.change(Standing::Asking, Standing::Filling).then(|| Feed {
            producer: shared.producer(),
            frame: Frame::new(),
            fill: Fill::UpTo(None),
            bytes_since_ring: 0,
        })
    }

    /// Adds `record` to the checkpoint being built, unless a later slice will bring its entry.
    #[inline]
    pub fn add(&mut self, record: &M::Record) {
        let is_needed = match &self.fill {
            Fill::Complete => true,
            Fill::UpTo(cursor) => cursor.as_ref().is_some_and(|cursor| M::key(record) <= *cursor),
        };
        // Past the limit the checkpoint cannot be sent, so it need not grow.
        if is_needed && self.frame.record_bytes() <= CHECKPOINT_BYTES_MAX {
            self.frame.add(record);
        }
    }

    /// Publishes the records added since the last time.
    #[inline]
    pub fn publish(&mut self, shared: &Shared) -> Result<(), GiveUp> {
        if self.frame.count() == 0 {
            return Ok(());
        }
        self.push(shared)?;
        if self.bytes_since_ring >= BATCH_BYTES {
            self.wake_reader(shared);
        }
        Ok(())
    }

    /// Slices leave half the ring to checkpoints, so that a fill does not hold up work.
    #[inline]
    pub fn can_send_slice(&self) -> bool {
        matches!(self.fill, Fill::UpTo(_)) && self.producer.free_bytes() > RING_CAPACITY / 2
    }

    /// Sends the next entries, or the empty frame that ends the fill.
    pub fn send_slice(
        &mut self,
        shared: &Shared,
        state: &M,
        entries_max: u32,
    ) -> Result<(), GiveUp> {
        let Fill::UpTo(cursor) = &mut self.fill else { return Ok(()) };
        while self.frame.count() < entries_max && self.frame.record_bytes() < SLICE_BYTES {
            let Some(record) = state.entry_after(cursor.as_ref()) else { break };
            let key = Some(M::key(&record));
            assert!(key > *cursor, "entry_after must return an entry with a higher key");
            *cursor = key;
            self.frame.add(&record);
        }
        if self.frame.count() == 0 {
            self.fill = Fill::Complete;
        }
        self.push(shared)?;
        self.wake_reader(shared);
        Ok(())
    }

    #[inline]
    fn push(&mut self, shared: &Shared) -> Result<(), GiveUp> {
        let frame = self.frame.finish();
        if !self.producer.push(frame) {
            push_when_room(&mut self.producer, frame, shared)?;
        }
        self.bytes_since_ring += FRAME_HEADER_BYTES + frame.len();
        self.frame.clear();
        Ok(())
    }

    fn wake_reader(&mut self, shared: &Shared) {
        self.bytes_since_ring = 0;
        shared.reader_bell.ring();
    }
}

/// Whether the backup that the feed was started for still sits in the seat.
#[inline]
pub fn has_backup(shared: &Shared) -> bool {
    shared.standing.is_fed() && shared.seat.lock.is_held()
}

#[cold]
fn push_when_room(producer: &mut Producer, frame: &[u8], shared: &Shared) -> Result<(), GiveUp> {
    if frame.len() - COUNT_BYTES > CHECKPOINT_BYTES_MAX {
        return Err(GiveUp);
    }
    let mut stalled = Duration::ZERO;
    loop {
        let free_bytes = producer.free_bytes();
        if producer.push(frame) {
            return Ok(());
        }
        if stalled >= STALL_MAX || !has_backup(shared) {
            return Err(GiveUp);
        }
        let has_progressed = || producer.free_bytes() > free_bytes;
        let start = Instant::now();
        shared.reader_bell.ring();
        shared.room_bell.wait(STALL_TICK, has_progressed);
        // A wait counts for one tick at most, so a pause of the whole machine evicts nobody.
        let tick = start.elapsed().min(STALL_TICK);
        stalled = if has_progressed() { Duration::ZERO } else { stalled + tick };
    }
}
