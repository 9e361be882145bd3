//! The backup's end of the ring: a copy of the state, and how far it has got.

use std::io;

use ipc::ring::Consumer;

use crate::feed::BATCH_BYTES;
use crate::layout::Shared;
use crate::standing::Standing;
use crate::{Machine, frame};

pub struct Replica<M> {
    pub state: M,
    pub is_filled: bool,
    has_asked: bool,
    /// Absent until the primary has emptied the ring for this backup.
    consumer: Option<Consumer>,
    frame: Vec<u8>,
}

impl<M: Machine> Replica<M> {
    pub fn new() -> Self {
        let state = M::default();
        Replica { state, is_filled: false, has_asked: false, consumer: None, frame: Vec::new() }
    }

    /// The caller holds the reader lock.
    pub fn ask_to_be_filled(&mut self, shared: &Shared) {
        self.has_asked = true;
        shared.standing.set(Standing::Asking);
    }

    /// Whether there is enough to read to be worth not sleeping.
    pub fn has_batch(&self, shared: &Shared) -> bool {
        match &self.consumer {
            Some(consumer) if self.is_filled => consumer.unread_bytes() >= BATCH_BYTES,
            Some(consumer) => !consumer.is_empty(),
            None => self.is_answered(shared),
        }
    }

    /// Applies frames until there are none, or `is_enough` says so of the bytes read so far.
    /// Returns the count of records.
    pub fn catch_up(
        &mut self,
        shared: &Shared,
        is_enough: impl Fn(usize) -> bool,
    ) -> io::Result<u64> {
        if self.consumer.is_none() && self.is_answered(shared) {
            self.consumer = Some(shared.consumer());
        }
        let Some(consumer) = &mut self.consumer else { return Ok(0) };
        let (mut bytes, mut records) = (0, 0);
        while !is_enough(bytes) && consumer.peek(&mut self.frame) {
            let count = frame::apply(&self.frame, &mut self.state)?;
            consumer.advance();
            if count == 0 {
                self.is_filled = true;
                shared.standing.change(Standing::Filling, Standing::Filled);
            }
            bytes += self.frame.len();
            records += u64::from(count);
        }
        Ok(records)
    }

    fn is_answered(&self, shared: &Shared) -> bool {
        self.has_asked && shared.standing.is(Standing::Filling)
    }
}
