//! The clock that processes can compare.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

/// The time on `CLOCK_MONOTONIC`. Unlike an `Instant`, it can be handed to another process.
#[inline]
pub fn monotonic() -> Duration {
    clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux always has a monotonic clock").into()
}

/// Saturates, so that `Duration::MAX` can mean "for ever".
pub(crate) fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec {
        tv_sec: duration.as_secs().try_into().unwrap_or(libc::c_long::MAX),
        tv_nsec: duration.subsec_nanos().cast_signed().into(),
    }
}

/// The wall clock, in milliseconds since 1970. It may jump either way.
pub fn unix_ms() -> i64 {
    let since = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_millis().try_into().unwrap_or(i64::MAX)
}

/// [`monotonic`], in microseconds.
pub fn monotonic_us() -> u64 {
    monotonic().as_micros().try_into().unwrap_or(u64::MAX)
}
