//! Yielding for a moment before sleeping.
//!
//! A yield hands the core straight to the peer that will answer, which is several times quicker
//! than a sleep and a wake-up. But beside a program that never sleeps, each yield gives away a
//! whole time slice, where a sleeper would be woken at once. So slow yields pause the yielding.
//!
//! A peer on another core needs no yield, and one would only switch to a third process and back.
//! So a wait begins by spinning, for as long as spins keep finding work.

use std::thread;
use std::time::{Duration, Instant};

fn knob(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}
static POLL: std::sync::LazyLock<Duration> =
    std::sync::LazyLock::new(|| Duration::from_micros(knob("POLL", 150).into()));
static YIELDS: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| knob("YIELDS", 3));
static SKIPS: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| knob("SKIPS", 32));
const SPIN: Duration = Duration::from_micros(12);
/// After a spin that found nothing, the polls without one double up to this.
const SPINS_SKIPPED_MAX: u32 = 256;
static SLOW_YIELD: std::sync::LazyLock<Duration> =
    std::sync::LazyLock::new(|| Duration::from_micros(knob("SLOW", 1000).into()));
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
    spins_to_skip: u32,
    next_spins_skipped: u32,
    polls_to_skip: u32,
    next_polls_skipped: u32,
}

impl Yielder {
    /// A yielder that assumes the cores are free.
    pub fn new() -> Yielder {
        Yielder {
            paused_until: Instant::now(),
            next_pause: PAUSE_MIN,
            quick_yields: 0,
            spins_to_skip: 0,
            next_spins_skipped: 0,
            polls_to_skip: 0,
            next_polls_skipped: 0,
        }
    }

    /// Yields for about 50 µs until `has_work`. False means that it is time to sleep.
    pub fn poll(&mut self, mut has_work: impl FnMut() -> bool) -> bool {
        let start = Instant::now();
        if start < self.paused_until {
            return false;
        }
        if self.polls_to_skip > 0 {
            self.polls_to_skip -= 1;
            return false;
        }
        if self.spin(start, &mut has_work) {
            self.next_polls_skipped /= 2;
            return true;
        }
        let (mut now, mut yields) = (start, 0);
        while !has_work() {
            if now - start >= *POLL && yields >= *YIELDS {
                self.polls_to_skip = self.next_polls_skipped;
                self.next_polls_skipped = (*SKIPS).min(self.next_polls_skipped * 2 + 1);
                return false;
            }
            let before = now;
            yields += 1;
            thread::yield_now();
            now = Instant::now();
            self.record_yield(now - before, now);
        }
        self.next_polls_skipped /= 2;
        true
    }

    fn spin(&mut self, start: Instant, has_work: &mut impl FnMut() -> bool) -> bool {
        if self.spins_to_skip > 0 {
            self.spins_to_skip -= 1;
            return false;
        }
        while !has_work() {
            if start.elapsed() >= SPIN {
                self.spins_to_skip = self.next_spins_skipped;
                self.next_spins_skipped = SPINS_SKIPPED_MAX.min(self.next_spins_skipped * 2 + 1);
                return false;
            }
            std::hint::spin_loop();
        }
        self.next_spins_skipped /= 2;
        true
    }

    fn record_yield(&mut self, took: Duration, now: Instant) {
        if took >= *SLOW_YIELD {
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
    fn a_paused_yielder_does_not_poll() {
        let mut yielder = Yielder::new();
        yielder.paused_until += Duration::from_secs(3600);
        assert!(!yielder.poll(|| true));
    }
}
