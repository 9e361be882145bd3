//! Number, keep, resend: one connection's requests and their replies, over as many links as it
//! takes.

mod links;
mod patience;

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use protocol::ids::SyncId;
use protocol::link::{Attach, Attached, Header, Kind, Notification};
use zerocopy::{FromBytes, FromZeros};

pub use self::patience::Patience;
use crate::{Error, Reason};

/// The most that is posted and unanswered. So many replies always fit in the link.
const POSTED_MAX: usize = 256;
const POSTED_BYTES_MAX: usize = 1 << 20;

/// The link has failed, which says nothing about the connection.
pub struct Broken;

/// A payload in pieces, so that data is not copied to put a header in front of it.
pub type Parts<'a> = [&'a [u8]; 3];

/// A link: a reliable byte stream each way, until it breaks.
pub trait Stream: Send {
    fn write_all(&mut self, parts: [&[u8]; 4]) -> Result<(), Broken>;
    fn read_exact(&mut self, output: &mut Vec<u8>, bytes: usize) -> Result<(), Broken>;

    fn expect_disk(&mut self, _is_expected: bool) {}

    /// Whether something has come unasked. Only with `looks` does it make a system call.
    fn has_input(&mut self, _looks: bool) -> Result<bool, Broken> {
        Ok(false)
    }

    fn attached(&mut self, _terms: &Attached) {}

    /// Between frames: keeps the link alive, and says when to do so again.
    fn pulse(&mut self) -> Result<Option<Instant>, Broken> {
        Ok(None)
    }
}

pub trait Dial: Send {
    /// `is_first` until the connection has been attached once.
    fn dial(&mut self, is_first: bool) -> Result<Box<dyn Stream>, Failure>;

    /// None over TCP.
    fn lifeline(&self) -> Option<BorrowedFd<'_>>;

    /// The last link was refused. True if that does not settle it, and the next leads elsewhere.
    fn pass_over(&mut self, _refusal: Reason) -> bool {
        false
    }

    /// The last link has led to the connection's queue manager.
    fn answered(&mut self) {}

    /// Passes on what a lifeline would have brought.
    fn notify(&self, _notification: Notification) {}
}

/// A reply: the fixed part of its payload, and the data that follows.
pub struct Reply<Fixed> {
    pub fixed: Fixed,
    pub data: Vec<u8>,
}

/// What the queue manager said to a request.
pub type Answer<Fixed> = Result<Reply<Fixed>, Error>;

pub enum Failure {
    /// The next link may do better.
    Link,
    /// No link can be made just now, and the connection may well be there.
    Unreachable(Error),
    /// The connection has ended, and its unanswered request did nothing that lasts.
    Gone,
    Refused(Error),
}

impl From<Broken> for Failure {
    fn from(_: Broken) -> Self {
        Self::Link
    }
}

/// A request that nobody is waiting for: an asynchronous put, or a read-ahead.
struct Posted {
    header: Header,
    payload: Vec<u8>,
}

pub struct Session {
    /// None once the connection has ended.
    dialler: Option<Box<dyn Dial>>,
    stream: Option<Box<dyn Stream>>,
    attach: Attach,
    /// The users and the password that follow each attach.
    credentials: Vec<u8>,
    pub is_over_tcp: bool,
    pub attached: Attached,
    /// The number of the last request.
    pub sync: SyncId,
    /// That of the call in hand. An answered get must never be named, or its message would go back.
    unanswered: SyncId,
    /// A TCP link that was not attached brings only this reply, and then its end.
    last_word: Option<Header>,
    /// 2161, 2162 or 2544, once a TCP link has said that an end was asked for.
    pub ending: Option<Reason>,
    posted: VecDeque<Posted>,
    posted_bytes: usize,
    /// The answer to the last read-ahead, until it is taken.
    pub batch: Option<Result<Vec<u8>, Error>>,
    scratch: Vec<u8>,
}

impl Session {
    fn new(
        dialler: Option<Box<dyn Dial>>,
        is_over_tcp: bool,
        attach: Attach,
        credentials: Vec<u8>,
    ) -> Self {
        Self {
            dialler,
            stream: None,
            attach,
            credentials,
            is_over_tcp,
            attached: Attached::new_zeroed(),
            sync: attach.numbered_after,
            unanswered: SyncId::default(),
            last_word: None,
            ending: None,
            posted: VecDeque::new(),
            posted_bytes: 0,
            batch: None,
            scratch: Vec::new(),
        }
    }

    pub fn start(
        dialler: Box<dyn Dial>,
        is_over_tcp: bool,
        attach: Attach,
        credentials: Vec<u8>,
    ) -> Result<Self, Error> {
        let mut session = Self::new(Some(dialler), is_over_tcp, attach, credentials);
        let attached = session.until_answered(|session| {
            while session.attach.may_create != 0 {
                let header = session.read_header()?;
                session.read_aside(header)?;
            }
            Ok(())
        });
        match attached {
            Ok(()) => Ok(session),
            Err(Failure::Refused(error) | Failure::Unreachable(error)) => Err(error),
            Err(_) => Err(Reason::Q_MGR_NOT_AVAILABLE.into()),
        }
    }

