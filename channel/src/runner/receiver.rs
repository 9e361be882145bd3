//! A receiver. It commits a batch only when asked to, and its commit stores the batch's identity.

use std::os::fd::OwnedFd;
use std::time::Instant;

use client::{Connection, PutOptions};
use mqi::Reason;
use net::Wire;
use nix::sys::eventfd::EventFd;
use process::fault::point;
use protocol::channel::{Answer, Batch, Ending, Partner, Position, Request, Terms};
use protocol::network::{ADMISSION_TIME, Arrival, Remote};

use super::Runner;
use super::fault::{self, Fault, Outcome};
use super::frame::{BATCH_BYTES_MAX, Frame, Header, Hello, Malformed, Parcel};
use super::handshake::refusal;
use super::session::{Session, part, unexpected};
use super::undeliverable::{dispose, put};

/// What MRRTY and MRTMR wait out.
const PASSING: [Reason; 4] = [
    Reason::Q_FULL,
    Reason::PUT_INHIBITED,
    Reason::RESOURCE_PROBLEM,
    Reason::STORAGE_NOT_AVAILABLE,
];

pub fn run(runner: &Runner, bell: &EventFd, arrival: Arrival, socket: OwnedFd, ticket: OwnedFd) {
    let (deadline, channel) = (Instant::now() + ADMISSION_TIME, &arrival.channel);
    let mut wire = match Wire::accept(socket, arrival.tls.as_ref(), deadline) {
        Ok(wire) => wire,
        Err(failure) => {
            let cause = format!("{} for {}: {failure}.", refusal(failure.reason), arrival.address);
            return drop(fault::log(channel, Err(Fault::failed(cause))));
        }
    };
    let (mut manager, hello, terms, position) = match admit(runner, &arrival, &mut wire, deadline) {
        Ok(admitted) => admitted,
        Err(fault) => return part(wire, &last_word(&fault::log(channel, Err(fault)))),
    };
    drop(ticket);
    let mut session = Session::new(&mut manager, terms, wire, bell);
    let greeted = (session.queue(&Frame::Hello(Hello::of(&session.terms))))
        .and_then(|()| session.send(&Frame::Position(position)));
    if hello.flags & Hello::IS_PING != 0 {
        drop(session);
        return drop(manager.disconnect());
    }
    let (partner, address) = (hello.queue_manager, arrival.address);
    tracing::info!("AMQ9002I: Channel '{channel}' is starting, from {partner} at {address}.");
    let outcome = greeted.and_then(|()| session.agree(&hello)).and_then(|()| receive(&mut session));
    let (wire, ending) = (session.into_wire(), fault::log(channel, outcome));
    let last = last_word(&ending);
    fault::conclude(manager, ending);
    part(wire, &last);
}

fn last_word(ending: &Ending) -> Frame {
    match ending {
        Ending::Normal => Frame::Close,
        Ending::Rejected(cause) => Frame::Rejected(cause.clone()),
        Ending::Failed(cause) | Ending::Stopped(cause) => Frame::Refused(cause.clone()),
    }
}

fn admit(
    runner: &Runner,
    arrival: &Arrival,
    wire: &mut Wire,
    deadline: Instant,
) -> Outcome<(Connection, Hello, Terms, Position)> {
    let mut read = |bytes: usize| {
        let mut input = Vec::new();
        wire.read_exact(&mut input, bytes, Some(deadline)).map(|()| input)
    };
    let (header, bytes) = Header::read(&read(Header::BYTES)?, 0)?;
    let Frame::Hello(hello) = Frame::decode(header, read(bytes)?)? else {
        return Err(Malformed("it does not begin with a hello").into());
    };
    let (name, address) = (hello.name()?, arrival.address);
    let request = Request::Accept {
        remote: Remote {
            channel: arrival.channel.clone(),
            address,
            tls: wire.secured(),
            queue_manager: Some(name.to_string()),
        },
        partner: Partner { name, id: hello.queue_manager_id, address: address.to_string() },
        is_ping: hello.flags & Hello::IS_PING != 0,
    };
    let accepted =
        runner.connect().and_then(|mut manager| match manager.channel_call(&request)? {
            Answer::Accepted(terms, position) => Ok((manager, hello, *terms, position)),
            _ => Err(Reason::UNEXPECTED_ERROR.into()),
        });
    accepted.map_err(|error| {
        Fault::failed(format!("{} for {name} at {address}: {error}.", refusal(error.reason())))
    })
}

