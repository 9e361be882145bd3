//! Callbacks through the Rust client, against a real queue manager.

mod competing;
mod connection;
mod consumers;
mod events;
mod fixture;
mod takeovers;
