//! Shared regions, rings, doorbells and the liveness lock.
//!
//! Everything here stays correct when a process that shares it is killed at any instruction, and
//! all-zero memory is a valid initial state for everything but the lock. The crate never hands out
//! a slice of shared memory, and knows nothing of what the bytes mean.

#![allow(unsafe_code)]
#![warn(missing_docs)]

pub mod clock;
pub mod codec;
pub mod crash;
mod doorbell;
mod duplex;
mod huge_pages;
mod liveness_lock;
#[cfg(test)]
mod models;
mod pid_fd;
mod readiness;
mod region;
pub mod ring;
pub mod scheduling;
mod sleep_flag;
pub mod socket;
mod word;
mod yielder;

pub use doorbell::Doorbell;
pub use duplex::Duplex;
pub use huge_pages::HugePages;
pub use liveness_lock::{Held, LivenessLock};
pub use pid_fd::PidFd;
pub use region::Region;
pub use sleep_flag::SleepFlag;
pub use yielder::Yielder;
