//! Raft's calls to another member. One fails as soon as the member's pulse is lost.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use openraft::error::{Fatal, RPCError, RaftError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, RPCOption};
use openraft::raft::{
    AppendEntriesRequest, AppendEntriesResponse, SnapshotResponse, VoteRequest, VoteResponse,
};
use openraft::{RaftNetwork, RaftNetworkFactory, Snapshot};
use replica::MemberId;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tracing::{info, warn};

use super::link::Link;
use super::messages::{Call, Part, Stage};
use crate::node::Node;
use crate::raft::{LogId, Types, Vote, is_quorum};
use crate::storage::{Image, Parts, at_disk};

const RETRY_PAUSE: Duration = Duration::from_millis(5);
const SNAPSHOT_RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A call waits so long for its member, or openraft would read the log again and again for one
/// that is down.
const ABSENCE: Duration = Duration::from_millis(500);
/// For so long after an append, the news of its commit waits to go with the next. It is less than
/// the time between heartbeats, which bring it otherwise.
const NEWS_HELD: Duration = Duration::from_millis(100);

pub struct Callers(pub Arc<Node>);

pub struct Caller {
    node: Arc<Node>,
    name: String,
    id: MemberId,
    /// It is taken out during a call, so that one which is given up leaves no half frame behind.
    link: Option<Link>,
    /// The last append that the member took, with its vote and its last entry.
    taken: Option<(Instant, Vote, Option<LogId>)>,
}

impl RaftNetworkFactory<Types> for Callers {
    type Network = Caller;

    async fn new_client(&mut self, id: MemberId, name: &String) -> Caller {
        Caller { node: Arc::clone(&self.0), name: name.clone(), id, link: None, taken: None }
    }
}

impl Caller {
    async fn link(&mut self) -> io::Result<Link> {
        if let Some(link) = self.link.take() {
            return Ok(link);
        }
        let Self { node, name, id, .. } = self;
        timeout(ABSENCE, node.roll.until_ready(name, *id, true)).await?;
        let address = node.roll.address_of(name);
        self.unless_lost(Link::dial(&self.node, (&self.name, &address), Some(self.id))).await
    }

    async fn unless_lost<T>(&self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        tokio::select! {
            biased;
            result = step => result,
            () = self.node.roll.until_ready(&self.name, self.id, false) => {
                Err(io::Error::other("it is out of touch"))
            }
        }
    }

    async fn call<T: DeserializeOwned>(&mut self, call: Call) -> io::Result<T> {
        let mut link = self.link().await?;
        let answer = self.unless_lost(link.ask(&call)).await?;
        self.link = Some(link);
        Ok(answer)
    }

    /// A new leader finds where a log ends by sending entries, most of which the member has. If it
    /// has the last of them, it has them all.
    async fn append(
        &mut self,
        request: AppendEntriesRequest<Types>,
    ) -> io::Result<AppendEntriesResponse<MemberId>> {
        let has = self.node.roll.pulses().get(&self.name).and_then(|it| it.last_entry);
        if let Some(last) = request.entries.last().filter(|it| Some(it.log_id) <= has) {
            let probe = AppendEntriesRequest {
                prev_log_id: Some(last.log_id),
                entries: Vec::new(),
                ..request
            };
            match self.call(Call::Append(probe)).await? {
                AppendEntriesResponse::Conflict => {}
                answer => return Ok(answer),
            }
        }
        self.call(Call::Append(request)).await
    }

    async fn send_snapshot(
        &self,
        mut link: Link,
        call: Call,
        mut parts: Parts,
    ) -> io::Result<Vote> {
        link.ask::<()>(&call).await?;
        info!("sending replica {} a snapshot", self.name);
        loop {
            let part;
            (part, parts) = at_disk(move || (parts.read(), parts)).await;
            let part: Part = part.inspect_err(|it| self.note(it)).map_err(io::Error::other)?;
            if part.is_none() {
                return link.ask(&part).await;
            }
            link.ask::<()>(&part).await?;
            process::fault::point("replica.sending");
        }
    }

    /// A leader that cannot read its own store makes way, unless the group would end with it.
    fn note(&self, error: &journal::store::Error) {
        let (metrics, pulses) = (self.node.core().metrics(), self.node.roll.pulses());
        let is_ready =
            |id| pulses.values().any(|it| (it.identity.id, it.stage) == (id, Stage::Ready));
        if error.is_damage() && is_quorum(metrics.membership_config.membership(), is_ready) {
            self.node.is_damaged.store(true, Relaxed);
        }
    }
}

type Failed = RPCError<MemberId, String, RaftError<MemberId>>;

impl RaftNetwork<Types> for Caller {
    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendEntriesResponse<MemberId>, Failed> {
        let (vote, last) = (request.vote, request.entries.last().map(|it| it.log_id));
        let is_recent = |(at, by, through): (Instant, _, _)| {
            (by, through) == (vote, request.prev_log_id) && at.elapsed() < NEWS_HELD
        };
        if last.is_none() && self.taken.is_some_and(is_recent) {
            return Ok(AppendEntriesResponse::Success);
        }
        let answer = self.append(request).await.map_err(|error| Unreachable::new(&error))?;
        self.taken = (last.is_some() && answer.is_success()).then(|| (Instant::now(), vote, last));
        Ok(answer)
    }

    async fn vote(
        &mut self,
        request: VoteRequest<MemberId>,
        _: RPCOption,
    ) -> Result<VoteResponse<MemberId>, Failed> {
        self.call(Call::Vote(request)).await.map_err(|error| Unreachable::new(&error).into())
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: Snapshot<Types>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<MemberId>, StreamingError<Types, Fatal<MemberId>>> {
        let Image::Live(machine) = *snapshot.snapshot else {
            unreachable!("a machine's own snapshot is live");
        };
        let link = self.link().await.map_err(|error| Unreachable::new(&error))?;
        let sending =
            self.send_snapshot(link, Call::Snapshot(vote, snapshot.meta), Parts::of(machine));
        let error = tokio::select! {
            closed = cancel => return Err(closed.into()),
            sent = self.unless_lost(sending) => match sent {
                Ok(vote) => return Ok(SnapshotResponse::new(vote)),
                Err(error) => error,
            },
        };
        warn!("replica {} has not taken its snapshot: {error}", self.name);
        tokio::time::sleep(SNAPSHOT_RETRY_PAUSE).await;
        Err(Unreachable::new(&error).into())
    }

    fn backoff(&self) -> Backoff {
        Backoff::new(std::iter::repeat(RETRY_PAUSE))
    }
}
