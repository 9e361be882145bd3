//! The operator's commands, one module each.
//!
//! They see a queue manager only from outside: its folder, its supervisor's socket and the client.

pub mod amqsget;
pub mod amqspub;
pub mod amqsput;
pub mod amqssub;
pub mod chkmqready;
pub mod crtmqm;
pub mod dltmqm;
pub mod dmpmqcfg;
pub mod dspmq;
pub mod endmqlsr;
pub mod endmqm;
pub mod pairmq;
pub mod runmqlsr;
pub mod runmqsc;
pub mod runmqtrm;
pub mod runnscnf;
pub mod strmqm;

mod console;
mod detach;
mod failure;
mod flags;
mod group;
mod home_change;
mod input;
mod login;
mod output;
mod password;
mod target;
