//! The brokers that PairMQ is compared with, and what a comparison asks of each.

pub mod nats;
mod node;
pub mod rabbitmq;

use std::time::{Duration, Instant};

use crate::Result;

pub const MEMBERS: usize = 3;

/// A member of a cluster, counted from 0.
pub type Member = usize;

/// A blocking connection to one queue of durable messages. After an error it is of no more use.
pub trait Client: Send {
    /// Sends all the bodies, and returns once the broker has acknowledged each as durable.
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

    /// Makes a durable queue, and returns the member that serves it best.
    fn create(&self, queue: &str) -> Result<Member>;

    /// A call fails after `patience` without an answer, unless the client reconnects by itself.
    fn connect(&self, member: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>>;
}

/// A broker that keeps each queue on [`MEMBERS`] members.
pub trait Cluster: Broker {
    /// Waits until every member has caught up with the queue, and returns its leader.
    fn settle(&self, queue: &str) -> Result<Member>;

    /// Sends SIGKILL to all the member's processes, and returns when it began to.
    fn kill(&self, member: Member) -> Result<Instant>;

    fn restart(&mut self, member: Member) -> Result;
}
