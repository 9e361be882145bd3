//! A child's side of its dealings with the supervisor.

use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use ipc::{Region, socket};
use nix::libc::ETOOMANYREFS;
use protocol::controller::Demand;
use protocol::home::Folder;
use protocol::ids::{ArenaId, ConnectionId, ListenerId, ProcessId};
use protocol::network::Arrival;
use protocol::settings::{Routing, Settings, Web};

use crate::board::Milestone;
use crate::control::{self, Descriptors, FromChild, Incoming, Setup, Share, ToChild, ticket};
use crate::slot::{Mark, Slot};
use crate::{BEAT, Board, Heartbeat, Herald};

/// The kernel limits a user's descriptors in flight, and does not say when there is room again.
const IN_FLIGHT_PAUSE: Duration = Duration::from_millis(10);

/// What the supervisor tells a child. Any notice but a link or a caller may be repeated.
#[derive(Debug)]
pub enum Notice {
    Stop,
    /// For agents. It counts as open until the next [`Member::set_open_links`].
    Link {
        connection: ConnectionId,
        socket: OwnedFd,
    },
    /// A TCP caller: a client for an agent, where it counts like a link, or a partner for
    /// `runmqchl`. Drop the ticket once the caller is admitted or gone.
    Caller {
        arrival: Arrival,
        socket: OwnedFd,
        ticket: OwnedFd,
    },
    /// For controllers.
    Bell {
        port: u16,
        bell: OwnedFd,
    },
    /// For agents, and the cache managers of the arena's instance.
    Arena {
        arena: ArenaId,
        region: OwnedFd,
    },
    /// For agents: keep only these cache arenas. The journal's is never listed.
    Arenas(Vec<ArenaId>),
    /// For the consistency manager, and a signal manager that has asked.
    Lifeline {
        number: u64,
        connection: ConnectionId,
        socket: OwnedFd,
    },
    /// For a signal manager that has asked: the application has gone.
    NoLifeline(ConnectionId),
    /// For the config manager: both supervisors have the settings.
    Configured,
    /// For the consistency manager, once the agent has exited.
    DeadAgent(ProcessId),
    /// For the listener: both supervisors hold this listening socket.
    Listening {
        listener: ListenerId,
        socket: OwnedFd,
    },
    /// For the listener: it has been given every socket that its predecessors left.
    AllListening,
}

/// What a child tells the supervisor.
#[derive(Debug)]
pub enum Report {
    Ready,
    /// From the controller: recovery is over.
    Running,
    /// From the controller: the end that the board asks for may go ahead.
    Finished,
    /// From a controller that found neither a primary nor a way to become one.
    StateLost,
    /// From the controller: an instance is needed.
    Demand(Demand),
    /// From any other backup whose primary died too soon. It exits through no fault of its own.
    NothingToInherit,
    /// From a cache manager that has become its instance's primary.
    Serving,
    /// From a backup that has become the primary: how long after getting the lock it served.
    TookOver(Duration),
    /// From the config manager, which repeats it until [`Notice::Configured`].
    Settings(Box<Settings>),
    /// From a cache manager, which repeats it until [`Notice::Arena`] brings it back.
    OfferArena {
        arena: ArenaId,
        region: Region,
    },
    LifelineSettled(u64),
    AgentSettled(ProcessId),
}

/// One process's place in the queue manager.
#[derive(Debug)]
pub struct Member {
    socket: Arc<OwnedFd>,
    folder: Folder,
    id: ProcessId,
    instance: u16,
    is_paired: bool,
    board: Board,
    slot: Slot,
    bell: Arc<OwnedFd>,
    limit_bytes: u64,
    share: Option<(Share, OwnedFd)>,
    replica_port: Option<OwnedFd>,
    web: Option<Box<Web>>,
    /// The slot's count of notices when the socket was last found empty.
    notices_seen: u32,
    next_look: Instant,
    may_be_readable: AtomicBool,
}

