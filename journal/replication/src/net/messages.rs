//! Version 1 of what replicas say to each other.
//!
//! A connection begins with [`MAGIC`], [`VERSION`] and a [`Purpose`], and the rest is in TLS 1.3.
//! There each frame is a 32-bit little-endian length and a value in postcard's encoding. The caller
//! sends a [`Hello`] and gets a [`Welcome`]. Then each of its frames gets one answer.

use openraft::raft::{AppendEntriesRequest, VoteRequest};
use replica::{Identity, MemberId};
use serde::{Deserialize, Serialize};

use crate::raft::{LogId, SnapshotMeta, Types, Vote};
use crate::storage::Changes;

pub const MAGIC: &[u8; 8] = b"PairMQrp";
pub const VERSION: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Each frame is empty, and is answered with a [`Pulse`] once that changes, or a beat is over.
    Pulse = 1,
    /// Each frame is a [`Call`].
    Raft = 2,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub queue_manager: String,
    pub members: Vec<String>,
    pub from: String,
    /// Where the caller listens, since a replacement may be somewhere new.
    pub address: String,
    pub identity: Identity,
    pub to: String,
    /// For Raft, which must not take a member's replacement for the member.
    pub to_id: Option<MemberId>,
}

/// An error is the cause of a refusal.
pub type Welcome = Result<(), String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// It is reading its stores.
    Opening,
    Damaged,
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pulse {
    pub identity: Identity,
    pub stage: Stage,
    pub vote: Option<Vote>,
    pub last_entry: Option<LogId>,
    /// It has won an election, and hears a quorum.
    pub leads: bool,
    /// It leads, or hears a member that does.
    pub has_leader: bool,
    /// What its disk has for new messages.
    pub spare_mebibytes: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Answered with openraft's `AppendEntriesResponse`.
    Append(AppendEntriesRequest<Types>),
    /// Answered with its `VoteResponse`.
    Vote(VoteRequest<MemberId>),
    /// Answered with nothing. Then come a snapshot's parts, each an `Option` of [`Changes`] and
    /// answered with nothing, until None is answered with the receiver's vote.
    Snapshot(Vote, SnapshotMeta),
}

pub type Part = Option<Changes>;

#[cfg(test)]
mod tests {
    use openraft::CommittedLeaderId;
    use openraft::raft::{AppendEntriesResponse, VoteResponse};

    use super::*;

    fn bytes(value: &impl Serialize) -> Vec<u8> {
        postcard::to_stdvec(value).unwrap()
    }

    #[test]
    fn the_preamble_keeps_the_bytes_of_version_1() {
        assert_eq!((MAGIC, VERSION), (b"PairMQrp", 1));
        assert_eq!([Purpose::Pulse as u8, Purpose::Raft as u8], [1, 2]);
    }

    #[test]
    fn messages_keep_the_bytes_of_version_1() {
        let identity = Identity { id: 5, group: Some(6), is_converted: true };
        let (vote, last) = (Vote::new(2, 5), Some(LogId::new(CommittedLeaderId::new(1, 6), 9)));
        let [queue_manager, from, address, to] = ["Q", "a", "h:1", "b"].map(str::to_owned);
        let members = vec![from.clone(), to.clone()];
        let hello = Hello { queue_manager, members, from, address, identity, to, to_id: Some(7) };
        assert_eq!(bytes(&hello), b"\x01Q\x02\x01a\x01b\x01a\x03h:1\x05\x01\x06\x01\x01b\x01\x07");
        let pulse = Pulse {
            identity,
            stage: Stage::Ready,
            vote: Some(vote),
            last_entry: last,
            leads: false,
            has_leader: true,
            spare_mebibytes: 3,
        };
        assert_eq!(bytes(&pulse), [5, 1, 6, 1, 2, 1, 2, 5, 0, 1, 1, 6, 9, 0, 1, 3]);
        let append =
            AppendEntriesRequest { vote, prev_log_id: last, entries: vec![], leader_commit: None };
        assert_eq!(bytes(&Call::Append(append)), [0, 2, 5, 0, 1, 1, 6, 9, 0, 0]);
        assert_eq!(bytes(&AppendEntriesResponse::HigherVote(vote)), [3, 2, 5, 0]);
        assert_eq!(bytes(&Call::Vote(VoteRequest::new(vote, last))), [1, 2, 5, 0, 1, 1, 6, 9]);
        assert_eq!(bytes(&VoteResponse::new(vote, None, true)), [2, 5, 0, 1, 0]);
        let meta = SnapshotMeta { last_log_id: last, ..SnapshotMeta::default() };
        assert_eq!(bytes(&Call::Snapshot(vote, meta)), [2, 2, 5, 0, 1, 1, 6, 9, 0, 0, 0, 0]);
    }
}
