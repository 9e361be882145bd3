//! The verbs on queues, and what a client keeps for each open one.
//!
//! What depends only on one application's own calls is kept here, where no death in the queue
//! manager can touch it: its place in a group, the context that it has saved, and what it has read
//! ahead. Properties and conversion are done here too, so that a long message holds up nobody else.

mod attributes;
mod batch;
mod consume;
mod definitions;
mod get;
mod open;
mod order;
mod put;
mod read_ahead;
mod receive;
mod topics;

pub use self::get::{Get, Message};
pub use self::open::{Open, Opened, Queue};
use self::order::Order;
pub use self::put::{AsyncStatus, Placed, Put};
use self::read_ahead::ReadAhead;
pub use self::topics::{Subscribe, Subscribed};
use crate::{Connection, Id, MessageDescriptor, OpenOptions, Reason, Text};

pub struct Handle {
    options: OpenOptions,
    /// The queue and the queue manager, as they were asked for.
    asked: [Text<48>; 2],
    resolved_name: Text<48>,
    resolved_manager: Text<48>,
    topic: Option<String>,
    puts_async: bool,
    read_ahead: Option<ReadAhead>,
    /// Of the last message removed, with MQOO_SAVE_ALL_CONTEXT.
    saved_context: Option<Box<(MessageDescriptor, protocol::link::Seal)>>,
    putting: Order,
    getting: Order,
    browsing: Order,
    /// The last message browsed, if the cursor was left at the start of its group.
    beyond_cursor: Option<[u8; 16]>,
}

impl Handle {
    fn new(options: OpenOptions, resolved_name: Text<48>) -> Self {
        Self {
            options,
            asked: [resolved_name, Text::BLANK],
            resolved_name,
            resolved_manager: Text::BLANK,
            topic: None,
            puts_async: false,
            read_ahead: None,
            saved_context: None,
            putting: Order::default(),
            getting: Order::default(),
            browsing: Order::default(),
            beyond_cursor: None,
        }
    }

    pub fn end_unit(&mut self, was_committed: bool) {
        self.putting.end_unit(was_committed);
        self.getting.end_unit(was_committed);
    }
}

impl Connection {
    fn handle(&mut self, queue: Queue) -> Result<&mut Handle, Reason> {
        self.handles.get_mut(&queue.0).ok_or(Reason::HOBJ_ERROR)
    }
}

/// Makes GroupIds, and the MsgIds of puts that do not wait for the queue manager's.
pub struct IdMaker {
    random: [u64; 2],
    made: u64,
}

impl IdMaker {
    pub fn new(random: [u64; 2]) -> Self {
        Self { random, made: 0 }
    }

    fn next(&mut self) -> Id {
        self.made += 1;
        let mut id: Id = zerocopy::transmute!([self.random[0], self.random[1], self.made.to_be()]);
        id.0[..4].copy_from_slice(b"AMQ ");
        id
    }
}

fn warning(reason: Reason) -> Option<Reason> {
    (reason != Reason::NONE).then_some(reason)
}
