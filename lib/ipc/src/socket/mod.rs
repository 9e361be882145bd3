//! Unix `SOCK_SEQPACKET` sockets, which carry whole messages and descriptors.
//!
//! Every descriptor is close-on-exec, nothing raises SIGPIPE, and interrupted calls are retried.

mod connection;
mod message;

pub use connection::{Peer, accept, connect, listen, pair, peer};
pub use message::{DESCRIPTORS_MAX, Received, receive, send};

pub use crate::readiness::{wait_readable, wait_writable};
