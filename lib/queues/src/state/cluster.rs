//! What the queue manager knows of its clusters, and the indexes that route by it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{self, Excluded, Unbounded};
use std::sync::Arc;

use cluster::workload::Usage;
use cluster::{Detail, Fact, Key, Knowledge, Name};
use mqi::{ChannelName, Id};
use mqsc::{Attributes, Namespace, ObjectType};
use protocol::ids::{ConnectionId, SyncId};
use serde::{Deserialize, Serialize};

use super::lane::{Lanes, Sweep};
use super::queue::Definition;
use super::route::Destination;
use super::{Indexing, State, first};
use crate::slab::Slot;

#[derive(Default)]
pub struct Clusters {
    pub knowledge: Knowledge,
    /// What the journal knows each fact by.
    pub ids: BTreeMap<Key, u64>,
    keys: BTreeMap<u64, Key>,
    /// The members that advertise each channel. More than one is a mistake.
    pub advertisers: BTreeMap<ChannelName, BTreeSet<Key>>,
    pub senders: BTreeMap<ChannelName, Sender>,
    /// Names that the repository manager has yet to ask about.
    pub questions: BTreeSet<Name>,
    /// By connection. An entry stays until the next that has the slot replaces it.
    pub callers: BTreeMap<Slot, CallerNotes>,
    pub lanes: Lanes,
    pub sweep: Sweep,
    /// The definitions may have changed since the repository manager last began to read them.
    pub is_survey_due: bool,
    pub is_manager_demanded: bool,
    /// The local queues, and the number of receivers, that have CLUSTER or CLUSNL.
    pub shared_queues: BTreeSet<Name>,
    pub receivers: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub usage: Usage,
    /// When it last began to start.
    pub started_us: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallerNotes {
    /// The last call that had to wait for the cluster, and until when it may.
    pub wait: Option<(ConnectionId, SyncId, u64)>,
    /// Where its latest groups go, the oldest first.
    pub groups: Vec<BoundGroup>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundGroup {
    pub id: Id,
    pub queue: Name,
    /// None for the local instance.
    pub remote: Option<Arc<Destination>>,
    pub has_begun: bool,
    pub has_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ClusterChange {
    Fact(u64, Box<Fact>),
    Sender(ChannelName, Sender),
    Question(Name, bool),
    Caller(Slot, Box<CallerNotes>),
    Sweep(Box<Sweep>),
    SurveyDue(bool),
    ManagerDemanded(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClusterKey {
    Fact(u64),
    Sender(ChannelName),
    Question(Name),
    Caller(Slot),
    Sweep,
    SurveyDue,
    ManagerDemanded,
}

impl ClusterChange {
    pub fn key(&self) -> ClusterKey {
        match *self {
            Self::Fact(id, _) => ClusterKey::Fact(id),
            Self::Sender(name, _) => ClusterKey::Sender(name),
            Self::Question(name, _) => ClusterKey::Question(name),
            Self::Caller(slot, _) => ClusterKey::Caller(slot),
            Self::Sweep(_) => ClusterKey::Sweep,
            Self::SurveyDue(_) => ClusterKey::SurveyDue,
            Self::ManagerDemanded(_) => ClusterKey::ManagerDemanded,
        }
    }
}

impl Clusters {
    /// Whether it is in a cluster, is about to be, or was.
    pub fn is_involved(&self) -> bool {
        self.receivers > 0 || !self.ids.is_empty()
    }

    pub(super) fn apply(&mut self, change: ClusterChange) {
        match change {
            ClusterChange::Fact(id, fact) => self.set_fact(id, *fact),
            ClusterChange::Sender(name, sender) => _ = self.senders.insert(name, sender),
            ClusterChange::Question(name, true) => _ = self.questions.insert(name),
            ClusterChange::Question(name, false) => _ = self.questions.remove(&name),
            ClusterChange::Caller(slot, notes) => _ = self.callers.insert(slot, *notes),
            ClusterChange::Sweep(sweep) => self.sweep = *sweep,
            ClusterChange::SurveyDue(is_due) => self.is_survey_due = is_due,
            ClusterChange::ManagerDemanded(is_demanded) => self.is_manager_demanded = is_demanded,
        }
    }

    pub(super) fn entry_after(&self, after: Option<ClusterKey>) -> Option<ClusterChange> {
        let single = |key: ClusterKey| (after < Some(key)).then_some(());
        macro_rules! start {
            ($table:ident, $earlier:pat) => {
                match after {
                    Some(ClusterKey::$table(key)) => Some(Excluded(key)),
                    None | Some($earlier) => Some(Unbounded),
                    _ => None::<Bound<_>>,
                }
            };
        }
        use ClusterKey::{Fact, Question, Sender};
        None.or_else(|| {
            let from = match after {
                None => Unbounded,
                Some(Fact(id)) => Excluded(id),
                Some(_) => return None,
            };
            let (id, key) = first(&self.keys, from)?;
            Some(ClusterChange::Fact(id, Box::new(self.knowledge.get(key)?.clone())))
        })
        .or_else(|| {
            let (name, sender) = first(&self.senders, start!(Sender, Fact(_))?)?;
            Some(ClusterChange::Sender(name, *sender))
        })
        .or_else(|| {
            let from = start!(Question, Fact(_) | Sender(_))?;
            Some(ClusterChange::Question(*self.questions.range((from, Unbounded)).next()?, true))
        })
        .or_else(|| {
            let from = start!(Caller, Fact(_) | Sender(_) | Question(_))?;
            let (slot, notes) = first(&self.callers, from)?;
            Some(ClusterChange::Caller(slot, Box::new(notes.clone())))
        })
        .or_else(|| single(ClusterKey::Sweep).map(|()| ClusterChange::Sweep(Box::new(self.sweep))))
        .or_else(|| {
            single(ClusterKey::SurveyDue).map(|()| ClusterChange::SurveyDue(self.is_survey_due))
        })
        .or_else(|| {
            single(ClusterKey::ManagerDemanded)
                .map(|()| ClusterChange::ManagerDemanded(self.is_manager_demanded))
        })
    }

    fn set_fact(&mut self, id: u64, fact: Fact) {
        let key = fact.key;
        if fact.detail == Detail::Nothing {
            self.keys.remove(&id);
            self.ids.remove(&key);
        } else {
            self.keys.insert(id, key);
            self.ids.insert(key, id);
        }
        let channels = |fact: &Fact| -> Vec<ChannelName> {
            fact.as_member().into_iter().flat_map(|it| &it.receivers).map(|it| it.0).collect()
        };
        let new = channels(&fact);
        for channel in self.knowledge.store(fact).iter().flat_map(channels) {
            let advertisers = self.advertisers.entry(channel).or_default();
            advertisers.remove(&key);
            if advertisers.is_empty() {
                self.advertisers.remove(&channel);
            }
        }
        for channel in new {
            self.advertisers.entry(channel).or_default().insert(key);
        }
    }

    pub(super) fn index_object(&mut self, name: &str, object: &Attributes, indexing: Indexing) {
        let object_type = object.object_type();
        let is_channel = object_type.namespace() == Namespace::Channel;
        let is_shared =
            is_channel && name != object_type.default_object() && cluster::is_in_cluster(object);
        self.is_survey_due |= is_shared || object_type == ObjectType::Namelist;
        let is_receiver = is_shared && object_type == ObjectType::ClusterReceiverChannel;
        indexing.count(&mut self.receivers, is_receiver);
    }
}

impl State {
    /// Comes before the queue in `slot` gets its new definition.
    pub(super) fn index_shared_queue(&mut self, slot: Slot, new: Option<&Definition>) {
        let old = self.queues.slab.get(slot).map(|queue| &queue.definition);
        for (definition, indexing) in [(old, Indexing::Remove), (new, Indexing::Add)] {
            if let Some(queue) = definition.filter(|it| !it.deleted)
                && cluster::is_in_cluster(&queue.attributes)
            {
                indexing.member(&mut self.clusters.shared_queues, queue.name);
                self.clusters.is_survey_due = true;
            }
        }
    }
}
