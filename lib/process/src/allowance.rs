//! A limit on the log lines that callers can cause.

use std::time::{Duration, Instant};

pub struct Allowance {
    lines_max: u32,
    period: Duration,
    since: Option<Instant>,
    seen: u32,
}

impl Allowance {
    pub fn new(lines_max: u32, period: Duration) -> Self {
        Self { lines_max, period, since: None, seen: 0 }
    }

    /// None if the line is to be left out, or else how many before it were.
    pub fn count(&mut self, now: Instant) -> Option<u32> {
        let mut left_out = 0;
        if self.since.is_none_or(|since| now >= since + self.period) {
            left_out = self.seen.saturating_sub(self.lines_max);
            (self.since, self.seen) = (Some(now), 0);
        }
        self.seen = self.seen.saturating_add(1);
        (self.seen <= self.lines_max).then_some(left_out)
    }
}
