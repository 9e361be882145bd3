//! What both halves know.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use pair::Machine;
use protocol::controller::SignalId;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq)]
pub struct Timers {
    /// The launch number of the process that began with no timers.
    generation: u32,
    deadlines_us: BTreeMap<SignalId, u64>,
    by_deadline: BTreeSet<(u64, SignalId)>,
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    Generation(u32),
    /// With its deadline, or None to remove it.
    Timer(SignalId, Option<u64>),
}

impl Timers {
    pub fn generation(&self) -> u32 {
        self.generation
    }

    pub fn has(&self, signal: SignalId) -> bool {
        self.deadlines_us.contains_key(&signal)
    }

    pub fn earliest(&self) -> Option<(u64, SignalId)> {
        self.by_deadline.first().copied()
    }
}

impl Machine for Timers {
    type Record = Record;
    /// None is the generation's.
    type Key = Option<SignalId>;

    fn key(record: &Record) -> Self::Key {
        match *record {
            Record::Generation(_) => None,
            Record::Timer(signal, _) => Some(signal),
        }
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Generation(generation) => self.generation = generation,
            Record::Timer(signal, deadline_us) => {
                if let Some(old_us) = self.deadlines_us.remove(&signal) {
                    self.by_deadline.remove(&(old_us, signal));
                }
                self.deadlines_us.extend(deadline_us.map(|at_us| (signal, at_us)));
                self.by_deadline.extend(deadline_us.map(|at_us| (at_us, signal)));
            }
        }
    }

    fn entry_after(&self, after: Option<&Self::Key>) -> Option<Record> {
        let Some(after) = after else { return Some(Record::Generation(self.generation)) };
        let mut rest = self.deadlines_us.range((after.map_or(Unbounded, Excluded), Unbounded));
        rest.next().map(|(&signal, &at_us)| Record::Timer(signal, Some(at_us)))
    }
}

#[cfg(test)]
mod tests {
    use protocol::ids::{ConnectionId, HandleId, SyncId};

    use super::*;

    fn signal(sync: u64) -> SignalId {
        SignalId { connection: ConnectionId::default(), handle: HandleId(1), sync: SyncId(sync) }
    }

    #[test]
    fn a_fill_copies_the_generation_and_the_timers_that_are_left() {
        let (mut primary, mut backup) = (Timers::default(), Timers::default());
        primary.apply(Record::Generation(7));
        for (sync, at_us) in [(1, Some(10)), (2, Some(20)), (3, Some(30)), (1, Some(40)), (2, None)]
        {
            primary.apply(Record::Timer(signal(sync), at_us));
        }
        let mut after = None;
        while let Some(record) = primary.entry_after(after.as_ref()) {
            after = Some(Timers::key(&record));
            backup.apply(record);
        }
        assert_eq!(backup, primary);
        assert_eq!((backup.generation(), backup.earliest()), (7, Some((30, signal(3)))));
    }
}
