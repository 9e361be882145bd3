//! One queue manager beside one node of each peer, with the same work and equal durability.

mod idle;
mod kills;
mod rates;
mod work;

use std::env;

pub use self::idle::run as idle;
pub use self::kills::run as kills;
pub use self::rates::{busy, durable, in_memory, request_and_reply, sizes};
use crate::peers::{Peer, Shape, Start, beanstalkd, nats, rabbitmq, valkey};
use crate::{Result, table};

const PEERS: [(&str, Start); 5] = [
    ("valkey", valkey::start),
    ("valkey", valkey::start_on_unix_socket),
    ("nats", nats::start),
    ("rabbitmq", rabbitmq::start),
    ("beanstalkd", beanstalkd::start),
];

/// Those that are installed, and that `PEERS` names if it is set.
fn start_peers(is_durable: bool) -> Result<Vec<Box<dyn Peer>>> {
    let (wanted, mut peers) = (env::var("PEERS").unwrap_or_default(), Vec::new());
    for (name, start) in PEERS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name))
    {
        match start(Shape { members: 1, is_durable }).map_err(|error| format!("{name}: {error}"))? {
            Some(peer) => peers.push(peer),
            None => {
                table::heading(&format!("{name} is missing: bench/install-peers.sh installs it"))?
            }
        }
    }
    Ok(peers)
}

/// The targets are against the peers over TCP.
fn is_rival(name: &str) -> bool {
    !name.starts_with("PairMQ") && !name.ends_with("Unix socket")
}

/// Without its version.
fn short(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}
