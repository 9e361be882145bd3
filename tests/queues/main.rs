//! What an application can count on from its queues, tried through the Rust client against the
//! shipped executables. Reason codes are written as IBM's numbers.

mod aliases;
mod applications;
mod async_puts;
mod attributes;
mod batches;
mod browsing;
mod context;
mod conversion;
mod descriptors;
mod dynamic_queues;
mod expiry;
mod fixture;
mod groups;
mod limits;
mod locks;
mod lost_cache;
mod order;
mod pcf;
mod properties;
mod read_ahead;
mod reports;
mod segments;
mod selectors;
mod storage;
mod stored;
mod subscriptions;
mod topic_fixture;
mod topic_kills;
mod topic_storage;
mod topics;
mod triggers;
mod under_kills;
mod units;
mod waiting;
