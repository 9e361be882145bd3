//! Choosing a member of the group again from time to time, so that clients spread back over one
//! that has returned.

use std::time::{Duration, Instant};

use ccdt::Channel;
use protocol::link::{self, Kind};
use zerocopy::IntoBytes;

use super::Reconnection;
use super::members::each_address;
use crate::conversation::Conversation;
use crate::session::Answer;
use crate::{Connection, GetOptions, Reason};

/// How often an idle client that is due to move, and cannot, looks again.
const BLOCKED_PAUSE: Duration = Duration::from_millis(250);

impl Reconnection {
    /// From half the connection age to one and a half, so that clients that came together part.
    pub(super) fn plan_move(&mut self) {
        let finder = &self.members.finder;
        let age = finder.settings().connection_age.filter(|_| finder.is_group() && !self.stays);
        self.moves_at = age.map(|age| Instant::now() + age.mul_f64(0.5 + fastrand::f64()));
    }
}

impl Conversation {
    pub fn rebalances(&self) -> bool {
        self.reconnection.as_ref().is_some_and(|own| own.moves_at.is_some())
    }

    /// Moves if that is due and nothing is at stake. Says when to look again.
    pub(crate) fn rebalance(&mut self) -> Option<Instant> {
        let own = self.reconnection.as_mut()?;
        let (due, now) = (own.moves_at?, Instant::now());
        if due > now {
            return Some(due);
        }
        if own.stakes.are_any()
            || own.members.lookout.is_leaving()
            || self.session.oldest_posted().is_some()
        {
            return Some(now + BLOCKED_PAUSE);
        }
        own.plan_move();
        if own.stakes.async_puts > 0 {
            let tally = self.call((Kind::ASYNC_TALLY, Kind::TALLY), [&[]; 3]).ok()?.fixed;
            self.reconnection.as_mut()?.stakes.carry(tally);
        }
        let mut own = self.reconnection.take()?;
        self.choose_again(&mut own);
        self.reconnection.insert(own).moves_at
    }

    /// The new connection is whole before the old one ends, and any failure leaves things as they are.
    fn choose_again(&mut self, own: &mut Reconnection) -> Option<()> {
        let channels = own.members.finder.candidates_afresh().ok()?;
        let here = self.session.attached.queue_manager_id;
        for member in each_address(channels) {
            if Some(&*member.channel) == self.channel.as_ref()
                && member.channel.addresses.len() == 1
            {
                return None;
            }
            let attach = own.succeeding(&self.session);
            let Ok(mut new) = own.members.connect(&member, Ok(None), attach) else { continue };
            if new.attached.queue_manager_id == here {
                return None;
            }
            if own.stakes.restore(&mut new).is_ok() {
                own.announce(Duration::ZERO);
                self.adopt(own, (new, Channel::clone(&member.channel))).disconnect();
                own.conclude(Reason::RECONNECTED);
                return Some(());
            }
        }
        None
    }

    /// How long a get may wait before the client is due to move. None if it could not move anyway.
    fn time_to_move(&mut self) -> Option<Duration> {
        let own = self.reconnection.as_mut()?;
        own.stakes.owes_reply = false;
        let due = own.moves_at.filter(|_| !own.stakes.are_any())?;
        Some(due.saturating_duration_since(Instant::now()))
    }
}

impl Connection {
    /// A long wait is made in parts, so that a server with no work moves too.
    pub(crate) fn get_across_moves(&mut self, request: link::Get) -> Answer<link::Got> {
        let waits =
            self.rebalances && request.wait_ms != 0 && !request.options.has(GetOptions::SET_SIGNAL);
        let ends = u64::try_from(request.wait_ms)
            .ok()
            .filter(|_| waits)
            .map(|ms| Instant::now() + Duration::from_millis(ms));
        let whole_ms =
            |time: Duration| i32::try_from(time.as_micros().div_ceil(1000)).unwrap_or(i32::MAX);
        loop {
            let left = ends.map(|ends| ends.saturating_duration_since(Instant::now()));
            let part = waits.then(|| self.conversation().time_to_move()).flatten();
            let part = part.filter(|&part| left.is_none_or(|left| part < left));
            let request =
                link::Get { wait_ms: part.or(left).map_or(request.wait_ms, whole_ms), ..request };
            match self.call((Kind::GET, Kind::GOT), [request.as_bytes(), &[], &[]]) {
                Err(error) if part.is_some() && error.reason() == Reason::NO_MSG_AVAILABLE => {}
                answer => return answer,
            }
        }
    }
}
