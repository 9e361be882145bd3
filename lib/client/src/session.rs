//! Number, keep, resend: requests and their replies, over as many links as it takes.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::thread;
use std::time::{Duration, Instant};

use ipc::socket::{self, Received};
use mqi::Context;
use protocol::ids::SyncId;
use protocol::link::{self, Attach, Header, Kind};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use crate::{Error, Reason, Text};

/// One death costs at most a few links in a row. After more, something is amiss, so go slowly.
const IMMEDIATE_ATTEMPTS: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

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
}

/// A new link, or None if this attempt failed and the next may not.
pub type Dialled = Result<Option<Box<dyn Stream>>, Error>;

pub trait Dial: Send {
    fn dial(&mut self) -> Dialled;
    fn lifeline(&self) -> Option<BorrowedFd<'_>>;
}

/// A reply: the fixed part of its payload, and the data that follows.
pub struct Reply<Fixed> {
    pub fixed: Fixed,
    pub data: Vec<u8>,
}

enum Failure {
    Link,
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
    pub context: Context,
    /// The number of the last request.
    pub sync: SyncId,
    posted: VecDeque<Posted>,
    posted_bytes: usize,
    /// The answer to the last read-ahead, until it is taken.
    pub batch: Option<Result<Vec<u8>, Error>>,
    scratch: Vec<u8>,
}

impl Session {
    pub fn start(dialler: Box<dyn Dial>, application: Text<28>) -> Result<Self, Error> {
        let mut session = Self {
            dialler: Some(dialler),
            stream: None,
            attach: Attach { link_number: 0, may_create: 1, application },
            context: Context::new_zeroed(),
            sync: SyncId::default(),
            posted: VecDeque::new(),
            posted_bytes: 0,
            batch: None,
            scratch: Vec::new(),
        };
        let attached = session.until_answered(|session| {
            let header = session.read_fixed()?;
            session.read_attachment(header)
        });
        match attached {
            Ok(()) => Ok(session),
            Err(Failure::Refused(error)) => Err(error),
            Err(_) => Err(Reason::Q_MGR_NOT_AVAILABLE.into()),
        }
    }

