//! Answering the other members: with this one's pulse, and for Raft.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use openraft::Snapshot;
use process::Allowance;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::link::{Link, refusal};
use super::messages::{Call, Hello, MAGIC, Part, Purpose, VERSION, Welcome};
use crate::node::Node;
use crate::raft::{SnapshotMeta, Vote};
use crate::roll;
use crate::storage::{Intake, at_disk, lock};

/// Callers who have not yet shown the secret. One more turns the oldest out.
const STRANGERS_MAX: usize = 256;
const GREETING_TIME: Duration = Duration::from_secs(3);
/// The longest that a pulse is held back for a change.
const BEAT: Duration = Duration::from_millis(100);
/// A caller that vanishes sends no close. One that lives says something far more often.
const IDLE_TIME: Duration = Duration::from_secs(120);
const PART_TIME: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const REFUSALS_LOGGED: u32 = 3;
const REFUSAL_PERIOD: Duration = Duration::from_secs(60);

struct Server {
    node: Arc<Node>,
    refusals: Mutex<Allowance>,
    /// Held while a snapshot comes in.
    intake: tokio::sync::Mutex<()>,
}

pub async fn serve(node: Arc<Node>, listener: TcpListener) {
    let refusals = Mutex::new(Allowance::new(REFUSALS_LOGGED, REFUSAL_PERIOD));
    let server = Arc::new(Server { node, refusals, intake: Default::default() });
    let mut strangers = VecDeque::<oneshot::Sender<()>>::new();
    loop {
        let Ok((socket, from)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        strangers.retain(|stranger| !stranger.is_closed());
        if strangers.len() == STRANGERS_MAX {
            strangers.pop_front();
        }
        let (stranger, permit) = oneshot::channel();
        strangers.push_back(stranger);
        tokio::spawn(Arc::clone(&server).sort(socket, from, Permit(permit)));
    }
}

/// A stranger's leave to stay.
struct Permit(oneshot::Receiver<()>);

impl Permit {
    async fn allow<T>(&mut self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        tokio::select! {
            result = timeout(GREETING_TIME, step) => result?,
            _ = &mut self.0 => Err(ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl Server {
    /// Raft's thread waits for the disk, which a pulse must never do.
    async fn sort(self: Arc<Self>, mut socket: TcpStream, from: SocketAddr, mut permit: Permit) {
        match permit.allow(read_purpose(&mut socket)).await {
            Ok(Purpose::Pulse) => self.attend(socket, Purpose::Pulse, from, permit).await,
            Ok(Purpose::Raft) => {
                let server = Arc::clone(&self);
                let (Some(core), Ok(socket)) = (self.node.core.get(), socket.into_std()) else {
                    return;
                };
                core.runtime.spawn(async move {
                    if let Ok(socket) = TcpStream::from_std(socket) {
                        server.attend(socket, Purpose::Raft, from, permit).await;
                    }
                });
            }
            Err(error) => self.log_refusal(from, &error),
        }
    }

    async fn attend(
        &self,
        socket: TcpStream,
        purpose: Purpose,
        from: SocketAddr,
        mut permit: Permit,
    ) {
        let served = async {
            let link = permit.allow(self.greet(socket, purpose)).await?;
            drop(permit);
            match purpose {
                Purpose::Pulse => self.give_pulses(link).await,
                Purpose::Raft => self.answer_raft(link).await,
            }
        };
        if let Err(error) = served.await {
            self.log_refusal(from, &error);
        }
    }

    fn log_refusal(&self, from: SocketAddr, error: &io::Error) {
        if error.kind() == ErrorKind::PermissionDenied
            && lock(&self.refusals).count(Instant::now()).is_some()
        {
            warn!("refused a replica at {}: {error}", from.ip());
        }
    }

    async fn greet(&self, socket: TcpStream, purpose: Purpose) -> io::Result<Link> {
        socket.set_nodelay(true)?;
        let mut link = Link::new(self.node.tls.accept(socket).await?);
        let hello: Hello = link.receive(GREETING_TIME).await?;
        let (own, welcome) = (self.node.identity(), self.judge(&hello));
        // The caller will soon hear from this member's pulse that it is another, or not ready.
        if purpose == Purpose::Raft
            && (hello.to_id, hello.identity.group) != (Some(own.id), own.group)
        {
            return Err(ErrorKind::NotConnected.into());
        }
        link.send(&welcome).await?;
        welcome.map(|()| link).map_err(refusal)
    }

    fn judge(&self, hello: &Hello) -> Welcome {
        let (config, own_manager) = (&self.node.config, self.node.folder.name());
        let Hello { from, to, queue_manager, members, .. } = hello;
        if queue_manager != own_manager.as_str() || !members.iter().eq(config.members.keys()) {
            let own_members = Vec::from_iter(config.members.keys());
            return Err(format!(
                "replica {from:?} belongs to another group: it has {queue_manager:?} on \
                 {members:?}, and replica {} has {own_manager} on {own_members:?}",
                config.name
            ));
        }
        if *to != config.name || *from == config.name {
            let (own, address) = (&config.name, config.address());
            return Err(format!("replica {from:?} has called {to:?} at {address}, where {own} is"));
        }
        roll::check_kinship((&config.name, self.node.identity()), (from, hello.identity))?;
        self.node.roll.meet(from, hello.identity.id, &hello.address)
    }

    async fn give_pulses(&self, mut link: Link) -> io::Result<()> {
        let mut pulses = self.node.pulse.subscribe();
        pulses.mark_changed();
        loop {
            link.receive::<()>(IDLE_TIME).await?;
            let _ = timeout(BEAT, pulses.changed()).await;
            let pulse = *pulses.borrow_and_update();
            link.send(&pulse).await?;
        }
    }

    async fn answer_raft(&self, mut link: Link) -> io::Result<()> {
        let raft = &self.node.core().raft;
        loop {
            match link.receive(IDLE_TIME).await? {
                Call::Append(request) => {
                    link.send(&raft.append_entries(request).await.map_err(io::Error::other)?)
                        .await?;
                }
                Call::Vote(request) => {
                    link.send(&raft.vote(request).await.map_err(io::Error::other)?).await?;
                }
                Call::Snapshot(vote, meta) => {
                    let _sole = self.intake.lock().await;
                    let taken = self.take_snapshot(&mut link, vote, meta).await;
                    let folder = self.node.folder.clone();
                    let cleared = at_disk(move || Intake::clear(&folder)).await;
                    let vote = (taken
                        .and_then(|vote| cleared.map(|()| vote).map_err(io::Error::other)))
                    .inspect_err(|error| warn!("cannot take a snapshot: {error}"))?;
                    link.send(&vote).await?;
                }
            }
        }
    }

    async fn take_snapshot(
        &self,
        link: &mut Link,
        vote: Vote,
        meta: SnapshotMeta,
    ) -> io::Result<Vote> {
        let folder = self.node.folder.clone();
        let mut intake = at_disk(move || Intake::begin(&folder)).await.map_err(io::Error::other)?;
        info!("receiving a snapshot");
        link.send(&()).await?;
        while let Some(part) = link.receive::<Part>(PART_TIME).await? {
            // The next is read and sent while this one is written.
            link.send(&()).await?;
            let add = move || intake.add(&part).map(|()| intake);
            intake = at_disk(add).await.map_err(io::Error::other)?;
        }
        let finish = move || intake.finish(&meta).map(|it| Snapshot { meta, snapshot: it.into() });
        let snapshot = at_disk(finish).await.map_err(io::Error::other)?;
        let Ok(response) = self.node.core().raft.install_full_snapshot(vote, snapshot).await else {
            // The process is about to end, and its successor may need the image.
            return std::future::pending().await;
        };
        info!("received a snapshot");
        Ok(response.vote)
    }
}

async fn read_purpose(socket: &mut TcpStream) -> io::Result<Purpose> {
    let mut start = [0; MAGIC.len() + 2];
    socket.read_exact(&mut start).await?;
    match start.strip_prefix(MAGIC) {
        Some(&[VERSION, purpose]) if purpose == Purpose::Pulse as u8 => Ok(Purpose::Pulse),
        Some(&[VERSION, purpose]) if purpose == Purpose::Raft as u8 => Ok(Purpose::Raft),
        Some(&[version, _]) => Err(refusal(format!("it speaks version {version}, not {VERSION}"))),
        _ => Err(refusal("it is no replica, and this port is for replicas only")),
    }
}
