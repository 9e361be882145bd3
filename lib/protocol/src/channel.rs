//! What `runmqchl` asks of the controller, over an ordinary local link.

use std::time::Duration;

use mqi::{ChannelName, Id, QueueManagerName, QueueName, Text};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::controller::Token;
use crate::network::{Remote, TlsTerms};

/// Whatever BATCHSZ says, so that a batch goes in doubt and is resolved in one decision.
pub const BATCH_MESSAGES_MAX: u32 = 128;

macro_rules! layouts {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        $item
    )*};
}

// These cross the network and lie in the journal.
layouts! {
    pub struct Batch {
        /// Random and never 0, so that a queue manager restored from a copy repeats none.
        pub id: u64,
        pub last_sequence: u32,
        pub messages: u32,
    }

    /// The last batch with a persistent message in it. Both ends must agree on it.
    pub struct Mark {
        pub id: u64,
        /// How many there have been, which tells which end is behind.
        pub count: u64,
    }

    /// What a receiver has committed from one partner.
    pub struct Position {
        pub durable: Mark,
        /// The last batch of any kind, which a restart forgets.
        pub latest: u64,
        /// Changes whenever `latest` may have been forgotten.
        pub era: u64,
        pub sequence: u32,
        /// The next sequence number after RESET CHANNEL, or 0.
        pub reset_to: u32,
    }
}

messages! {
    pub enum Request {
        /// Waits for [`Answer::Run`], which makes this connection the sender's, or a poke.
        Watch,
        /// May this instance go on?
        Pulse,
        DeadLetterQueue,
        /// Did the queue manager make this message's MQXQH, and so check what it asks for?
        IsRouted(Token),
        /// Settles any batch in doubt by what the receiver has said.
        Reconcile { partner: Partner, position: Position },
        /// Moves the unit of work's messages into doubt.
        Doubt { batch: Batch, bytes: u64 },
        Resolve { is_committed: bool },
        /// Makes this connection a receiver's, with the partner's authority. A ping only asks.
        Accept { remote: Remote, partner: Partner, is_ping: bool },
        /// Commits the unit of work, and with it the batch's identity.
        Commit { batch: Batch, bytes: u64, is_durable: bool },
        /// It takes effect when the connection has closed.
        End(Ending),
    }

    pub enum Answer {
        Done,
        /// End after the batch in hand.
        Finish,
        Run(Box<Terms>),
        /// Some instance has been told to end.
        Poke,
        Queue(Option<QueueName>),
        Routed(bool),
        /// The last sequence number.
        Reconciled(u32),
        Doubted { is_durable: bool },
        Accepted(Box<Terms>, Position),
        Refused(Ending),
    }

    /// Each cause is a message for the log, with IBM's identifier.
    pub enum Ending {
        Normal,
        /// A sender retries.
        Failed(String),
        /// The receiver cannot place one of a batch's messages.
        Rejected(String),
        /// Only an operator can mend it.
        Stopped(String),
    }

    pub struct Partner {
        pub name: QueueManagerName,
        /// QMID.
        pub id: Text<48>,
        /// As a CONNAME.
        pub address: String,
    }

    /// A channel's definition, and what it needs to know of its queue manager.
    pub struct Terms {
        pub channel: ChannelName,
        pub queue_manager: QueueManagerName,
        pub queue_manager_id: Text<48>,
        pub coded_char_set_id: i32,
        pub batch_messages: u32,
        pub message_bytes: u32,
        pub heartbeat_s: u32,
        pub sequence_wrap: u32,
        pub uses_dead_letter_queue: bool,
        /// NPMSPEED(FAST).
        pub may_drop_non_persistent: bool,
        /// MRRTY and MRTMR.
        pub put_retries: (u32, Duration),
        pub is_ping: bool,
        /// The rest is a sender's.
        pub connection_names: String,
        /// Its repository is as SSLKEYR spells it.
        pub tls: Option<TlsTerms>,
        /// None if XMITQ names no transmission queue.
        pub queue: Option<QueueName>,
        /// [`Id::NONE`] if the queue is this channel's alone.
        pub correl_id: Id,
        pub batch_bytes: u64,
        pub batch_interval: Duration,
        pub disconnect_s: u32,
        pub converts: bool,
        /// Its last batch was rejected, so it sends singly to get as far as the culprit.
        pub was_rejected: bool,
    }
}

impl Mark {
    pub fn followed_by(self, batch: Batch) -> Self {
        Self { id: batch.id, count: self.count.saturating_add(1) }
    }
}

impl Ending {
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Normal => None,
            Self::Failed(cause) | Self::Rejected(cause) | Self::Stopped(cause) => Some(cause),
        }
    }
}
