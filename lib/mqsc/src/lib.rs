//! The MQSC command language, and the attribute table that also drives MQINQ and MQSET.
//!
//! [`Script`] joins lines into statements, [`parse`] turns one into a [`Command`], and whoever runs
//! the command keeps [`Attributes`] and answers with a [`Response`]. This crate never runs a
//! command itself, and has no I/O and no clock.
//!
//! ```
//! use pairmq_mqsc::{Attributes, Command, ObjectType, parse};
//!
//! let Ok(Command::DefineQueue { name, changes, .. }) = parse("def ql(orders) maxdepth(10)") else {
//!     panic!("not a definition");
//! };
//! let mut queue = Attributes::new(ObjectType::LocalQueue);
//! queue.apply(&changes);
//! assert_eq!(name.as_str(), "ORDERS");
//! assert_eq!(queue.integer("MAXDEPTH"), 10);
//! assert_eq!(queue.text("PUT"), "ENABLED");
//! ```

mod administration;
mod attributes;
mod changes;
mod channel_control;
mod clusters;
mod command;
mod connections;
mod display;
mod error;
mod filter;
mod grammar;
mod items;
mod listeners;
mod message_channels;
mod objects;
mod outline;
mod parameters;
mod pattern;
mod reasons;
mod response;
mod saved;
mod script;
mod security;
mod selectors;
mod services;
mod stored;
mod table;
mod topics;
mod value;
mod view;
mod vocabulary;

pub use attributes::Attributes;
pub use changes::Changes;
pub use channel_control::{ChannelCommand, StopChannel};
pub use clusters::{ClusterCommand, Clusters, MemberId};
pub use command::{Command, parse};
pub use connections::{ConnectionCommand, ConnectionRows};
pub use display::Display;
pub use error::SyntaxError;
pub use items::{Datum, Item, from_hex, hex, quoted};
pub use listeners::ListenerCommand;
pub use message_channels::ChannelAction;
pub use outline::Outline;
pub use pattern::NamePattern;
pub use response::Response;
pub use saved::{Detail, Saved};
pub use script::{Script, Statement};
pub use security::{
    AuthorityMatch, AuthorityTarget, Entity, Probe, RuleAction, RuleEdit, RuleMatch,
    SecurityCommand,
};
pub use selectors::settable_text_bytes;
pub use services::ServiceAction;
pub use stored::StoredError;
pub use table::{Attribute, Effect, Kind, Namespace, ObjectType};
pub use topics::{TopicStatus, TopicsCommand, WhichSubscription};
pub use value::{Value, ValueRef, printable};

/// The longest command, once its lines are joined.
pub const MAX_COMMAND_BYTES: usize = 32_768;
