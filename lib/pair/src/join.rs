//! The way from a new process to a primary. `standing` says why it is safe.

use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::{Duration, Instant};

use ipc::Held;

use crate::follower::Follower;
use crate::layout::Shared;
use crate::office::Tenure;
use crate::poison::Hand;
use crate::replica::Replica;
use crate::standing::Standing;
use crate::{Hooks, Machine, Primary, Takeover};

/// How often a waiting backup looks whether it was evicted. The hand-over itself needs no polling.
const EVICTION_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Why a process did not become the primary.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// The primary died while there was no filled backup. The pair is finished: create another.
    #[error("the primary died before a backup had its state")]
    StateLost,
    /// The primary gave up on this backup. Joining again starts a new fill.
    #[error("the primary gave up on this backup")]
    Evicted,
    /// The system refused a lock or a thread, or a record did not decode.
    #[error("cannot follow the primary: {0}")]
    Io(#[from] io::Error),
}

pub fn join<M: Machine>(shared: &Shared, hooks: Hooks) -> Result<Primary<M>, JoinError> {
    let seat = shared.seat.lock.lock()?;
    // Before this process is named as the backup, lest it be taken for a filled or evicted one.
    shared.standing.set(Standing::Idle);
    match shared.primary.lock.try_lock()? {
        Some(_) if shared.epoch().load(Acquire) > 0 => Err(JoinError::StateLost),
        Some(lock) => lead(shared, lock, M::default(), None),
        None => follow(shared, shared.seat.assume(seat), hooks),
    }
}

/// As an argument, the seat is dropped last: after the primary lock is kept or given back.
fn follow<M: Machine>(
    shared: &Shared,
    _seat: Tenure,
    hooks: Hooks,
) -> Result<Primary<M>, JoinError> {
    let mut follower = Follower::<M>::start(shared, hooks)?;
    let lock = loop {
        let lock = shared.primary.lock.lock_within(EVICTION_CHECK_INTERVAL)?;
        if shared.standing.is(Standing::Evicted) {
            return Err(JoinError::Evicted);
        }
        match lock {
            Some(lock) => break lock,
            None => follower.check()?,
        }
    };
    let start = Instant::now();
    let replica = follower.take_replica();
    drop(follower);
    take_over(shared, lock, replica, start)
}

/// The caller has held the primary lock since `start`, and was not evicted.
pub fn take_over<M: Machine>(
    shared: &Shared,
    lock: Held,
    mut replica: Replica<M>,
    start: Instant,
) -> Result<Primary<M>, JoinError> {
    let drained_records = replica.catch_up(shared, |_| false)?;
    if !replica.is_filled {
        return Err(JoinError::StateLost);
    }
    shared.standing.set(Standing::Idle);
    let takeover = Takeover { drained_records, duration: start.elapsed() };
    lead(shared, lock, replica.state, Some(takeover))
}

fn lead<M: Machine>(
    shared: &Shared,
    lock: Held,
    state: M,
    takeover: Option<Takeover>,
) -> Result<Primary<M>, JoinError> {
    let hand = Hand::inherit(&shared.region, shared.hand)?;
    let epoch = shared.epoch().fetch_add(1, AcqRel) + 1;
    Ok(Primary::new(shared.clone(), shared.primary.assume(lock), hand, state, epoch, takeover))
}