fn receive(session: &mut Session) -> Outcome {
    let mut last_sequence = None;
    while let Some((parcels, batch)) = next_batch(session)? {
        let expected = last_sequence.map(|last| session.sequence_after(last, batch.messages));
        if expected.is_some_and(|expected| expected != batch.last_sequence) {
            return Err(Malformed("a batch is out of sequence").into());
        }
        last_sequence = Some(batch.last_sequence);
        session.send(&Frame::Ready)?;
        point("channel.receiver.ready");
        // The sender's write to its disk passes meanwhile.
        let mut are_posted = true;
        for parcel in &parcels {
            are_posted =
                are_posted && put(session.manager, parcel, PutOptions::ASYNC_RESPONSE)?.is_none();
        }
        let is_durable = match session.receive()? {
            Frame::Commit(commit) if commit.batch == batch.id => commit.is_durable != 0,
            Frame::Close => break,
            other => return Err(unexpected(other)),
        };
        point("channel.receiver.asked");
        let bytes = parcels.iter().map(|parcel| parcel.data().len() as u64).sum();
        let commit = Request::Commit { batch, bytes, is_durable };
        if !(are_posted && try_commit(session, &commit)?) {
            session.manager.backout()?;
            parcels.iter().try_for_each(|parcel| place(session, parcel))?;
            if !try_commit(session, &commit)? {
                let cause = "AMQ9511E: Messages cannot be put: not all of one's segments fit.";
                return Err(Fault(Ending::Rejected(cause.to_owned())));
            }
        }
        point("channel.receiver.committed");
        session.send(&Frame::Committed(batch.id))?;
    }
    Ok(())
}

/// None at a normal end.
fn next_batch(session: &mut Session) -> Outcome<Option<(Vec<Parcel>, Batch)>> {
    let (mut parcels, mut bytes) = (Vec::new(), 0);
    loop {
        let frame = match parcels.is_empty() {
            true => session.receive_unless_finishing()?.unwrap_or(Frame::Close),
            false => session.receive()?,
        };
        let has_room =
            parcels.len() < session.terms.batch_messages as usize && bytes < BATCH_BYTES_MAX;
        match frame {
            Frame::Message(parcel) if has_room => {
                bytes += parcel.data().len() as u64;
                parcels.push(*parcel);
            }
            Frame::Offer(batch)
                if batch.id != 0
                    && batch.messages as usize == parcels.len()
                    && !parcels.is_empty() =>
            {
                return Ok(Some((parcels, batch)));
            }
            Frame::Message(_) | Frame::Offer(_) => {
                return Err(Malformed("a batch is too long, or is not as it says").into());
            }
            Frame::Heartbeat => session.send(&Frame::Heartbeat)?,
            Frame::Close => return Ok(None),
            other => return Err(unexpected(other)),
        }
    }
}

/// False if it was backed out, since a put had failed.
fn try_commit(session: &mut Session, commit: &Request) -> Outcome<bool> {
    match session.manager.channel_call(commit) {
        Ok(_) => Ok(true),
        Err(error) if error.reason() == Reason::BACKED_OUT => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// The slow way, which sees each message's result.
fn place(session: &mut Session, parcel: &Parcel) -> Outcome {
    let (mut retries, interval) = session.terms.put_retries;
    while let Some(reason) = put(session.manager, parcel, PutOptions::NONE)? {
        if retries == 0 || !PASSING.contains(&reason) {
            return dispose(session, parcel, reason);
        }
        retries -= 1;
        session.pause(interval)?;
        if session.is_finishing {
            return Err(Fault(Ending::Rejected(format!(
                "AMQ9528W: The channel was stopped while {:?} answered {reason}.",
                parcel.to.queue
            ))));
        }
    }
    Ok(())
}