    /// None over TCP, and once the connection has ended.
    pub fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        self.dialler.as_ref()?.lifeline()
    }

    pub fn has_ended(&self) -> bool {
        self.dialler.is_none()
    }

    pub fn has_link(&self) -> bool {
        self.stream.is_some() && self.last_word.is_none()
    }

    /// The fixed part of the reply that has just been read.
    pub fn last_reply(&self) -> &[u8] {
        &self.scratch
    }

    pub fn next_header(&mut self, kind: Kind, payload: Parts) -> Header {
        self.sync = self.sync.next();
        Header::new(kind, self.sync, payload.iter().map(|part| part.len()).sum())
    }

    /// Sends a request, and waits for a reply of kind `answer`. Nothing may be posted.
    pub fn exchange<Fixed: FromBytes>(
        &mut self,
        header: Header,
        payload: Parts,
        answer: Kind,
    ) -> Result<Answer<Fixed>, Failure> {
        self.unanswered = header.sync;
        let answer = self.until_answered(|session| {
            // An agent that has gone may have left an answer, and else the read fails too.
            let _ = session.write(header, payload);
            if let Some(stream) = &mut session.stream {
                stream.expect_disk(patience::needs_disk(header.kind, payload[0]));
            }
            session.read_reply(header.sync, answer)
        })?;
        self.unanswered = SyncId::default();
        Ok(answer)
    }

    pub fn call<Fixed: FromBytes>(
        &mut self,
        (request, answer): (Kind, Kind),
        payload: Parts,
    ) -> Result<Answer<Fixed>, Failure> {
        let header = self.next_header(request, payload);
        self.exchange(header, payload, answer)
    }

    /// Waits for as many replies as have to come before such a request is posted.
    pub fn make_room(&mut self, request: Kind) -> Result<(), Failure> {
        // Only a connection's last reply is saved, and that of a read-ahead holds messages.
        let follows_batch =
            self.posted.back().is_some_and(|last| last.header.kind == Kind::READ_AHEAD);
        if follows_batch || request == Kind::READ_AHEAD || self.posted_bytes > POSTED_BYTES_MAX {
            self.flush()
        } else if self.posted.len() == POSTED_MAX {
            self.await_posted(POSTED_MAX / 2)
        } else {
            Ok(())
        }
    }

    /// Sends a request without waiting for its reply, and keeps it until that comes. After a
    /// failure, a flush sends it again.
    pub fn post(&mut self, request: Kind, payload: Parts) -> Result<(), Broken> {
        let header = self.next_header(request, payload);
        self.posted_bytes += header.payload_bytes as usize;
        self.posted.push_back(Posted { header, payload: payload.concat() });
        self.write(header, payload).inspect_err(|Broken| self.cut())
    }

    /// The number of the oldest posted request that has no reply yet.
    pub fn oldest_posted(&self) -> Option<SyncId> {
        self.posted.front().map(|posted| posted.header.sync)
    }

    /// Waits for the replies to all that was posted.
    pub fn flush(&mut self) -> Result<(), Failure> {
        self.await_posted(0)
    }

    fn await_posted(&mut self, left: usize) -> Result<(), Failure> {
        while self.posted.len() > left {
            let Header { kind, sync, payload_bytes } = self.posted[0].header;
            let answer = if kind == Kind::READ_AHEAD { Kind::BATCH } else { Kind::DONE };
            let reply = self.until_answered(|session| session.read_reply::<()>(sync, answer))?;
            match reply.map(|reply| reply.data) {
                batch if kind == Kind::READ_AHEAD => self.batch = Some(batch),
                // A failure that the queue manager has not counted must not be lost.
                Err(error) => return Err(Failure::Refused(error)),
                Ok(_) => {}
            }
            self.posted.pop_front();
            self.posted_bytes -= payload_bytes as usize;
        }
        Ok(())
    }

    /// Between calls: reads what has come, and keeps a link alive. Says when to do so again.
    pub fn tend(&mut self) -> Result<Option<Instant>, Failure> {
        self.flush()?;
        self.until_answered(|session| {
            session.read_waiting(true)?;
            Ok(session.stream()?.pulse()?)
        })
    }

    /// Reads what came in behind a reply, which no longer makes the socket readable.
    pub fn read_stragglers(&mut self) {
        // A new link is told it all again.
        if self.stream.is_some() && self.posted.is_empty() && self.read_waiting(false).is_err() {
            self.cut();
        }
    }

    fn read_waiting(&mut self, looks: bool) -> Result<(), Failure> {
        while self.stream()?.has_input(looks)? {
            let header = self.read_header()?;
            self.read_aside(header)?;
        }
        Ok(())
    }

    /// Takes away what [`Self::leave`] needs, and leaves this ended.
    pub fn split_off(&mut self) -> Self {
        let credentials = std::mem::take(&mut self.credentials);
        let mut rest = Self::new(self.dialler.take(), self.is_over_tcp, self.attach, credentials);
        rest.unanswered = self.unanswered;
        rest
    }

    /// Has the queue manager end the connection and settle its unanswered request.
    pub fn leave(&mut self) -> Result<(), Failure> {
        self.attach.flags |= Attach::LEAVES;
        self.cut();
        self.relink()
    }

    /// Nothing is at stake by now, so no failure matters: a quiescing queue manager may well end
    /// before its reply arrives.
    pub fn disconnect(&mut self) {
        let _ = self.call::<()>((Kind::DISCONNECT, Kind::DONE), [&[]; 3]);
        self.end();
    }

    pub fn end(&mut self) {
        if self.is_over_tcp {
            // If this is lost, the grace period ends the connection.
            let _ = self.write(Header::new(Kind::GOODBYE, SyncId(0), 0), [&[]; 3]);
        }
        self.cut();
        (self.dialler, self.posted_bytes) = (None, 0);
        self.posted.clear();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
