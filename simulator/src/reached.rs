//! Counts of the situations that the seeds reach. A check proves nothing in one that they miss.

use std::collections::BTreeMap;

macro_rules! events {
    ($($event:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Event { $($event),* }

        impl Event {
            pub const ALL: &[Self] = &[$(Self::$event),*];
        }
    };
}

events! {
    Takeover DeathAfterDeciding DeathAfterCheckpoint DeathAfterConsuming DeathWithoutFilledBackup
    CheckpointDuringFill BackupDeath BothControllersDeath PowerLoss
    AgentDeath ClientDeath LinkCut ConsistencyManagerDeath JournalDeath JournalDeathAtDisk
    CacheTakeover CacheLoss SignalManagerTakeover SignalManagerLoss WallClockJump
    Put Get Browse Truncation WaitEndedByMessage WaitEndedByDeadline ExpiredSkipped
    Commit Backout LongCommit LongRelease QueueFull UnitFull DiskFull CacheFull
    LossReported LossSkipped LossAfterReply
    SignalArrival SignalDeadline SignalInhibited SignalOrphaned
    Clear Delete Alter Depth
    Load LoadAfterEviction Move Release
    OutcomeTold CommitUndone GetPutBack
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reached(BTreeMap<Event, u64>);

impl Reached {
    pub(crate) fn note(&mut self, event: Event) {
        *self.0.entry(event).or_default() += 1;
    }

    pub fn count(&self, event: Event) -> u64 {
        self.0.get(&event).copied().unwrap_or_default()
    }

    pub fn add(&mut self, other: &Self) {
        for (&event, count) in &other.0 {
            *self.0.entry(event).or_default() += count;
        }
    }
}
