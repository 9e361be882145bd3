//! A caller's way from being accepted to being admitted.
//!
//! ```text
//! silent ──greeting──► queued ──room──► entering ──its ticket closes──► no longer ours
//! ```
//!
//! Each stage is bounded. Only the last costs an agent's link, so it is the narrowest, and a burst
//! of honest callers waits its turn in the queue.

use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use ipc::socket::{self, Received};
use mqi::Reason;
use nix::libc::{SOCK_CLOEXEC, SOCK_NONBLOCK};
use nix::sys::resource::{Resource, getrlimit};
use process::control::ticket;
use process::fault;
use protocol::link::Purpose;
use protocol::listener::{FromListener, Rebuff, Request};
use protocol::network::{ADMISSION_TIME, Arrival, Greeting};
use socket2::Socket;

use super::complaints::{Complaint, Complaints};
use super::greeting::{Heard, Opening};
use super::pool::{Bounds, Pool};
use super::{MOMENT, Ties};

const WAITING_MAX: usize = 4096;
const ENTERING: Bounds = Bounds { total: 256, per_source: 64 };
/// The listening sockets, and the process's own.
const DESCRIPTORS_RESERVED: usize = 64;
const QUEUE_TIME: Duration = Duration::from_secs(60);
/// Nobody who is entering is pushed aside sooner than this.
const PATIENCE: Duration = Duration::from_secs(2);
const ACCEPTS_PER_TURN_MAX: usize = 64;

struct Silent {
    socket: TcpStream,
    peer: SocketAddr,
    opening: Opening,
}

struct Greeted {
    socket: TcpStream,
    peer: SocketAddr,
    greeting: Greeting,
    /// None until the controller has answered.
    arrival: Option<Box<Arrival>>,
    ticket: Option<OwnedFd>,
    is_taken: bool,
}

impl Greeted {
    fn is_client(&self) -> bool {
        self.greeting.purpose == Purpose::LINK
    }

    fn question(&self, number: u64) -> FromListener {
        let channel = self.greeting.channel.to_string();
        let request = Request { peer: self.peer, channel, is_client: self.is_client() };
        FromListener::Greeted { caller: number, request }
    }
}

pub struct Callers {
    silent: Pool<Silent>,
    queued: Pool<Greeted>,
    entering: Pool<Greeted>,
    /// Those entering whom nobody took, and when they are offered again.
    lost: (Vec<u64>, Instant),
    numbered: u64,
    /// When one last finished entering of its own accord.
    last_progress: Instant,
    complaints: Complaints,
}

