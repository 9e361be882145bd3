//! When the controller's counter passed each value. Messages are numbered from that counter, so
//! this gives a message's age with no time kept in the message.
//!
//! Each level is a ring of marks, one for each of its periods. A level's period is four times the
//! last one's, so the older a number is, the more coarsely it is dated. An age comes out too low by
//! at most half a second or a sixtieth, and never too high.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ipc::Region;
use protocol::ids::Sequence;

const FINEST_PERIOD_US: u64 = 250_000;
const MARKS_PER_LEVEL: u16 = 256;
/// They reach back eight years.
const LEVELS: usize = 12;
const MARKS: usize = LEVELS * MARKS_PER_LEVEL as usize;
/// The monotonic time, or 0 for no mark, and then the counter.
const MARK_BYTES: usize = 2 * size_of::<u64>();

#[derive(Debug)]
pub struct Calendar {
    region: Region,
    offset: usize,
    next_mark_us: u64,
}

/// The marks as they were at one time: each a time and the counter then, in order.
#[derive(Debug)]
pub struct Dates {
    marks: Vec<(u64, u64)>,
    now_us: u64,
}

impl Calendar {
    pub(crate) const BYTES: usize = MARKS * MARK_BYTES;

    pub(crate) fn at(region: &Region, offset: usize) -> Self {
        Self { region: region.clone(), offset, next_mark_us: 0 }
    }

    /// For the primary controller, at every turn: every number up to `counter` has been given.
    #[inline]
    pub fn note(&mut self, now_us: u64, counter: u64) {
        if now_us >= self.next_mark_us {
            self.mark(now_us, counter);
        }
    }

    fn mark(&mut self, now_us: u64, counter: u64) {
        self.next_mark_us = (now_us + 1).next_multiple_of(FINEST_PERIOD_US);
        for level in 0..LEVELS {
            let period_us = FINEST_PERIOD_US << (2 * level);
            let period = now_us / period_us;
            let place = usize::try_from(period % u64::from(MARKS_PER_LEVEL)).expect("it is small");
            let (time, value) = self.words(level * usize::from(MARKS_PER_LEVEL) + place);
            let marked_us = time.load(SeqCst);
            if marked_us == 0 || marked_us / period_us != period {
                // In this order, neither a death nor a reader can leave half a mark.
                time.store(0, SeqCst);
                value.store(counter, SeqCst);
                time.store(now_us, SeqCst);
            }
        }
    }

    pub fn dates(&self, now_us: u64) -> Dates {
        let read = |index| {
            let (time, value) = self.words(index);
            let mark = (time.load(SeqCst), value.load(SeqCst));
            (mark.0 != 0 && mark.0 == time.load(SeqCst)).then_some(mark)
        };
        let mut marks: Vec<_> = (0..MARKS).filter_map(read).collect();
        marks.sort_unstable();
        Dates { marks, now_us }
    }

    fn words(&self, index: usize) -> (&AtomicU64, &AtomicU64) {
        let offset = self.offset + index * MARK_BYTES;
        (self.region.word64(offset), self.region.word64(offset + size_of::<u64>()))
    }
}

impl Dates {
    pub fn age(&self, number: Sequence) -> Duration {
        let first = self.marks.get(self.marks.partition_point(|mark| mark.1 < number.0));
        Duration::from_micros(first.map_or(0, |mark| self.now_us.saturating_sub(mark.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_never_too_high_and_never_much_too_low() {
        const STEP_US: u64 = 200_000;
        const STEPS: u64 = 100_000;
        let board = crate::Board::create().unwrap();
        let mut calendar = board.calendar();
        for step in 1..=STEPS {
            calendar.note(step * STEP_US, step);
            if step == STEPS / 2 {
                // A successor carries on.
                calendar = board.calendar();
            }
        }
        let dates = calendar.dates(STEPS * STEP_US);
        for step in 1..=STEPS {
            let truth = Duration::from_micros((STEPS - step) * STEP_US);
            let error = truth.checked_sub(dates.age(Sequence(step))).unwrap();
            assert!(error <= Duration::from_millis(500).max(truth / 60), "{error:?} of {truth:?}");
        }
        assert_eq!(dates.age(Sequence(STEPS + 1)), Duration::ZERO);
    }
}
