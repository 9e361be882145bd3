//! The queue manager as a pure state machine. It has no I/O, clock or `unsafe`, and never sees a
//! message's body.
//!
//! [`decide`] reads the [`State`] and one [`Input`], and returns records and what to say.
//! [`State::apply`] is the only code that changes the state, on the primary and on the backup.
//! Whatever takes more than a moment is a [`Chore`], which the state itself asks for, a slice at a
//! time, so a successor carries on with it unprompted.

mod courier;
mod creation;
mod decide;
#[cfg(feature = "inspection")]
#[doc(hidden)]
pub mod inspection;
pub mod offline;
mod slab;
mod state;
mod stored;
mod stored_topics;
mod treap;

use state::message::NEVER;

pub use courier::Courier;
pub use creation::new_queue_manager;
pub use decide::{Chore, Decision, Input, decide};
pub use state::{Key, Phase, Record, State};

/// The most messages that one decision touches.
const SLICE: usize = 128;

/// The time of a decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Never jumps, and is the same in every process. Waits and expiry go by it.
    pub steady_us: u64,
    /// The wall clock, for dates and for what must outlast a restart.
    pub unix_ms: i64,
}

impl Now {
    /// A deadline as it is stored: on the wall clock, and 0 for never.
    fn unix_ms_at(self, steady_us: u64) -> i64 {
        let left_ms = steady_us.saturating_sub(self.steady_us).div_ceil(1000);
        if steady_us == NEVER { 0 } else { self.unix_ms.saturating_add_unsigned(left_ms).max(1) }
    }

    fn steady_us_at(self, unix_ms: i64) -> u64 {
        let left_ms = u64::try_from(unix_ms.saturating_sub(self.unix_ms)).unwrap_or(0);
        if unix_ms == 0 {
            NEVER
        } else {
            self.steady_us.saturating_add(left_ms.saturating_mul(1000))
        }
    }

    fn after(self, interval: std::time::Duration) -> u64 {
        self.steady_us.saturating_add(interval.as_micros().try_into().unwrap_or(u64::MAX))
    }
}
