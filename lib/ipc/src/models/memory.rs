//! Shared memory and futexes as loom sees them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use loom::cell::Cell;
use loom::sync::atomic::{AtomicU32, AtomicU64, fence};
use loom::sync::{Condvar, Mutex};

use crate::ring::memory::{Memory, Position};
use crate::word::Word;

#[derive(Clone)]
pub struct ModelRing(Arc<RingParts>);

struct RingParts {
    written: AtomicU64,
    consumed: AtomicU64,
    data: Vec<Cell<u8>>,
}

// SAFETY: loom runs its threads one at a time, and reports any race on the cells.
unsafe impl Sync for RingParts {}

impl ModelRing {
    pub fn new(capacity: usize) -> ModelRing {
        let data = (0..capacity).map(|_| Cell::new(0)).collect();
        let (written, consumed) = (AtomicU64::new(0), AtomicU64::new(0));
        ModelRing(Arc::new(RingParts { written, consumed, data }))
    }

    fn word(&self, position: Position) -> &AtomicU64 {
        match position {
            Position::Written => &self.0.written,
            Position::Consumed => &self.0.consumed,
        }
    }
}

impl Memory for ModelRing {
    fn capacity(&self) -> usize {
        self.0.data.len()
    }

    fn load(&self, position: Position, order: Ordering) -> u64 {
        self.word(position).load(order)
    }

    fn store(&self, position: Position, value: u64, order: Ordering) {
        self.word(position).store(value, order);
    }

    fn write(&self, index: usize, bytes: &[u8]) {
        self.0.data[index..].iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
    }

    fn read(&self, index: usize, bytes: &mut [u8]) {
        self.0.data[index..].iter().zip(bytes).for_each(|(cell, byte)| *byte = cell.get());
    }

    fn append_to(&self, index: usize, length: usize, output: &mut Vec<u8>) {
        output.extend(self.0.data[index..][..length].iter().map(Cell::get));
    }
}

/// A futex that never times out.
#[derive(Clone, Default)]
pub struct ModelWord(Arc<WordParts>);

#[derive(Default)]
struct WordParts {
    value: AtomicU32,
    kernel: Mutex<()>,
    sleepers: Condvar,
}

impl Word for ModelWord {
    fn fence(order: Ordering) {
        fence(order);
    }

    fn load(&self, order: Ordering) -> u32 {
        self.0.value.load(order)
    }

    fn store(&self, value: u32, order: Ordering) {
        self.0.value.store(value, order);
    }

    fn fetch_add(&self, value: u32, order: Ordering) -> u32 {
        self.0.value.fetch_add(value, order)
    }

    fn compare_and_swap(&self, current: u32, new: u32, order: Ordering) -> u32 {
        let (Ok(found) | Err(found)) =
            self.0.value.compare_exchange(current, new, order, Ordering::Relaxed);
        found
    }

    fn sleep_if(&self, expected: u32, _timeout: Duration) {
        let kernel = self.0.kernel.lock().unwrap();
        if self.load(Ordering::Relaxed) == expected {
            drop(self.0.sleepers.wait(kernel));
        }
    }

    fn wake_all(&self) {
        let _kernel = self.0.kernel.lock().unwrap();
        self.0.sleepers.notify_all();
    }
}
