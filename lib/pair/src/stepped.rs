//! Both halves on one thread, a step at a time, for a simulator. Dropping a half is its death.

use std::io;
use std::time::Instant;

use crate::layout::Shared;
use crate::office::Tenure;
use crate::replica::Replica;
use crate::standing::Standing;
use crate::{JoinError, Machine, Pair, Primary, join};

/// [`Primary::attend`] with a shorter slice, so that even a small state is filled in many.
pub fn attend<M: Machine>(primary: &mut Primary<M>, entries_max: u32) -> bool {
    primary.needs_attention() && primary.attend_to_backup(entries_max)
}

pub struct Backup<M> {
    shared: Shared,
    _seat: Tenure,
    replica: Replica<M>,
}

impl<M: Machine> Backup<M> {
    /// Takes the seat, which must be free, and asks to be filled.
    pub fn join(pair: &Pair) -> io::Result<Self> {
        let shared = pair.0.clone();
        let seat = shared.seat.lock.try_lock()?.ok_or(io::ErrorKind::WouldBlock)?;
        let mut replica = Replica::new();
        replica.ask_to_be_filled(&shared);
        Ok(Self { _seat: shared.seat.assume(seat), shared, replica })
    }

    /// Applies whole frames, until this many bytes are read or none is left.
    pub fn read(&mut self, bytes: usize) -> io::Result<u64> {
        self.replica.catch_up(&self.shared, |read_bytes| read_bytes >= bytes)
    }

    /// The primary must have been dropped.
    pub fn take_over(self) -> Result<Primary<M>, JoinError> {
        let lock = self.shared.primary.lock.try_lock()?;
        let lock = lock.ok_or(io::Error::from(io::ErrorKind::WouldBlock))?;
        if self.shared.standing.is(Standing::Evicted) {
            return Err(JoinError::Evicted);
        }
        join::take_over(&self.shared, lock, self.replica, Instant::now())
    }
}
