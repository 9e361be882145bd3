//! The vocabulary of the MQI: names, options, reason codes and the message descriptor.
//! It does no I/O and knows nothing of how a queue manager works.

#[cfg(target_endian = "big")]
compile_error!("PairMQ's formats are little-endian, and it keeps them in native integers");

mod attribute;
mod descriptor;
mod name;
mod options;
mod reason;

pub use attribute::Attribute;
pub use descriptor::{Context, Id, MessageDescriptor, Text};
pub use name::{ChannelName, NameError, QueueManagerName, QueueName};
pub use options::{CloseOptions, GetOptions, OpenOptions, PutOptions, SubscribeOptions};
pub use reason::Reason;

/// The largest value of MAXMSGL.
pub const MAX_MESSAGE_BYTES: usize = 104_857_600;

/// The queue manager's MAXPRTY.
pub const MAX_PRIORITY: u8 = 9;

/// How an MQSC command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum CommandOutcome {
    /// The command did what it asked for.
    Done,
    /// The command is valid, but could not be carried out.
    Failed,
    /// The text is not a valid command.
    SyntaxError,
}
