//! The keyed store, seen through its public interface.

mod basics;
mod copying;
mod damage;
mod fixture;
mod golden;
mod interruptions;
mod model;
mod real_disk;
mod space;
