//! The callers at one stage, by age and by where they come from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

/// An IPv4 address, or an IPv6 network of 64 bits, since one host can use all of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source(IpAddr);

impl From<SocketAddr> for Source {
    fn from(peer: SocketAddr) -> Self {
        Self(match peer.ip() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            whole => whole,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub total: usize,
    pub per_source: usize,
}

struct Entry<T> {
    source: Source,
    since: Instant,
    caller: T,
}

/// Callers are numbered as they enter, so a lower number is an older caller.
pub struct Pool<T> {
    bounds: Bounds,
    entries: BTreeMap<u64, Entry<T>>,
    by_source: BTreeMap<Source, BTreeSet<u64>>,
    /// By how many each has, and then with the one whose oldest is oldest last.
    by_greed: BTreeSet<(usize, Reverse<u64>, Source)>,
}

impl<T> Pool<T> {
    pub fn new(bounds: Bounds) -> Self {
        let (entries, by_source, by_greed) = Default::default();
        Self { bounds, entries, by_source, by_greed }
    }

    pub fn insert(&mut self, number: u64, source: Source, caller: T) {
        self.entries.insert(number, Entry { source, since: Instant::now(), caller });
        self.index(source, |numbers| numbers.insert(number));
    }

    pub fn remove(&mut self, number: u64) -> Option<T> {
        let Entry { source, caller, .. } = self.entries.remove(&number)?;
        self.index(source, |numbers| numbers.remove(&number));
        Some(caller)
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        self.entries.get_mut(&number).map(|entry| &mut entry.caller)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.entries.iter().map(|(&number, entry)| (number, &entry.caller))
    }

    /// Each source that has callers, and their numbers.
    pub fn sources(&self) -> impl Iterator<Item = (Source, &BTreeSet<u64>)> {
        self.by_source.iter().map(|(&source, numbers)| (source, numbers))
    }

    pub fn count(&self, source: Source) -> usize {
        self.by_source.get(&source).map_or(0, BTreeSet::len)
    }

    /// Who must go before `source` may add one: its own oldest if it has its share, or else in a
    /// full pool the oldest of the greediest.
    pub fn in_the_way_of(&self, source: Source) -> Option<(u64, Source)> {
        let source = if self.count(source) >= self.bounds.per_source {
            source
        } else {
            self.by_greed.last().filter(|_| self.entries.len() >= self.bounds.total)?.2
        };
        Some((*self.by_source.get(&source)?.first()?, source))
    }

    pub fn age(&self, number: u64) -> Duration {
        self.entries.get(&number).map_or(Duration::ZERO, |entry| entry.since.elapsed())
    }

    /// The oldest, if it has been here for longer than `limit`.
    pub fn overdue(&self, limit: Duration) -> Option<u64> {
        self.entries.keys().next().copied().filter(|&oldest| self.age(oldest) > limit)
    }

    fn index(&mut self, source: Source, change: impl FnOnce(&mut BTreeSet<u64>) -> bool) {
        let greed = |numbers: &BTreeSet<u64>| {
            numbers.first().map(|&oldest| (numbers.len(), Reverse(oldest), source))
        };
        let numbers = self.by_source.entry(source).or_default();
        if let Some(before) = greed(numbers) {
            self.by_greed.remove(&before);
        }
        change(numbers);
        match greed(numbers) {
            Some(after) => _ = self.by_greed.insert(after),
            None => _ = self.by_source.remove(&source),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(address: &str) -> Source {
        SocketAddr::new(address.parse().unwrap(), 1).into()
    }

    #[test]
    fn the_oldest_of_the_greediest_makes_way() {
        let [modest, greedy, new] = ["10.0.0.1", "10.0.0.2", "10.0.0.3"].map(source);
        let mut pool = Pool::new(Bounds { total: 5, per_source: 3 });
        for (number, source) in (1..).zip([modest, greedy, greedy, greedy]) {
            assert_eq!(pool.in_the_way_of(source), None);
            pool.insert(number, source, ());
        }
        assert_eq!([greedy, new].map(|it| pool.in_the_way_of(it)), [Some((2, greedy)), None]);
        pool.insert(5, modest, ());
        assert_eq!(pool.in_the_way_of(new), Some((2, greedy)));
        (1..=5).for_each(|number| pool.remove(number).unwrap());
        assert!(pool.by_source.is_empty() && pool.by_greed.is_empty());
    }

    #[test]
    fn an_ipv6_network_is_one_source() {
        assert_eq!(source("2001:db8::1"), source("2001:db8::ffff:2"));
        assert_ne!(source("2001:db8::1"), source("2001:db8:0:1::1"));
    }
}
