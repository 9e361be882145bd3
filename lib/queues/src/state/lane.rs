//! The messages on the cluster's transmission queue that could take another channel. They are
//! indexed so that one look tells whether all of a lane's messages have somewhere better to go.

use std::collections::BTreeMap;

use cluster::Name;
use libmqm_sys::MQRO_COA;
use mqi::ChannelName;
use serde::{Deserialize, Serialize};

use super::Indexing;
use super::message::{Message, Rank};
use crate::slab::Slot;

/// What the cluster was asked to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sought {
    Queue(Name),
    /// A queue manager alias, which several members may advertise.
    Alias(Name),
    Member(Name),
}

/// The values of an envelope's `binding`. They are stored.
pub mod binding {
    pub const FIXED: u32 = 0;
    /// Fixed to its member, though not to a channel that the member has given up.
    pub const MEMBER: u32 = 1;
    pub const QUEUE: u32 = 2;
    pub const ALIAS: u32 = 3;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lane {
    pub channel: ChannelName,
    pub sought: Sought,
    /// A report of arrival needs the body at hand, so these do not move to a local instance.
    pub confirms_arrival: bool,
}

/// A group that moves whole is listed by its first message alone.
pub type Lanes = BTreeMap<Lane, BTreeMap<Rank, Slot>>;

/// The round that looks for lanes that are stuck.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    /// Where it goes on. None between rounds.
    pub position: Option<(Lane, Rank)>,
    pub due_us: u64,
}

impl Sought {
    pub fn name(self) -> Name {
        let (Self::Queue(name) | Self::Alias(name) | Self::Member(name)) = self;
        name
    }

    pub fn binding(self, is_fixed: bool) -> u32 {
        match self {
            Self::Queue(_) if !is_fixed => binding::QUEUE,
            Self::Alias(_) if !is_fixed => binding::ALIAS,
            Self::Alias(_) => binding::FIXED,
            Self::Queue(_) | Self::Member(_) => binding::MEMBER,
        }
    }
}

impl Lane {
    pub fn of(message: &Message) -> Option<Self> {
        let envelope = message.envelope()?;
        let manager = || Name::from_field(&envelope.queue_manager).ok();
        let sought = match envelope.binding {
            binding::MEMBER => Sought::Member(manager()?),
            binding::QUEUE => Sought::Queue(Name::from_field(&envelope.queue).ok()?),
            binding::ALIAS => Sought::Alias(manager()?),
            _ => return None,
        };
        let wanted = message.extras.as_ref()?.wanted_reports.map_or(0, |it| it.options);
        Some(Self {
            channel: ChannelName::from_correl_id(message.correl_id)?,
            sought,
            confirms_arrival: matches!(sought, Sought::Queue(_)) && wanted & MQRO_COA != 0,
        })
    }

    pub fn moves_groups_whole(&self) -> bool {
        !matches!(self.sought, Sought::Member(_))
    }
}

/// For a message that a get can see.
pub(super) fn index(lanes: &mut Lanes, slot: Slot, message: &Message, indexing: Indexing) {
    let follows = message.group().is_some_and(|group| (group.number, group.offset) != (1, 0));
    let Some(lane) = Lane::of(message).filter(|lane| !(follows && lane.moves_groups_whole()))
    else {
        return;
    };
    let queued = lanes.entry(lane).or_default();
    match indexing {
        Indexing::Add => queued.insert(message.rank(), slot),
        Indexing::Remove => queued.remove(&message.rank()),
    };
    if queued.is_empty() {
        lanes.remove(&lane);
    }
}
