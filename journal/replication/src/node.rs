//! What the process's threads share.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use process::{Failure, Herald};
use protocol::home::Folder;
use replica::{Config, Identity};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};

use crate::net::Tls;
use crate::net::messages::{Pulse, Stage};
use crate::raft::{Metrics, Raft};
use crate::roll::Roll;
use crate::storage::{Changes, Log, Machine, lock};

/// What there is once the stores are open.
pub struct Core {
    pub raft: Raft,
    pub machine: Machine,
    pub log: Log,
    /// Raft's thread.
    pub runtime: Handle,
}

pub struct Node {
    pub folder: Folder,
    /// Its identity is the one at the start: see [`Self::identity`].
    pub config: Config,
    pub tls: Tls,
    pub herald: Herald,
    pub roll: Roll,
    /// This member's own.
    pub pulse: watch::Sender<Pulse>,
    pub core: OnceLock<Core>,
    /// Makes the steward look again.
    pub news: Notify,
    /// It leads, and its machine has all that was ever committed.
    pub is_serving: AtomicBool,
    pub is_damaged: AtomicBool,
    pub spare_mebibytes: AtomicU32,
    /// What the disks of a quorum have to spare, this member's among them.
    pub common_spare_mebibytes: AtomicU32,
    identity: Mutex<Identity>,
    /// One proposal is made at a time, and what arrives meanwhile shares the next.
    proposing: tokio::sync::Mutex<()>,
    proposed_at: Mutex<Option<Instant>>,
    failure: OnceLock<Failure>,
}

impl Core {
    pub fn metrics(&self) -> Metrics {
        self.raft.metrics().borrow().clone()
    }
}

impl Node {
    pub fn new(folder: Folder, config: Config, herald: Herald) -> Result<Self, Failure> {
        let tls = Tls::new(&config.key)
            .map_err(|error| Failure::Permanent(format!("cannot use the group's key: {error}")))?;
        let leads = herald.board().leading_term().load(Acquire) != 0;
        let pulse = Pulse {
            identity: config.identity,
            stage: Stage::Opening,
            vote: None,
            last_entry: None,
            leads,
            has_leader: leads,
            spare_mebibytes: u32::MAX,
        };
        Ok(Self {
            roll: Roll::new(&config),
            pulse: watch::Sender::new(pulse),
            core: OnceLock::new(),
            news: Notify::new(),
            is_serving: false.into(),
            is_damaged: false.into(),
            spare_mebibytes: u32::MAX.into(),
            common_spare_mebibytes: u32::MAX.into(),
            identity: Mutex::new(config.identity),
            proposing: Default::default(),
            proposed_at: Mutex::new(None),
            failure: OnceLock::new(),
            folder,
            config,
            tls,
            herald,
        })
    }

    pub fn core(&self) -> &Core {
        self.core.get().expect("the stores are open")
    }

    pub fn identity(&self) -> Identity {
        *lock(&self.identity)
    }

    pub fn change_identity(&self, identity: Identity) -> io::Result<()> {
        let mut config = self.config.clone();
        config.identity = identity;
        config.save(&self.folder)?;
        *lock(&self.identity) = identity;
        self.news.notify_one();
        Ok(())
    }

    /// The term in which this incarnation leads. It has only one, which outlives this process.
    pub fn office(&self) -> Option<u64> {
        Some(self.herald.board().leading_term().load(Acquire)).filter(|&term| term != 0)
    }

    pub fn take_office(&self, term: u64) {
        self.herald.board().leading_term().store(term, Release);
    }

    /// True once a quorum has the changes and they are applied. After false the incarnation ends.
    pub async fn propose(&self, changes: Changes) -> bool {
        let (_sole, raft) = (self.proposing.lock().await, &self.core().raft);
        let term = raft.server_metrics().borrow().vote.leader_id.term;
        if self.office() != Some(term) {
            return false;
        }
        *lock(&self.proposed_at) = Some(Instant::now());
        let written = raft.client_write(changes).await;
        *lock(&self.proposed_at) = None;
        written.is_ok_and(|it| it.log_id.leader_id.term == term)
    }

    pub fn proposed_at(&self) -> Option<Instant> {
        *lock(&self.proposed_at)
    }

    /// Has the main thread end the process.
    pub fn fail(&self, failure: impl Into<Failure>) {
        self.failure.get_or_init(|| failure.into());
        self.herald.wake();
    }

    pub fn check(&self) -> Result<(), Failure> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}
