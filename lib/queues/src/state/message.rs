//! Messages: what ordering, matching and expiry need. The rest travels with the body.

use std::collections::BTreeSet;
use std::sync::Arc;

use mqi::{Id, MAX_PRIORITY};
use protocol::controller::Place;
use protocol::ids::Sequence;
use protocol::message::{Extras, Group};
use serde::{Deserialize, Serialize};

use super::{Indexing, State};
use crate::slab::{PAGE_SLOTS, Slab, Slot};
use crate::treap::{Links, Order, Treap};

pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub sequence: Sequence,
    pub queue: Slot,
    pub msg_id: Id,
    pub correl_id: Id,
    pub expires_us: u64,
    /// If its lease is gone, a persistent body is on the disk, and any other is lost.
    pub place: Place,
    pub body_bytes: u32,
    pub property_bytes: u32,
    pub has_compatible_properties: bool,
    pub backout_count: i32,
    pub priority: u8,

    pub queued_priority: u8,
    pub persistent: bool,
    pub status: Status,
    pub extras: Option<Arc<Extras>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Available,
    /// Available, and waiting gets have yet to be offered it.
    Fresh,
    /// Available, but the journal could not read its body. The next get to choose it is told.
    Unreadable,
    /// By the handle whose cursor is on it.
    Locked,
    /// In this connection's unit of work.
    PutBy(Slot),
    GotBy(Slot),
    /// Outside syncpoint, and waiting for the journal.
    SyncingPut,
    SyncingGet,
    /// A publication's body, on no queue.
    Original,
    /// Held until this connection's call has made all its copies.
    CopiedBy(Slot),
    /// In a batch that a channel's partner may or may not have committed.
    InDoubt,
}

impl Status {
    pub fn is_visible(self) -> bool {
        matches!(self, Self::Available | Self::Fresh | Self::Unreadable)
    }
}

/// A message's place in its queue. The lowest is got first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank(u8, Sequence);

impl Rank {
    pub const END: Self = Self(u8::MAX, Sequence(0));

    pub fn next(self) -> Self {
        Self(self.0, Sequence(self.1.0 + 1))
    }

    /// Where the next lower priority begins.
    pub fn next_priority(self) -> Self {
        Self(self.0 + 1, Sequence(0))
    }
}

impl Message {
    pub fn rank(&self) -> Rank {
        Rank(MAX_PRIORITY - self.queued_priority, self.sequence)
    }

    pub fn group(&self) -> Option<&Group> {
        self.extras.as_ref()?.group.as_ref()
    }

    pub fn trigger(&self) -> Option<&Arc<protocol::trigger::Trigger>> {
        self.extras.as_ref()?.trigger.as_ref()
    }

    /// [`Id::NONE`] matches any.
    pub fn matches(&self, msg_id: Id, correl_id: Id) -> bool {
        (msg_id.is_none() || msg_id == self.msg_id)
            && (correl_id.is_none() || correl_id == self.correl_id)
    }
}

pub struct Node {
    pub message: Message,
    links: [Links; 4],
}

const _: () = assert!(
    size_of::<Option<Node>>() * PAGE_SLOTS <= 4 << 20,
    "a third huge page would be mostly waste"
);

/// Big-endian, so that generated MsgIds arrive in order and insertions follow one cached path.
fn words(id: &Id) -> [u64; 3] {
    let chunks: [[u8; 8]; 3] = zerocopy::transmute!(*id);
    chunks.map(u64::from_be_bytes)
}

macro_rules! orders {
    ($($name:ident, $link:literal, $key:ty, $read:expr;)*) => {$(
        pub struct $name;

        impl Order for $name {
            type Entry = Node;
            type Key = $key;

            fn key(node: &Node) -> $key {
                let read: fn(&Message) -> $key = $read;
                read(&node.message)
            }

            fn links(node: &Node) -> Links {
                node.links[$link]
            }

            fn links_mut(node: &mut Node) -> &mut Links {
                &mut node.links[$link]
            }
        }
    )*};
}

