//! A process's line to the controller.

use std::mem;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use ipc::ring::Consumer;
use ipc::{SleepFlag, Yielder};
use nix::poll::{PollFd, PollFlags, ppoll};
use protocol::controller::{FromController, ToController};
use protocol::ids::ProcessId;

use crate::frame::{self, Sender};
use crate::{BEAT, Board, Heartbeat, Member};

/// Nobody says when a full ring has room again, so a backed-up sender looks this often.
pub(crate) const BACKED_UP_SLEEP: Duration = Duration::from_millis(1);

/// A process has one port, and attaches to it once.
#[derive(Debug)]
pub struct Port {
    id: ProcessId,
    board: Board,
    output: Sender,
    input: Consumer,
    frame: Vec<u8>,
    has_unannounced: bool,
    was_busy: bool,
    sleep_flag: SleepFlag,
    bell: Arc<OwnedFd>,
    heartbeat: Heartbeat,
    yielder: Yielder,
}

impl Port {
    pub fn attach(member: &Member) -> Self {
        let (id, board) = (member.id(), member.board().clone());
        let (output, input) = board.process_ends(id.port);
        Self {
            id,
            output: Sender::new(output),
            input,
            frame: Vec::new(),
            has_unannounced: false,
            was_busy: false,
            sleep_flag: board.slot(id.port).sleep_flag(),
            board,
            bell: member.bell(),
            heartbeat: member.heartbeat(),
            yielder: Yielder::new(),
        }
    }

    /// Queues the message privately if the ring is full. Follow a batch with [`Self::flush`].
    #[inline]
    pub fn send(&mut self, message: &ToController) {
        frame::encode(self.id.launch, message, &mut self.frame);
        if !self.output.try_send(&self.frame) {
            self.output.queue(&self.frame);
        }
        self.has_unannounced = true;
        self.was_busy = true;
    }

    /// Retries the private queue, and tells the controller of what has been sent.
    #[inline]
    pub fn flush(&mut self) {
        let moved = self.output.retry();
        if mem::take(&mut self.has_unannounced) || moved {
            self.board.mark_ready(self.id.port);
            self.board.doorbell().ring();
        }
    }

    /// The next message for this process. Those for its predecessors are dropped.
    #[inline]
    pub fn receive(&mut self) -> Option<FromController> {
        while self.input.peek(&mut self.frame) {
            self.input.advance();
            let (launch, message) = frame::decode(&self.frame);
            if launch == self.id.launch {
                self.was_busy = true;
                return Some(message);
            }
        }
        None
    }

    #[inline]
    pub fn has_input(&self) -> bool {
        !self.input.is_empty()
    }

    /// While it is, take on no new work, and sleep only briefly between flushes.
    #[inline]
    pub fn is_backed_up(&self) -> bool {
        self.output.is_backed_up()
    }

    /// The controller rings the bell only while this is set, or at a takeover.
    pub fn sleep_flag(&self) -> &SleepFlag {
        &self.sleep_flag
    }

    /// An eventfd, readable from a ring until [`Self::drain_bell`].
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub fn drain_bell(&self) {
        // It fails only if the bell has not rung.
        let _ = nix::unistd::read(&self.bell, &mut [0; size_of::<u64>()]);
    }

    /// Flushes, beats, and waits for input, a notice or the bell, at most for [`BEAT`].
    pub fn wait(&mut self, member: &Member, timeout: Duration) {
        self.flush();
        self.heartbeat.beat();
        let longest = if self.is_backed_up() { BACKED_UP_SLEEP } else { BEAT };
        let has_work = || !self.input.is_empty() || member.has_notice();
        if timeout.is_zero() || (mem::take(&mut self.was_busy) && self.yielder.poll(has_work)) {
            return;
        }
        self.sleep_flag.announce();
        if !has_work() {
            self.sleep(member, timeout.min(longest));
        }
        self.sleep_flag.clear();
    }

    /// Waits for input or the bell, on a thread that is not the member's.
    pub(crate) fn await_input(&self, timeout: Duration) {
        self.sleep_flag.announce();
        if !self.has_input() {
            // An interruption is only an early return.
            let _ = ipc::socket::wait_readable(self.bell(), Some(timeout));
            self.drain_bell();
        }
        self.sleep_flag.clear();
    }

    fn sleep(&self, member: &Member, timeout: Duration) {
        let mut waits = [self.bell(), member.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        // An interruption is only an early return.
        let _ = ppoll(&mut waits, Some(timeout.into()), None);
        let [rung, noticed] = waits.map(|wait| wait.any().unwrap_or(true));
        if rung {
            self.drain_bell();
        }
        if noticed {
            member.expect_notice();
        }
    }
}
