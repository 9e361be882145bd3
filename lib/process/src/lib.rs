//! What every process of a queue manager has in common.
//!
//! A process starts in [`run`], hears from the supervisor through its [`Member`], and talks to the
//! controller through its [`Port`] on the [`Board`], whose other side is the [`Switchboard`].
//! Commands see a queue manager from outside through [`run_state`] and [`operator`].
//!
//! This crate carries messages and never acts on them. It never does disk I/O for a child.

mod allowance;
pub mod board;
mod cache_arena;
pub mod calendar;
pub mod control;
pub mod fault;
mod frame;
pub mod frozen;
mod herald;
pub mod journal_figures;
mod line;
pub mod logging;
mod member;
pub mod operator;
mod port;
pub mod run_state;
mod sleeper;
pub mod slot;
mod start;
mod step;
mod switchboard;
#[cfg(test)]
mod tests;
mod web;
mod worker;

use std::time::Duration;

pub use allowance::Allowance;
pub use board::Board;
pub use cache_arena::CacheArena;
pub use frame::MESSAGE_BYTES_MAX;
pub use herald::Herald;
pub use line::Line;
pub use member::{Member, Notice, Report};
pub use port::Port;
pub use sleeper::Sleeper;
pub use slot::Heartbeat;
pub use start::{Failure, run};
pub use step::Step;
pub use switchboard::Switchboard;
pub use web::{Door, Site, run_web};
pub use worker::run_worker;

/// The longest that a process may go between heartbeats.
pub const BEAT: Duration = Duration::from_millis(250);

/// The size of the journal's arena, which takes memory only where it is in use.
pub const JOURNAL_ARENA_BYTES: u64 = 64 << 30;