    /// None once the connection has ended.
    pub fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        self.dialler.as_ref()?.lifeline()
    }

    /// Sends a request, after all that were posted, and waits for a reply of kind `answer`.
    pub fn call<Fixed: FromBytes>(
        &mut self,
        (request, answer): (Kind, Kind),
        payload: Parts,
    ) -> Result<Reply<Fixed>, Error> {
        let commit_began = (request == Kind::COMMIT && self.dialler.is_some()).then(Instant::now);
        let result = self.await_posted(0).and_then(|()| {
            let header = self.next_header(request, payload);
            self.until_answered(|session| {
                // An agent that has gone may have left an answer, and else the read fails too.
                let _ = session.write(header, payload);
                session.read_reply(header.sync, answer)
            })
        });
        result.unwrap_or_else(|failure| {
            let is_remembered = |began: Instant| began.elapsed() < link::OUTCOME_KEPT;
            let was_backed_out =
                matches!(failure, Failure::Gone) && commit_began.is_some_and(is_remembered);
            let error = self.end(failure);
            Err(if was_backed_out { Reason::BACKED_OUT.into() } else { error })
        })
    }

    /// Sends a request without waiting for its reply, and keeps it until that comes.
    pub fn post(&mut self, request: Kind, payload: Parts) -> Result<(), Error> {
        // Only a connection's last reply is saved, and that of a read-ahead holds messages.
        let follows_batch =
            self.posted.back().is_some_and(|last| last.header.kind == Kind::READ_AHEAD);
        let room =
            if follows_batch || request == Kind::READ_AHEAD || self.posted_bytes > POSTED_BYTES_MAX
            {
                self.await_posted(0)
            } else if self.posted.len() == POSTED_MAX {
                self.await_posted(POSTED_MAX / 2)
            } else {
                Ok(())
            };
        let result = room.and_then(|()| {
            let header = self.next_header(request, payload);
            self.posted_bytes += header.payload_bytes as usize;
            self.posted.push_back(Posted { header, payload: payload.concat() });
            self.write(header, payload).or_else(|Broken| {
                self.stream = None;
                self.await_posted(0)
            })
        });
        result.map_err(|failure| self.end(failure))
    }

    /// The number of the oldest posted request that has no reply yet.
    pub fn oldest_posted(&self) -> Option<SyncId> {
        self.posted.front().map(|posted| posted.header.sync)
    }

    /// Waits for the replies to all that was posted.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.await_posted(0).map_err(|failure| self.end(failure))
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

    fn end(&mut self, failure: Failure) -> Error {
        (self.dialler, self.stream, self.posted_bytes) = (None, None, 0);
        self.posted.clear();
        match failure {
            Failure::Refused(cause) => Error::because(Reason::CONNECTION_BROKEN, cause),
            _ => Reason::CONNECTION_BROKEN.into(),
        }
    }

    fn next_header(&mut self, kind: Kind, payload: Parts) -> Header {
        self.sync = self.sync.next();
        Header::new(kind, self.sync, payload.iter().map(|part| part.len()).sum())
    }

    fn write(&mut self, header: Header, [first, second, third]: Parts) -> Result<(), Broken> {
        self.stream()?.write_all([header.as_bytes(), first, second, third])
    }

    fn until_answered<T>(
        &mut self,
        mut exchange: impl FnMut(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut attempts = 0_u32;
        loop {
            match self.link().and_then(|()| exchange(self)) {
                Err(Failure::Link) => self.stream = None,
                result => return result,
            }
            attempts = attempts.saturating_add(1);
            if attempts > IMMEDIATE_ATTEMPTS {
                thread::sleep(RETRY_PAUSE);
            }
        }
    }

    /// Requests follow the attach without waiting for its answer, which saves a round trip.
    fn link(&mut self) -> Result<(), Failure> {
        if self.stream.is_some() {
            return Ok(());
        }
        let dialler = self.dialler.as_mut().ok_or(Failure::Gone)?;
        let mut stream = dialler.dial().map_err(Failure::Refused)?.ok_or(Failure::Link)?;
        if self.attach.may_create == 1 {
            // Word of an incarnation that was lost before this link was made is not for us.
            dialler.lifeline().into_iter().for_each(discard_waiting);
        }
        self.attach.link_number += 1;
        let header = Header::new(Kind::ATTACH, self.sync, size_of::<Attach>());
        stream.write_all([header.as_bytes(), self.attach.as_bytes(), &[], &[]])?;
        for Posted { header, payload } in &self.posted {
            // As in `call`, what the agent wrote before it went is still to be read.
            let _ = stream.write_all([header.as_bytes(), payload, &[], &[]]);
        }
        self.stream = Some(stream);
        Ok(())
    }

    fn read_attachment(&mut self, header: Header) -> Result<(), Failure> {
        match header.kind {
            Kind::ATTACHED => {
                self.context = self.read_payload(header)?.fixed;
                self.attach.may_create = 0;
                Ok(())
            }
            Kind::GONE => Err(Failure::Gone),
            Kind::REFUSED => {
                Err(Failure::Refused(self.read_payload::<Reason>(header)?.fixed.into()))
            }
            _ => Err(unintelligible()),
        }
    }

    fn read_reply<Fixed: FromBytes>(
        &mut self,
        sync: SyncId,
        answer: Kind,
    ) -> Result<Result<Reply<Fixed>, Error>, Failure> {
        loop {
            let header: Header = self.read_fixed()?;
            if header.sync != sync || ![answer, Kind::FAILED].contains(&header.kind) {
                self.read_attachment(header)?;
            } else if header.kind == Kind::FAILED {
                return Ok(Err(self.read_payload::<Reason>(header)?.fixed.into()));
            } else {
                let reply = self.read_payload(header)?;
                if reply.data.len() >= link::ACKNOWLEDGED_BYTES
                    && self.write(Header::new(Kind::ACKNOWLEDGE, sync, 0), [&[]; 3]).is_err()
                {
                    self.stream = None;
                }
                return Ok(Ok(reply));
            }
        }
    }

    fn read_payload<Fixed: FromBytes>(&mut self, header: Header) -> Result<Reply<Fixed>, Failure> {
        let data_bytes = (header.payload_bytes as usize)
            .checked_sub(size_of::<Fixed>())
            .filter(|&bytes| bytes <= link::MAX_PAYLOAD_BYTES)
            .ok_or_else(unintelligible)?;
        let fixed = self.read_fixed()?;
        let mut data = Vec::with_capacity(data_bytes);
        self.stream()?.read_exact(&mut data, data_bytes)?;
        Ok(Reply { fixed, data })
    }

    fn read_fixed<Fixed: FromBytes>(&mut self) -> Result<Fixed, Broken> {
        self.scratch.clear();
        self.stream.as_mut().ok_or(Broken)?.read_exact(&mut self.scratch, size_of::<Fixed>())?;
        Fixed::read_from_bytes(&self.scratch).map_err(|_| Broken)
    }

    fn stream(&mut self) -> Result<&mut Box<dyn Stream>, Broken> {
        self.stream.as_mut().ok_or(Broken)
    }
}

fn discard_waiting(lifeline: BorrowedFd) {
    while let Ok(Received::Message { .. }) = socket::receive(lifeline, &mut [0; 64]) {}
}

fn unintelligible() -> Failure {
    Failure::Refused(Error::because(Reason::UNEXPECTED_ERROR, "the reply makes no sense"))
}
