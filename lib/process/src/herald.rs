//! What a child's other threads may say, while its main thread has the [`Member`](crate::Member).

use std::os::fd::OwnedFd;
use std::sync::Arc;

use crate::Board;
use crate::board::Milestone;
use crate::control::{self, FromChild};

#[derive(Clone, Debug)]
pub struct Herald {
    pub(crate) socket: Arc<OwnedFd>,
    pub(crate) board: Board,
    pub(crate) bell: Arc<OwnedFd>,
}

impl Herald {
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// It never blocks. If the message is lost, the supervisor still looks at its next tick.
    pub fn announce(&self, milestone: Milestone) {
        self.board.reach(milestone);
        let _ = control::send(&self.socket, &FromChild::Look, &[]);
    }

    /// Ends the main thread's [`Port::wait`](crate::Port::wait), or its next.
    pub fn wake(&self) {
        // It fails only if the bell has rung more often than can be counted.
        let _ = nix::unistd::write(&self.bell, &1_u64.to_ne_bytes());
    }
}
