//! What the controller tells `amqweb` about the queues and channels, a slice at a time.

use mqi::QueueName;
use serde::{Deserialize, Serialize};

use crate::ids::Sequence;

messages! {
    pub enum Question {
        Totals,
        Queue(QueueName),
        /// The local queues whose names follow this one.
        Queues { after: Option<QueueName> },
        /// `after` is the last page's `more`.
        Channels { after: Option<String> },
    }

    pub enum Page {
        Totals(Totals),
        Queues { rows: Vec<Queue>, more: Option<QueueName> },
        /// A channel may have several rows: its definition's, and one for each instance.
        Channels { rows: Vec<Channel>, more: Option<String> },
    }

    /// Messages since the incarnation began. None of these ever falls.
    #[derive(Copy, Default)]
    pub struct Counts {
        /// Puts and gets count when they are made, whether or not they are committed.
        pub puts: u64,
        pub gets: u64,
        pub expired: u64,
        /// Found to have gone with their cache manager.
        pub lost: u64,
    }

    pub struct Totals {
        pub counts: Counts,
        pub connections: u64,
        /// The connections that are not the queue manager's own.
        pub application_connections: u64,
        pub caches: Vec<Cache>,
    }

    #[derive(Copy)]
    pub struct Cache {
        pub instance: u16,
        pub used_bytes: u64,
        pub limit_bytes: u64,
    }

    pub struct Queue {
        pub name: QueueName,
        pub depth: u64,
        pub max_depth: u64,
        pub uncommitted: u64,
        /// Of the messages that a get can see.
        pub oldest: Option<Sequence>,
        pub inputs: u64,
        pub outputs: u64,
        pub is_transmission: bool,
        pub is_temporary: bool,
        pub counts: Counts,
    }

    pub struct Channel {
        pub name: String,
        /// As CHLTYPE.
        pub kind: String,
        pub status: ChannelStatus,
        pub instances: u64,
        pub is_in_doubt: bool,
    }

    /// A channel with several instances has the highest of their statuses.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "UPPERCASE")]
    pub enum ChannelStatus {
        Inactive,
        Stopped,
        Retrying,
        Binding,
        Stopping,
        Running,
    }
}

impl ChannelStatus {
    pub const ALL: [Self; 6] = [
        Self::Inactive,
        Self::Stopped,
        Self::Retrying,
        Self::Binding,
        Self::Stopping,
        Self::Running,
    ];

    /// As DISPLAY CHSTATUS shows it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Inactive => "INACTIVE",
            Self::Stopped => "STOPPED",
            Self::Retrying => "RETRYING",
            Self::Binding => "BINDING",
            Self::Stopping => "STOPPING",
            Self::Running => "RUNNING",
        }
    }
}
