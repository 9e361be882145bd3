//! What happens when no link can be made, or the connection has gone: waiting for the same
//! connection while that matters, and then making a new one.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ccdt::Channel;
use net::redial_pause;
use protocol::link::{self, Attach, GRACE, Kind, OUTCOME_KEPT};
use zerocopy::FromBytes;

use super::members::{Members, each_address};
use super::stakes::{Risk, Stakes, is_under_syncpoint};
use crate::conversation::{Conversation, Loss};
use crate::keeper::spawn_without_signals;
use crate::session::{Failure, Session};
use crate::{Error, GetOptions, Reason, Text};

const SETTLE_PAUSE_MIN: Duration = Duration::from_millis(25);
const SETTLE_PAUSE_MAX: Duration = Duration::from_secs(10);

/// Answers that may be different later.
const PASSING: [Reason; 12] = [
    Reason::CHANNEL_NOT_AVAILABLE,
    Reason::CONNECTION_BROKEN,
    Reason::HOST_NOT_AVAILABLE,
    Reason::MAX_CONNS_LIMIT_REACHED,
    // The old connection may still hold the queue.
    Reason::OBJECT_IN_USE,
    Reason::Q_MGR_NOT_AVAILABLE,
    Reason::Q_MGR_QUIESCING,
    Reason::Q_MGR_STOPPING,
    Reason::RESOURCE_PROBLEM,
    Reason::SSL_INITIALIZATION_ERROR,
    Reason::UNEXPECTED_ERROR,
    Reason::UNKNOWN_CHANNEL_NAME,
];

/// What an event handler is given with the event 2544 (MQCBC's ReconnectDelay).
#[derive(Clone, Debug)]
pub struct Reconnecting {
    delay: Duration,
    delays: Sender<Option<Duration>>,
}

impl Reconnecting {
    /// How long it is until the next attempt.
    pub fn delay(&self) -> Duration {
        self.delay
    }

    /// Makes the next attempt this long from now.
    pub fn retry_in(&self, delay: Duration) {
        // It fails only if the connection has gone.
        let _ = self.delays.send(Some(delay));
    }

    /// Makes no more attempts. A call that is waiting fails with 2548.
    pub fn give_up(&self) {
        let _ = self.delays.send(None);
    }
}

/// What a reconnectable connection keeps.
pub struct Reconnection {
    pub(super) members: Arc<Members>,
    /// MQCNO_RECONNECT_Q_MGR.
    pub(super) stays: bool,
    pub stakes: Stakes,
    delays: Receiver<Option<Duration>>,
    pub(super) moves_at: Option<Instant>,
    /// The application has been told 2544, and not yet how that ended.
    is_announced: bool,
    /// How the last outage ended, if it was not with a connection.
    pub failure: Option<Reason>,
}

impl Reconnection {
    pub fn new(members: Arc<Members>, stays: bool, delays: Receiver<Option<Duration>>) -> Self {
        let stakes = Stakes::new();
        let mut this = Self {
            members,
            stays,
            stakes,
            delays,
            moves_at: None,
            is_announced: false,
            failure: None,
        };
        this.plan_move();
        this
    }

    pub(super) fn announce(&mut self, delay: Duration) {
        self.is_announced = true;
        let delays = self.members.lookout.delays.clone();
        let reconnecting = Some(Reconnecting { delay, delays });
        self.members.lookout.tell(|news| news.add_outage_event(Reason::RECONNECTING, reconnecting));
    }

    pub(crate) fn conclude(&mut self, reason: Reason) {
        if std::mem::take(&mut self.is_announced) {
            self.members.lookout.tell(|news| news.add_outage_event(reason, None));
        }
    }

    /// The first attempt is immediate, and the last pair of ReconDelay repeats.
    fn delay(&self, attempt: usize) -> Duration {
        let pairs = &self.members.finder.settings().reconnect_delays;
        let pair = attempt.checked_sub(1).and_then(|index| pairs.get(index).or(pairs.last()));
        pair.map_or(Duration::ZERO, |&(delay, jitter)| delay + jitter.mul_f64(fastrand::f64()))
    }

    /// For a connection that takes another's place, and numbers its requests on from that one's.
    pub(super) fn succeeding(&self, old: &Session) -> Attach {
        let queue_manager_id = if self.stays { old.attached.queue_manager_id } else { Text::BLANK };
        let (flags, numbered_after) = (Attach::RECONNECTS, old.sync);
        Attach { flags, numbered_after, queue_manager_id, ..self.members.attach }
    }
}

enum Search {
    Found(Box<(Session, Channel)>),
    /// The old connection's own queue manager answers, so that may be resumed or asked after all.
    Same,
    NotYet(Error),
    Never(Error),
}

