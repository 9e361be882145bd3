//! How openraft is set up.
//!
//! Its own clock is off. It would wait out a lease and a timeout before every election, and could
//! not tell a leader whose journal is restarting from one whose host is gone. The steward decides
//! when to stand instead. Raft's safety does not depend on when that is.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use openraft::{AsyncRuntime, Config, SnapshotPolicy, TokioRuntime};
use replica::MemberId;

use crate::storage::{Changes, Image};

openraft::declare_raft_types!(
    pub Types:
        D = Changes,
        R = (),
        NodeId = MemberId,
        Node = String,
        SnapshotData = Image,
        AsyncRuntime = Patient,
);

pub type Raft = openraft::Raft<Types>;
pub type Entry = openraft::Entry<Types>;
pub type LogId = openraft::LogId<MemberId>;
pub type Vote = openraft::Vote<MemberId>;
/// A node is known by its replica's name.
pub type Membership = openraft::Membership<MemberId, String>;
pub type StoredMembership = openraft::StoredMembership<MemberId, String>;
pub type SnapshotMeta = openraft::SnapshotMeta<MemberId, String>;
pub type Metrics = openraft::RaftMetrics<MemberId, String>;
pub type StorageError = openraft::StorageError<MemberId>;

/// A call fails sooner than this if its peer falls silent.
const CALL_TIME: Duration = Duration::from_secs(60);

pub fn config() -> Arc<Config> {
    Arc::new(Config {
        enable_tick: false,
        // It is only the time limit of an append.
        heartbeat_interval: CALL_TIME.as_secs() * 1000,
        // They are only the lease, during which a follower refuses its vote.
        election_timeout_min: 0,
        election_timeout_max: 1,
        max_payload_entries: 1024,
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        ..Config::default()
    })
}

/// Whether those that `counts` make a majority, of both sets of voters during a change.
pub fn is_quorum(membership: &Membership, counts: impl Fn(MemberId) -> bool) -> bool {
    let sets = membership.get_joint_config();
    !sets.is_empty()
        && sets.iter().all(|set| 2 * set.iter().filter(|&&id| counts(id)).count() > set.len())
}

/// Tokio, but with time for a vote to be synced: openraft would allow it no more than the lease.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Patient;

impl AsyncRuntime for Patient {
    type JoinError = <TokioRuntime as AsyncRuntime>::JoinError;
    type JoinHandle<T: Send + 'static> = <TokioRuntime as AsyncRuntime>::JoinHandle<T>;
    type Sleep = <TokioRuntime as AsyncRuntime>::Sleep;
    type Instant = <TokioRuntime as AsyncRuntime>::Instant;
    type TimeoutError = <TokioRuntime as AsyncRuntime>::TimeoutError;
    type Timeout<R, T: Future<Output = R> + Send> = <TokioRuntime as AsyncRuntime>::Timeout<R, T>;
    type ThreadLocalRng = <TokioRuntime as AsyncRuntime>::ThreadLocalRng;
    type OneshotSender<T: Send> = <TokioRuntime as AsyncRuntime>::OneshotSender<T>;
    type OneshotReceiverError = <TokioRuntime as AsyncRuntime>::OneshotReceiverError;
    type OneshotReceiver<T: Send> = <TokioRuntime as AsyncRuntime>::OneshotReceiver<T>;

    fn timeout<R, F: Future<Output = R> + Send>(limit: Duration, future: F) -> Self::Timeout<R, F> {
        TokioRuntime::timeout(limit.max(CALL_TIME), future)
    }

    fn timeout_at<R, F: Future<Output = R> + Send>(
        at: Self::Instant,
        future: F,
    ) -> Self::Timeout<R, F> {
        TokioRuntime::timeout_at(at, future)
    }

    fn spawn<T: Future<Output: Send + 'static> + Send + 'static>(
        future: T,
    ) -> Self::JoinHandle<T::Output> {
        TokioRuntime::spawn(future)
    }

    fn sleep(duration: Duration) -> Self::Sleep {
        TokioRuntime::sleep(duration)
    }

    fn sleep_until(deadline: Self::Instant) -> Self::Sleep {
        TokioRuntime::sleep_until(deadline)
    }

    fn is_panic(error: &Self::JoinError) -> bool {
        TokioRuntime::is_panic(error)
    }

    fn thread_rng() -> Self::ThreadLocalRng {
        TokioRuntime::thread_rng()
    }

    fn oneshot<T: Send>() -> (Self::OneshotSender<T>, Self::OneshotReceiver<T>) {
        TokioRuntime::oneshot()
    }
}
