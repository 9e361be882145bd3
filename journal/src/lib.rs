//! amqaudit: makes records and persistent bodies durable.

pub mod disk;
pub mod store;
