//! The controller's side of every port.

use std::mem;
use std::os::fd::OwnedFd;

use ipc::SleepFlag;
use ipc::ring::Consumer;
use protocol::controller::{FromController, ToController};
use protocol::ids::ProcessId;

use crate::Board;
use crate::frame::{self, Sender};
use crate::slot::Slot;

/// A backup may make one and add bells. Everything else is for the primary alone.
#[derive(Debug)]
pub struct Switchboard {
    board: Board,
    /// By port. A ring is attached at its first use, which finds it as the last primary left it.
    lines: Vec<Option<Line>>,
    bells: Vec<Option<OwnedFd>>,
    /// The ports that the next flush has to visit.
    pending: Vec<u16>,
    frame: Vec<u8>,
}

#[derive(Debug)]
struct Line {
    slot: Slot,
    sleep_flag: SleepFlag,
    output: Sender,
    input: Consumer,
    /// Whom the private queue is for.
    launch: u32,
    is_pending: bool,
    has_unannounced: bool,
}

impl Switchboard {
    pub fn new(board: &Board) -> Self {
        Self {
            board: board.clone(),
            lines: Vec::new(),
            bells: Vec::new(),
            pending: Vec::new(),
            frame: Vec::new(),
        }
    }

    /// Rings it too, in case something was sent while it was on its way.
    pub fn add_bell(&mut self, port: u16, bell: OwnedFd) {
        ring(&bell);
        *entry(&mut self.bells, port) = Some(bell);
    }

    /// For a takeover: the last primary may have taken bits and left their frames.
    pub fn mark_all_ready(&self) {
        (0..self.board.ports_used()).for_each(|port| self.board.mark_ready(port));
    }

    /// Makes a port's turn come again, for one that is left with frames unread.
    #[inline]
    pub fn mark_ready(&self, port: u16) {
        self.board.mark_ready(port);
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        self.board.has_ready()
    }

    /// Replaces the contents of `ports` with those that may have frames, and clears their bits.
    #[inline]
    pub fn take_ready(&mut self, ports: &mut Vec<u16>) {
        ports.clear();
        self.board.take_ready(ports);
    }

    /// The port's next message and its sender, who may have died since.
    #[inline]
    pub fn peek(&mut self, port: u16) -> Option<(ProcessId, ToController)> {
        line(&mut self.lines, &self.board, port).input.peek(&mut self.frame).then(|| {
            let (launch, message) = frame::decode(&self.frame);
            (ProcessId { launch, port }, message)
        })
    }

    /// Consumes the message last peeked at. Until then a successor would see it again.
    #[inline]
    pub fn advance(&mut self, port: u16) {
        line(&mut self.lines, &self.board, port).input.advance();
    }

    /// False if there is no room now. A message for a process that has exited counts as sent.
    #[inline]
    pub fn try_send(&mut self, to: ProcessId, message: &FromController) -> bool {
        let line = line(&mut self.lines, &self.board, to.port);
        line.follow_successor();
        if line.launch != to.launch {
            return true;
        }
        if !mem::replace(&mut line.is_pending, true) {
            self.pending.push(to.port);
        }
        frame::encode(to.launch, message, &mut self.frame);
        let is_sent = line.output.try_send(&self.frame);
        line.has_unannounced |= is_sent;
        is_sent
    }

    /// Queues the message privately if there is no room now.
    #[inline]
    pub fn send(&mut self, to: ProcessId, message: &FromController) {
        if !self.try_send(to, message) {
            line(&mut self.lines, &self.board, to.port).output.queue(&self.frame);
        }
    }

    /// Retries the private queues, and wakes the sleepers that were sent something.
    #[inline]
    pub fn flush(&mut self) {
        self.pending.retain(|&port| {
            let line = line(&mut self.lines, &self.board, port);
            line.follow_successor();
            let moved = line.output.retry();
            if (mem::take(&mut line.has_unannounced) || moved)
                && line.sleep_flag.is_asleep()
                && let Some(bell) = entry(&mut self.bells, port)
            {
                ring(bell);
            }
            line.is_pending = line.output.is_backed_up();
            line.is_pending
        });
    }

    /// While it is, sleep only briefly between flushes: nobody says when a ring has room again.
    #[inline]
    pub fn is_backed_up(&self) -> bool {
        self.pending.iter().any(|&port| self.is_port_backed_up(port))
    }

    /// Leaving such a port's requests unread bounds its private queue.
    #[inline]
    pub fn is_port_backed_up(&self, port: u16) -> bool {
        matches!(self.lines.get(usize::from(port)), Some(Some(line)) if line.output.is_backed_up())
    }

    /// For a takeover. It ignores the sleep flags, so that nobody can sleep through a new epoch.
    pub fn ring_all(&mut self) {
        self.bells.iter().flatten().for_each(ring);
    }
}

impl Line {
    fn attach(board: &Board, port: u16) -> Self {
        let (slot, (output, input)) = (board.slot(port), board.controller_ends(port));
        Self {
            sleep_flag: slot.sleep_flag(),
            launch: slot.launch(),
            slot,
            output: Sender::new(output),
            input,
            is_pending: false,
            has_unannounced: false,
        }
    }

    #[inline]
    fn follow_successor(&mut self) {
        let launch = self.slot.launch();
        if mem::replace(&mut self.launch, launch) != launch {
            self.output.discard_waiting();
        }
    }
}

#[inline]
fn line<'a>(lines: &'a mut Vec<Option<Line>>, board: &Board, port: u16) -> &'a mut Line {
    entry(lines, port).get_or_insert_with(|| Line::attach(board, port))
}

#[inline]
fn entry<T>(by_port: &mut Vec<Option<T>>, port: u16) -> &mut Option<T> {
    let index = usize::from(port);
    if by_port.len() <= index {
        by_port.resize_with(index + 1, || None);
    }
    &mut by_port[index]
}

fn ring(bell: &OwnedFd) {
    // It fails only if the count is at its limit, and then the bell is ringing already.
    let _ = nix::unistd::write(bell, &1_u64.to_ne_bytes());
}
