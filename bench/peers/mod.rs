//! The brokers that PairMQ is compared with, and what a comparison asks of each.

pub mod beanstalkd;
pub mod eager;
mod lines;
pub mod nats;
pub mod node;
pub mod rabbitmq;
pub mod valkey;

use std::time::{Duration, Instant};

use self::node::Node;
use crate::Result;

/// How many a cluster has.
pub const MEMBERS: usize = 3;
/// The most messages of a stream that are unacknowledged, and that are prefetched.
pub const WINDOW: usize = 256;

/// A member of a cluster, counted from 0.
pub type Member = usize;

#[derive(Clone, Copy)]
pub struct Shape {
    pub members: usize,
    /// Each put is synced before it is acknowledged.
    pub is_durable: bool,
}

/// Nothing if the peer is not installed.
pub type Start = fn(Shape) -> Result<Option<Box<dyn Peer>>>;

/// A blocking connection to one queue. After an error it is of no more use.
pub trait Client: Send {
    /// Sends all the bodies, and returns once the broker has acknowledged each.
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result;

    /// Takes one message. An empty queue is an error.
    fn get(&mut self) -> Result<Vec<u8>>;

    /// Hands messages to `wants_more`, in the broker's fastest way, until it says no.
    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result;
}

/// A running broker. Dropping it leaves no process and no file.
pub trait Broker: Sync {
    /// With its version.
    fn name(&self) -> &str;

    /// Makes a queue, unless its first use does, and returns the member that serves it best.
    fn create(&self, _queue: &str) -> Result<Member> {
        Ok(0)
    }

    /// Waits until the queue serves gets and every member has caught up, and returns its leader.
    fn settle(&self, _queue: &str) -> Result<Member> {
        Ok(0)
    }

    /// A call fails after `patience` without an answer, unless the client reconnects by itself.
    fn connect(&self, member: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>>;
}

pub trait Mortal: Broker {
    /// Sends SIGKILL to all the member's processes, and returns when it began to.
    fn kill(&mut self, member: Member) -> Result<Instant>;

    /// It does not wait until the member serves.
    fn restart(&mut self, member: Member) -> Result;
}

/// A broker whose members are [`Node`]s.
pub trait Peer: Broker {
    fn launch(&self, member: Member) -> Result<Node>;

    /// The members, and then any helpers.
    fn nodes(&mut self) -> &mut Vec<Node>;
}

impl Broker for Box<dyn Peer> {
    fn name(&self) -> &str {
        (**self).name()
    }

    fn create(&self, queue: &str) -> Result<Member> {
        (**self).create(queue)
    }

    fn settle(&self, queue: &str) -> Result<Member> {
        (**self).settle(queue)
    }

    fn connect(&self, member: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>> {
        (**self).connect(member, queue, patience)
    }
}

impl Mortal for Box<dyn Peer> {
    fn kill(&mut self, member: Member) -> Result<Instant> {
        self.nodes()[member].kill()
    }

    fn restart(&mut self, member: Member) -> Result {
        drop(self.nodes().remove(member));
        let node = self.launch(member)?;
        self.nodes().insert(member, node);
        Ok(())
    }
}