impl Conversation {
    /// Ok if the same connection has a link again.
    pub(crate) fn recover(&mut self, failure: Failure, risk: Risk) -> Result<(), Loss> {
        let began = Instant::now();
        let mut failure = failure;
        if self.reconnection.is_some() && !self.is_final(&failure) {
            return self.reconnect(failure, risk, began);
        }
        while matches!(failure, Failure::Unreachable(_))
            && !self.is_final(&failure)
            && began.elapsed() < GRACE
        {
            thread::sleep(redial_pause(began.elapsed()));
            let Err(next) = self.session.relink() else { return Ok(()) };
            failure = next;
        }
        let is_settled = matches!(failure, Failure::Gone) && !self.session.has_ended();
        let error = match failure {
            Failure::Refused(cause) | Failure::Unreachable(cause) => {
                Error::because(Reason::CONNECTION_BROKEN, cause)
            }
            _ => Reason::CONNECTION_BROKEN.into(),
        };
        Err(self.end(error, is_settled))
    }

    /// An end that was asked for without `-r` sends no client elsewhere.
    fn is_final(&self, failure: &Failure) -> bool {
        matches!(failure, Failure::Refused(_))
            || self.session.has_ended()
            || self.session.ending == Some(Reason::Q_MGR_STOPPING)
    }

    fn reconnect(&mut self, failure: Failure, risk: Risk, began: Instant) -> Result<(), Loss> {
        let Some(mut own) = self.reconnection.take() else { return Ok(()) };
        own.delays.try_iter().for_each(drop);
        let result = self.outlast(&mut own, failure, risk, began);
        match &result {
            // It has brought only the outcome, and a new connection is still to be made.
            Ok(()) if !self.session.has_link() => {}
            Ok(()) | Err(Loss { end: None, .. }) => own.conclude(Reason::RECONNECTED),
            Err(Loss { end: Some(error), .. }) => {
                own.failure = Some(error.reason());
                own.conclude(error.reason());
            }
        }
        self.reconnection = Some(own);
        match result {
            Err(Loss { end: Some(error), is_settled }) => {
                if risk == Risk::Removal && !is_settled {
                    settle_later(self.session.split_off());
                }
                Err(self.end(error, is_settled))
            }
            result => result,
        }
    }

    fn outlast(
        &mut self,
        own: &mut Reconnection,
        mut failure: Failure,
        risk: Risk,
        began: Instant,
    ) -> Result<(), Loss> {
        let timeout = own.members.finder.settings().reconnect_timeout;
        let is_free = self.session.oldest_posted().is_none()
            && own.stakes.async_puts == 0
            && !own.members.lookout.is_leaving();
        let patience = match risk {
            Risk::Doubt => timeout,
            // Whatever it had sent by then was answered, or never carried out.
            _ if self.session.ending == Some(Reason::RECONNECTING) => Duration::ZERO,
            Risk::None if is_free && !own.stakes.are_any() => Duration::ZERO,
            _ => GRACE.min(timeout),
        };
        let (mut is_settled, mut has_met_same) = (matches!(failure, Failure::Gone), false);
        let ended = |reason, cause: &dyn std::fmt::Display, is_settled| Loss {
            end: Some(Error::because(reason, cause)),
            is_settled,
        };
        for attempt in 0.. {
            let next_step = if began.elapsed() < patience { patience } else { timeout };
            let delay = own.delay(attempt).min(next_step.saturating_sub(began.elapsed()));
            own.announce(delay);
            let mut due = Instant::now() + delay;
            loop {
                let is_missing = matches!(failure, Failure::Unreachable(_));
                let pause = if is_missing && began.elapsed() < GRACE {
                    redial_pause(began.elapsed())
                } else {
                    Duration::MAX
                };
                match own
                    .delays
                    .recv_timeout(pause.min(due.saturating_duration_since(Instant::now())))
                {
                    Ok(Some(delay)) => due = Instant::now() + delay.min(timeout),
                    Ok(None) => {
                        return Err(ended(
                            Reason::RECONNECT_FAILED,
                            &"the event handler gave up",
                            is_settled,
                        ));
                    }
                    Err(_) => {}
                }
                if is_missing {
                    let Err(next) = self.session.relink() else { return Ok(()) };
                    is_settled = matches!(next, Failure::Gone) && began.elapsed() < OUTCOME_KEPT;
                    failure = next;
                }
                if Instant::now() >= due
                    || (is_missing && !matches!(failure, Failure::Unreachable(_)))
                {
                    break;
                }
            }
            let is_missing = matches!(failure, Failure::Unreachable(_));
            if is_missing && began.elapsed() < patience {
                continue;
            }
            if own.members.lookout.is_leaving() {
                return Err(ended(
                    Reason::CONNECTION_BROKEN,
                    &"it was lost before the disconnect",
                    is_settled,
                ));
            }
            match self.search(own, is_missing && !has_met_same, began) {
                Search::Found(found) => {
                    let old = self.adopt(own, *found);
                    own.stakes.lose();
                    if is_missing && risk == Risk::Removal {
                        settle_later(old);
                    }
                    return Err(Loss { end: None, is_settled });
                }
                Search::Same => {
                    has_met_same = true;
                    let _ = own.members.lookout.delays.send(Some(Duration::ZERO));
                }
                Search::Never(error) if error.reason() == Reason::RECONNECT_QMID_MISMATCH => {
                    return Err(Loss { end: Some(error), is_settled });
                }
                Search::Never(error) => {
                    return Err(ended(Reason::RECONNECT_FAILED, &error, is_settled));
                }
                Search::NotYet(error) if began.elapsed() >= timeout => {
                    return Err(ended(Reason::RECONNECT_TIMED_OUT, &error, is_settled));
                }
                Search::NotYet(_) => {}
            }
        }
        unreachable!("the attempts end with the timeout")
    }

