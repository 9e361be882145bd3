//! What is remembered, for a while, of connections that have ended.

use std::collections::{BTreeMap, BTreeSet};

use protocol::controller::Receipt;
use protocol::ids::{ConnectionId, JobNumber, Sequence, SyncId};
use serde::{Deserialize, Serialize};

use super::Indexing;
use super::topics::shared::Sharing;
use crate::stored;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    pub expires_us: u64,
    /// The last durable request of a connection to an earlier incarnation, or the last request of
    /// a TCP client that did not come back in time.
    pub outcome: Option<(SyncId, Outcome)>,
    /// Nobody is answered before this write is synced. It puts back the message of an unanswered
    /// get, or shows that no newer leader knows the connection.
    pub awaited_write: Option<JobNumber>,
    /// Its TCP client did not end it, and may come to ask what became of it.
    pub may_be_asked: bool,
    /// What an asker must present. It is never stored, since it is a quick digest of a password.
    pub proof: Option<[u8; 32]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Committed,
    Put(Receipt),
    /// A get outside syncpoint, with the stored message, which goes back if it never arrived.
    Took(Sequence, Vec<u8>),
}

#[derive(Default)]
pub struct Tombstones {
    pub entries: BTreeMap<ConnectionId, Tombstone>,
    pub by_expiry: BTreeSet<(u64, ConnectionId)>,
    pub kept_bodies: BTreeSet<Sequence>,
}

impl Tombstones {
    pub(super) fn set(
        &mut self,
        id: ConnectionId,
        tombstone: Option<Tombstone>,
        sharing: &mut Sharing,
    ) {
        if let Some(old) = self.entries.remove(&id) {
            self.index(id, &old, Indexing::Remove, sharing);
        }
        if let Some(tombstone) = tombstone {
            self.index(id, &tombstone, Indexing::Add, sharing);
            self.entries.insert(id, tombstone);
        }
    }

    fn index(
        &mut self,
        id: ConnectionId,
        tombstone: &Tombstone,
        indexing: Indexing,
        sharing: &mut Sharing,
    ) {
        indexing.member(&mut self.by_expiry, (tombstone.expires_us, id));
        if let Some((_, Outcome::Took(sequence, ref message))) = tombstone.outcome {
            indexing.member(&mut self.kept_bodies, sequence);
            let copy = stored::read_message(message).ok().and_then(|message| message.copy());
            copy.iter().for_each(|copy| sharing.refer_like(copy, indexing));
        }
    }
}
