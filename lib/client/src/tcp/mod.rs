//! Connections over TCP.

mod link;
mod members;
mod rebalance;
mod reconnect;
mod replies;
mod route;
mod stakes;
mod subscriptions;
mod watcher;

pub use members::Members;
pub use reconnect::{Reconnecting, Reconnection};
pub use stakes::Risk;
pub use watcher::{Lookout, Watcher};
