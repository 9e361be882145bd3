//! Queues: their definitions, and the indexes and counts that hang from each.

use std::collections::{BTreeMap, BTreeSet};

use mqi::{Id, QueueName};
use mqsc::{Attributes, ObjectType, ValueRef};
use protocol::settings::{Route, Routing};
use serde::{Deserialize, Serialize};

use super::connection::Waiter;
use super::handle::HandleKey;
use super::manager::number;
use super::message::{ByCorrelId, ByMsgId, ByRank};
use super::trigger::Triggering;
use crate::slab::{Slab, Slot};
use crate::treap::Treap;

pub const QUEUES_MAX: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// What stored messages know their queue by. CLEAR makes a new queue, with a new one.
    pub id: u64,
    pub name: QueueName,
    pub attributes: Attributes,
    /// It has no name any more, and goes once its messages and handles have.
    pub deleted: bool,
}

/// The attributes that calls consult. Those that a type of queue lacks are off.
pub struct Settings {
    pub target: Option<QueueName>,
    pub lifetime: Lifetime,
    pub max_depth: u64,
    pub message_bytes: u64,
    pub default_priority: u8,
    pub default_persistent: bool,
    pub default_exclusive: bool,
    pub default_async: bool,
    /// Whether it is the default. None if it is disabled.
    pub read_ahead: Option<bool>,
    pub property_control: PropertyControl,
    pub shareable: bool,
    pub triggering: Option<Triggering>,
    pub is_transmission: bool,
    fifo: bool,
    pub put_inhibited: bool,
    pub get_inhibited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Predefined,
    Permanent,
    /// It goes with the handle that made it, and is never stored.
    Temporary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PropertyControl {
    Compatible,
    None,
    All,
    Force,
}

impl Settings {
    pub fn of(attributes: &Attributes) -> Self {
        let word = |keyword: &str| match attributes.get(keyword) {
            Some(ValueRef::Text(word)) => word,
            _ => "",
        };
        let is_local = attributes.object_type() == ObjectType::LocalQueue;
        Self {
            target: word("TARGET").parse().ok(),
            lifetime: match word("DEFTYPE") {
                "TEMPDYN" if is_local => Lifetime::Temporary,
                "PERMDYN" if is_local => Lifetime::Permanent,
                _ => Lifetime::Predefined,
            },
            max_depth: number(attributes, "MAXDEPTH"),
            message_bytes: number(attributes, "MAXMSGL"),
            default_priority: number(attributes, "DEFPRTY"),
            default_persistent: word("DEFPSIST") == "YES",
            default_exclusive: word("DEFSOPT") == "EXCL",
            default_async: word("DEFPRESP") == "ASYNC",
            read_ahead: (word("DEFREADA") != "DISABLED").then(|| word("DEFREADA") == "YES"),
            property_control: match word("PROPCTL") {
                "COMPAT" => PropertyControl::Compatible,
                "NONE" => PropertyControl::None,
                "FORCE" => PropertyControl::Force,
                _ => PropertyControl::All,
            },
            shareable: attributes.get("SHARE") == Some(ValueRef::Flag(true)),
            is_transmission: word("USAGE") == "XMITQ",
            triggering: Triggering::of(attributes),
            fifo: word("MSGDLVSQ") == "FIFO",
            put_inhibited: word("PUT") == "DISABLED",
            get_inhibited: word("GET") == "DISABLED",
        }
    }

    /// A FIFO queue keeps all at its default priority, as in IBM MQ.
    pub fn queued_priority(&self, priority: u8) -> u8 {
        if self.fifo { self.default_priority } else { priority }
    }
}

pub struct Queue {
    pub definition: Definition,
    pub settings: Settings,
    pub route: Route,
    pub contents: Contents,
    pub users: Users,
}

/// The indexes hold the messages that a get can see.
#[derive(Default)]
pub struct Contents {
    pub by_rank: Treap<ByRank>,
    pub by_msg_id: Treap<ByMsgId>,
    pub by_correl_id: Treap<ByCorrelId>,
    /// By group, number and offset.
    pub by_group: BTreeSet<(Id, (i32, i32), Slot)>,
    /// As IBM's CURDEPTH: with uncommitted puts, without uncommitted gets.
    pub depth: u64,
    pub uncommitted: u64,
    /// The messages that count towards a trigger.
    pub by_priority: [u64; mqi::MAX_PRIORITY as usize + 1],
    pub statistics: super::administration::Statistics,
    /// Jobs that are reading its bodies back from the journal.
    pub loads: u64,
}

#[derive(Default)]
pub struct Users {
    pub handles: BTreeSet<HandleKey>,
    pub scanning: BTreeSet<HandleKey>,
    pub inputs: u64,
    pub exclusive_inputs: u64,
    pub outputs: u64,
    pub waiters: BTreeSet<Waiter>,
    pub signals: BTreeSet<Waiter>,
}

impl Queue {
    pub fn object_type(&self) -> ObjectType {
        self.definition.attributes.object_type()
    }

    pub fn triggering(&self) -> Option<Triggering> {
        self.settings.triggering.filter(|_| !self.definition.deleted)
    }

    pub fn is_in_use(&self) -> bool {
        !self.users.handles.is_empty() || self.contents.uncommitted > 0
    }
}

#[derive(Default)]
pub struct Queues {
    pub slab: Slab<Queue>,
    pub by_name: BTreeMap<QueueName, Slot>,
    pub by_id: BTreeMap<u64, Slot>,
    pub deleted: BTreeSet<Slot>,
}

impl Queues {
    pub fn has_room(&self) -> bool {
        self.by_name.len() < QUEUES_MAX
    }

    pub fn named(&self, name: QueueName) -> Option<(Slot, &Queue)> {
        self.by_name.get(&name).map(|&slot| (slot, &self.slab[slot]))
    }

    pub(super) fn set(
        &mut self,
        slot: Slot,
        definition: Option<Definition>,
        routing: Option<&Routing>,
    ) {
        let old = self.slab.remove(slot);
        if let Some(Queue { definition, .. }) = &old
            && !self.deleted.remove(&slot)
        {
            self.by_name.remove(&definition.name);
            self.by_id.remove(&definition.id);
        }
        let Some(definition) = definition else { return };
        if definition.deleted {
            self.deleted.insert(slot);
        } else {
            self.by_name.insert(definition.name, slot);
            self.by_id.insert(definition.id, slot);
        }
        let (contents, users) = old.map(|old| (old.contents, old.users)).unwrap_or_default();
        let settings = Settings::of(&definition.attributes);
        let route = routing.map(|routing| routing.route(definition.name)).unwrap_or_default();
        self.slab.insert(slot, Queue { definition, settings, route, contents, users });
    }
}
