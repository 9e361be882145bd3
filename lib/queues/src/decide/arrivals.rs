//! Telling waiting gets, signals and scans of a message that has become visible.

use std::collections::BTreeSet;

use protocol::ids::HandleId;

use super::Turn;
use crate::State;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{CallState, Wait, Waiter, Wanted};
use crate::state::handle::{HandleKey, Scan};
use crate::state::message::{Message, Status};

impl Turn<'_> {
    /// Makes a message visible.
    pub(super) fn publish(&mut self, slot: Slot) {
        let status = self.arrive(self.state.message(slot));
        self.set_status(slot, status);
    }

    /// The status of a message that this decision makes visible.
    pub(super) fn arrive(&mut self, message: &Message) -> Status {
        let state = self.state;
        if state.queues.slab[message.queue].settings.is_transmission {
            self.stir_sender(message);
        }
        self.expect_commands(message.queue);
        let users = &state.queues.slab[message.queue].users;
        if !users.scanning.is_empty() {
            // It may complete its group or its logical message, which are got from their starts.
            let starts =
                message.group().into_iter().flat_map(|it| [(it.id, 1), (it.id, it.number)]);
            let firsts = starts
                .filter_map(|(id, number)| state.members_at(message.queue, id, (number, 0)).next());
            let rank =
                firsts.map(|(slot, _)| state.message(slot).rank()).fold(message.rank(), Ord::min);
            let lowest = self.arrivals.entry(message.queue).or_insert(rank);
            *lowest = rank.min(*lowest);
        }
        if users.waiters.is_empty() && users.signals.is_empty() {
            Status::Available
        } else {
            Status::Fresh
        }
    }

    pub(super) fn wind_back_scans(&mut self) {
        let state = self.state;
        for (queue, position) in std::mem::take(&mut self.arrivals) {
            for &key in &state.queues.slab[queue].users.scanning {
                if let Some(scan) = state.handles[&key].scan.filter(|scan| scan.position > position)
                {
                    self.record(Change::Scan(key, Scan { position, ..scan }));
                }
            }
        }
    }
}

impl State {
    pub(super) fn waiter_for(&self, slot: Slot) -> Option<Slot> {
        let message = self.message(slot);
        let wait_of = |waiter: &Waiter| match &self.connection(waiter.connection).call {
            CallState::Waiting(wait) => Some(wait),
            _ => None,
        };
        let waiters = &self.queues.slab[message.queue].users.waiters;
        self.first_to_offer(message, waiters, wait_of).map(|waiter| waiter.connection)
    }

    pub(super) fn signal_for(&self, slot: Slot) -> Option<HandleKey> {
        let message = self.message(slot);
        let wait_of = |waiter: &Waiter| self.signals.armed.get(&waiter.key()).map(|it| &it.wait);
        let signals = &self.queues.slab[message.queue].users.signals;
        self.first_to_offer(message, signals, wait_of).map(Waiter::key)
    }

    /// Those that may leave the message for the others come first, then those that asked for it
    /// by an identifier, and then the one that has waited longest.
    fn first_to_offer<'a>(
        &self,
        message: &Message,
        waiters: &'a BTreeSet<Waiter>,
        wait_of: impl Fn(&Waiter) -> Option<&'a Wait>,
    ) -> Option<&'a Waiter> {
        let may_want = |waiter: &&Waiter| {
            wait_of(waiter).is_some_and(|wait| self.may_want(waiter.key(), wait, message))
        };
        [Wanted::MsgId(message.msg_id), Wanted::CorrelId(message.correl_id), Wanted::Any]
            .into_iter()
            .filter_map(|wanted| {
                let first = Waiter {
                    wanted,
                    takes: false,
                    since_us: 0,
                    connection: 0,
                    handle: HandleId(0),
                };
                waiters.range(first..).take_while(|waiter| waiter.wanted == wanted).find(may_want)
            })
            .min_by_key(|waiter| (waiter.takes, waiter.wanted == Wanted::Any, waiter.since_us))
    }

    /// It is false again once the get has looked and found nothing, so that offers come to an end.
    fn may_want(&self, key: HandleKey, wait: &Wait, message: &Message) -> bool {
        if wait.get.names_message() {
            self.named_message(key, wait).is_some()
        } else if wait.scans {
            self.handles[&key].scan.is_some_and(|scan| scan.position <= message.rank())
        } else {
            wait.from <= message.rank() && message.matches(wait.get.msg_id, wait.get.correl_id)
        }
    }
}
