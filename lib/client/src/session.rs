//! Number, keep, resend: one request and its reply, over as many links as it takes.

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use mqi::Context;
use protocol::ids::SyncId;
use protocol::link::{self, Attach, Header, Kind};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use crate::signals::Signals;
use crate::{Error, Reason, Text};

/// One death costs at most a few links in a row. After more, something is amiss, so go slowly.
const IMMEDIATE_ATTEMPTS: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// The link has failed, which says nothing about the connection.
pub struct Broken;

/// A link: a reliable byte stream each way, until it breaks.
pub trait Stream: Send {
    fn write_all(&mut self, parts: [&[u8]; 3]) -> Result<(), Broken>;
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

pub struct Session {
    /// None once the connection has ended.
    dialler: Option<Box<dyn Dial>>,
    stream: Option<Box<dyn Stream>>,
    attach: Attach,
    context: Context,
    sync: SyncId,
    scratch: Vec<u8>,
    /// Made on first use, since it takes three descriptors.
    pub signals: Option<Signals>,
}

impl Session {
    pub fn start(dialler: Box<dyn Dial>) -> Result<Self, Error> {
        let program = env::args_os().next().unwrap_or_default();
        let program = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
        let mut session = Self {
            dialler: Some(dialler),
            stream: None,
            attach: Attach {
                link_number: 0,
                may_create: 1,
                application: Text::truncating(&program),
            },
            context: Context::new_zeroed(),
            sync: SyncId::default(),
            scratch: Vec::new(),
            signals: None,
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

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The number of the last request.
    pub fn sync(&self) -> SyncId {
        self.sync
    }

    pub fn receiver(&mut self) -> Result<&mut Signals, Error> {
        let signals = match self.signals.take() {
            Some(signals) => signals,
            None => Signals::new(self.dialler.as_ref().and_then(|dialler| dialler.lifeline()))
                .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?,
        };
        Ok(self.signals.insert(signals))
    }

    /// Sends a request whose payload is `fixed` and `data`, and waits for a reply of kind `answer`.
    pub fn call<Fixed: FromBytes>(
        &mut self,
        (request, answer): (Kind, Kind),
        fixed: &[u8],
        data: &[u8],
    ) -> Result<Reply<Fixed>, Error> {
        self.sync = self.sync.next();
        let header = Header::new(request, self.sync, fixed.len() + data.len());
        let commit_began = (request == Kind::COMMIT && self.dialler.is_some()).then(Instant::now);
        let result = self.until_answered(|session| {
            session.stream()?.write_all([header.as_bytes(), fixed, data])?;
            session.read_reply(answer)
        });
        let failure = match result {
            Ok(reply) => return reply,
            Err(failure) => failure,
        };
        (self.dialler, self.stream) = (None, None);
        self.signals.iter_mut().for_each(Signals::end);
        let is_remembered = |began: Instant| began.elapsed() < link::OUTCOME_KEPT;
        Err(match failure {
            Failure::Gone if commit_began.is_some_and(is_remembered) => Reason::BACKED_OUT.into(),
            Failure::Refused(cause) => Error::because(Reason::CONNECTION_BROKEN, cause),
            _ => Reason::CONNECTION_BROKEN.into(),
        })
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

    /// The request follows the attach without waiting for its answer, which saves a round trip.
    fn link(&mut self) -> Result<(), Failure> {
        if self.stream.is_some() {
            return Ok(());
        }
        let dialler = self.dialler.as_mut().ok_or(Failure::Gone)?;
        let mut stream = dialler.dial().map_err(Failure::Refused)?.ok_or(Failure::Link)?;
        self.attach.link_number += 1;
        let header = Header::new(Kind::ATTACH, self.sync, size_of::<Attach>());
        stream.write_all([header.as_bytes(), self.attach.as_bytes(), &[]])?;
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
        answer: Kind,
    ) -> Result<Result<Reply<Fixed>, Error>, Failure> {
        loop {
            let header: Header = self.read_fixed()?;
            if header.sync != self.sync || ![answer, Kind::FAILED].contains(&header.kind) {
                self.read_attachment(header)?;
            } else if header.kind == Kind::FAILED {
                return Ok(Err(self.read_payload::<Reason>(header)?.fixed.into()));
            } else {
                let reply = self.read_payload(header)?;
                if reply.data.len() >= link::ACKNOWLEDGED_BYTES {
                    self.acknowledge();
                }
                return Ok(Ok(reply));
            }
        }
    }

    fn acknowledge(&mut self) {
        let header = Header::new(Kind::ACKNOWLEDGE, self.sync, 0);
        if self.stream().and_then(|stream| stream.write_all([header.as_bytes(), &[], &[]])).is_err()
        {
            self.stream = None;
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

fn unintelligible() -> Failure {
    Failure::Refused(Error::because(Reason::UNEXPECTED_ERROR, "the reply makes no sense"))
}
