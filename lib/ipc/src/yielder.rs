//! Yielding for a moment before sleeping.
//!
//! A yield hands the core straight to the peer that will answer, which is several times quicker
//! than a sleep and a wake-up. But beside a program that never sleeps, each yield gives away a
//! whole time slice, where a sleeper would be woken at once. So slow yields pause the yielding.
//!
//! A peer on another core needs no yield, and one would only switch to a third process and back.
//! So a wait begins by spinning, for as long as spins keep finding work. Likewise it yields only
//! for as long as that does.

use std::thread;
use std::time::{Duration, Instant};

/// A quick disk syncs within this.
const POLL: Duration = Duration::from_micros(150);
const SPIN: Duration = Duration::from_micros(12);
const SPINS_SKIPPED_MAX: u32 = 256;
const POLLS_SKIPPED_MAX: u32 = 32;
const SLOW_YIELD: Duration = Duration::from_millis(1);
const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(512);
/// A busy core lets a few yields in a row through, but not this many.
const QUICK_YIELDS_TO_HALVE_PAUSE: u32 = 64;

/// Polls for work between yields, for as long as that pays.
#[derive(Debug)]
pub struct Yielder {
    paused_until: Instant,
    next_pause: Duration,
    quick_yields: u32,
    limit: Duration,
    spins: Habit,
    polls: Habit,
}

/// Something that is left out for twice as many turns each time that it is done in vain.
#[derive(Debug, Default)]
struct Habit {
    to_skip: u32,
    next_skipped: u32,
}

impl Habit {
    fn is_due(&mut self) -> bool {
        let is_due = self.to_skip == 0;
        self.to_skip = self.to_skip.saturating_sub(1);
        is_due
    }

    fn note(&mut self, has_paid: bool, skipped_max: u32) -> bool {
        if has_paid {
            self.next_skipped /= 2;
        } else {
            self.to_skip = self.next_skipped;
            self.next_skipped = skipped_max.min(self.next_skipped * 2 + 1);
        }
        has_paid
    }
}

impl Yielder {
    /// A yielder that assumes the cores are free.
    pub fn new() -> Yielder {
        Yielder::lasting(POLL)
    }

    /// The same, with another limit on each poll.
    pub fn lasting(limit: Duration) -> Yielder {
        Yielder {
            paused_until: Instant::now(),
            next_pause: PAUSE_MIN,
            quick_yields: 0,
            limit,
            spins: Habit::default(),
            polls: Habit::default(),
        }
    }

    /// Yields for a moment, until `has_work`. False means that it is time to sleep.
    pub fn poll(&mut self, mut has_work: impl FnMut() -> bool) -> bool {
        let start = Instant::now();
        if start < self.paused_until || !self.polls.is_due() {
            return false;
        }
        let has_spun =
            self.spins.is_due() && self.spins.note(spin(start, &mut has_work), SPINS_SKIPPED_MAX);
        let has_paid = has_spun || self.take_turns(start, has_work);
        self.polls.note(has_paid, POLLS_SKIPPED_MAX)
    }

    fn take_turns(&mut self, start: Instant, mut has_work: impl FnMut() -> bool) -> bool {
        let mut now = start;
        while !has_work() {
            if now - start >= self.limit {
                return false;
            }
            let before = now;
            thread::yield_now();
            now = Instant::now();
            self.record_yield(now - before, now);
        }
        true
    }

    fn record_yield(&mut self, took: Duration, now: Instant) {
        if took >= SLOW_YIELD {
            self.paused_until = now + self.next_pause;
            self.next_pause = PAUSE_MAX.min(self.next_pause * 2);
            self.quick_yields = 0;
            return;
        }
        self.quick_yields += 1;
        if self.quick_yields == QUICK_YIELDS_TO_HALVE_PAUSE {
            self.next_pause = PAUSE_MIN.max(self.next_pause / 2);
            self.quick_yields = 0;
        }
    }
}

fn spin(start: Instant, mut has_work: impl FnMut() -> bool) -> bool {
    while !has_work() {
        if start.elapsed() >= SPIN {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

impl Default for Yielder {
    fn default() -> Yielder {
        Yielder::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause_after_slow_yield(yielder: &mut Yielder) -> Duration {
        let now = Instant::now();
        yielder.record_yield(Duration::from_millis(3), now);
        yielder.paused_until - now
    }

    fn yield_quickly(yielder: &mut Yielder, times: u32) {
        (0..times).for_each(|_| yielder.record_yield(Duration::from_micros(1), Instant::now()));
    }

    #[test]
    fn the_pause_grows_on_busy_cores_and_shrinks_on_free_ones() {
        let mut yielder = Yielder::new();
        assert_eq!(pause_after_slow_yield(&mut yielder), PAUSE_MIN);
        for _ in 0..12 {
            yield_quickly(&mut yielder, 5);
            pause_after_slow_yield(&mut yielder);
        }
        assert_eq!(pause_after_slow_yield(&mut yielder), PAUSE_MAX);
        yield_quickly(&mut yielder, 1000);
        assert_eq!(pause_after_slow_yield(&mut yielder), PAUSE_MIN);
    }

    #[test]
    fn polling_finds_work_or_gives_up() {
        assert!(Yielder::new().poll(|| true));
        assert!(!Yielder::new().poll(|| false));
    }

    #[test]
    fn what_is_done_in_vain_is_done_ever_less_often() {
        let mut habit = Habit::default();
        let done = (0..20).filter(|_| habit.is_due() && !habit.note(false, 4));
        assert_eq!(Vec::from_iter(done), [0, 1, 3, 7, 12, 17]);
    }

    #[test]
    fn a_paused_yielder_does_not_poll() {
        let mut yielder = Yielder::new();
        yielder.paused_until += Duration::from_secs(3600);
        assert!(!yielder.poll(|| true));
    }
}
