//! The identifiers that pass between processes.

use std::fmt;

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

macro_rules! id {
    ($(#[$attribute:meta])* pub struct $($definition:tt)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        $(#[$attribute])*
        pub struct $($definition)*
    };
}

id! {
    /// One run of one process. Ports are used again; a launch number never is.
    pub struct ProcessId { pub launch: u32, pub port: u16 }
}

id! {
    /// Chosen at random by the client. Whoever knows it can resume the connection.
    #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(transparent)]
    pub struct ConnectionId(pub [u64; 2]);
}

impl ConnectionId {
    const STRANGER: u64 = 0x5553_4552 << 32;

    /// What the queue manager makes of the ID that a local user other than its owner gives, so that
    /// they cannot name anyone else's connection.
    #[must_use]
    pub fn of_stranger(self, uid: u32) -> Self {
        Self([self.0[0], Self::STRANGER | u64::from(uid)])
    }

    /// The user of an ID from [`Self::of_stranger`].
    pub fn stranger(self) -> Option<u32> {
        (self.0[1] ^ Self::STRANGER).try_into().ok()
    }

    /// MQCNO's ConnectionId, which has no more of this ID than the log shows.
    pub fn public_id(self, queue_manager: mqi::Text<48>, number: u32) -> mqi::Id {
        let shown = &self.0[0].to_be_bytes()[..4];
        let bytes = [b"AMQC", &queue_manager.0[..12], shown, &number.to_be_bytes()].concat();
        mqi::Id(bytes.try_into().expect("they are 24 bytes"))
    }
}

/// Shows enough to tell connections apart in a log, and too little to resume one.
impl fmt::Display for ConnectionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:08X}", self.0[0] >> 32)
    }
}

id! {
    /// One link of a connection. The client numbers them, and a higher number fences a lower.
    pub struct LinkId { pub connection: ConnectionId, pub number: u32 }
}

id! {
    /// A request's number within its connection, from 1.
    #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(transparent)]
    pub struct SyncId(pub u64);
}

impl SyncId {
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

id! {
    /// An open queue, within its connection. Never 0.
    #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(transparent)]
    pub struct HandleId(pub u32);
}

impl HandleId {
    /// The queue manager itself, which needs no opening.
    pub const MANAGER: Self = Self(i32::MAX as u32);
    /// From here up to that, a client numbers its open processes and namelists by itself.
    pub const FIRST_DEFINITION: Self = Self(Self::MANAGER.0 - 1024);
}

id! {
    /// One generation of the memory that holds bodies: the journal's, or a cache instance's.
    pub struct ArenaId { pub instance: u16, pub generation: u32 }
}

impl ArenaId {
    /// Lasts as long as the incarnation. Cache instances count from 1.
    pub const JOURNAL: Self = Self { instance: 0, generation: 0 };
}

id! {
    /// A stretch of an arena, for one use. Never used again.
    pub struct LeaseId(pub u64);
}

id! {
    /// A message's place in the order of arrival, and the name of its body. Never used again.
    #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(transparent)]
    pub struct Sequence(pub u64);
}

id! {
    /// An outbox entry's number, which rises within its lane.
    pub struct JobNumber(pub u64);
}

id! {
    /// One start of one listener. Never used again.
    pub struct ListenerId(pub u64);
}