orders! {
    ByRank, 0, Rank, Message::rank;
    ByMsgId, 1, ([u64; 3], Rank), |message| (words(&message.msg_id), message.rank());
    ByCorrelId, 2, ([u64; 3], Rank), |message| (words(&message.correl_id), message.rank());
    ByExpiry, 3, (u64, Sequence), |message| (message.expires_us, message.sequence);
}

#[derive(Default)]
pub struct Messages {
    pub slab: Slab<Node>,
    pub fresh: BTreeSet<Slot>,
    /// Persistent puts in open units of work, whose descriptors will need room on the disk.
    pub uncommitted_persistent_puts: u64,
    by_expiry: Treap<ByExpiry>,
}

impl Messages {
    /// The message in `slot`, if that is still the one with this sequence.
    pub fn still(&self, slot: Slot, sequence: Sequence) -> Option<&Message> {
        self.slab.get(slot).map(|node| &node.message).filter(|found| found.sequence == sequence)
    }

    /// The visible messages that expire, soonest first.
    pub fn expiring(&self) -> impl Iterator<Item = (Slot, &Message)> {
        let mut from = (0, Sequence(0));
        std::iter::from_fn(move || {
            let slot = self.by_expiry.first_from(&self.slab, &from)?;
            let message = &self.slab[slot].message;
            from = (message.expires_us, Sequence(message.sequence.0 + 1));
            Some((slot, message))
        })
    }
}

impl State {
    pub(crate) fn message(&self, slot: Slot) -> &Message {
        &self.messages.slab[slot].message
    }

    /// A queue's visible messages that match, in order, from a rank on.
    pub(crate) fn matching(
        &self,
        queue: Slot,
        (msg_id, correl_id): (Id, Id),
        mut from: Rank,
    ) -> impl Iterator<Item = (Slot, &Message)> {
        let (contents, slab) = (&self.queues.slab[queue].contents, &self.messages.slab);
        let mut in_order = contents.by_rank.iter_from(slab, from);
        std::iter::from_fn(move || {
            // With both identifiers, each index in turn skips what the other rules out.
            let mut by_msg_id = !msg_id.is_none();
            loop {
                let slot = if by_msg_id {
                    let found = contents.by_msg_id.first_from(slab, &(words(&msg_id), from));
                    found.filter(|&slot| self.message(slot).msg_id == msg_id)
                } else if !correl_id.is_none() {
                    let found = contents.by_correl_id.first_from(slab, &(words(&correl_id), from));
                    found.filter(|&slot| self.message(slot).correl_id == correl_id)
                } else {
                    in_order.next()
                }?;
                let message = self.message(slot);
                from = message.rank().next();
                if message.matches(msg_id, correl_id) {
                    return Some((slot, message));
                }
                by_msg_id = !by_msg_id;
            }
        })
    }

    pub(super) fn set_message(&mut self, slot: Slot, message: Option<Message>) {
        let old = self.messages.slab.get(slot).map(|it| (it.message.queue, it.message.status));
        let new = message.as_ref().map(|it| (it.queue, it.status));
        if old.is_some() {
            self.index_message(slot, Indexing::Remove);
            self.messages.slab.remove(slot);
        }
        if let Some(message) = message {
            self.messages.slab.insert(slot, Node { message, links: Default::default() });
            self.index_message(slot, Indexing::Add);
        }
        if let Some((queue, _)) = new.or(old) {
            let before = old.filter(|old| old.0 == queue).map(|old| old.1);
            self.count_move(queue, before, new.map(|new| new.1));
        }
    }

