//! The listening sockets: making what is held agree with what the controller wants.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use nix::libc::EAFNOSUPPORT;
use process::{BEAT, Step};
use protocol::ids::ListenerId;
use protocol::listener::{Endpoint, FromListener};
use socket2::{Domain, Socket, Type};
use tracing::{error, info};

use super::Ties;

/// Shared by every listening socket. Callers count from 1.
pub const TOKEN: u64 = 0;
/// The last leader's processes may still be ending, where replicas share a host.
const PORT_PATIENCE: Duration = Duration::from_secs(1);
const PORT_PAUSE: Duration = Duration::from_millis(5);

enum Stage {
    /// On a side thread, since looking up a host's name may take long.
    Opening(JoinHandle<io::Result<Socket>>),
    /// The supervisor was last asked to keep it at this time.
    Unkept(Socket, Instant),
    Kept(Socket),
    Listening(Socket),
    Failed(String),
}

#[derive(Default)]
pub struct Sockets {
    stages: BTreeMap<ListenerId, Stage>,
    /// None until the controller has said.
    wanted: Option<Vec<Endpoint>>,
    has_inherited: bool,
    is_report_due: bool,
}

impl Sockets {
    pub fn kept(&mut self, id: ListenerId, socket: OwnedFd) {
        if !matches!(self.stages.get(&id), Some(Stage::Listening(_))) {
            self.stages.insert(id, Stage::Kept(socket.into()));
        }
    }

    pub fn all_kept(&mut self) {
        (self.has_inherited, self.is_report_due) = (true, true);
    }

    pub fn want(&mut self, endpoints: Vec<Endpoint>) {
        self.wanted = Some(endpoints);
    }

    pub fn report_again(&mut self) {
        self.is_report_due = true;
    }

    pub fn listening(&self) -> impl Iterator<Item = &Socket> {
        self.stages.values().filter_map(|stage| match stage {
            Stage::Listening(socket) => Some(socket),
            _ => None,
        })
    }

    pub fn are_settled(&self) -> bool {
        let is_settled = |stage: &Stage| matches!(stage, Stage::Listening(_) | Stage::Failed(_));
        self.wanted.is_some() && self.stages.values().all(is_settled)
    }

    /// Closing comes first, since a new socket may be for the same port.
    pub fn reconcile(&mut self, ties: &mut Ties) -> io::Result<()> {
        if let Some(wanted) = self.wanted.take() {
            let is_unwanted = |id: &ListenerId, _: &mut Stage| wanted.iter().all(|it| it.id != *id);
            for (id, stage) in self.stages.extract_if(.., is_unwanted) {
                close(id, &stage, ties);
                self.is_report_due = true;
            }
            for endpoint in &wanted {
                let stage = self.advance(endpoint, ties)?;
                self.stages.insert(endpoint.id, stage);
            }
            self.wanted = Some(wanted);
        }
        if self.has_inherited && mem::take(&mut self.is_report_due) {
            self.report(ties);
        }
        Ok(())
    }

    fn advance(&mut self, endpoint: &Endpoint, ties: &Ties) -> io::Result<Stage> {
        let Endpoint { id, name, .. } = endpoint;
        let keep = |socket: Socket| {
            ties.member.keep_listening(*id, socket.as_fd());
            Stage::Unkept(socket, Instant::now())
        };
        Ok(match self.stages.remove(id) {
            None => {
                let endpoint = endpoint.clone();
                let opening = thread::Builder::new().spawn(move || open(&endpoint));
                Stage::Opening(opening.step("start a thread")?)
            }
            Some(Stage::Opening(opening)) if opening.is_finished() => {
                match opening.join().expect("a panic ends the process") {
                    Ok(socket) => keep(socket),
                    Err(cause) => {
                        error!("listener {name} {cause}");
                        self.is_report_due = true;
                        Stage::Failed(cause.to_string())
                    }
                }
            }
            Some(Stage::Unkept(socket, asked)) if asked.elapsed() > BEAT => keep(socket),
            Some(Stage::Kept(socket)) => {
                ties.watch(socket.as_fd(), TOKEN)?;
                info!("listener {name} listens at {}", address_of(&socket));
                self.is_report_due = true;
                Stage::Listening(socket)
            }
            Some(unchanged) => unchanged,
        })
    }

    fn report(&self, ties: &mut Ties) {
        let outcomes = self.stages.iter().filter_map(|(&id, stage)| match stage {
            Stage::Kept(_) | Stage::Listening(_) => Some((id, Ok(()))),
            Stage::Failed(cause) => Some((id, Err(cause.clone()))),
            Stage::Opening(_) | Stage::Unkept(..) => None,
        });
        let (pid, sockets) = (std::process::id(), outcomes.collect());
        ties.tell_controller(FromListener::Holding { pid, sockets });
    }
}

fn close(id: ListenerId, stage: &Stage, ties: &Ties) {
    let (Stage::Unkept(socket, _) | Stage::Kept(socket) | Stage::Listening(socket)) = stage else {
        return;
    };
    info!("no longer listening at {}", address_of(socket));
    ties.sleeper.forget(socket.as_fd());
    // This frees the port at once, whoever else has a copy. It fails if that has been done.
    let _ = socket.shutdown(Shutdown::Both);
    ties.member.stop_listening(id);
}

fn address_of(socket: &Socket) -> String {
    let address = socket.local_addr().ok().and_then(|address| address.as_socket());
    address.map(|address| address.to_string()).unwrap_or_default()
}

fn open(endpoint: &Endpoint) -> io::Result<Socket> {
    let Endpoint { host, port, backlog, .. } = endpoint;
    let listen = |address| listen_at(address, *backlog);
    if matches!(host.as_str(), "" | "*") {
        let socket = match listen((Ipv6Addr::UNSPECIFIED, *port).into()) {
            Err(error) if error.raw_os_error() == Some(EAFNOSUPPORT) => {
                listen((Ipv4Addr::UNSPECIFIED, *port).into())
            }
            either_family => either_family,
        };
        return socket.step(format_args!("listen on port {port}"));
    }
    let found = (host.as_str(), *port).to_socket_addrs().step(format_args!("find host {host}"))?;
    let address = found.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or_else(|| io::Error::other(format!("cannot find host {host}")))?;
    listen(address).step(format_args!("listen at {address}"))
}

fn listen_at(address: SocketAddr, backlog: u32) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    // The last run's closed connections must not keep the port.
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    let began = Instant::now();
    while let Err(error) = socket.bind(&address.into()) {
        if error.kind() != io::ErrorKind::AddrInUse || began.elapsed() > PORT_PATIENCE {
            return Err(error);
        }
        thread::sleep(PORT_PAUSE);
    }
    // The kernel cuts it to its own limit.
    socket.listen(i32::try_from(backlog).ok().filter(|&it| it > 0).unwrap_or(i32::MAX))?;
    Ok(socket)
}
