//! Traffic, a throwaway queue manager and a verdict, for the demo, the bench and the tests.
//!
//! A [`Workload`] runs against a [`Scratch`] queue manager and keeps a [`History`] of what it did
//! and was told. The verdict comes from that history alone, never from the queue manager's counts.

mod arenas;
mod body;
mod check;
mod clients;
mod group;
mod history;
mod listening;
mod ports;
mod proxy;
mod report;
mod rerun;
mod scratch;
pub mod usage;
mod wait;
mod worker;
mod workload;

pub use group::Group;
pub use history::{History, Label, Outcome, Unit};
pub use ports::free_port;
pub use protocol::operator::{Role, Status};
pub use proxy::{Mishap, Proxy, Way};
pub use report::Report;
pub use rerun::{is_rerun, on_a_small_disk, rerun};
pub use scratch::Scratch;
pub use wait::{PATIENCE, wait_until};
pub use workload::{Mark, Persistence, Plan, Progress, Waiting, Workload};

/// `PAIRMQ_SEED`, or else a new one. A failing test shows what this printed.
pub fn seed() -> u64 {
    let stated = std::env::var("PAIRMQ_SEED").ok().and_then(|seed| seed.parse().ok());
    let seed = stated.unwrap_or_else(|| fastrand::u64(..));
    println!("PAIRMQ_SEED={seed}");
    seed
}