impl Member {
    pub(crate) fn new(
        socket: Arc<OwnedFd>,
        folder: Folder,
        setup: &Setup,
        mut descriptors: Descriptors,
    ) -> io::Result<Self> {
        let board = Board::open(descriptors.take()?)?;
        Ok(Self {
            socket,
            folder,
            id: setup.id,
            instance: setup.instance,
            is_paired: setup.is_paired,
            slot: board.slot(setup.id.port),
            board,
            bell: Arc::new(descriptors.take()?),
            limit_bytes: setup.limit_bytes,
            share: setup.share.map(|share| descriptors.take().map(|it| (share, it))).transpose()?,
            replica_port: setup.has_replica_port.then(|| descriptors.take()).transpose()?,
            web: setup.web.clone(),
            notices_seen: 0,
            next_look: Instant::now(),
            may_be_readable: AtomicBool::new(true),
        })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    /// The number of a named instance, from 1. Other processes have 0.
    pub fn instance(&self) -> u16 {
        self.instance
    }

    /// Whether the settings call for a backup.
    pub fn is_paired(&self) -> bool {
        self.is_paired
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    /// For cache managers: the most that the instance may hold.
    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes
    }

    /// The pair's region, for controllers and signal managers.
    pub fn take_pair(&mut self) -> Option<OwnedFd> {
        self.take_share(Share::Pair)
    }

    /// For the journal and agents.
    pub fn take_journal_arena(&mut self) -> Option<OwnedFd> {
        self.take_share(Share::JournalArena)
    }

    /// For the config manager.
    pub fn take_frozen_settings(&mut self) -> Option<OwnedFd> {
        self.take_share(Share::FrozenSettings)
    }

    /// For a cache manager that starts as a backup: its primary's arena.
    pub fn take_cache_arena(&mut self) -> Option<(ArenaId, OwnedFd)> {
        let Some((Share::CacheArena(arena), _)) = self.share else { return None };
        Some((arena, self.take_share(Share::CacheArena(arena))?))
    }

    /// For the journal, if the queue manager is a replica.
    pub fn take_replica_port(&mut self) -> Option<TcpListener> {
        self.replica_port.take().map(TcpListener::from)
    }

    pub fn herald(&self) -> Herald {
        Herald { socket: Arc::clone(&self.socket), board: self.board.clone(), bell: self.bell() }
    }

    pub(crate) fn take_web(&mut self) -> Web {
        *self.web.take().unwrap_or_default()
    }

    fn take_share(&mut self, wanted: Share) -> Option<OwnedFd> {
        self.share.take_if(|(share, _)| *share == wanted).map(|(_, region)| region)
    }

    pub fn heartbeat(&self) -> Heartbeat {
        self.slot.heartbeat()
    }

    /// The next notice, without blocking. Ends the process if both supervisors have gone.
    pub fn notice(&mut self) -> Option<Notice> {
        self.next_notice().unwrap_or_else(|error| {
            // A notice is lost, and only a successor is told everything again.
            self.slot.leave(Mark::Failed, &format!("cannot read the control socket: {error}"));
            process::exit(1)
        })
    }

    /// Whether [`notice`](Self::notice) is worth its system call. It is once every [`BEAT`] in
    /// any case, since the supervisors' death raises no counter.
    #[inline]
    pub fn has_notice(&self) -> bool {
        self.may_be_readable.load(Relaxed)
            || self.slot.notices() != self.notices_seen
            || Instant::now() >= self.next_look
    }

    /// A controller's reports and `Ready` never block. The others wait for room in the socket.
    pub fn report(&self, report: Report) {
        match report {
            Report::Ready => {
                self.slot.set_ready();
                self.ask_for_a_look();
            }
            Report::Running => self.reach(Milestone::Running),
            Report::Finished => self.reach(Milestone::Finished),
            Report::StateLost => {
                self.slot.set_found_loss();
                self.reach(Milestone::StateLost);
            }
            Report::Demand(demand) if self.board.is_demanded(demand) => {}
            Report::Demand(demand) => {
                self.board.demand(demand);
                self.ask_for_a_look();
            }
            Report::NothingToInherit => self.slot.set_found_loss(),
            Report::Serving => {
                self.slot.set_serving();
                self.ask_for_a_look();
            }
            // It is only for the record, and not worth a wait.
            Report::TookOver(pause) => {
                _ = control::send(&self.socket, &FromChild::TookOver(pause), &[]);
            }
            Report::Settings(mut settings) => {
                // The patterns are the controller's business, and too long for this socket.
                settings.routing = Routing::default();
                self.deliver(&FromChild::Settings(settings), &[]);
            }
            Report::OfferArena { arena, region } => {
                self.deliver(&FromChild::OfferArena(arena), &[region.as_fd()]);
            }
            Report::LifelineSettled(number) => {
                self.deliver(&FromChild::LifelineSettled(number), &[]);
            }
            Report::AgentSettled(agent) => self.deliver(&FromChild::AgentSettled(agent), &[]),
        }
    }

    /// For signal managers. False if there is no room to ask now. A supervisor may die with the
    /// question, so repeat it until a notice answers.
    pub fn ask_for_lifeline(&self, connection: ConnectionId) -> bool {
        control::send(&self.socket, &FromChild::WantLifeline(connection), &[]).is_ok()
    }

    /// For the listener. What became of the caller comes back on the ticket.
    pub fn offer_caller(
        &self,
        is_client: bool,
        arrival: Arrival,
        socket_and_ticket: [BorrowedFd; 2],
    ) {
        self.deliver(&FromChild::Caller { is_client, arrival: arrival.into() }, &socket_and_ticket);
    }

    /// For the listener, which repeats it until [`Notice::Listening`] brings the socket back.
    pub fn keep_listening(&self, listener: ListenerId, socket: BorrowedFd) {
        self.deliver(&FromChild::KeepListening(listener), &[socket]);
    }

    /// For the listener. If a supervisor dies with this, its successor sends the socket again.
    pub fn stop_listening(&self, listener: ListenerId) {
        self.deliver(&FromChild::StopListening(listener), &[]);
    }

    /// Obeys [`Notice::Stop`], for a thread that cannot return from [`run`](crate::run).
    pub fn stop(&self) -> ! {
        self.slot.leave(Mark::Stopped, "");
        process::exit(0)
    }

    /// For agents. The count must include every link that a notice has brought and is still open.
    pub fn set_open_links(&self, open: usize) {
        let (seen, _) = self.slot.links();
        self.slot.publish_links(seen, u32::try_from(open).unwrap_or(u32::MAX));
    }

    pub(crate) fn bell(&self) -> Arc<OwnedFd> {
        Arc::clone(&self.bell)
    }

    pub(crate) fn expect_notice(&self) {
        self.may_be_readable.store(true, Relaxed);
    }

    fn next_notice(&mut self) -> io::Result<Option<Notice>> {
        loop {
            let notices = self.slot.notices();
            match control::receive(&self.socket)? {
                Incoming::Message(message, descriptors) => {
                    self.expect_notice();
                    if let Some(notice) = self.interpret(message, descriptors)? {
                        return Ok(Some(notice));
                    }
                }
                Incoming::Nothing => {
                    self.notices_seen = notices;
                    self.next_look = Instant::now() + BEAT;
                    self.may_be_readable.store(false, Relaxed);
                    return Ok(None);
                }
                Incoming::HungUp => process::exit(1),
            }
        }
    }

    fn interpret(&self, message: ToChild, mut attached: Descriptors) -> io::Result<Option<Notice>> {
        let (_, open) = self.slot.links();
        Ok(Some(match message {
            ToChild::Setup(_) => return Ok(None),
            ToChild::LinksThrough(number) => {
                self.slot.publish_links(number, open);
                return Ok(None);
            }
            ToChild::Link { number, connection } => {
                self.slot.publish_links(number, open.saturating_add(1));
                Notice::Link { connection, socket: attached.take()? }
            }
            ToChild::Caller { number, arrival } => {
                self.slot.publish_links(number, open.saturating_add(1));
                let (socket, ticket) = (attached.take()?, attached.take()?);
                // A listener that has died needs no word.
                let _ = socket::send(&ticket, &[ticket::TAKEN], &[]);
                Notice::Caller { arrival: *arrival, socket, ticket }
            }
            ToChild::Listening(listener) => {
                Notice::Listening { listener, socket: attached.take()? }
            }
            ToChild::AllListening => Notice::AllListening,
            ToChild::Stop => Notice::Stop,
            ToChild::Bell(port) => Notice::Bell { port, bell: attached.take()? },
            ToChild::Arena(arena) => Notice::Arena { arena, region: attached.take()? },
            ToChild::Arenas(arenas) => Notice::Arenas(arenas),
            ToChild::Lifeline { number, connection } => {
                Notice::Lifeline { number, connection, socket: attached.take()? }
            }
            ToChild::NoLifeline(connection) => Notice::NoLifeline(connection),
            ToChild::Configured => Notice::Configured,
            ToChild::DeadAgent(agent) => Notice::DeadAgent(agent),
        }))
    }

    fn reach(&self, milestone: Milestone) {
        self.herald().announce(milestone);
    }

    /// If this is lost, the supervisor still looks at its next tick.
    fn ask_for_a_look(&self) {
        let _ = control::send(&self.socket, &FromChild::Look, &[]);
    }

    fn deliver(&self, message: &FromChild, descriptors: &[BorrowedFd]) {
        while let Err(error) = control::send(&self.socket, message, descriptors) {
            self.slot.beat();
            if error.kind() == io::ErrorKind::WouldBlock {
                let _ = socket::wait_writable(&self.socket, Some(BEAT));
            } else if error.raw_os_error() == Some(ETOOMANYREFS) {
                thread::sleep(IN_FLIGHT_PAUSE);
            } else {
                self.slot.leave(Mark::Failed, &format!("cannot report to the supervisor: {error}"));
                process::exit(1);
            }
        }
    }
}

/// The control socket, which is readable when there is a notice.
impl AsFd for Member {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