    fn search(&self, own: &mut Reconnection, avoids_same: bool, began: Instant) -> Search {
        let channels = match (own.members.finder.candidates(), &self.channel) {
            (Ok(mut channels), Some(channel)) if own.stays => {
                channels.retain(|other| !other.is_weaker_than(channel));
                if !channels.contains(channel) {
                    channels.push(channel.clone());
                }
                channels
            }
            (Ok(channels), _) => channels,
            (Err(_), Some(channel)) if own.stays => vec![channel.clone()],
            // A table that cannot be read may be in the middle of being copied.
            (Err(failure), _) => return Search::NotYet(failure.into()),
        };
        let members = own.members.last_answered_first(each_address(channels));
        let attach = own.succeeding(&self.session);
        let mut result = Search::Never(Reason::HOST_NOT_AVAILABLE.into());
        for (member, connected) in own.members.connect_to_each(members, began, move |_| attach) {
            let error = match connected {
                Ok(new)
                    if avoids_same
                        && new.attached.queue_manager_id
                            == self.session.attached.queue_manager_id =>
                {
                    return Search::Same;
                }
                Ok(mut new) => match own.stakes.restore(&mut new) {
                    Ok(()) => return Search::Found((new, Channel::clone(&member.channel)).into()),
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if error.reason() == Reason::RECONNECT_QMID_MISMATCH
                && Some(&*member.channel) != self.channel.as_ref()
            {
                // Another entry's queue manager has taken nobody's place.
                continue;
            }
            if PASSING.contains(&error.reason()) {
                result = Search::NotYet(error);
            } else if matches!(result, Search::Never(_)) {
                result = Search::Never(error);
            }
        }
        result
    }

    /// Goes on with a new connection, and returns the old one.
    pub(super) fn adopt(
        &mut self,
        own: &mut Reconnection,
        (mut new, channel): (Session, Channel),
    ) -> Session {
        new.batch = self.session.batch.take();
        own.members.lookout.tell(|news| news.void_signals(self.session.sync));
        own.plan_move();
        self.channel = Some(channel);
        self.replacements += 1;
        std::mem::replace(&mut self.session, new)
    }

    /// The answer to a request in a unit of work that was lost, if it gets one without being made.
    pub(crate) fn refuse_for_lost_unit(&mut self, kind: Kind, request: &[u8]) -> Option<Reason> {
        self.reconnection.as_ref().filter(|own| own.stakes.is_unit_lost)?;
        // A consumer's get goes into the lost unit, since failing it would suspend the consumer.
        let is_signal = kind == Kind::GET
            && link::Get::read_from_bytes(request)
                .is_ok_and(|get| get.options.has(GetOptions::SET_SIGNAL));
        match kind {
            Kind::BEGIN => Some(Reason::UOW_IN_PROGRESS),
            _ => (is_under_syncpoint(kind, request) && !is_signal).then_some(Reason::BACKED_OUT),
        }
    }
}

/// Tells the old queue manager, once it answers, that its last reply never came.
fn settle_later(mut old: Session) {
    let began = Instant::now();
    // Without the thread, the message is as lost as it is when the application ends first.
    let _ = spawn_without_signals("pairmq-settler", move || {
        while matches!(old.leave(), Err(Failure::Unreachable(_))) && began.elapsed() < OUTCOME_KEPT
        {
            thread::sleep(began.elapsed().clamp(SETTLE_PAUSE_MIN, SETTLE_PAUSE_MAX));
        }
    });
}