    pub(super) fn update_message(&mut self, slot: Slot, status: Status, count: i32, place: Place) {
        let Message { queue, status: before, .. } = *self.message(slot);
        let (was_visible, moves) =
            (self.message(slot).status.is_visible(), self.message(slot).place != place);
        self.index_status(slot, Indexing::Remove);
        if moves {
            self.space.index_body(slot, &self.messages.slab[slot].message, Indexing::Remove);
        }
        let message = &mut self.messages.slab[slot].message;
        (message.status, message.backout_count, message.place) = (status, count, place);
        if moves {
            self.space.index_body(slot, message, Indexing::Add);
        }
        self.index_status(slot, Indexing::Add);
        self.count_move(queue, Some(before), Some(status));
        match (was_visible, status.is_visible()) {
            (false, true) => self.index_order(slot, Indexing::Add),
            (true, false) => self.index_order(slot, Indexing::Remove),
            _ => {}
        }
    }

    fn index_message(&mut self, slot: Slot, indexing: Indexing) {
        self.space.index_body(slot, &self.messages.slab[slot].message, indexing);
        if let Some(copy) = self.messages.slab[slot].message.copy() {
            self.topics.sharing.refer_like(copy, indexing);
        }
        self.index_status(slot, indexing);
        if self.message(slot).status.is_visible() {
            self.index_order(slot, indexing);
        }
    }

    fn index_status(&mut self, slot: Slot, indexing: Indexing) {
        let Message { status, queue, persistent, queued_priority, sequence, .. } =
            *self.message(slot);
        if status == Status::Original {
            return self.topics.sharing.index_original(sequence, slot, indexing);
        }
        let contents = &mut self.queues.slab[queue].contents;
        let is_taken = matches!(status, Status::GotBy(_) | Status::SyncingGet | Status::InDoubt);
        indexing.count(&mut contents.depth, !is_taken);
        let of_priority = &mut contents.by_priority[usize::from(queued_priority)];
        indexing.count(of_priority, status.counts_for_triggers());
        indexing.count(&mut contents.uncommitted, !status.is_visible() && status != Status::Locked);
        match status {
            Status::Fresh => indexing.member(&mut self.messages.fresh, slot),
            Status::CopiedBy(connection) => {
                indexing.member(&mut self.topics.fanouts.held, (connection, slot));
            }
            Status::InDoubt => indexing.entry(&mut self.channels.doubted, sequence, slot),
            Status::PutBy(connection) | Status::GotBy(connection) => {
                let is_persistent_put = persistent && !is_taken;
                indexing.count(&mut self.messages.uncommitted_persistent_puts, is_persistent_put);
                let unit = &mut self.connections.slab[connection].unit;
                unit.index(slot, queue, persistent, indexing);
            }
            _ => {}
        }
    }

    fn index_order(&mut self, slot: Slot, indexing: Indexing) {
        fn index<O: Order>(tree: &mut Treap<O>, slab: &mut Slab<O::Entry>, at: (Slot, Indexing)) {
            match at {
                (slot, Indexing::Add) => tree.insert(slab, slot),
                (slot, Indexing::Remove) => tree.remove(slab, slot),
            }
        }
        let Message { queue, msg_id, correl_id, expires_us, .. } = *self.message(slot);
        let (contents, slab) = (&mut self.queues.slab[queue].contents, &mut self.messages.slab);
        index(&mut contents.by_rank, slab, (slot, indexing));
        self.topics.sharing.index_retained(slot, &slab[slot].message, indexing);
        super::lane::index(&mut self.clusters.lanes, slot, &slab[slot].message, indexing);
        if let Some(group) = slab[slot].message.group() {
            indexing.member(&mut contents.by_group, (group.id, (group.number, group.offset), slot));
        }
        if !msg_id.is_none() {
            index(&mut contents.by_msg_id, slab, (slot, indexing));
        }
        if !correl_id.is_none() {
            index(&mut contents.by_correl_id, slab, (slot, indexing));
        }
        if expires_us != NEVER {
            index(&mut self.messages.by_expiry, slab, (slot, indexing));
        }
    }
}
