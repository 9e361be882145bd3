//! The journal's sync times and sizes. They are on the board, so they outlast a journal process.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ipc::Region;

/// The histogram's upper bounds. One more bucket takes the rest.
pub const SYNC_BOUNDS_US: [u64; 15] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000,
    1_000_000, 2_500_000, 10_000_000,
];
const BUCKETS: usize = SYNC_BOUNDS_US.len() + 1;

// The words that follow the buckets.
const SYNC_SUM_US: usize = BUCKETS;
const LIVE_BYTES: usize = BUCKETS + 1;
const FILE_BYTES: usize = BUCKETS + 2;
const REFUSALS: usize = BUCKETS + 3;

#[derive(Clone, Debug)]
pub struct JournalFigures {
    region: Region,
    offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// How many syncs fell into each bucket, and into no lower one.
    pub syncs: [u64; BUCKETS],
    pub sync_sum: Duration,
    pub live_bytes: u64,
    pub file_bytes: u64,
    /// How often the disk had no more room to give.
    pub refusals: u64,
}

impl JournalFigures {
    pub(crate) const BYTES: usize = (REFUSALS + 1) * size_of::<u64>();

    pub(crate) fn at(region: &Region, offset: usize) -> Self {
        Self { region: region.clone(), offset }
    }

    pub fn count_sync(&self, took: Duration) {
        let took_us = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        self.word(SYNC_SUM_US).fetch_add(took_us, Relaxed);
        self.word(SYNC_BOUNDS_US.partition_point(|&bound| bound < took_us)).fetch_add(1, Relaxed);
    }

    pub fn count_refusal(&self) {
        self.word(REFUSALS).fetch_add(1, Relaxed);
    }

    pub fn set_sizes(&self, live_bytes: u64, file_bytes: u64) {
        self.word(LIVE_BYTES).store(live_bytes, Relaxed);
        self.word(FILE_BYTES).store(file_bytes, Relaxed);
    }

    pub fn read(&self) -> Reading {
        let load = |index| self.word(index).load(Relaxed);
        Reading {
            syncs: std::array::from_fn(load),
            sync_sum: Duration::from_micros(load(SYNC_SUM_US)),
            live_bytes: load(LIVE_BYTES),
            file_bytes: load(FILE_BYTES),
            refusals: load(REFUSALS),
        }
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        self.region.word64(self.offset + index * size_of::<u64>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_includes_its_upper_bound() {
        let figures = crate::Board::create().unwrap().journal_figures();
        for took_us in [100, 101, 250, 10_000_001] {
            figures.count_sync(Duration::from_micros(took_us));
        }
        let Reading { syncs, sync_sum, .. } = figures.read();
        assert_eq!((syncs[0], syncs[1], syncs[BUCKETS - 1]), (1, 2, 1));
        assert_eq!(sync_sum, Duration::from_micros(10_000_452));
    }
}
