//! When to start something again, and when to give up. Times are on the monotonic clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const FAILURES_MAX: u32 = 8;
/// A process that has been up for this long has shown that it can stay up.
pub const PROBATION: Duration = Duration::from_secs(5);
const FIRST_DELAY: Duration = Duration::from_millis(10);
const FIRST_LONG_DELAY: Duration = Duration::from_millis(160);

/// What a death says about the next attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It can stay up, so start it again at once, however often this happens.
    Blameless,
    Failure,
    /// The system lacks room for one more. Back off, but never give up.
    Shortage,
    Permanent,
}

/// Failures in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streak {
    failures: u32,
    last_failure: Duration,
}

impl Streak {
    /// The streak after the end of an attempt that began at `started`.
    ///
    /// Only an attempt made after the last failure can add one. So agents that die together count
    /// once, and so does a death that a new supervisor handles again.
    #[must_use]
    pub fn after(self, verdict: Verdict, started: Duration, now: Duration) -> Self {
        let failures = match verdict {
            Verdict::Blameless => return Self::default(),
            Verdict::Permanent => FAILURES_MAX,
            _ if started < self.last_failure => return self,
            Verdict::Failure => self.failures + 1,
            Verdict::Shortage => (self.failures + 1).min(FAILURES_MAX - 1),
        };
        Self { failures, last_failure: now }
    }

    /// Whether an attempt that began at `started`, and is up, has broken the streak.
    pub fn is_broken_by(self, started: Duration, now: Duration) -> bool {
        self.failures > 0 && started >= self.last_failure && now >= started + PROBATION
    }

    pub fn is_exhausted(self) -> bool {
        self.failures >= FAILURES_MAX
    }

    /// How long the next attempt must still wait.
    pub fn delay(self, now: Duration) -> Duration {
        self.delay_after(FIRST_DELAY, now)
    }

    /// The same for something that is not urgent, and may fail until an operator acts.
    pub fn long_delay(self, now: Duration) -> Duration {
        self.delay_after(FIRST_LONG_DELAY, now)
    }

    fn delay_after(self, first: Duration, now: Duration) -> Duration {
        let Some(doublings) = self.failures.checked_sub(1) else { return Duration::ZERO };
        (self.last_failure + first * (1 << doublings.min(FAILURES_MAX))).saturating_sub(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u32) -> Duration {
        Duration::from_secs(seconds.into())
    }

    fn streak_of(verdict: Verdict, times: u32) -> Streak {
        (1..=times)
            .fold(Streak::default(), |streak, time| streak.after(verdict, at(time), at(time)))
    }

    #[test]
    fn the_delay_doubles_until_the_eighth_failure_ends_it() {
        let delay = |times| streak_of(Verdict::Failure, times).delay(at(times)).as_millis();
        assert_eq!([0, 1, 2, 3, 7].map(delay), [0, 10, 20, 40, 640]);
        assert!(!streak_of(Verdict::Failure, 7).is_exhausted());
        assert!(streak_of(Verdict::Failure, 8).is_exhausted());
        assert!(streak_of(Verdict::Permanent, 1).is_exhausted());
    }

    #[test]
    fn kills_and_shortages_never_exhaust_the_budget() {
        assert_eq!(streak_of(Verdict::Blameless, 10_000), Streak::default());
        assert!(!streak_of(Verdict::Shortage, 10_000).is_exhausted());
        let streak = streak_of(Verdict::Failure, 7).after(Verdict::Blameless, at(8), at(9));
        assert_eq!(streak.delay(at(9)), Duration::ZERO);
    }

    #[test]
    fn attempts_that_fail_together_count_once() {
        let fail = |streak: Streak, time| streak.after(Verdict::Failure, at(1), at(time));
        assert_eq!((2..100).fold(Streak::default(), fail).failures, 1);
    }

    #[test]
    fn only_a_later_attempt_that_stays_up_breaks_a_streak() {
        let streak = streak_of(Verdict::Failure, 3);
        assert!(!streak.is_broken_by(at(2), at(100)));
        assert!(!streak.is_broken_by(at(4), at(8)));
        assert!(streak.is_broken_by(at(4), at(9)));
    }
}
