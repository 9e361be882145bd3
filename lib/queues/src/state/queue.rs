//! Queues: their definitions, and the indexes and counts that hang from each.

use std::collections::{BTreeMap, BTreeSet};

use mqi::QueueName;
use mqsc::Attributes;
use protocol::ids::HandleId;
use protocol::settings::{Route, Routing};
use serde::{Deserialize, Serialize};

use super::connection::Waiter;
use super::manager::number;
use super::message::{ByCorrelId, ByMsgId, ByRank};
use crate::slab::{Slab, Slot};
use crate::treap::Treap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// What stored messages know their queue by. CLEAR makes a new queue, with a new one.
    pub id: u64,
    pub name: QueueName,
    pub attributes: Attributes,
    /// It has no name any more, and goes once its messages have.
    pub deleted: bool,
}

/// The attributes that calls consult.
#[derive(Default)]
pub struct Settings {
    pub max_depth: u64,
    pub message_bytes: u64,
    pub default_priority: u8,
    pub default_persistent: bool,
    pub default_exclusive: bool,
    pub shareable: bool,
    pub fifo: bool,
    pub put_inhibited: bool,
    pub get_inhibited: bool,
}

impl Settings {
    fn of(attributes: &Attributes) -> Self {
        Self {
            max_depth: number(attributes, "MAXDEPTH"),
            message_bytes: number(attributes, "MAXMSGL"),
            default_priority: number(attributes, "DEFPRTY"),
            default_persistent: attributes.text("DEFPSIST") == "YES",
            default_exclusive: attributes.text("DEFSOPT") == "EXCL",
            shareable: attributes.flag("SHARE"),
            fifo: attributes.text("MSGDLVSQ") == "FIFO",
            put_inhibited: attributes.text("PUT") == "DISABLED",
            get_inhibited: attributes.text("GET") == "DISABLED",
        }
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
    /// As IBM's CURDEPTH: with uncommitted puts, without uncommitted gets.
    pub depth: u64,
    pub uncommitted: u64,
    /// Jobs that are reading its bodies back from the journal.
    pub loads: u64,
}

#[derive(Default)]
pub struct Users {
    pub handles: BTreeSet<(Slot, HandleId)>,
    pub inputs: u64,
    pub exclusive_inputs: u64,
    pub outputs: u64,
    pub waiters: BTreeSet<Waiter>,
    pub signals: BTreeSet<Waiter>,
}

impl Queue {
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
