//! Asking the controller for figures. It needs no connection, and leaves no trace in the state.

use std::time::{Duration, Instant};

use protocol::controller::{FromController, ToController};
use protocol::figures::{Page, Question};

use crate::board::Milestone;
use crate::{Board, Member, Port};

#[derive(Debug)]
pub struct Line {
    board: Board,
    port: Port,
    request: u64,
}

impl Line {
    pub(crate) fn attach(member: &Member) -> Self {
        Self { board: member.board().clone(), port: Port::attach(member), request: 0 }
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Asks through any takeover. None if the controller is recovering, or has not answered by the
    /// deadline.
    pub fn ask(&mut self, question: &Question, deadline: Instant) -> Option<Page> {
        self.port.flush();
        if !self.board.has_reached(Milestone::Running) || self.port.is_backed_up() {
            return None;
        }
        self.request += 1;
        let mut asked_epoch = None;
        loop {
            while let Some(message) = self.port.receive() {
                if let FromController::Surveyed { request, page } = message
                    && request == self.request
                {
                    return Some(page);
                }
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left == Duration::ZERO {
                return None;
            }
            let epoch = Some(self.board.epoch());
            if std::mem::replace(&mut asked_epoch, epoch) != epoch {
                let (request, question) = (self.request, question.clone());
                self.port.send(&ToController::Survey { request, question });
                self.port.flush();
            }
            self.port.await_input(left);
        }
    }
}
