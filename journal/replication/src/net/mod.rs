//! The connections between replicas. Each member calls every other twice: once to follow its
//! pulse, and when it leads or stands, once for Raft.

mod caller;
mod link;
pub mod messages;
pub mod server;
mod tls;
pub mod watcher;

pub use caller::Callers;
pub use tls::Tls;
