//! Publish and subscribe: its tables, their records, and the handles on topics and subscriptions.

pub mod fanout;
pub mod pattern;
pub mod shared;
pub mod subscription;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use mqi::{OpenOptions, QueueName};
use mqsc::Attributes;
use serde::{Deserialize, Serialize};

use self::fanout::{Fanout, Fanouts};
use self::shared::{Shared, Sharing};
use self::subscription::{Activity, Subscription, Subscriptions};
use super::handle::HandleKey;
use super::queue::Lifetime;
use super::{Indexing, State, first};
use crate::slab::Slot;

/// How the name of every managed queue starts.
pub const MANAGED_PREFIX: &str = "SYSTEM.MANAGED.";
/// Its blank topic string is that of the tree's root.
pub const BASE_TOPIC: &str = "SYSTEM.BASE.TOPIC";

#[derive(Default)]
pub struct Topics {
    pub sharing: Sharing,
    pub subscriptions: Subscriptions,
    pub handles: BTreeMap<HandleKey, TopicHandle>,
    pub fanouts: Fanouts,
    /// The name of the TOPIC object that has each topic string.
    pub objects: BTreeMap<Arc<str>, String>,
    /// How many handles are open on each topic.
    pub publishers: BTreeMap<Arc<str>, u64>,
    /// Managed queues that have neither a subscription nor a handle.
    pub abandoned_queues: BTreeSet<Slot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TopicHandle {
    Publisher {
        topic: Arc<str>,
        options: OpenOptions,
        alias: Option<QueueName>,
    },
    /// The subscription may have expired since.
    Subscriber(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TopicsChange {
    Shared(u64, Option<Shared>),
    Subscription(u64, Option<Box<Subscription>>),
    Activity(u64, Activity),
    Handle(HandleKey, Option<TopicHandle>),
    Fanout(Slot, Option<Box<Fanout>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TopicsKey {
    Shared(u64),
    Subscription(u64),
    Handle(HandleKey),
    Fanout(Slot),
}

impl TopicsChange {
    pub(super) fn key(&self) -> TopicsKey {
        match *self {
            Self::Shared(id, _) => TopicsKey::Shared(id),
            Self::Subscription(id, _) | Self::Activity(id, _) => TopicsKey::Subscription(id),
            Self::Handle(key, _) => TopicsKey::Handle(key),
            Self::Fanout(slot, _) => TopicsKey::Fanout(slot),
        }
    }
}

impl Topics {
    /// As [`State::entry_after`].
    pub(super) fn entry_after(&self, after: Option<TopicsKey>) -> Option<TopicsChange> {
        macro_rules! next {
            ($table:ident, $entries:expr) => {
                match after {
                    Some(TopicsKey::$table(key)) => first($entries, Excluded(key)),
                    _ if after < Some(TopicsKey::$table(Default::default())) => {
                        first($entries, Unbounded)
                    }
                    _ => None,
                }
            };
        }
        None.or_else(|| {
            let (id, shared) = next!(Shared, &self.sharing.entries)?;
            Some(TopicsChange::Shared(id, Some(shared.clone())))
        })
        .or_else(|| {
            let (id, entry) = next!(Subscription, &self.subscriptions.entries)?;
            Some(TopicsChange::Subscription(id, Some(Box::new(entry.subscription.clone()))))
        })
        .or_else(|| {
            let (key, handle) = next!(Handle, &self.handles)?;
            Some(TopicsChange::Handle(key, Some(handle.clone())))
        })
        .or_else(|| {
            let (slot, fanout) = next!(Fanout, &self.fanouts.entries)?;
            Some(TopicsChange::Fanout(slot, Some(fanout.clone())))
        })
    }

    pub(super) fn index_object(&mut self, name: &str, topic: &Attributes, indexing: Indexing) {
        match (topic.text("TOPICSTR"), indexing) {
            ("", _) => None,
            (string, Indexing::Add) => self.objects.insert(string.into(), name.to_owned()),
            (string, Indexing::Remove) => self.objects.remove(string),
        };
    }
}

impl State {
    pub(super) fn apply_to_topics(&mut self, change: TopicsChange) {
        match change {
            TopicsChange::Shared(id, shared) => self.topics.sharing.set(id, shared),
            TopicsChange::Subscription(id, it) => self.set_subscription(id, it.map(|it| *it)),
            TopicsChange::Activity(id, activity) => {
                let entry = self.topics.subscriptions.entries.entry(id);
                entry.and_modify(|entry| entry.subscription.activity = activity);
            }
            TopicsChange::Handle(key, handle) => self.set_topic_handle(key, handle),
            TopicsChange::Fanout(slot, fanout) => self.set_fanout(slot, fanout),
        }
    }

    fn set_topic_handle(&mut self, key: HandleKey, handle: Option<TopicHandle>) {
        let old = match handle.clone() {
            Some(handle) => self.topics.handles.insert(key, handle),
            None => self.topics.handles.remove(&key),
        };
        for (handle, indexing) in [(old, Indexing::Remove), (handle, Indexing::Add)] {
            let holders = &mut self.topics.subscriptions.holders;
            match (handle, indexing) {
                (None, _) => continue,
                (Some(TopicHandle::Publisher { topic, .. }), _) => {
                    indexing.tally(&mut self.topics.publishers, topic);
                }
                (Some(TopicHandle::Subscriber(id)), Indexing::Add) => _ = holders.insert(id, key),
                (Some(TopicHandle::Subscriber(id)), Indexing::Remove) => _ = holders.remove(&id),
            }
            indexing.count(&mut self.connections.slab[key.0].handles, 1_u64);
        }
    }

    pub(super) fn index_managed_queue(&mut self, slot: Slot) {
        let is_abandoned = self.queues.slab.get(slot).is_some_and(|queue| {
            let name = queue.definition.name;
            queue.settings.lifetime != Lifetime::Predefined
                && queue.users.handles.is_empty()
                && !queue.definition.deleted
                && name.as_str().starts_with(MANAGED_PREFIX)
                && !self.topics.subscriptions.managed_queues.contains(&name)
        });
        Indexing::keeping(is_abandoned).member(&mut self.topics.abandoned_queues, slot);
    }
}

impl Indexing {
    /// Counts in a table that holds no zero.
    fn tally<K: Ord + Clone>(self, counts: &mut BTreeMap<K, u64>, key: K) {
        let count = counts.entry(key.clone()).or_default();
        self.count(count, 1_u64);
        if *count == 0 {
            counts.remove(&key);
        }
    }

    /// For a set that holds exactly the members which meet some condition.
    fn keeping(is_met: bool) -> Self {
        if is_met { Self::Add } else { Self::Remove }
    }
}
