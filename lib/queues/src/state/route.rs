//! Where a name leads.

use std::sync::Arc;

use cluster::workload::Usage;
use mqi::{ChannelName, QueueManagerName, QueueName};
use mqsc::Attributes;
use serde::{Deserialize, Serialize};

use super::queue::Settings;
use crate::slab::Slot;

#[derive(Clone, Debug)]
pub struct Route {
    /// The first local object on the way, which gives the defaults. Without one it is `queue`.
    pub named: Slot,
    /// The local queue. For another queue manager's it is the transmission queue.
    pub queue: Slot,
    pub remote: Option<Arc<Destination>>,
    pub choice: Option<Choice>,
}

/// How the cluster came to a route, if it had a say.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The queue, or the queue manager alias, that it chose an instance of.
    pub name: QueueName,
    pub is_fixed: bool,
    /// A channel's new usage, to record if the route is used.
    pub turn: Option<(ChannelName, Usage)>,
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
    /// What the cluster queue that was chosen advertises.
    pub instance: Option<Attributes>,
}

impl Route {
    pub fn local(queue: Slot) -> Self {
        Self { named: queue, queue, remote: None, choice: None }
    }

    /// The cluster queue that gives the defaults, since no local object is on the way.
    pub fn instance_settings(&self) -> Option<Settings> {
        let instance = self.remote.as_ref()?.instance.as_ref();
        instance.filter(|_| self.named == self.queue).map(Settings::of)
    }

    /// The same way, entered through the object in `named`.
    pub fn through(self, named: Slot) -> Self {
        Self { named, ..self }
    }
}

impl Destination {
    pub fn new(queue: QueueName, queue_manager: Option<QueueManagerName>) -> Self {
        Self { queue, queue_manager, channel: None, binding: 0, via: None, instance: None }
    }

    pub fn by(self, transmission_queue: Slot) -> Route {
        Route { remote: Some(Arc::new(self)), ..Route::local(transmission_queue) }
    }
}
