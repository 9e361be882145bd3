//! What an application knows as one connection. It is one session, unless it reconnects.

use std::sync::Arc;
use std::time::Instant;

use ccdt::Channel;
use protocol::ids::SyncId;
use protocol::link::{Kind, OUTCOME_KEPT};
use zerocopy::FromBytes;

use crate::session::{Answer, Failure, Parts, Session};
use crate::tcp::{Lookout, Reconnection, Risk};
use crate::{Error, Reason};

/// The session has ended under a request.
pub struct Loss {
    /// None if there is a new one.
    pub end: Option<Error>,
    /// The queue manager has said that the request did nothing that lasts.
    pub is_settled: bool,
}

pub struct Conversation {
    pub session: Session,
    /// Both are None for a local connection.
    pub channel: Option<Channel>,
    pub lookout: Option<Arc<Lookout>>,
    pub reconnection: Option<Reconnection>,
    /// How many sessions came before this one.
    pub replacements: u64,
    /// The number of the last call, which a reconnection's own requests do not change.
    pub last_call: SyncId,
}

impl Conversation {
    pub fn new(session: Session) -> Self {
        let (channel, lookout, reconnection) = (None, None, None);
        Self { session, channel, lookout, reconnection, replacements: 0, last_call: SyncId(0) }
    }

    /// Sends a request, after all that were posted, and waits for a reply of kind `answer`.
    pub fn call<Fixed: FromBytes>(&mut self, kinds: (Kind, Kind), payload: Parts) -> Answer<Fixed> {
        let answer = self.make_call(kinds, payload);
        if let (Kind::COMMIT | Kind::BACKOUT, Some(own)) = (kinds.0, &mut self.reconnection) {
            (own.stakes.has_unit, own.stakes.is_unit_lost) = (false, false);
        }
        self.session.read_stragglers();
        answer
    }

    fn make_call<Fixed: FromBytes>(
        &mut self,
        (kind, answer): (Kind, Kind),
        payload: Parts,
    ) -> Answer<Fixed> {
        loop {
            let began = (kind == Kind::COMMIT).then(Instant::now);
            if let Err(Loss { end: Some(error), is_settled }) = self.prepare(kind) {
                return Err(if is_settled && began.is_some() {
                    Reason::BACKED_OUT.into()
                } else {
                    error
                });
            }
            if let Some(reason) = self.refuse_for_lost_unit(kind, payload[0]) {
                return Err(reason.into());
            }
            let stakes = self.reconnection.as_ref().map(|own| &own.stakes);
            if kind == Kind::COMMIT && stakes.is_some_and(|stakes| stakes.is_unit_lost) {
                self.make_call::<()>((Kind::BACKOUT, Kind::DONE), payload)?;
                return Err(Reason::BACKED_OUT.into());
            }
            let risk = stakes.map_or(Risk::None, |stakes| stakes.risk(kind, payload[0]));
            let header = self.session.next_header(kind, payload);
            self.last_call = header.sync;
            let Loss { end, is_settled } =
                match self.endure(risk, |it| it.exchange(header, payload, answer)) {
                    Ok(answer) => {
                        if let (Some(own), Ok(_)) = (&mut self.reconnection, &answer) {
                            own.stakes.note(kind, payload, self.session.last_reply());
                        }
                        return answer;
                    }
                    Err(loss) => loss,
                };
            let is_settled = is_settled && began.is_none_or(|began| began.elapsed() < OUTCOME_KEPT);
            match end {
                _ if risk == Risk::Unrepeatable && end.is_none() => {
                    return Err(Reason::CALL_INTERRUPTED.into());
                }
                _ if risk == Risk::Doubt
                    && !is_settled
                    && self.session.ending != Some(Reason::Q_MGR_STOPPING) =>
                {
                    return Err(Reason::CALL_INTERRUPTED.into());
                }
                Some(_) if kind == Kind::COMMIT && is_settled => {
                    return Err(Reason::BACKED_OUT.into());
                }
                Some(error) => return Err(error),
                None => {}
            }
        }
    }

    /// Leaves nothing posted and, over TCP, a link that has been attached. So a request is never in
    /// doubt that could not have been sent.
    fn prepare(&mut self, kind: Kind) -> Result<(), Loss> {
        if self.reconnection.is_none() && self.session.oldest_posted().is_none() {
            return Ok(());
        }
        self.endure(Risk::None, |session| session.flush().and_then(|()| session.relink()))?;
        if let (Kind::GET | Kind::PUT, Some(own)) = (kind, &mut self.reconnection) {
            match kind {
                Kind::PUT => own.stakes.replies.forget_answered(),
                _ => own.stakes.owes_reply = false,
            }
            self.rebalance();
        }
        Ok(())
    }

    /// Sends a request without waiting for its reply.
    pub fn post(&mut self, kind: Kind, payload: Parts) -> Result<(), Error> {
        self.carry_on(|session| session.make_room(kind))?;
        if let Some(reason) = self.refuse_for_lost_unit(kind, payload[0]) {
            return Err(reason.into());
        }
        if let Some(own) = &mut self.reconnection {
            own.stakes.note(kind, payload, &[]);
        }
        self.session.post(kind, payload).or_else(|_| self.flush())
    }

    /// Waits for the replies to all that was posted.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.carry_on(Session::flush)
    }

    /// The watcher's turn. Says when the next is due.
    pub fn tend(&mut self) -> Result<Option<Instant>, Error> {
        let next_move = self.rebalance();
        Ok(self.carry_on(Session::tend)?.into_iter().chain(next_move).min())
    }

    /// For a step that can simply be taken again on a new session.
    fn carry_on<T>(
        &mut self,
        mut step: impl FnMut(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        loop {
            match self.endure(Risk::None, &mut step) {
                Ok(value) => return Ok(value),
                Err(Loss { end: Some(error), .. }) => return Err(error),
                Err(_) => {}
            }
        }
    }

    fn endure<T>(
        &mut self,
        risk: Risk,
        mut step: impl FnMut(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Loss> {
        loop {
            match step(&mut self.session) {
                Ok(value) => return Ok(value),
                Err(failure) => self.recover(failure, risk)?,
            }
        }
    }

    pub(crate) fn end(&mut self, error: Error, is_settled: bool) -> Loss {
        self.session.end();
        self.lookout.iter().for_each(|lookout| lookout.tell(|news| news.end()));
        Loss { end: Some(error), is_settled }
    }
}
