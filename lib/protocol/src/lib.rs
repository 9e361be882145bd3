//! What PairMQ's processes say to each other, and where they meet. It sends nothing itself.
//!
//! [`link`] is a versioned format, since an application's library and the queue manager are
//! upgraded apart. The other messages pass only between processes of one build.

macro_rules! messages {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

pub mod attribute_list;
pub mod channel;
pub mod controller;
pub mod figures;
pub mod home;
pub mod ids;
pub mod link;
pub mod listener;
pub mod message;
pub mod network;
pub mod operator;
pub mod services;
pub mod settings;
pub mod stored;
pub mod topics;
pub mod trigger;
