//! Sleeping for a process that has sockets besides its port and its control socket.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use crate::port::BACKED_UP_SLEEP;
use crate::{BEAT, Heartbeat, Member, Port, Step};

const BELL: u64 = u64::MAX;
const NOTICE: u64 = u64::MAX - 1;

#[derive(Debug)]
pub struct Sleeper {
    epoll: Epoll,
    heartbeat: Heartbeat,
}

impl Sleeper {
    pub fn new(member: &Member, port: &Port) -> io::Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).step("create an epoll set")?;
        let sleeper = Self { epoll, heartbeat: member.heartbeat() };
        sleeper.watch(port.bell(), EpollEvent::new(EpollFlags::EPOLLIN, BELL))?;
        sleeper.watch(member.as_fd(), EpollEvent::new(EpollFlags::EPOLLIN, NOTICE))?;
        Ok(sleeper)
    }

    pub fn watch(&self, socket: BorrowedFd, event: EpollEvent) -> io::Result<()> {
        self.epoll.add(socket, event).step("watch a socket")
    }

    /// Closing a socket is not enough while another process has a copy of it.
    pub fn forget(&self, socket: BorrowedFd) {
        // It fails only if the socket was never watched.
        let _ = self.epoll.delete(socket);
    }

    /// Flushes and beats, and sleeps unless the port has input, at most for [`BEAT`]. Adds the
    /// tokens of the watched sockets that are ready to `ready`.
    pub fn sleep(&self, member: &Member, port: &mut Port, timeout: Duration, ready: &mut Vec<u64>) {
        port.flush();
        self.heartbeat.beat();
        let mut timeout = timeout.min(if port.is_backed_up() { BACKED_UP_SLEEP } else { BEAT });
        if !timeout.is_zero() {
            port.sleep_flag().announce();
        }
        if port.has_input() {
            timeout = Duration::ZERO;
        }
        let timeout = EpollTimeout::try_from(timeout.as_micros().div_ceil(1000));
        let mut events = [EpollEvent::empty(); 32];
        // An interruption is only an early return.
        let count =
            self.epoll.wait(&mut events, timeout.unwrap_or(EpollTimeout::ZERO)).unwrap_or(0);
        port.sleep_flag().clear();
        for event in &events[..count] {
            match event.data() {
                BELL => port.drain_bell(),
                NOTICE => member.expect_notice(),
                token => ready.push(token),
            }
        }
    }
}
