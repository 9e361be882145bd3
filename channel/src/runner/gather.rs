//! Taking a batch from a transmission queue.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use client::{Connection, Get, GetOptions, Message, OpenOptions, Queue};
use content::{Charset, Transit};
use libmqm_sys as mq;
use mqi::{Id, QueueName, Reason, Text};
use protocol::channel::{Answer, Request, Terms};
use protocol::controller::{BLOCK_BYTES, Token};
use protocol::ids::Sequence;
use protocol::link;
use protocol::message::Envelope;

use super::fault::{Fault, Outcome};
use super::frame::{BATCH_BYTES_MAX, Hello, Parcel};
use super::session::Session;
use super::undeliverable::{bury, dispose};

/// No conversion makes data more than this many times as long.
const GROWTH_MAX: u64 = 4;

#[derive(Clone, Copy)]
pub struct Source {
    name: QueueName,
    queue: Queue,
    correl_id: Id,
    /// The partner's, with CONVERT(YES).
    charset: Option<Charset>,
    /// How many more batches are of one message.
    singles: u32,
}

/// A message that cannot be sent: its token, and why.
struct Unsendable([u8; 16], Box<Parcel>, Reason);

impl Source {
    pub fn open(manager: &mut Connection, terms: &Terms) -> Outcome<Self> {
        let name = terms.queue.ok_or_else(|| {
            Fault::failed("AMQ9531E: XMITQ does not name a local queue with USAGE(XMITQ).")
        })?;
        let correl_id = terms.correl_id;
        let input = if correl_id.is_none() {
            OpenOptions::INPUT_EXCLUSIVE
        } else {
            OpenOptions::INPUT_SHARED
        };
        let opened =
            manager.open(name.as_str(), input | OpenOptions::BROWSE | OpenOptions::NO_READ_AHEAD);
        let queue = opened.map_err(|error| {
            Fault::failed(format!("AMQ9509E: Program cannot open queue {name}: {error}."))
        })?;
        Ok(Self { name, queue, correl_id, charset: None, singles: 0 })
    }

    pub fn towards(self, partner: &Hello, agreed: &Terms) -> Self {
        let charset = Charset { ccsid: partner.coded_char_set_id, ..Charset::UTF8 };
        let singles = if agreed.was_rejected { agreed.batch_messages } else { 0 };
        Self { charset: agreed.converts.then_some(charset), singles, ..self }
    }

    fn get(&self, options: GetOptions) -> Get {
        Get::new(options | GetOptions::PROPERTIES_FORCE_MQRFH2).correl_id(self.correl_id)
    }

    fn unreadable(&self, error: client::Error) -> Fault {
        Fault::failed(format!(
            "AMQ9510E: Messages cannot be retrieved from {}: {error}.",
            self.name
        ))
    }

    /// Asks for a signal at the next message, and returns what to poll. None if one is there now.
    pub fn arm(&self, manager: &mut Connection) -> Outcome<Option<OwnedFd>> {
        let browse = self.get(GetOptions::BROWSE_FIRST | GetOptions::ACCEPT_TRUNCATED_MSG);
        let Err(error) = manager.get(self.queue, &browse.buffer_length(0).wait_forever().signal(0))
        else {
            return Ok(None);
        };
        match error.reason() {
            Reason::SIGNAL_REQUEST_ACCEPTED => {
                Ok(Some(manager.receive_fd()?.try_clone_to_owned()?))
            }
            Reason::FILE_SYSTEM_ERROR => Ok(None),
            _ => Err(self.unreadable(error)),
        }
    }

    /// The next batch, which is then all that the unit of work holds. It may be empty.
    pub fn gather(&mut self, session: &mut Session, wait: Duration) -> Outcome<Vec<Parcel>> {
        let mut most = if self.singles > 0 { 1 } else { session.terms.batch_messages as usize };
        loop {
            let mut parcels = Vec::new();
            let unsendable = match self.fill(session, &mut parcels, most, wait) {
                Ok(None) => {
                    self.singles = self.singles.saturating_sub((!parcels.is_empty()).into());
                    return Ok(parcels);
                }
                Ok(unsendable) => unsendable,
                // A cache manager has lost a body.
                Err(error) if error.reason() == Reason::FILE_SYSTEM_ERROR => None,
                Err(error) => return Err(self.unreadable(error)),
            };
            session.manager.backout()?;
            match unsendable {
                Some(unsendable) if parcels.is_empty() => self.set_aside(session, unsendable)?,
                Some(_) => most = parcels.len(),
                None => {}
            }
        }
    }

