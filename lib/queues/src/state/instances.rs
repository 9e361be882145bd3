//! The client connections of each SVRCONN channel. It is derived from the connections.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use protocol::network::Remote;

use super::Indexing;
use super::connection::Connection;
use crate::slab::Slot;

#[derive(Default)]
pub struct Instances {
    pub slots: BTreeSet<Slot>,
    pub per_address: BTreeMap<IpAddr, u64>,
}

/// A channel that has none is left out.
pub type InstancesByChannel = BTreeMap<String, Instances>;

impl Connection {
    /// Where a client comes from, unless its connection is closing.
    pub fn instance(&self) -> Option<&Remote> {
        self.remote.as_ref().filter(|remote| remote.queue_manager.is_none() && !self.abandoned)
    }
}

pub(super) fn index(
    all: &mut InstancesByChannel,
    slot: Slot,
    connection: &Connection,
    indexing: Indexing,
) {
    let Some(Remote { channel, address, .. }) = connection.instance() else { return };
    let instances = all.entry(channel.clone()).or_default();
    indexing.member(&mut instances.slots, slot);
    indexing.count(instances.per_address.entry(*address).or_default(), 1_u64);
    if instances.per_address[address] == 0 {
        instances.per_address.remove(address);
    }
    if instances.slots.is_empty() {
        all.remove(channel);
    }
}
