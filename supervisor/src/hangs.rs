//! Telling a hung process from a paused machine.
//!
//! Silence is counted in the watcher's own ticks, and a watcher that has been paused makes only
//! one tick for the whole pause.

use std::time::{Duration, Instant};

pub const TICK: Duration = process::BEAT;

const HUNG_TICKS: u32 = 12;
/// A healthy process may miss a tick or two, since it beats only as often as they come.
const DOUBTFUL_TICKS: u32 = 4;
/// When a kill would lose the pair's state, it waits this long.
const HOPELESS_TICKS: u32 = 60;

#[derive(Debug)]
pub struct Ticker {
    next: Instant,
}

impl Ticker {
    pub fn new(now: Instant) -> Self {
        Self { next: now + TICK }
    }

    pub fn time_left(&self, now: Instant) -> Duration {
        self.next.saturating_duration_since(now)
    }

    pub fn take_tick(&mut self, now: Instant) -> bool {
        let is_due = now >= self.next;
        if is_due {
            self.next = now + TICK;
        }
        is_due
    }
}

/// Ticks since a process's last heartbeat.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silence(u32);

impl Silence {
    pub fn tick(&mut self, has_beaten: bool) {
        self.0 = if has_beaten { 0 } else { self.0.saturating_add(1) };
    }

    pub fn is_hung(self) -> bool {
        self.0 >= HUNG_TICKS
    }

    /// Whether to kill one half of a pair. `other` is the other half, if it lives.
    pub fn condemns_half(self, other: Option<Self>, has_the_only_copy: bool) -> bool {
        let is_costly = has_the_only_copy || other.is_some_and(|other| other.0 >= DOUBTFUL_TICKS);
        if is_costly { self.0 >= HOPELESS_TICKS } else { self.is_hung() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twelve_missed_beats_in_a_row_are_a_hang() {
        let mut silence = Silence::default();
        for tick in 0..23 {
            silence.tick(tick == 11);
            assert!(!silence.is_hung());
        }
        silence.tick(false);
        assert!(silence.is_hung());
    }

    #[test]
    fn a_pause_of_any_length_is_one_tick() {
        let start = Instant::now();
        let (mut ticker, resumed) = (Ticker::new(start), start + Duration::from_secs(3600));
        assert!(!ticker.take_tick(start));
        assert!(ticker.take_tick(resumed));
        assert!(!ticker.take_tick(resumed));
        assert_eq!(ticker.time_left(resumed), TICK);
    }

    #[test]
    fn a_half_is_spared_for_longer_if_the_state_would_go_with_it() {
        assert!(Silence(12).condemns_half(Some(Silence(1)), false));
        assert!(Silence(12).condemns_half(None, false));
        assert!(!Silence(12).condemns_half(Some(Silence(11)), false));
        assert!(!Silence(59).condemns_half(Some(Silence(0)), true));
        assert!(Silence(60).condemns_half(Some(Silence(60)), false));
        assert!(Silence(60).condemns_half(None, true));
    }
}
