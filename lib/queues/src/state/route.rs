//! Where a name leads.

use std::sync::Arc;

use mqi::{ChannelName, QueueManagerName, QueueName};
use serde::{Deserialize, Serialize};

use crate::slab::Slot;

#[derive(Clone, Debug)]
pub struct Route {
    /// The first local object on the way, which gives the defaults. Without one it is `queue`.
    pub named: Slot,
    /// The local queue. For another queue manager's it is the transmission queue.
    pub queue: Slot,
    pub remote: Option<Arc<Destination>>,
}

/// A queue on another queue manager.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    pub queue: QueueName,
    /// None for whichever receives it.
    pub queue_manager: Option<QueueManagerName>,
    /// The cluster sender that is to take it.
    pub channel: Option<ChannelName>,
    /// As [`protocol::message::Envelope`]'s.
    pub binding: u32,
    /// The remote queue definition behind an alias, which may inhibit puts too.
    pub via: Option<QueueName>,
}

impl Route {
    pub fn local(queue: Slot) -> Self {
        Self { named: queue, queue, remote: None }
    }

    /// The same way, entered through the object in `named`.
    pub fn through(self, named: Slot) -> Self {
        Self { named, ..self }
    }
}

impl Destination {
    pub fn new(queue: QueueName, queue_manager: Option<QueueManagerName>) -> Self {
        Self { queue, queue_manager, channel: None, binding: 0, via: None }
    }

    pub fn by(self, transmission_queue: Slot) -> Route {
        Route { remote: Some(Arc::new(self)), ..Route::local(transmission_queue) }
    }
}
