//! Loom runs the real rings and wake-ups through their interleavings and weak-memory outcomes.
//!
//! A torn frame shows as a data race on a byte, and a lost wake-up as a deadlock.

mod memory;
mod rings;
mod wake_ups;
