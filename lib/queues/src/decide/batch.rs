//! A browse, or a get under syncpoint, that also brings the messages behind the one it found.

use mqi::{GetOptions, Reason};
use protocol::controller::{Delivery, Get, Reply};

use super::Turn;
use super::calls::Caller;
use crate::SLICE;
use crate::slab::Slot;
use crate::state::message::Status;

/// How far behind a batch bodies are read back: enough to last while the journal writes. Looking
/// that far takes less time than changing a slice.
const AHEAD_MESSAGES: usize = 12 * SLICE;
const AHEAD_BYTES: u64 = 2 << 20;
const LOADS_MAX: u64 = 6;

impl Turn<'_> {
    /// The followers lie in the first message's lease, so that the reply pins only that one.
    pub(super) fn batch(&mut self, caller: Caller, get: &Get, slot: Slot, got: Delivery) -> Reply {
        let (state, first) = (self.state, self.state.message(slot));
        let room = self.room_for_followers(caller, get, &got);
        let (mut batch, mut last) = (vec![got], slot);
        let behind = state.matching(first.queue, (get.msg_id, get.correl_id), first.rank().next());
        for (slot, message) in behind.take(room) {
            // A decision can make only one report.
            let may_report = message
                .extras
                .as_ref()
                .is_some_and(|it| it.wanted_reports.is_some() && it.envelope.is_none());
            let follows =
                message.place.lease == first.place.lease && !may_report && !self.is_stale(message);
            let Some(body) =
                state.space.locate(message.place, message.body_bytes).filter(|_| follows)
            else {
                break;
            };
            batch.push(self.delivery(caller, &Get { buffer_bytes: u32::MAX, ..*get }, slot, body));
            last = slot;
            if !get.options.is_browse() {
                self.take_in_unit(caller, slot, body);
            }
        }
        if get.options.is_browse() {
            self.browse(caller, get, last);
        }
        if room > 0 {
            self.load_ahead(get, last);
        }
        Reply::Batch(batch)
    }

    /// Has the bodies of the next few batches read back while this one is on its way.
    fn load_ahead(&mut self, get: &Get, last: Slot) {
        let (state, last) = (self.state, self.state.message(last));
        // A stalled get waits until its queue has no load at all.
        let loads_max = if state.connections.stalled.is_empty() { LOADS_MAX } else { 1 };
        if state.queues.slab[last.queue].contents.loads >= loads_max {
            return;
        }
        let (mut bytes, mut known) = (0, last.place.lease);
        let behind = state.matching(last.queue, (get.msg_id, get.correl_id), last.rank().next());
        for (slot, message) in behind.take(AHEAD_MESSAGES) {
            if message.place.lease == known || state.locate(message).is_some() {
                known = message.place.lease;
            } else if message.persistent
                && message.status != Status::Unreadable
                && !state.topics.sharing.loading.contains(&state.holder(message).sequence)
            {
                // If it cannot be done, the get that needs the body will say so.
                let _ = self.load(get, slot);
                return;
            }
            bytes += u64::from(message.body_bytes);
            if bytes > AHEAD_BYTES {
                return;
            }
        }
    }

    fn room_for_followers(&self, caller: Caller, get: &Get, first: &Delivery) -> usize {
        let (state, options) = (self.state, get.options);
        let takes_any = state.handles[&(caller.slot, get.handle)].selector.is_none()
            && (get.group, get.token) == (None, None)
            && options.wholeness() == GetOptions::NONE
            && !options.has(GetOptions::LOCK)
            && !options.is_under_cursor()
            && first.warning == Reason::NONE;
        // The first message and its report are not counted in the unit yet.
        let held = state.connections.slab[caller.slot].unit.messages.len() as u64 + 2;
        let room = match () {
            () if takes_any && options.is_browse() => u64::MAX,
            () if takes_any && options.has(GetOptions::SYNCPOINT) => {
                state.limits.unit_messages.saturating_sub(held)
            }
            () => 0,
        };
        usize::try_from(room.min(get.followers.into())).unwrap_or(0).min(SLICE - 1)
    }
}
