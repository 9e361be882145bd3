//! A sender. While the receiver commits one batch, the next is already on its way.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ccdt::Address;
use client::Connection;
use nix::sys::eventfd::EventFd;
use process::fault::point;
use protocol::channel::{Answer, Batch, Ending, Request, Terms};

use super::Runner;
use super::fault::{self, Fault, Outcome};
use super::frame::{Commit, Frame, Malformed, Parcel};
use super::gather::Source;
use super::handshake::{dial_each, greet};
use super::session::{Session, unexpected};

/// It waits this long in a get, and from then on by a signal, so as to hear its partner too.
const BUSY_WAIT: Duration = Duration::from_millis(50);

pub fn run(runner: &Runner, bell: &EventFd, mut manager: Connection, terms: Terms) {
    let outcome = reach_and_send(runner, bell, &mut manager, &terms);
    let ending = match outcome {
        Ok(()) if terms.is_ping => Ending::Normal,
        Err(Fault(ending)) if terms.is_ping => ending,
        outcome => fault::log(terms.channel, outcome),
    };
    fault::conclude(manager, ending);
}

fn reach_and_send(
    runner: &Runner,
    bell: &EventFd,
    manager: &mut Connection,
    terms: &Terms,
) -> Outcome {
    let source = (!terms.is_ping).then(|| Source::open(manager, terms)).transpose()?;
    let invalid = |cause: &str| Fault::failed(format!("AMQ9203E: CONNAME is not valid: {cause}."));
    let addresses = Address::list(&terms.connection_names).map_err(|cause| invalid(&cause))?;
    let (mut failure, mut is_refused) = (invalid("it is blank"), false);
    let mut race = dial_each(&runner.folder, terms, addresses);
    while let Some((address, dialled)) = race.next() {
        let is_down = dialled.as_ref().is_err_and(|it| it.is_down);
        if is_down {
            race.again(address.clone());
        }
        let greeted = dialled.map_err(|it| it.fault).and_then(|wire| {
            let mut session = Session::new(manager, terms.clone(), wire, bell);
            greet(&mut session, &address).map(|agreed| (session, agreed))
        });
        match (greeted, source) {
            (Err(stop @ Fault(Ending::Stopped(_))), _) => return Err(stop),
            // That one address is down says less than another's refusal.
            (Err(_), _) if is_down && is_refused => {}
            (Err(fault), _) => (failure, is_refused) = (fault, !is_down),
            (Ok(_), None) => return Ok(()),
            (Ok((session, (hello, sequence))), Some(source)) => {
                let (channel, partner) = (terms.channel, hello.queue_manager);
                tracing::info!(
                    "AMQ9002I: Channel '{channel}' is starting, to {partner} at {address}."
                );
                let source = source.towards(&hello, &session.terms);
                return Sender { session, source, sequence, in_doubt: None }.send();
            }
        }
    }
    Err(failure)
}

struct Sender<'a> {
    session: Session<'a>,
    source: Source,
    /// That of the last message sent.
    sequence: u32,
    in_doubt: Option<Batch>,
}

impl Sender<'_> {
    fn send(mut self) -> Outcome {
        while !self.session.is_finishing {
            let gathered = match self.in_doubt {
                None => self.source.gather(&mut self.session, BUSY_WAIT),
                // Waiting out BATCHINT would keep it in doubt.
                Some(_) if !self.session.terms.batch_interval.is_zero() => Ok(Vec::new()),
                Some(_) => self.source.gather(&mut self.session, Duration::ZERO),
            };
            let offered = gathered.and_then(|parcels| self.offer(parcels));
            let was_in_doubt = self.confirm()?;
            match offered? {
                _ if self.session.is_finishing => {}
                Some((batch, bytes)) => self.ask_for_commit(batch, bytes)?,
                None if was_in_doubt => {}
                None => self.idle()?,
            }
        }
        // All is settled, so nothing depends on its getting there.
        let _ = self.session.send(&Frame::Close);
        Ok(())
    }

    fn offer(&mut self, parcels: Vec<Parcel>) -> Outcome<Option<(Batch, u64)>> {
        let (mut messages, mut bytes) = (0, 0);
        for parcel in parcels {
            (messages, bytes) = (messages + 1, bytes + parcel.data().len() as u64);
            self.session.queue(&Frame::Message(parcel.into()))?;
        }
        if messages == 0 {
            return Ok(None);
        }
        self.sequence = self.session.sequence_after(self.sequence, messages);
        let id = getrandom::u64().map_err(Fault::failed)?.max(1);
        let batch = Batch { id, last_sequence: self.sequence, messages };
        self.session.send(&Frame::Offer(batch))?;
        point("channel.sender.offered");
        Ok(Some((batch, bytes)))
    }

    /// A batch goes in doubt only once the partner has shown itself alive, and has all of it.
    fn ask_for_commit(&mut self, batch: Batch, bytes: u64) -> Outcome {
        match self.session.receive()? {
            Frame::Ready => {}
            other => return Err(unexpected(other)),
        }
        let answer = self.session.call(&Request::Doubt { batch, bytes })?;
        self.in_doubt = Some(batch);
        point("channel.sender.doubted");
        let is_durable = (answer == Answer::Doubted { is_durable: true }).into();
        self.session.send(&Frame::Commit(Commit { batch: batch.id, is_durable }))?;
        point("channel.sender.asked");
        Ok(())
    }

    /// Waits for the outcome of the batch in doubt. False if there is none.
    fn confirm(&mut self) -> Outcome<bool> {
        let Some(batch) = self.in_doubt.take() else { return Ok(false) };
        let rejection = match self.session.receive()? {
            Frame::Committed(id) if id == batch.id => None,
            Frame::Committed(_) => return Err(Malformed("it confirms another batch").into()),
            Frame::Rejected(cause) => Some(cause),
            other => return Err(unexpected(other)),
        };
        point("channel.sender.confirmed");
        self.session.call(&Request::Resolve { is_committed: rejection.is_none() })?;
        point("channel.sender.resolved");
        rejection.map_or(Ok(true), |cause| {
            let cause = format!("AMQ9527E: Cannot send message. The partner says: {cause}");
            Err(Fault(Ending::Rejected(cause)))
        })
    }

    /// Returns when there may be work, or it is time to finish.
    fn idle(&mut self) -> Outcome {
        let disconnect_s = self.session.terms.disconnect_s;
        let leaves_at =
            (disconnect_s > 0).then(|| Instant::now() + Duration::from_secs(disconnect_s.into()));
        let Some(signals) = self.source.arm(self.session.manager)? else { return Ok(()) };
        let next_beat = |session: &Session| session.heartbeat().map(|beat| Instant::now() + beat);
        let mut beats_at = next_beat(&self.session);
        while !self.session.is_finishing && self.session.manager.receive().is_none() {
            let is_past = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
            if is_past(leaves_at) {
                let channel = self.session.terms.channel;
                tracing::info!("AMQ9545I: Disconnect interval expired for channel '{channel}'.");
                self.session.is_finishing = true;
            } else if is_past(beats_at) {
                self.session.send(&Frame::Heartbeat)?;
                match self.session.receive()? {
                    Frame::Heartbeat => beats_at = next_beat(&self.session),
                    other => return Err(unexpected(other)),
                }
            } else {
                let until = leaves_at.into_iter().chain(beats_at).min();
                if self.session.rest(signals.as_fd(), until)? {
                    return Err(unexpected(self.session.receive()?));
                }
            }
        }
        Ok(())
    }
}
