//! Clusters, with no I/O and no clock.
//!
//! What a member knows is a set of [`Fact`]s, its [`Knowledge`]. The controller keeps them and
//! routes by them, with [`workload::choose`]. The repository manager runs a [`Repository`], which
//! decides what to learn and whom to tell.

mod advertised;
mod fact;
mod knowledge;
mod repository;
pub mod wire;
pub mod workload;

pub use advertised::{advertised, is_in_cluster};
pub use fact::{Detail, Fact, Key, Kind, Member, Stamp, Standing};
pub use knowledge::Knowledge;
pub use repository::{Letter, Repository, Work};

/// Of a cluster, a member or a queue. They share one type, since an alias makes a queue's name a
/// queue manager's.
pub type Name = mqi::QueueName;

pub const COMMAND_QUEUE: &str = "SYSTEM.CLUSTER.COMMAND.QUEUE";
pub const TRANSMIT_QUEUE: &str = "SYSTEM.CLUSTER.TRANSMIT.QUEUE";

/// The cluster-receiver channels that one member advertises in one cluster.
pub const RECEIVERS_MAX: usize = 8;
/// In all of a member's clusters together. It bounds the work of choosing a destination.
pub const MEMBERS_MAX: usize = 500;
/// The names that a partial repository follows in one cluster.
pub const INTERESTS_MAX: usize = 10_000;
pub const FACTS_MAX: usize = 250_000;
