//! What subscribers' messages share.
//!
//! A publication's body belongs to its *original*, a message on no queue. Each subscriber has a
//! *copy*, which names the original and has no body. So the journal, eviction and packing all see
//! one body with one owner. The original goes once nothing refers to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use protocol::controller::Extent;
use protocol::ids::Sequence;
use protocol::message::Copied;
use protocol::topics::{Label, Stamp};
use serde::{Deserialize, Serialize};

use crate::slab::Slot;
use crate::state::message::Message;
use crate::state::{Indexing, State};

/// The queue of an original.
pub const NO_QUEUE: Slot = Slot::MAX;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shared {
    /// A publication's, under its original's sequence.
    Topic(Arc<str>),
    /// A subscription's, which its messages may outlive.
    Stamp(Arc<Stamp>),
}

#[derive(Default)]
pub struct Sharing {
    pub entries: BTreeMap<u64, Shared>,
    pub unreferenced: BTreeSet<u64>,
    references: BTreeMap<u64, u64>,
    pub originals: BTreeMap<Sequence, Slot>,
    /// The bodies that the journal is reading back.
    pub loading: BTreeSet<Sequence>,
    /// The visible copies that retain a topic's publication. Each topic's last one counts.
    pub retained: BTreeMap<(Arc<str>, Sequence), Slot>,
    /// The topics that have more than one of those.
    pub superseded: BTreeSet<Arc<str>>,
}

impl Sharing {
    pub fn topic(&self, original: Sequence) -> Option<&Arc<str>> {
        match self.entries.get(&original.0)? {
            Shared::Topic(topic) => Some(topic),
            Shared::Stamp(_) => None,
        }
    }

    pub fn stamp(&self, id: u64) -> Option<&Arc<Stamp>> {
        match self.entries.get(&id)? {
            Shared::Stamp(stamp) => Some(stamp),
            Shared::Topic(_) => None,
        }
    }

    pub fn label(&self, copy: &Copied) -> Option<Label> {
        let (topic, stamp) = (self.topic(copy.original)?.clone(), self.stamp(copy.stamp).cloned());
        Some(Label { topic, stamp, flags: copy.flags })
    }

    /// A topic's retaining copies, with their originals, oldest first.
    pub fn retained_on(
        &self,
        topic: &Arc<str>,
    ) -> impl DoubleEndedIterator<Item = (Sequence, Slot)> + use<'_> {
        let range = (topic.clone(), Sequence(0))..=(topic.clone(), Sequence(u64::MAX));
        self.retained.range(range).map(|((_, original), slot)| (*original, *slot))
    }

    pub(super) fn set(&mut self, id: u64, shared: Option<Shared>) {
        match shared {
            Some(shared) => self.entries.insert(id, shared),
            None => self.entries.remove(&id),
        };
        self.index_use(id);
    }

    pub(in crate::state) fn refer_like(&mut self, copy: &Copied, indexing: Indexing) {
        self.refer(copy.original.0, indexing);
        self.refer(copy.stamp, indexing);
    }

    /// The number 0 names nothing.
    pub(super) fn refer(&mut self, id: u64, indexing: Indexing) {
        if id != 0 {
            indexing.tally(&mut self.references, id);
            self.index_use(id);
        }
    }

    fn index_use(&mut self, id: u64) {
        let is_unused = !self.references.contains_key(&id) && self.entries.contains_key(&id);
        Indexing::keeping(is_unused).member(&mut self.unreferenced, id);
    }

    pub(in crate::state) fn index_original(
        &mut self,
        id: Sequence,
        slot: Slot,
        indexing: Indexing,
    ) {
        match indexing {
            Indexing::Add => self.originals.insert(id, slot),
            Indexing::Remove => self.originals.remove(&id),
        };
    }

    pub(in crate::state) fn index_retained(
        &mut self,
        slot: Slot,
        message: &Message,
        indexing: Indexing,
    ) {
        let Some(copy) = message.copy().filter(|copy| copy.has(Copied::RETAINS)) else { return };
        let Some(topic) = self.topic(copy.original).cloned() else { return };
        match indexing {
            Indexing::Add => self.retained.insert((topic.clone(), copy.original), slot),
            Indexing::Remove => self.retained.remove(&(topic.clone(), copy.original)),
        };
        let has_older = self.retained_on(&topic).nth(1).is_some();
        Indexing::keeping(has_older).member(&mut self.superseded, topic);
    }
}

impl Message {
    pub fn copy(&self) -> Option<&Copied> {
        self.extras.as_ref()?.copy.as_ref()
    }
}

impl State {
    /// The message that has this one's body: its original, or itself.
    pub(crate) fn holder<'a>(&'a self, message: &'a Message) -> &'a Message {
        let slot = message.copy().and_then(|it| self.topics.sharing.originals.get(&it.original));
        slot.map_or(message, |&slot| self.message(slot))
    }

    /// Where a message's body lies, if it is in memory.
    pub(crate) fn locate(&self, message: &Message) -> Option<Extent> {
        self.space.locate(self.holder(message).place, message.body_bytes)
    }
}
