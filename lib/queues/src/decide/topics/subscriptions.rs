//! Making, saving and removing a subscription, for MQSUB and MQSC alike.

use std::sync::Arc;
use std::time::Duration;

use mqi::{Reason, Text};
use mqsc::{Attributes, ObjectType, Value, ValueRef};
use protocol::controller::Operation;
use protocol::stored::Key;
use protocol::topics::{Identity, Stamp};

use super::tree::{Lineage, system_name};
use crate::creation::{ALTERED, CREATED, stamp};
use crate::decide::Turn;
use crate::decide::calls::ensure;
use crate::decide::put::TENTH_US;
use crate::slab::Slot;
use crate::state::message::NEVER;
use crate::state::queue::Definition;
use crate::state::topics::shared::Shared;
use crate::state::topics::subscription::{
    Activity, Entry, SUBSCRIPTIONS_MAX, Subscription, from_hex,
};
use crate::state::topics::{MANAGED_PREFIX, TopicsChange};
use crate::{State, stored_topics};

/// A managed queue that is yet to be recorded.
pub(super) struct Managed {
    pub slot: Slot,
    pub definition: Definition,
}

impl State {
    /// The TOPIC objects above a subscription's wildcards, if they allow it.
    pub(super) fn check_subscription(&self, it: &Subscription) -> Result<Lineage<'_>, Reason> {
        self.check_topics_enabled()?;
        let lineage = self.lineage(it.pattern()?.stem());
        ensure(lineage.word("SUB") != "DISABLED", Reason::SUB_INHIBITED)?;
        ensure(!it.is_durable || lineage.word("DURSUB") != "NO", Reason::DURABILITY_NOT_ALLOWED)?;
        let has_room = self.topics.subscriptions.entries.len() < SUBSCRIPTIONS_MAX;
        ensure(has_room, Reason::RESOURCE_PROBLEM).map(|()| lineage)
    }
}

impl Turn<'_> {
    /// A durable one, whose messages have its SUBID as their CorrelId.
    pub(super) fn new_subscription(
        &self,
        id: u64,
        (name, topic): (&str, &str),
        mut attributes: Attributes,
    ) -> Subscription {
        stamp(&mut attributes, CREATED, self.now.unix_ms);
        for keyword in ["SUBID", "DESTCORL"] {
            attributes.set(keyword, Value::Text(mqsc::hex(&self.unique_id(id).0)));
        }
        Subscription {
            name: name.into(),
            topic: topic.into(),
            attributes,
            is_durable: true,
            expires_us: NEVER,
            stamp: 0,
            activity: Activity::default(),
        }
    }

    /// Starts the time that EXPIRY gives it.
    pub(super) fn start_expiry(&self, subscription: &mut Subscription) {
        subscription.expires_us = match subscription.attributes.get("EXPIRY") {
            Some(ValueRef::Integer(tenths)) => {
                self.now.after(Duration::from_micros(tenths.unsigned_abs() * TENTH_US))
            }
            _ => NEVER,
        };
    }

    /// Plans a queue for a subscription, and makes it the destination.
    pub(super) fn manage(
        &mut self,
        subscription: &mut Subscription,
        lineage: &Lineage,
    ) -> Result<Managed, Reason> {
        let (keyword, kind, lifetime) = match subscription.is_durable {
            true => ("MDURMDL", "DURABLE", "PERMDYN"),
            false => ("MNDURMDL", "NDURABLE", "TEMPDYN"),
        };
        let queues = &self.state.queues;
        let stated = lineage.word(keyword).parse();
        let name = stated.unwrap_or_else(|_| system_name(&format!("SYSTEM.{kind}.MODEL.QUEUE")));
        let (_, model) = queues.named(name).ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
        ensure(model.object_type() == ObjectType::ModelQueue, Reason::Q_TYPE_ERROR)?;
        let id = self.next_number();
        let name = system_name(&format!("{MANAGED_PREFIX}{kind}.{id:016X}"));
        ensure(queues.has_room() && queues.named(name).is_none(), Reason::RESOURCE_PROBLEM)?;
        let mut attributes = model.definition.attributes.dynamic_queue();
        attributes.set("DEFTYPE", lifetime.into());
        stamp(&mut attributes, CREATED, self.now.unix_ms);
        stamp(&mut attributes, ALTERED, self.now.unix_ms);
        let manager = self.state.manager.as_ref().map_or("", |manager| manager.name.as_str());
        subscription.attributes.set("DESTCLAS", "MANAGED".into());
        subscription.attributes.set("DEST", name.as_str().into());
        subscription.attributes.set("DESTQMGR", manager.into());
        let definition = Definition { id, name, attributes, deleted: false };
        Ok(Managed { slot: queues.slab.free_slot(), definition })
    }

    /// Returns what makes it durable.
    pub(super) fn save_subscription(
        &mut self,
        id: u64,
        mut subscription: Subscription,
        managed: Option<Managed>,
    ) -> Vec<Operation> {
        let queue = managed.and_then(|it| self.save_queue(it.slot, it.definition));
        let mut operations = Vec::from_iter(queue);
        stamp(&mut subscription.attributes, ALTERED, self.now.unix_ms);
        if !subscription.attributes.text("SELECTOR").is_empty() {
            subscription.attributes.set("SELTYPE", "STANDARD".into());
        }
        let wanted = stamp_of(&subscription.attributes).map(Arc::new);
        if wanted.as_ref() != self.state.topics.sharing.stamp(subscription.stamp) {
            subscription.stamp = wanted.map_or(0, |wanted| {
                let (id, shared) = (self.next_number(), Shared::Stamp(wanted));
                operations.push(Operation::Put(Key::shared(id), stored_topics::shared(&shared)));
                self.record_topics(TopicsChange::Shared(id, Some(shared)));
                id
            });
        }
        if subscription.is_durable {
            let value = stored_topics::subscription(&subscription, self.now);
            operations.push(Operation::Put(Key::subscription(id), value));
        }
        self.record_topics(TopicsChange::Subscription(id, Some(Box::new(subscription))));
        operations
    }

    /// Its managed queue goes by itself, once that has no handle either.
    pub(super) fn remove_subscription(&mut self, entry: &Entry) -> Option<Operation> {
        self.record_topics(TopicsChange::Subscription(entry.id, None));
        entry.subscription.is_durable.then_some(Operation::Delete(Key::subscription(entry.id)))
    }
}

pub(super) fn identity_of(attributes: &Attributes) -> Identity {
    Identity {
        accounting_token: from_hex(attributes.text("PUBACCT")),
        appl_identity_data: Text::truncating(attributes.text("PUBAPPID")),
    }
}

pub(super) fn stamp_of(attributes: &Attributes) -> Option<Stamp> {
    let (identity, user_data) = (identity_of(attributes), attributes.text("USERDATA").to_owned());
    // A program that chooses the queue must not have messages arrive there as the publisher's.
    let chose_queue =
        attributes.text("SUBTYPE") == "API" && attributes.text("DESTCLAS") != "MANAGED";
    let user = if chose_queue { Text::truncating(attributes.text("SUBUSER")) } else { Text::BLANK };
    (identity != Identity::BLANK || user != Text::BLANK || !user_data.is_empty()).then_some(Stamp {
        identity,
        user,
        user_data,
    })
}
