//! openraft's metrics, all of one moment.
//!
//! It publishes the log's part, then the server's and then the whole. A thread that a part has woken
//! often finds the whole yet to come, and would pair a new entry with an old vote.

use openraft::metrics::{RaftDataMetrics, RaftServerMetrics};
use replica::MemberId;
use tokio::sync::watch::Receiver;

use crate::raft::{LogId, Metrics, Raft};

pub struct Settled {
    pub metrics: Metrics,
    pub last_entry: Option<LogId>,
}

impl Settled {
    /// Waits at most for a publication that has begun, and so never for the disk.
    pub async fn of(raft: &Raft) -> Self {
        Self::of_parts(raft.data_metrics(), raft.server_metrics(), raft.metrics()).await
    }

    async fn of_parts(
        log: Receiver<RaftDataMetrics<MemberId>>,
        server: Receiver<RaftServerMetrics<MemberId, String>>,
        mut whole: Receiver<Metrics>,
    ) -> Self {
        let mut last_entry = None;
        let agrees = |whole: &Metrics| {
            last_entry = log.borrow().last_log;
            whole.last_log_index == last_entry.map(|it| it.index)
                && whole.vote == server.borrow().vote
        };
        let agreed = whole.wait_for(agrees).await.map(|it| it.clone());
        // No more come once Raft has stopped.
        Self { metrics: agreed.unwrap_or_else(|_| whole.borrow().clone()), last_entry }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Poll, Waker};

    use tokio::sync::watch::channel;

    use super::*;
    use crate::raft::Vote;

    #[test]
    fn a_publication_that_has_begun_is_waited_out() {
        let won = Vote::new_committed(4, 7);
        let entry = Some(LogId::new(won.leader_id, 20));
        // The log's part alone, the server's alone, and both.
        for (last_log, vote) in [(entry, Vote::default()), (None, won), (entry, won)] {
            let (_log, log) = channel(RaftDataMetrics { last_log, ..Default::default() });
            let (_server, server) = channel(RaftServerMetrics { vote, ..Default::default() });
            let (publisher, whole) = channel(Metrics::new_initial(7));
            let mut settling = pin!(Settled::of_parts(log, server, whole));
            let mut poll = || settling.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            assert!(poll().is_pending());

            let index = last_log.map(|it| it.index);
            publisher.send_modify(|it| (it.last_log_index, it.vote) = (index, vote));
            let Poll::Ready(settled) = poll() else { panic!("the whole has come") };
            assert_eq!((settled.last_entry, settled.metrics.vote), (last_log, vote));
        }
    }
}
