//! The model's queues and messages.

use std::cmp::Reverse;

use mqi::Id;
use protocol::ids::{ConnectionId, HandleId, SyncId};

use super::Model;
use crate::requests::{Attributes, Put, QUEUES, Queue, Tag};

/// The lowest is got first: by priority, and then by arrival.
pub type Rank = (Reverse<u8>, u64);

#[derive(Clone, Default)]
pub struct Contents {
    pub definitions: [Option<Definition>; QUEUES.len()],
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// New after a CLEAR or a DELETE, which leaves the old messages on no queue.
    pub identity: u64,
    pub attributes: Attributes,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub put: Put,
    pub queue_identity: u64,
    pub rank: Rank,
    pub msg_id: Id,
    pub expires_us: Option<u64>,
    pub cache_generation: u32,
    pub status: Status,
    /// It has come back from the disk, where expiry goes by the wall clock.
    pub is_restored: bool,
    /// The getters whose signals may have fired for it.
    pub told: Vec<(ConnectionId, HandleId)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Visible,
    PutBy(ConnectionId),
    GotBy(ConnectionId),
    /// Put outside syncpoint, and not yet durable.
    Landing(ConnectionId),
    /// Got outside syncpoint. It goes back if its reply is lost with the incarnation.
    Taken(ConnectionId, SyncId),
}

/// Whether a get finds a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Sure,
    /// The wall clock has blurred its expiry.
    Doubtful,
    /// Expired, or lost and to be skipped. It may count in the depth until a get passes it.
    Ghost,
}

impl Contents {
    pub fn remove(&mut self, tag: Tag) {
        self.messages.retain(|message| message.put.tag != tag);
    }

    pub fn find(&mut self, tag: Tag) -> Option<&mut Message> {
        self.messages.iter_mut().find(|message| message.put.tag == tag)
    }
}

impl Model {
    pub fn is_defined(&self, queue: Queue) -> bool {
        self.contents.definitions[queue].is_some()
    }

    pub(super) fn attributes(&self, queue: Queue) -> Attributes {
        self.contents.definitions[queue].expect("an open queue is defined").attributes
    }

    pub(super) fn on(&self, queue: Queue) -> impl Iterator<Item = &Message> {
        let identity = self.contents.definitions[queue].map(|definition| definition.identity);
        self.contents.messages.iter().filter(move |it| Some(it.queue_identity) == identity)
    }

    pub(super) fn unit(&self, id: ConnectionId) -> impl Iterator<Item = &Message> {
        let statuses = [Status::PutBy(id), Status::GotBy(id)];
        self.contents.messages.iter().filter(move |message| statuses.contains(&message.status))
    }

    /// The least and the most that CURDEPTH may be.
    pub fn depth(&self, queue: Queue) -> (usize, usize) {
        if self.is_releasing() {
            return (0, usize::MAX);
        }
        let counted = || {
            self.on(queue).filter(|it| !matches!(it.status, Status::GotBy(_) | Status::Taken(..)))
        };
        let is_sure =
            |it: &&Message| it.status != Status::Visible || self.presence(it) == Presence::Sure;
        (counted().filter(is_sure).count(), counted().count())
    }

    pub(super) fn cache_generation(&self, queue: Queue) -> u32 {
        self.cache_generations.get(&QUEUES[queue].1.cache).copied().unwrap_or_default()
    }

    pub(super) fn is_lost(&self, message: &Message) -> bool {
        !message.put.persistent
            && message.cache_generation < self.cache_generation(message.put.queue)
    }

    pub(super) fn presence(&self, message: &Message) -> Presence {
        let drift_us = if message.is_restored { self.drift_us } else { 0 };
        match message.expires_us {
            _ if QUEUES[message.put.queue].1.ignore_loss && self.is_lost(message) => {
                Presence::Ghost
            }
            Some(at_us) if at_us + drift_us <= self.now_us => Presence::Ghost,
            Some(at_us) if at_us <= self.now_us + drift_us => Presence::Doubtful,
            _ => Presence::Sure,
        }
    }

    pub fn wall_clock_jumped(&mut self, jump_ms: i64) {
        self.drift_us += jump_ms.unsigned_abs() * 1000;
    }
}
