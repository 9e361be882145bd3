//! The backup's reading thread, which keeps the replica current while the caller waits for the lock.
//!
//! The reader touches the ring and the standing only through the replica. So taking the replica
//! away stops it for good, without waiting for it to wake or end.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, panic};

use crate::layout::Shared;
use crate::replica::Replica;
use crate::{Hooks, Machine};

const ROUND_INTERVAL: Duration = Duration::from_millis(100);
/// Ends a round even if the ring never empties, so that the hooks still run.
const ROUND_BYTES: usize = 64 << 10;

const POISONED: &str = "the backup's reader panicked while changing the state";

pub struct Follower<M> {
    reader: Arc<Reader<M>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

struct Reader<M> {
    shared: Shared,
    replica: Mutex<Option<Replica<M>>>,
    /// Makes the reader let go of the replica after the frame in hand.
    is_stopping: AtomicBool,
}

impl<M: Machine> Follower<M> {
    pub fn start(shared: &Shared, hooks: Hooks) -> io::Result<Self> {
        let reader = Arc::new(Reader {
            shared: shared.clone(),
            replica: Mutex::new(Some(Replica::new())),
            is_stopping: AtomicBool::new(false),
        });
        let thread = thread::Builder::new().name("pair-reader".into()).spawn({
            let reader = Arc::clone(&reader);
            move || reader.run(hooks)
        })?;
        Ok(Follower { reader, thread: Some(thread) })
    }

    /// Passes on the error or panic that ended the reader, if one has.
    pub fn check(&mut self) -> io::Result<()> {
        match self.thread.take_if(|thread| thread.is_finished()) {
            Some(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            None => Ok(()),
        }
    }

    pub fn take_replica(&mut self) -> Replica<M> {
        self.reader.is_stopping.store(true, Relaxed);
        self.reader.replica.lock().expect(POISONED).take().expect("the replica is taken once")
    }
}

impl<M> Drop for Follower<M> {
    fn drop(&mut self) {
        self.reader.is_stopping.store(true, Relaxed);
        if let Ok(mut replica) = self.reader.replica.lock() {
            *replica = None;
        }
        self.reader.shared.reader_bell.ring();
    }
}

impl<M: Machine> Reader<M> {
    fn run(&self, mut hooks: Hooks) -> io::Result<()> {
        let shared = &self.shared;
        let _only_reader = shared.reader_lock.lock()?;
        if self.with_replica(|replica| replica.ask_to_be_filled(shared)).is_some() {
            (hooks.wake_primary)();
        }
        while let Some(round) = self.with_replica(|replica| self.read_round(replica)) {
            let (records, is_filled) = round?;
            if records > 0 {
                shared.room_bell.ring();
            }
            if records > 0 && !is_filled {
                (hooks.wake_primary)();
            }
            (hooks.on_round)(is_filled);
            if !is_filled {
                // A fill is long, and whoever has yielded this core may be serving a call.
                thread::yield_now();
            }
            let has_work = || self.with_replica(|replica| replica.has_batch(shared)) != Some(false);
            shared.reader_bell.wait(ROUND_INTERVAL, has_work);
        }
        Ok(())
    }

    fn read_round(&self, replica: &mut Replica<M>) -> io::Result<(u64, bool)> {
        let is_enough = |bytes| bytes >= ROUND_BYTES || self.is_stopping.load(Relaxed);
        Ok((replica.catch_up(&self.shared, is_enough)?, replica.is_filled))
    }

    fn with_replica<T>(&self, work: impl FnOnce(&mut Replica<M>) -> T) -> Option<T> {
        if self.is_stopping.load(Relaxed) {
            return None;
        }
        self.replica.lock().expect(POISONED).as_mut().map(work)
    }
}
