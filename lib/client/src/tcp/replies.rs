//! The replies that a client awaits, as far as its own puts and gets show.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::{MessageDescriptor, Text};

/// Past so many reply queues with replies awaited, the rest count as one.
const QUEUES_MAX: usize = 1024;
/// A request may have several replies, so one more is awaited this long, or until the next put.
const STRAGGLERS: Duration = Duration::from_secs(10);

struct Awaited {
    replies: u32,
    /// Those that a backout would make awaited again.
    got_in_unit: u32,
    /// When the last of the requests expires.
    until: Option<Instant>,
}

/// By the name of the reply queue.
#[derive(Default)]
pub struct Replies(BTreeMap<[u8; 48], Awaited>);

impl Replies {
    pub fn note_request(&mut self, request: &MessageDescriptor) {
        let lifetime = u64::try_from(request.expiry).ok();
        let until = lifetime.map(|tenths| Instant::now() + Duration::from_millis(tenths * 100));
        let name =
            if self.0.len() < QUEUES_MAX { request.reply_to_q.padded() } else { Text::BLANK };
        let awaited = self.0.entry(name.0).or_insert(Awaited { replies: 0, got_in_unit: 0, until });
        awaited.replies = awaited.replies.saturating_add(1);
        awaited.until = awaited.until.zip(until).map(|(earlier, later)| earlier.max(later));
    }

    /// False if no reply was awaited on this queue.
    pub fn note_got(&mut self, queue: Text<48>, is_in_unit: bool) -> bool {
        let Some(awaited) = self.0.get_mut(&queue.0) else { return false };
        awaited.replies = awaited.replies.saturating_sub(1);
        awaited.got_in_unit = awaited.got_in_unit.saturating_add(is_in_unit.into());
        if awaited.replies == 0 {
            awaited.until = Some(Instant::now() + STRAGGLERS);
        }
        true
    }

    pub fn end_unit(&mut self, was_committed: bool) {
        for awaited in self.0.values_mut() {
            let got = std::mem::take(&mut awaited.got_in_unit);
            if got > 0 && !was_committed {
                (awaited.replies, awaited.until) = (awaited.replies.saturating_add(got), None);
            }
        }
    }

    /// The application has gone on to a put.
    pub fn forget_answered(&mut self) {
        self.0.retain(|_, awaited| awaited.replies > 0 || awaited.got_in_unit > 0);
    }

    pub fn forget(&mut self, queue: Text<48>) {
        self.0.remove(&queue.0);
    }

    pub fn are_awaited(&mut self) -> bool {
        let now = Instant::now();
        self.0.retain(|_, it| it.got_in_unit > 0 || it.until.is_none_or(|until| until > now));
        !self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_awaited_until_it_is_got_for_good_and_the_application_goes_on() {
        let (mut replies, queue) = (Replies::default(), Text::truncating("R"));
        replies.note_request(&MessageDescriptor { reply_to_q: queue, ..Default::default() });
        assert!(!replies.note_got(Text::truncating("OTHER"), false));
        for was_committed in [false, true] {
            assert!(replies.note_got(queue, true));
            replies.end_unit(was_committed);
            assert!(replies.are_awaited());
            replies.forget_answered();
            assert_eq!(replies.are_awaited(), !was_committed);
        }
    }
}
