//! The Rust interface to PairMQ.
//!
//! A [`Connection`] numbers each request, keeps it until it is answered, and sends it again over a
//! new link if a process of the queue manager dies. So a call returns its true result, and the
//! caller never sees a takeover. The crate installs no signal handler, and starts a thread only
//! for a connection that is over TCP, puts asynchronously, reads ahead or has [`callbacks`].
//!
//! Items hidden from these pages, and the types' impls of zerocopy's and serde's traits, are not
//! promised: any release may change them.
//!
//! ```no_run
//! use pairmq_client::{Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions};
//!
//! # fn main() -> Result<(), pairmq_client::Error> {
//! let mut connection = Connection::connect("QM1")?;
//! let orders = connection.open("ORDERS", OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED)?;
//!
//! let mut descriptor =
//!     MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() };
//! connection.put(orders, &mut descriptor, PutOptions::NONE, b"one order")?;
//!
//! let message = connection.get(orders, &Get::new(GetOptions::SYNCPOINT))?;
//! assert_eq!(message.data, b"one order");
//! connection.commit()?;
//! connection.disconnect()
//! # }
//! ```

#![warn(missing_docs)]

pub mod callbacks;
mod channel;
mod connect;
mod connection;
mod conversation;
mod error;
mod keeper;
mod local;
mod session;
mod shared;
mod signals;
mod sockets;
mod tcp;
mod verbs;

pub use connect::{Binding, Connect, Reconnect};
pub use connection::{CommandResponse, Connection};
pub use content::{Properties, Property, PropertyDescriptor, Value, ValueType};
pub use error::Error;
pub use mqi::{
    Attribute, CloseOptions, CommandOutcome, GetOptions, Id, MAX_MESSAGE_BYTES, MessageDescriptor,
    OpenOptions, PutOptions, Reason, SubscribeOptions, Text,
};
pub use shared::{Blocking, ConnectionGuard, SharedConnection};
pub use signals::Signal;
pub use sockets::OpenSockets;
pub use verbs::{
    AsyncStatus, Get, Message, Open, Opened, Placed, Put, Queue, Subscribe, Subscribed,
};
