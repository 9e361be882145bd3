//! How long a caller keeps its core while it waits for a reply.

use std::time::Duration;

use ipc::Yielder;
use protocol::link::{self, Kind};
use zerocopy::FromBytes;

use crate::{MessageDescriptor, PutOptions};

/// Enough for dozens of callers to take turns on a core, which costs less than waking each.
const TURNS: Duration = Duration::from_micros(500);

pub struct Patience {
    /// Callers who took turns through a sync would only keep the cores from the journal.
    pub expects_disk: bool,
    for_disk: Yielder,
    for_memory: Yielder,
}

impl Patience {
    pub fn new() -> Self {
        Self { expects_disk: false, for_disk: Yielder::new(), for_memory: Yielder::lasting(TURNS) }
    }

    /// False means that it is time to sleep.
    pub fn poll(&mut self, has_reply: impl FnMut() -> bool) -> bool {
        if self.expects_disk { &mut self.for_disk } else { &mut self.for_memory }.poll(has_reply)
    }
}

/// Only a guess, since the queue manager knows what is persistent.
pub fn needs_disk(kind: Kind, fixed: &[u8]) -> bool {
    let is_durable = |(put, _): (link::Put, _)| {
        put.descriptor.persistence == MessageDescriptor::PERSISTENT
            && !put.options.has(PutOptions::SYNCPOINT)
    };
    kind == Kind::COMMIT
        || kind == Kind::PUT && link::Put::read_from_prefix(fixed).is_ok_and(is_durable)
}
