//! Calls that make copies: a put to a topic, and a subscriber's asking for retained publications.
//! Each connection has at most one, and it goes on a slice at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use mqi::{PutOptions, Reason};
use protocol::controller::{Put, Receipt};
use protocol::ids::{LeaseId, Sequence};
use protocol::topics;
use serde::{Deserialize, Serialize};

use crate::slab::Slot;
use crate::state::{Indexing, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fanout {
    pub task: Task,
    pub stage: Stage,
    /// It has more than one slice, so it takes turns with other long work.
    pub is_long: bool,
    /// Those for subscribers, so far.
    pub copies: u32,
    /// How often the agent has been asked to try selectors.
    pub questions: u32,
    /// The answer has to wait for the journal.
    pub needs_sync: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Publish(Publishing),
    Recall(Recall),
}

/// One publication, to each subscription that is older than it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publishing {
    pub original: Sequence,
    pub put: Box<Put>,
    pub receipt: Receipt,
    pub vital: Vital,
    /// The last subscription that was looked at.
    pub after: u64,
}

/// The subscribers whose failure to get a publication fails it for all: PMSGDLV and NPMSGDLV.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Vital {
    All,
    Durable,
    None,
}

/// The retained publications, to one subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    pub subscription: u64,
    /// The counter when the call came.
    pub since: u64,
    /// Set aside for the copies, so that they are queued ahead of later publications.
    pub sequences: Range<u64>,
    /// The last topic that was looked at.
    pub after: Option<Arc<str>>,
    /// MQSUB's answer. None for MQSUBRQ.
    pub subscribed: Option<Box<topics::Subscription>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Matching,
    /// For publications that were on their way to being retained when the call came.
    Following,
    /// For room on the journal's disk.
    Reserving,
    /// For this original to be read back.
    Loading(Sequence),
    /// For the agent to try selectors on a body in this lease.
    Sifting(LeaseId),
    Syncing,
    Releasing,
    /// Then the call fails, or with None is made again.
    Undoing(Option<Reason>),
}

#[derive(Default)]
pub struct Fanouts {
    pub entries: BTreeMap<Slot, Box<Fanout>>,
    /// Those that can take a step, the short ones first.
    pub ready: BTreeSet<(bool, Slot)>,
    /// Those that wait for something other than a sync.
    pub waiting: BTreeSet<Slot>,
    /// The originals that are on their way to being retained.
    pub retaining: BTreeSet<Sequence>,
    /// Each connection's copies that are not released yet.
    pub held: BTreeSet<(Slot, Slot)>,
}

impl Fanout {
    pub fn new(task: Task, stage: Stage, needs_sync: bool) -> Self {
        Self { task, stage, is_long: false, copies: 0, questions: 0, needs_sync }
    }

    pub fn is_in_unit(&self) -> bool {
        matches!(&self.task, Task::Publish(it) if it.put.options.has(PutOptions::SYNCPOINT))
    }
}

impl Fanouts {
    pub fn held_by(&self, connection: Slot) -> impl Iterator<Item = Slot> {
        self.held.range((connection, 0)..=(connection, Slot::MAX)).map(|(_, slot)| *slot)
    }
}

impl State {
    pub(super) fn set_fanout(&mut self, slot: Slot, fanout: Option<Box<Fanout>>) {
        if let Some(old) = self.topics.fanouts.entries.remove(&slot) {
            self.index_fanout(slot, &old, Indexing::Remove);
        }
        if let Some(fanout) = fanout {
            self.index_fanout(slot, &fanout, Indexing::Add);
            self.topics.fanouts.entries.insert(slot, fanout);
        }
    }

    fn index_fanout(&mut self, slot: Slot, fanout: &Fanout, indexing: Indexing) {
        let all = &mut self.topics.fanouts;
        match fanout.stage {
            Stage::Matching | Stage::Releasing | Stage::Undoing(_) => {
                indexing.member(&mut all.ready, (fanout.is_long, slot));
            }
            Stage::Syncing => {}
            _ => indexing.member(&mut all.waiting, slot),
        }
        if let Stage::Sifting(lease) = fanout.stage {
            self.space.index_pin(lease, indexing);
        }
        if let Task::Publish(Publishing { original, put, .. }) = &fanout.task {
            self.topics.sharing.refer(original.0, indexing);
            if put.options.has(PutOptions::RETAIN) {
                indexing.member(&mut all.retaining, *original);
            }
        }
    }
}