    fn fill(
        &self,
        session: &mut Session,
        parcels: &mut Vec<Parcel>,
        most: usize,
        mut wait: Duration,
    ) -> Result<Option<Unsendable>, client::Error> {
        let Terms { batch_bytes, batch_interval, message_bytes, .. } = session.terms;
        let interval = batch_interval.min(session.heartbeat().unwrap_or(batch_interval));
        let mut room_bytes =
            if batch_bytes == 0 { BATCH_BYTES_MAX } else { batch_bytes.min(BATCH_BYTES_MAX) };
        let mut began = None;
        let block_bytes =
            if self.charset.is_some() { GROWTH_MAX * BLOCK_BYTES } else { BLOCK_BYTES };
        while parcels.len() < most && room_bytes > 0 {
            // Several come at once only from one block, so they cannot overshoot the limit.
            let count = if room_bytes < block_bytes { 1 } else { most - parcels.len() };
            let get = self.get(GetOptions::SYNCPOINT).wait(wait);
            let messages = match session.manager.get_batch(self.queue, &get, count) {
                Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => break,
                result => result?,
            };
            for message in messages {
                let parcel = match self.unwrap(message, message_bytes) {
                    Ok(parcel) => parcel,
                    Err(unsendable) => return Ok(Some(unsendable)),
                };
                let bytes = parcel.data().len() as u64 + u64::from(Envelope::PLAIN_BYTES);
                room_bytes = room_bytes.saturating_sub(bytes);
                parcels.push(parcel);
            }
            wait = interval.saturating_sub(began.get_or_insert_with(Instant::now).elapsed());
        }
        Ok(None)
    }

    fn unwrap(&self, message: Message, message_bytes: u32) -> Result<Parcel, Unsendable> {
        let Message { descriptor: outer, data: bytes, token, .. } = message;
        let unwrapped =
            Transit::unwrap(&outer, &bytes).filter(|(_, inner, _)| inner.check().is_ok());
        let Some((to, descriptor, data)) = unwrapped else {
            let to = Transit { queue: self.name.field(), queue_manager: Text::BLANK };
            let parcel = Parcel { to, descriptor: outer, bytes, data_offset: 0 };
            return Err(Unsendable(token, parcel.into(), Reason(mq::MQFB_XMIT_Q_MSG_ERROR)));
        };
        let mut parcel = Parcel { to, descriptor, data_offset: bytes.len() - data.len(), bytes };
        let mut problem = None;
        if let Some(charset) = self.charset {
            parcel.bytes.drain(..std::mem::take(&mut parcel.data_offset));
            let Parcel { descriptor, bytes, .. } = &mut parcel;
            problem = content::convert_message(descriptor, bytes, charset, usize::MAX, false);
        }
        if parcel.data().len() + Envelope::PLAIN_BYTES as usize > message_bytes as usize {
            problem = Some(Reason(mq::MQRC_MSG_TOO_BIG_FOR_CHANNEL));
        }
        match problem {
            None => Ok(parcel),
            Some(reason) => Err(Unsendable(token, parcel.into(), reason)),
        }
    }

    /// Moves it to the dead-letter queue, in a unit of work of its own.
    fn set_aside(&self, session: &mut Session, unsendable: Unsendable) -> Outcome {
        let Unsendable(token, parcel, reason) = unsendable;
        let link::Token { sequence, slot, .. } = zerocopy::transmute!(token);
        let origin =
            session.call(&Request::IsRouted(Token { sequence: Sequence(sequence), slot }))?;
        match session.manager.get(self.queue, &self.get(GetOptions::SYNCPOINT).token(token)) {
            Ok(_) if origin == Answer::Routed(true) => dispose(session, &parcel, reason)?,
            // Nobody has checked that whoever put it may put to its ReplyToQ.
            Ok(_) => bury(session, &parcel, reason)?,
            // It has expired, or a cluster has sent it another way.
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => {}
            Err(error) => return Err(self.unreadable(error)),
        }
        Ok(session.manager.commit()?)
    }
}
