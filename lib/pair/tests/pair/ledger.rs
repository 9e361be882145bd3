//! A map that can tell whether it is intact.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound::{Excluded, Unbounded};

use pairmq_pair::{Machine, Primary};

pub const KEYS: u32 = 20_000;
/// In the middle, so that a fill brings it by slice and then keeps it current by checkpoint.
const SUMMARY: u32 = KEYS / 2;
/// Applying a record with this key panics.
pub const FATAL: u32 = u32::MAX;

#[derive(Default)]
pub struct Ledger(pub BTreeMap<u32, String>);

impl Machine for Ledger {
    type Record = (u32, Option<String>);
    type Key = u32;

    fn key(record: &Self::Record) -> u32 {
        record.0
    }

    fn apply(&mut self, (key, value): Self::Record) {
        assert_ne!(key, FATAL, "this crash is part of the test");
        match value {
            Some(value) => self.0.insert(key, value),
            None => self.0.remove(&key),
        };
    }

    fn entry_after(&self, after: Option<&u32>) -> Option<Self::Record> {
        let (key, value) = self.0.range((after.map_or(Unbounded, Excluded), Unbounded)).next()?;
        Some((*key, Some(value.clone())))
    }
}

impl Ledger {
    /// The count of steps taken, and the checksum of all other entries.
    fn summary(&self) -> (u64, u64) {
        self.0.get(&SUMMARY).map_or((0, 0), |summary| {
            let (steps, checksum) = summary.split_once(' ').unwrap();
            (steps.parse().unwrap(), checksum.parse().unwrap())
        })
    }

    pub fn steps(&self) -> u64 {
        self.summary().0
    }

    pub fn is_intact(&self) -> bool {
        let entries = self.0.iter().filter(|(key, _)| **key != SUMMARY);
        entries.fold(0, |sum, (key, value)| sum ^ hash(*key, Some(value))) == self.summary().1
    }
}

fn hash(key: u32, value: Option<&String>) -> u64 {
    value.map_or(0, |value| {
        let mut hasher = DefaultHasher::new();
        (key, value).hash(&mut hasher);
        hasher.finish()
    })
}

/// Changes or deletes a few entries, and the summary, in one checkpoint.
pub fn step(primary: &mut Primary<Ledger>, random: &mut fastrand::Rng) {
    let (steps, mut checksum) = primary.state().summary();
    let first = random.u32(..KEYS);
    let mut records = Vec::new();
    for key in (0..4).map(|index| (first + index * 4999) % KEYS).filter(|&key| key != SUMMARY) {
        let value = (random.u8(..4) > 0).then(|| steps.to_string().repeat(random.usize(1..20)));
        checksum ^= hash(key, primary.state().0.get(&key)) ^ hash(key, value.as_ref());
        records.push((key, value));
    }
    records.push((SUMMARY, Some(format!("{} {checksum}", steps + 1))));
    primary.checkpoint(records);
}