impl Callers {
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
        let free = (usize::try_from(descriptors).unwrap_or(usize::MAX))
            .saturating_sub(DESCRIPTORS_RESERVED + 2 * ENTERING.total);
        let total = (free / 2).clamp(16, WAITING_MAX);
        let waiting = Bounds { total, per_source: total - total / 4 };
        Self {
            silent: Pool::new(waiting),
            queued: Pool::new(waiting),
            entering: Pool::new(ENTERING),
            lost: (Vec::new(), Instant::now()),
            numbered: 0,
            last_progress: Instant::now(),
            complaints: Complaints::default(),
        }
    }

    pub fn has_lost(&self) -> bool {
        !self.lost.0.is_empty()
    }

    pub fn accept(&mut self, listening: &Socket, ties: &Ties) {
        for _ in 0..ACCEPTS_PER_TURN_MAX {
            match listening.accept4(SOCK_CLOEXEC | SOCK_NONBLOCK) {
                Ok((socket, peer)) => {
                    let Some(peer) = peer.as_socket() else { continue };
                    fault::point("listener.accepted");
                    self.add(socket.into(), (peer.ip().to_canonical(), peer.port()).into(), ties);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    let trouble = Complaint::Trouble(format!("cannot accept: {error}"));
                    self.complaints.log("a caller", &trouble);
                    // Out of descriptors, most likely, and the socket stays readable.
                    return thread::sleep(MOMENT);
                }
            }
        }
    }

    fn add(&mut self, socket: TcpStream, peer: SocketAddr, ties: &Ties) {
        let number = self.next_number();
        if let Err(error) = ties.watch(socket.as_fd(), number) {
            return self.complaints.log(peer, &Complaint::Trouble(error.to_string()));
        }
        if let Some((oldest, _)) = self.silent.in_the_way_of(peer.into()) {
            self.turn_away(oldest, &Complaint::Crowded);
        }
        self.silent.insert(
            number,
            peer.into(),
            Silent { socket, peer, opening: Opening::default() },
        );
        self.attend(number, ties);
    }

    /// A silent caller's socket, or a ticket, is readable.
    pub fn attend(&mut self, number: u64, ties: &Ties) {
        let Some(Silent { socket, opening, .. }) = self.silent.get_mut(number) else {
            return self.read_ticket(number);
        };
        match opening.read(&*socket) {
            Heard::TooLittle => {}
            Heard::Gone => _ = self.silent.remove(number),
            Heard::Stranger(complaint) => self.turn_away(number, &complaint),
            Heard::Greeting(greeting) => {
                let Silent { socket, peer, .. } = self.silent.remove(number).expect("it was read");
                ties.sleeper.forget(socket.as_fd());
                if let Some((oldest, _)) = self.queued.in_the_way_of(peer.into()) {
                    self.turn_away(oldest, &Complaint::Crowded);
                }
                let number = self.next_number();
                let caller = Greeted {
                    socket,
                    peer,
                    greeting,
                    arrival: None,
                    ticket: None,
                    is_taken: false,
                };
                self.queued.insert(number, peer.into(), caller);
            }
        }
    }

    /// Drops whoever is overdue, and lets in as many as there is room for.
    pub fn move_along(&mut self, ties: &mut Ties) {
        while let Some(number) = self.silent.overdue(ADMISSION_TIME) {
            self.turn_away(number, &Complaint::Silent);
        }
        while let Some(number) =
            self.entering.overdue(ADMISSION_TIME).or(self.queued.overdue(QUEUE_TIME))
        {
            self.turn_away(number, &Complaint::NotAdmitted);
        }
        if self.has_lost() && Instant::now() >= self.lost.1 {
            let (lost, _) = mem::replace(&mut self.lost, (Vec::new(), Instant::now() + MOMENT));
            lost.into_iter().for_each(|number| self.offer(number, ties));
        }
        while let Some(caller) = self.next_in_turn() {
            let number = self.next_number();
            ties.tell_controller(caller.question(number));
            self.entering.insert(number, caller.peer.into(), caller);
        }
    }

    /// The source with the fewest entering goes first. It pushes aside a slow caller of a greedier
    /// source, or any slow one if nothing moves.
    fn next_in_turn(&mut self) -> Option<Greeted> {
        let entering = &self.entering;
        let (source, numbers) = (self.queued.sources())
            .min_by_key(|&(source, numbers)| (entering.count(source), numbers.first()))?;
        let (oldest, newest) = (*numbers.first()?, *numbers.last()?);
        let Some((slow, its_source)) = entering.in_the_way_of(source) else {
            return self.queued.remove(oldest);
        };
        let is_greedier = entering.count(its_source) > entering.count(source) + 1;
        if entering.age(slow) < PATIENCE
            || !(is_greedier || self.last_progress.elapsed() > PATIENCE)
        {
            return None;
        }
        self.turn_away(slow, &Complaint::Crowded);
        // Those who have waited longest behind a flood are most likely part of it.
        self.queued.remove(newest)
    }

    pub fn ask_again(&self, ties: &mut Ties) {
        for (number, caller) in self.entering.iter().filter(|it| it.1.arrival.is_none()) {
            ties.tell_controller(caller.question(number));
        }
    }

    pub fn judged(&mut self, number: u64, verdict: Result<Box<Arrival>, Rebuff>, ties: &Ties) {
        let Some(caller) = self.entering.get_mut(number).filter(|it| it.arrival.is_none()) else {
            return;
        };
        let verdict = verdict.and_then(|arrival| {
            let agreed = net::check_security(&caller.greeting, arrival.tls.is_some());
            agreed.map(|()| arrival).map_err(|it| Rebuff { reason: it.reason, cause: it.cause })
        });
        match verdict {
            Err(Rebuff { reason, cause }) => {
                self.turn_away(number, &Complaint::Refused(reason, cause))
            }
            Ok(mut arrival) => {
                if let Some(tls) = &mut arrival.tls {
                    tls.repository = ties.member.folder().key_repository(&tls.repository);
                }
                caller.arrival = Some(arrival);
                self.offer(number, ties);
            }
        }
    }

    fn offer(&mut self, number: u64, ties: &Ties) {
        let Some(caller) = self.entering.get_mut(number) else { return };
        let arrival = caller.arrival.as_deref().expect("it has been judged").clone();
        match socket::pair().and_then(|ends| ties.watch(ends.0.as_fd(), number).map(|()| ends)) {
            Ok((ours, theirs)) => {
                let sockets = [caller.socket.as_fd(), theirs.as_fd()];
                ties.member.offer_caller(caller.is_client(), arrival, sockets);
                fault::point("listener.offered");
                caller.ticket = Some(ours);
            }
            Err(error) => self.turn_away(number, &Complaint::Trouble(error.to_string())),
        }
    }

    fn read_ticket(&mut self, number: u64) {
        let Some(caller) = self.entering.get_mut(number) else { return };
        let Some(ours) = &caller.ticket else { return };
        let mut word = [0];
        match socket::receive(ours, &mut word) {
            Ok(Received::Nothing) => {}
            Ok(Received::Message { .. }) if word == [ticket::TAKEN] => caller.is_taken = true,
            Ok(Received::Message { .. }) => {
                let cause = "the limit on connections has been reached".to_owned();
                self.turn_away(number, &Complaint::Refused(Reason::CHANNEL_NOT_AVAILABLE, cause));
            }
            _ if caller.is_taken => {
                self.entering.remove(number);
                self.last_progress = Instant::now();
            }
            _ => {
                caller.ticket = None;
                self.lost.0.push(number);
            }
        }
    }

    fn turn_away(&mut self, number: u64, complaint: &Complaint) {
        let greeted = self.queued.remove(number).or_else(|| self.entering.remove(number));
        let Some((socket, peer)) = (greeted.map(|it| (it.socket, it.peer)))
            .or_else(|| self.silent.remove(number).map(|it| (it.socket, it.peer)))
        else {
            return;
        };
        self.complaints.log(peer, complaint);
        match complaint {
            Complaint::Refused(reason, _) => net::refuse(&socket, *reason),
            Complaint::OtherVersion => net::refuse(&socket, Reason::Q_MGR_NOT_AVAILABLE),
            _ => {}
        }
        // Closing is not enough if an agent has a copy. It fails only if the caller has gone.
        let _ = socket.shutdown(Shutdown::Both);
    }

    fn next_number(&mut self) -> u64 {
        self.numbered += 1;
        self.numbered
    }
}
