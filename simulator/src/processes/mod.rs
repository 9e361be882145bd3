//! The processes. The controller and the journal are the real logic in a loop that can be stepped.
//! The others are small models that follow the protocol.

pub mod agent;
pub mod cache_manager;
pub mod client;
pub mod consistency_manager;
pub mod controller;
pub mod journal;
mod leases;
mod link;
pub mod signal_manager;

pub const JOURNAL_PORT: u16 = 0;
pub const CONSISTENCY_PORT: u16 = 1;
pub const AGENT_PORTS: [u16; 2] = [2, 3];
/// Each instance has two, so a dead half's last word can come after its successor's first.
pub const CACHE_PORTS: [[u16; 2]; 2] = [[4, 5], [6, 7]];
pub const SIGNAL_PORTS: [[u16; 2]; 2] = [[8, 9], [10, 11]];
