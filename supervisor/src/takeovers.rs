//! The run's takeovers: each service's count and total pause, and a ring of the latest.
//!
//! They are in the ledger, so they outlast every process but the reaper. Only the primary
//! supervisor reads or writes them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ipc::{Region, clock};
use protocol::operator::{History, ServiceHistory, Takeover};

use crate::table::Service;

const KEPT: usize = 64;
/// With one to spare, so that an entry which a death has left half written is never shown.
const ENTRIES: usize = KEPT + 1;
const ENTRY_WORDS: usize = 5;
const SUPERVISORS: usize = Service::INDEXES;

// In words.
const NOTED: usize = 0;
const RING: usize = 1;
const COUNTS: usize = RING + ENTRIES * ENTRY_WORDS;
const PAUSES_US: usize = COUNTS + SUPERVISORS + 1;

pub struct Takeovers<'a> {
    region: &'a Region,
    offset: usize,
}

impl<'a> Takeovers<'a> {
    pub const BYTES: usize = (PAUSES_US + SUPERVISORS + 1) * size_of::<u64>();

    pub fn at(region: &'a Region, offset: usize) -> Self {
        Self { region, offset }
    }

    /// None stands for the supervisors, here and below.
    pub fn note(&self, service: Option<Service>, pid: u32, pause: Duration, is_switchover: bool) {
        let (index, pause_us) = (index(service), pause.as_micros().try_into().unwrap_or(u64::MAX));
        let entry: [u64; ENTRY_WORDS] = [
            index as u64,
            clock::unix_ms().cast_unsigned(),
            pid.into(),
            pause_us,
            is_switchover.into(),
        ];
        for (word, value) in (entry_start(self.noted())..).zip(entry) {
            self.word(word).store(value, SeqCst);
        }
        for (word, more) in [(NOTED, 1), (COUNTS + index, 1), (PAUSES_US + index, pause_us)] {
            self.word(word).fetch_add(more, SeqCst);
        }
    }

    /// Adds the takeovers to what else is known of the services.
    pub fn history(
        &self,
        services: impl Iterator<Item = (Option<Service>, ServiceHistory)>,
    ) -> History {
        let (indexes, services): (Vec<_>, Vec<_>) = services
            .map(|(service, known)| {
                let index = index(service);
                let takeovers = self.load(COUNTS + index).try_into().unwrap_or(u32::MAX);
                let pause_us = self.load(PAUSES_US + index);
                (index as u64, ServiceHistory { takeovers, pause_us, ..known })
            })
            .unzip();
        let takeovers = (self.noted().saturating_sub(KEPT)..self.noted()).filter_map(|number| {
            let [index, unix_ms, pid, pause_us, is_switchover] =
                std::array::from_fn(|word| self.load(entry_start(number) + word));
            let service = &services[indexes.iter().position(|&it| it == index)?];
            Some(Takeover {
                unix_ms: unix_ms.cast_signed(),
                executable: service.executable.clone(),
                instance: service.instance.clone(),
                pid: pid.try_into().ok()?,
                pause_us,
                is_switchover: is_switchover != 0,
            })
        });
        History { takeovers: takeovers.collect(), services }
    }

    fn noted(&self) -> usize {
        self.load(NOTED).try_into().unwrap_or(usize::MAX)
    }

    fn load(&self, word: usize) -> u64 {
        self.word(word).load(SeqCst)
    }

    fn word(&self, word: usize) -> &AtomicU64 {
        self.region.word64(self.offset + word * size_of::<u64>())
    }
}

fn index(service: Option<Service>) -> usize {
    service.map_or(SUPERVISORS, Service::index)
}

fn entry_start(number: usize) -> usize {
    RING + number % ENTRIES * ENTRY_WORDS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Ledger;

    #[test]
    fn the_latest_are_listed_and_all_are_counted() {
        let ledger = Ledger::create().unwrap();
        for pid in 1..=200 {
            ledger.takeovers().note(None, pid, Duration::from_micros(3), false);
        }
        let supervisors = ServiceHistory {
            executable: "amqcchsv".into(),
            instance: String::new(),
            is_pair: true,
            restarts: 0,
            takeovers: 0,
            pause_us: 0,
        };
        let history = ledger.takeovers().history([(None, supervisors)].into_iter());
        assert_eq!((history.services[0].takeovers, history.services[0].pause_us), (200, 600));
        assert!(history.takeovers.iter().map(|takeover| takeover.pid).eq(137..=200));
    }
}
