//! What triggering remembers about queues.

use std::collections::{BTreeMap, BTreeSet};

use mqi::QueueName;
use mqsc::{Attributes, ObjectType};
use serde::{Deserialize, Serialize};

use super::manager::number;
use super::message::Status;
use super::queue::Contents;
use super::{Indexing, State};
use crate::slab::Slot;

/// The settings of a queue whose triggering is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triggering {
    pub kind: TriggerType,
    pub priority: u8,
    /// How many messages it takes.
    pub depth: u64,
    pub initiation_queue: QueueName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerType {
    First,
    Every,
    Depth,
}

impl Triggering {
    pub fn of(attributes: &Attributes) -> Option<Self> {
        if attributes.object_type() != ObjectType::LocalQueue || !attributes.flag("TRIGGER") {
            return None;
        }
        let (kind, depth) = match attributes.text("TRIGTYPE") {
            "FIRST" => (TriggerType::First, 1),
            "EVERY" => (TriggerType::Every, 1),
            "DEPTH" => (TriggerType::Depth, number(attributes, "TRIGDPTH")),
            _ => return None,
        };
        let initiation_queue = attributes.text("INITQ").parse().ok()?;
        Some(Self { kind, priority: number(attributes, "TRIGMPRI"), depth, initiation_queue })
    }

    /// The messages that count towards a trigger.
    pub fn count(&self, contents: &Contents) -> u64 {
        contents.by_priority.iter().skip(self.priority.into()).sum()
    }
}

impl Status {
    /// As in IBM MQ, an uncommitted put counts. One outside syncpoint counts once it is durable.
    pub fn counts_for_triggers(self) -> bool {
        self.is_visible() || matches!(self, Self::Locked | Self::PutBy(_))
    }
}

/// What is noted about a queue. The first two are work that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Note {
    /// The messages that it holds already may call for a trigger.
    Review,
    /// So may those of each queue that has it as its initiation queue.
    ReviewServed,
    LastTrigger,
}

/// When a note was made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    pub steady_us: u64,
    /// How far [`Note::ReviewServed`] has got.
    pub next: Slot,
}

#[derive(Default)]
pub struct Triggers {
    pub notes: BTreeMap<(Note, Slot), Mark>,
    /// The queues whose triggering is on, by their initiation queue.
    pub served: BTreeSet<(QueueName, Slot)>,
}

impl Triggers {
    pub fn due(&self) -> Option<(Note, Slot)> {
        self.notes.keys().next().copied().filter(|(note, _)| *note != Note::LastTrigger)
    }

    pub fn first_served_by(&self, initiation_queue: QueueName, from: Slot) -> Option<Slot> {
        let served = self.served.range((initiation_queue, from)..=(initiation_queue, Slot::MAX));
        served.map(|(_, queue)| *queue).next()
    }
}

impl State {
    pub(super) fn set_trigger_note(&mut self, key: (Note, Slot), mark: Option<Mark>) {
        match mark {
            Some(mark) => self.triggers.notes.insert(key, mark),
            None => self.triggers.notes.remove(&key),
        };
    }

    /// Called before and after a queue's definition changes.
    pub(super) fn index_triggering(&mut self, slot: Slot, indexing: Indexing) {
        let Some(queue) = self.queues.slab.get(slot) else {
            for note in [Note::Review, Note::ReviewServed, Note::LastTrigger] {
                self.triggers.notes.remove(&(note, slot));
            }
            return;
        };
        if let Some(triggering) = queue.triggering() {
            indexing.member(&mut self.triggers.served, (triggering.initiation_queue, slot));
        }
    }
}
