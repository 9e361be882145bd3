//! What an application can count on from its queues, tried through the Rust client against the
//! shipped executables. Reason codes are written as IBM's numbers.

mod applications;
mod browsing;
mod descriptors;
mod expiry;
mod fixture;
mod limits;
mod lost_cache;
mod order;
mod storage;
mod stored;
mod units;
mod waiting;
