//! Single-producer, single-consumer rings in a region.
//!
//! [`Producer`] and [`Consumer`] carry frames between processes that trust each other.
//! [`StreamWriter`] and [`StreamReader`] carry bytes to and from a peer that may scribble anywhere.
//! Both have this layout, which is part of the client link's versioned format:
//!
//! ```text
//!   0 ┌───────────────────────────────────────────────┐
//!     │ u64 written: bytes ever published; 56 unused  │ stored by the producer only
//!  64 ├───────────────────────────────────────────────┤
//!     │ u64 consumed: bytes ever consumed; 56 unused  │ stored by the consumer only
//! 128 ├───────────────────────────────────────────────┤
//!     │ `capacity` bytes; byte n is at n % capacity   │
//!     └───────────────────────────────────────────────┘
//! ```
//!
//! The positions are in the machine's byte order, and wrap at 2⁶⁴. Each end copies first and then
//! stores its position, so one that is killed leaves nothing half done, and its successor attaches
//! and carries on. Rings wake nobody: use a doorbell or a sleep flag beside them.

mod ends;
mod frames;
pub(crate) mod memory;
mod stream;

pub use frames::{Consumer, FRAME_HEADER_BYTES, Producer};
pub use stream::{Corrupt, StreamReader, StreamWriter};

/// The room that a ring takes in a region. `capacity` must be a power of two, and the ring's
/// offset a multiple of 64.
pub const fn bytes(capacity: usize) -> usize {
    assert!(capacity.is_power_of_two(), "a ring's capacity is a power of two");
    memory::HEADER_BYTES + capacity
}
