//! Removing what nothing needs any more, and restoring the rest from the journal.

use protocol::controller::Operation;
use protocol::ids::Sequence;
use protocol::stored::{Key, Kind};

use crate::SLICE;
use crate::decide::Turn;
use crate::state::Change;
use crate::state::message::{Message, Status};
use crate::state::topics::TopicsChange;
use crate::state::topics::shared::NO_QUEUE;
use crate::stored::{Read, Restored};
use crate::stored_topics;

impl Turn<'_> {
    /// The writes that removed the last copies are ahead of these in the journal.
    pub(super) fn drop_unreferenced(&mut self) {
        let sharing = &self.state.topics.sharing;
        for &id in sharing.unreferenced.iter().take(SLICE) {
            let original = sharing.originals.get(&Sequence(id));
            if original.is_none_or(|&slot| self.state.message(slot).persistent) {
                self.unhurried.push(Operation::Delete(Key::shared(id)));
            }
            original.into_iter().for_each(|&slot| self.discard(slot));
            self.record_topics(TopicsChange::Shared(id, None));
        }
    }

    pub(super) fn drop_superseded(&mut self) {
        let sharing = &self.state.topics.sharing;
        let older = sharing.superseded.iter().flat_map(|it| sharing.retained_on(it).rev().skip(1));
        older.take(SLICE).for_each(|(_, slot)| self.discard(slot));
    }

    pub(super) fn remove_abandoned_queues(&mut self) {
        for &queue in self.state.topics.abandoned_queues.iter().take(SLICE) {
            let removal = self.remove_queue(queue);
            self.unhurried.extend(removal);
        }
    }

    pub(super) fn expire_subscriptions(&mut self) {
        let (all, now_us) = (&self.state.topics.subscriptions, self.now.steady_us);
        for (_, id) in all.by_expiry.iter().take(SLICE).take_while(|(at_us, _)| *at_us <= now_us) {
            let removal = self.remove_subscription(&all.entries[id]);
            self.unhurried.extend(removal);
        }
    }

    pub(in crate::decide) fn restore_topics(
        &mut self,
        kind: Kind,
        id: u64,
        value: &[u8],
    ) -> Read<()> {
        self.record_topics(match kind {
            Kind::Shared => TopicsChange::Shared(id, Some(stored_topics::read_shared(value)?)),
            _ => {
                let subscription = stored_topics::read_subscription(value, self.now)?;
                TopicsChange::Subscription(id, Some(Box::new(subscription)))
            }
        });
        Ok(())
    }

    /// Deals with a stored message that goes on no queue, and says whether this is one. A
    /// publication's topic is stored last, so without that it never took place.
    pub(in crate::decide) fn restores_apart(
        &mut self,
        slot: crate::slab::Slot,
        sequence: Sequence,
        stored: &Restored,
    ) -> bool {
        let original = stored.is_original().then_some(sequence);
        let Some(original) = original.or(stored.copy().map(|copy| copy.original)) else {
            return false;
        };
        if self.state.topics.sharing.topic(original).is_none() {
            self.forget_stored(sequence);
        } else if stored.is_original() {
            let message = stored.message(sequence, NO_QUEUE, self.now);
            self.record(Change::Message(
                slot,
                Some(Message { status: Status::Original, ..message }),
            ));
        } else {
            return false;
        }
        true
    }
}
