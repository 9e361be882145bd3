//! The promise, tested on real processes with real signals.
//!
//! A test prints its seed. `PAIRMQ_SEED` repeats those choices, and `PAIRMQ_ROUNDS` makes the
//! random kills go on for longer.

// A release build has no named faults.
#![cfg(debug_assertions)]

mod applications;
mod ending;
mod fixture;
mod full_disk;
mod hangs;
mod incarnations;
mod kill_points;
mod leaks;
mod messages;
mod random_kills;
mod starting;
mod supervision;
mod units;
