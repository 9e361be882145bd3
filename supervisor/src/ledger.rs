//! The memory that the reaper and the supervisors share, for what must outlast both supervisors.
//!
//! ```text
//!    0 ┌──────────────────────────────────────────────┐
//!      │ liveness lock: its holder is the primary     │
//!   64 ├──────────────────────────────────────────────┤
//!      │ u64 lifelines numbered                       │
//!   72 │ u32 launches numbered                        │
//!   76 │ u32 incarnations begun                       │
//!   80 │ u32 the last incarnation that was running    │
//!   84 │ u32 end mode asked for                       │
//!   88 │ u32 length of the cause of failure           │
//!   92 │ u32 restarts of supervisors                  │
//!   96 │ u64 the last lifeline that was welcomed      │
//!  104 │ u32 1 if the settings are to be frozen again │
//!  108 │ u32 restarts of each instance of each kind   │
//! 2048 ├──────────────────────────────────────────────┤
//!      │ the cause of failure, in UTF-8               │
//! 4096 ├──────────────────────────────────────────────┤
//!      │ a slot for each of the two seats             │
//! 8192 ├──────────────────────────────────────────────┤
//!      │ the takeovers                                │
//!      └──────────────────────────────────────────────┘
//! ```

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;

use ipc::{LivenessLock, Region};
use process::Step;
use process::run_state::RunState;
use process::slot::Slot;
use protocol::operator::EndMode;
use serde::{Deserialize, Serialize};

use crate::table::Service;
use crate::takeovers::Takeovers;

const LOCK: usize = 0;
const LIFELINES: usize = 64;
const LAUNCHES: usize = 72;
const INCARNATIONS: usize = 76;
const LAST_RUNNING: usize = 80;
const END_MODE: usize = 84;
const CAUSE_LENGTH: usize = 88;
const SUPERVISOR_RESTARTS: usize = 92;
const WELCOMED: usize = 96;
const OUTDATED: usize = 104;
const CHILD_RESTARTS: usize = 108;
const CAUSE: usize = 2048;
const SEATS: usize = 4096;
const TAKEOVERS: usize = SEATS + 2 * Slot::BYTES;
const BYTES: usize = TAKEOVERS + Takeovers::BYTES;
const _: () = assert!(CHILD_RESTARTS + Service::INDEXES * size_of::<u32>() <= CAUSE);

/// A supervisor keeps its seat when it becomes the primary, and its new backup gets the other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Seat {
    First,
    Second,
}

impl Seat {
    pub fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }
}

#[derive(Debug)]
pub struct Ledger(Region);

impl Ledger {
    pub fn create() -> io::Result<Self> {
        let region = Region::create("pairmq-ledger", BYTES).step("create the ledger")?;
        LivenessLock::init(&region, LOCK).step("set up the supervisors' lock")?;
        Ok(Self(region))
    }

    pub fn open(descriptor: OwnedFd) -> io::Result<Self> {
        Region::open(descriptor).map(Self).step("map the ledger")
    }

    pub fn lock(&self) -> LivenessLock {
        LivenessLock::at(&self.0, LOCK)
    }

    pub fn slot(&self, seat: Seat) -> Slot {
        Slot::at(&self.0, SEATS + seat as usize * Slot::BYTES)
    }

    pub fn takeovers(&self) -> Takeovers<'_> {
        Takeovers::at(&self.0, TAKEOVERS)
    }

    /// The supervisors are exiting so that the settings are frozen again.
    pub fn note_outdated(&self) {
        self.0.word32(OUTDATED).store(1, SeqCst);
    }

    pub fn take_outdated(&self) -> bool {
        self.0.word32(OUTDATED).swap(0, SeqCst) != 0
    }

    pub fn next_lifeline(&self) -> u64 {
        self.0.word64(LIFELINES).fetch_add(1, SeqCst) + 1
    }

    pub fn note_welcomed(&self, lifeline: u64) {
        self.0.word64(WELCOMED).store(lifeline, SeqCst);
    }

    pub fn last_welcomed(&self) -> u64 {
        self.0.word64(WELCOMED).load(SeqCst)
    }

    pub fn next_launch(&self) -> u32 {
        self.count(LAUNCHES)
    }

    pub fn next_incarnation(&self) -> u32 {
        self.count(INCARNATIONS)
    }

    pub fn incarnations(&self) -> u32 {
        self.load(INCARNATIONS)
    }

    pub fn note_running(&self) {
        self.0.word32(LAST_RUNNING).store(self.incarnations(), SeqCst);
    }

    /// The number of the last incarnation that got as far as running, or 0.
    pub fn last_running(&self) -> u32 {
        self.load(LAST_RUNNING)
    }

    /// None stands for the supervisors.
    pub fn count_restart(&self, service: Option<Service>) {
        self.count(restarts_offset(service));
    }

    pub fn restarts(&self, service: Option<Service>) -> u32 {
        self.load(restarts_offset(service))
    }

    /// Returns the mode now in force, which may be stronger.
    pub fn request_end(&self, mode: EndMode) -> EndMode {
        let before = self.0.word32(END_MODE).fetch_max(mode.number(), SeqCst);
        EndMode::from_number(before).map_or(mode, |before| before.max(mode))
    }

    pub fn end_mode(&self) -> Option<EndMode> {
        EndMode::from_number(self.load(END_MODE))
    }

    /// Ends the queue manager. The first cause stays. It is for the primary, or the reaper alone.
    pub fn fail(&self, cause: &str) {
        if !self.has_failed() {
            tracing::error!("the queue manager ends: {cause}");
            let cause = &cause[..cause.floor_char_boundary(SEATS - CAUSE)];
            self.0.write(CAUSE, cause.as_bytes());
            let length = u32::try_from(cause.len()).expect("it was cut");
            self.0.word32(CAUSE_LENGTH).store(length, SeqCst);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.load(CAUSE_LENGTH) > 0
    }

    /// How the run ends, once that is decided, and the cause of a failure.
    pub fn ending(&self) -> Option<(RunState, Option<String>)> {
        let mut cause = vec![0; self.load(CAUSE_LENGTH) as usize];
        self.0.read(CAUSE, &mut cause);
        if !cause.is_empty() {
            let cause = String::from_utf8_lossy(&cause).into_owned();
            return Some((RunState::EndedUnexpectedly, Some(cause)));
        }
        self.end_mode().map(|mode| match mode {
            EndMode::Controlled => (RunState::EndedNormally, None),
            EndMode::Immediate => (RunState::EndedImmediately, None),
            EndMode::Preemptive => (RunState::EndedPreemptively, None),
        })
    }

    fn count(&self, offset: usize) -> u32 {
        self.0.word32(offset).fetch_add(1, SeqCst) + 1
    }

    fn load(&self, offset: usize) -> u32 {
        self.0.word32(offset).load(SeqCst)
    }
}

impl AsFd for Ledger {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn restarts_offset(service: Option<Service>) -> usize {
    service.map_or(SUPERVISOR_RESTARTS, |it| CHILD_RESTARTS + it.index() * size_of::<u32>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_end_and_the_first_failure_decide_the_ending() {
        let ledger = Ledger::create().unwrap();
        assert_eq!(ledger.ending(), None);
        ledger.request_end(EndMode::Immediate);
        assert_eq!(ledger.request_end(EndMode::Controlled), EndMode::Immediate);
        assert_eq!(ledger.ending(), Some((RunState::EndedImmediately, None)));
        ledger.fail("first");
        ledger.fail("second");
        assert_eq!(ledger.ending(), Some((RunState::EndedUnexpectedly, Some("first".into()))));
    }
}
