//! The stretches of an arena that no lease covers.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct FreeSpace {
    by_offset: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
}

impl FreeSpace {
    /// The offset of the smallest stretch that holds `bytes`.
    pub fn best_fit(&self, bytes: u64) -> Option<u64> {
        self.by_size.range((bytes, 0)..).next().map(|&(_, offset)| offset)
    }

    pub fn take(&mut self, offset: u64, bytes: u64) {
        let (start, end) = self.remove_around(offset).expect("a lease lies in free space");
        self.add(start, offset);
        self.add(offset + bytes, end);
    }

    pub fn give(&mut self, offset: u64, bytes: u64) {
        let start = self.remove_around(offset).map_or(offset, |(start, _)| start);
        let end = self.remove_around(offset + bytes).map_or(offset + bytes, |(_, end)| end);
        self.add(start, end);
    }

    /// Removes the stretch that holds `offset` or ends at it.
    fn remove_around(&mut self, offset: u64) -> Option<(u64, u64)> {
        let (&start, &end) = self.by_offset.range(..=offset).next_back()?;
        (offset <= end).then(|| {
            self.by_offset.remove(&start);
            self.by_size.remove(&(end - start, start));
            (start, end)
        })
    }

    fn add(&mut self, start: u64, end: u64) {
        if start < end {
            self.by_offset.insert(start, end);
            self.by_size.insert((end - start, start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_and_the_tightest_gap_is_used() {
        let mut free = FreeSpace::default();
        free.give(0, 100);
        free.take(10, 10);
        free.take(25, 75);
        assert_eq!([5, 6, 11].map(|bytes| free.best_fit(bytes)), [Some(20), Some(0), None]);
        free.give(10, 10);
        free.give(25, 75);
        assert_eq!(free.best_fit(100), Some(0));
    }
}
