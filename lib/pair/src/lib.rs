#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod feed;
mod follower;
mod frame;
mod hooks;
mod join;
mod layout;
mod machine;
mod office;
mod pair;
mod poison;
mod primary;
mod replica;
mod standing;
#[cfg(feature = "stepped")]
#[doc(hidden)]
pub mod stepped;

pub use feed::CHECKPOINT_BYTES_MAX;
pub use hooks::Hooks;
pub use join::JoinError;
pub use machine::Machine;
pub use pair::{Pair, Status};
pub use primary::{Primary, Takeover};
