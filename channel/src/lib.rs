//! The processes that face the network.

pub mod listener;
pub mod runner;
