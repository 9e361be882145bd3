//! The keys under which the controller's state lies in the journal.

use serde::{Deserialize, Serialize};

use crate::ids::{ConnectionId, Sequence};

/// Recovery reads kinds in this order, so each follows those it refers to. The numbers are
/// part of the journal's format. Kind 0 is the journal process's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(u8)]
pub enum Kind {
    Counter = 1,
    Manager = 2,
    Queue = 3,
    Object = 4,
    Shared = 5,
    Subscription = 6,
    Ledger = 7,
    Outcome = 8,
    Message = 9,
    Body = 10,
    /// What is known of clusters. Nothing refers to it.
    Fact = 11,
}

impl Kind {
    pub fn from_number(number: u8) -> Option<Self> {
        [
            Self::Counter,
            Self::Manager,
            Self::Queue,
            Self::Object,
            Self::Shared,
            Self::Subscription,
            Self::Ledger,
            Self::Outcome,
            Self::Message,
            Self::Body,
            Self::Fact,
        ]
        .into_iter()
        .find(|&kind| kind as u8 == number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub kind: Kind,
    pub id: u128,
}

impl Key {
    pub const COUNTER: Self = Self { kind: Kind::Counter, id: 0 };
    pub const MANAGER: Self = Self { kind: Kind::Manager, id: 0 };

    pub fn queue(id: u64) -> Self {
        Self { kind: Kind::Queue, id: id.into() }
    }

    pub fn object(id: u64) -> Self {
        Self { kind: Kind::Object, id: id.into() }
    }

    pub fn shared(id: u64) -> Self {
        Self { kind: Kind::Shared, id: id.into() }
    }

    pub fn subscription(id: u64) -> Self {
        Self { kind: Kind::Subscription, id: id.into() }
    }

    /// A channel's saved status.
    pub fn ledger(id: u64) -> Self {
        Self { kind: Kind::Ledger, id: id.into() }
    }

    pub fn fact(id: u64) -> Self {
        Self { kind: Kind::Fact, id: id.into() }
    }

    pub fn outcome(connection: ConnectionId) -> Self {
        Self { kind: Kind::Outcome, id: zerocopy::transmute!(connection) }
    }

    pub fn message(sequence: Sequence) -> Self {
        Self { kind: Kind::Message, id: sequence.0.into() }
    }

    pub fn body(sequence: Sequence) -> Self {
        Self { kind: Kind::Body, id: sequence.0.into() }
    }
}

/// The most that the journal adds to a value, for counting the space that it has granted.
pub const ENTRY_OVERHEAD_BYTES: u64 = 72;

/// Entries of one kind, in order. They lie end to end, since a recovery is given millions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub kind: Kind,
    /// Each is its id, the length of its value, and the value.
    #[serde(with = "serde_bytes")]
    packed: Vec<u8>,
}

impl Slice {
    pub fn new(kind: Kind) -> Self {
        Self { kind, packed: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.packed.len()
    }

    pub fn push(&mut self, id: u128, value: &[u8]) {
        self.packed.extend_from_slice(&id.to_ne_bytes());
        self.packed.extend_from_slice(&value.len().to_ne_bytes());
        self.packed.extend_from_slice(value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &[u8])> {
        let mut rest = &self.packed[..];
        std::iter::from_fn(move || {
            let (id, length, value);
            (id, rest) = rest.split_first_chunk()?;
            (length, rest) = rest.split_first_chunk()?;
            (value, rest) = rest.split_at_checked(usize::from_ne_bytes(*length))?;
            Some((Key { kind: self.kind, id: u128::from_ne_bytes(*id) }, value))
        })
    }
}
