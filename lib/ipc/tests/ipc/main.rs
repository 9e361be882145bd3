//! The crate against the real kernel, with real processes where death matters.

mod codec;
mod crash;
mod doorbell;
mod fixture;
mod frames;
mod huge_pages;
mod liveness_lock;
mod pid_fd;
mod region;
mod socket;
mod stream;
