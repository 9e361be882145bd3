//! What the supervisor does for the listener: it keeps its sockets, and passes its callers on.
//!
//! A caller that cannot be placed now is dropped. The listener sees that, and offers it again.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use ipc::socket;
use process::control::{ToChild, ticket};
use protocol::controller::Worker;
use protocol::ids::ListenerId;
use protocol::network::Arrival;

use super::Primary;
use super::notices::Topic;
use crate::state::Change;
use crate::table::Kind;

impl Primary {
    pub(super) fn keep_listening(&mut self, id: ListenerId, socket: OwnedFd) -> io::Result<()> {
        if !self.state.is_serving() {
            return Ok(());
        }
        self.checkpoint(Change::Listening(id), vec![socket])?;
        self.tell_all(Kind::LISTENER, Topic::Listening(id))
    }

    pub(super) fn place_caller(
        &mut self,
        is_client: bool,
        arrival: &Arrival,
        [socket, ticket]: [OwnedFd; 2],
    ) -> io::Result<()> {
        if !self.state.is_serving() {
            return Ok(());
        }
        let handing = |number| ToChild::Caller { number, arrival: arrival.clone().into() };
        let sockets = [socket.as_fd(), ticket.as_fd()];
        if !is_client {
            for port in self.state.ports_of(Kind::Worker(Worker::Channels)) {
                self.hand_over(port, &handing, &sockets);
            }
        } else if self.connection_count() < self.limits.connections {
            self.place_link(&handing, &sockets)?;
        } else {
            self.log_limit();
            // A listener that has died needs no word.
            let _ = socket::send(&ticket, &[ticket::NO_ROOM], &[]);
        }
        Ok(())
    }
}
