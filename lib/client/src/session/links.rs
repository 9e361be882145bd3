//! A session's links: making one after another, and the frames on each.

use std::thread;
use std::time::{Duration, Instant};

use protocol::ids::SyncId;
use protocol::link::{self, Attach, Attached, GRACE, Header, Kind, Notification};
use zerocopy::{FromBytes, IntoBytes};

use super::{Answer, Broken, Failure, Parts, Posted, Reply, Session, Stream};
use crate::{Error, Reason};

/// One death costs at most a few links in a row. After more, something is amiss, so go slowly.
const IMMEDIATE_ATTEMPTS: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// An address that hangs up so often in a row counts as one that does not answer.
const HANG_UPS_MAX: u32 = 20;

impl Session {
    pub(super) fn cut(&mut self) {
        (self.stream, self.last_word) = (None, None);
    }

    pub(super) fn write(&mut self, header: Header, payload: Parts) -> Result<(), Broken> {
        let stream =
            self.stream.as_deref_mut().filter(|_| self.last_word.is_none()).ok_or(Broken)?;
        write_frame(stream, header, payload, self.attached.message_bytes)
    }

    /// Makes a link if there is none.
    pub fn relink(&mut self) -> Result<(), Failure> {
        self.until_answered(|_| Ok(()))
    }

    pub(super) fn until_answered<T>(
        &mut self,
        mut exchange: impl FnMut(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (mut attempts, mut hang_ups, mut first_hang_up) = (0_u32, 0, None);
        loop {
            let linked = self.link();
            let has_linked = linked.is_ok();
            match linked.and_then(|()| exchange(self)) {
                Err(Failure::Link) => self.cut(),
                Err(failure) => {
                    self.cut();
                    return Err(failure);
                }
                result => return result,
            }
            if has_linked || !self.is_over_tcp {
                (hang_ups, first_hang_up) = (0, None);
            } else if hang_ups == HANG_UPS_MAX
                || first_hang_up.get_or_insert_with(Instant::now).elapsed() > GRACE / 2
            {
                let cause = "the other end hangs up or is silent, where it should answer";
                return Err(Failure::Unreachable(Error::because(
                    Reason::Q_MGR_NOT_AVAILABLE,
                    cause,
                )));
            } else {
                hang_ups += 1;
            }
            attempts = attempts.saturating_add(1);
            if attempts > IMMEDIATE_ATTEMPTS {
                thread::sleep(RETRY_PAUSE);
            }
        }
    }

    fn link(&mut self) -> Result<(), Failure> {
        while self.stream.is_none() {
            let linked = self.dial_and_attach();
            let dialler = self.dialler.as_mut().ok_or(Failure::Gone)?;
            match linked {
                Err(Failure::Link | Failure::Unreachable(_)) => return linked,
                Err(Failure::Refused(error)) if dialler.pass_over(error.reason()) => self.cut(),
                answer => {
                    dialler.answered();
                    return answer;
                }
            }
        }
        Ok(())
    }

    /// On a local link, requests follow the attach at once, which saves a round trip. Over TCP
    /// they wait, since a socket that is closed with input unread may lose its last output.
    fn dial_and_attach(&mut self) -> Result<(), Failure> {
        let dialler = self.dialler.as_mut().ok_or(Failure::Gone)?;
        let stream = self.stream.insert(dialler.dial(self.attach.may_create != 0)?);
        self.attach.link_number += 1;
        let unanswered = self.posted.front().map_or(self.unanswered, |posted| posted.header.sync);
        let header =
            Header::new(Kind::ATTACH, unanswered, size_of::<Attach>() + self.credentials.len());
        stream.write_all([header.as_bytes(), self.attach.as_bytes(), &self.credentials, &[]])?;
        if self.is_over_tcp {
            let header = self.read_header()?;
            if ![Kind::ATTACHED, Kind::GONE, Kind::REFUSED].contains(&header.kind) {
                self.last_word = Some(header);
                return Ok(());
            }
            self.read_aside(header)?;
        }
        let stream = self.stream.as_deref_mut().ok_or(Broken)?;
        for Posted { header, payload } in &self.posted {
            // As in `exchange`, what the agent wrote before it went is still to be read.
            let _ = write_frame(stream, *header, [payload, &[], &[]], self.attached.message_bytes);
        }
        Ok(())
    }

    /// Any frame but a reply.
    pub(super) fn read_aside(&mut self, header: Header) -> Result<(), Failure> {
        match header.kind {
            Kind::ATTACHED => {
                let attached: Attached = self.read_payload(header)?.fixed;
                self.stream()?.attached(&attached);
                (self.attach.may_create, self.attached) = (0, attached);
                self.attach.queue_manager_id = attached.queue_manager_id;
            }
            Kind::HEARTBEAT => drop(self.read_payload::<()>(header)?),
            Kind::NOTIFICATION => {
                let reason = self.read_payload(header)?.fixed;
                if header.sync == Notification::ENDING {
                    self.ending = Some(reason);
                }
                if reason == Reason::RECONNECTING {
                    return Ok(());
                }
                self.dialler
                    .iter()
                    .for_each(|it| it.notify(Notification::new(header.sync, reason)));
            }
            Kind::GONE => return Err(Failure::Gone),
            Kind::REFUSED => {
                let reason: Reason = self.read_payload(header)?.fixed;
                return Err(Failure::Refused(reason.into()));
            }
            _ => return Err(unintelligible()),
        }
        Ok(())
    }

    pub(super) fn read_reply<Fixed: FromBytes>(
        &mut self,
        sync: SyncId,
        answer: Kind,
    ) -> Result<Answer<Fixed>, Failure> {
        loop {
            let header = self.read_header()?;
            if header.sync != sync || ![answer, Kind::FAILED].contains(&header.kind) {
                self.read_aside(header)?;
            } else if header.kind == Kind::FAILED {
                return Ok(Err(self.read_payload::<Reason>(header)?.fixed.into()));
            } else {
                let reply = self.read_payload(header)?;
                if reply.data.len() >= link::ACKNOWLEDGED_BYTES
                    && self.write(Header::new(Kind::ACKNOWLEDGE, sync, 0), [&[]; 3]).is_err()
                {
                    self.cut();
                }
                return Ok(Ok(reply));
            }
        }
    }

    pub(super) fn read_header(&mut self) -> Result<Header, Broken> {
        self.last_word.take().map_or_else(|| self.read_fixed(), Ok)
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

    pub(super) fn stream(&mut self) -> Result<&mut Box<dyn Stream>, Broken> {
        self.stream.as_mut().ok_or(Broken)
    }
}

/// Each link has its own MAXMSGL, or 0. A longer put goes without its data, to be refused in turn.
fn write_frame(
    stream: &mut dyn Stream,
    header: Header,
    [first, second, third]: Parts,
    message_bytes: u32,
) -> Result<(), Broken> {
    const FIXED: usize = size_of::<link::Put>();
    let data_bytes =
        u32::try_from((header.payload_bytes as usize).saturating_sub(FIXED)).unwrap_or(u32::MAX);
    if header.kind == Kind::PUT && (1..data_bytes).contains(&message_bytes) {
        let header = Header::new(Kind::TOO_LONG, header.sync, FIXED + size_of::<u32>());
        return stream.write_all([header.as_bytes(), &first[..FIXED], data_bytes.as_bytes(), &[]]);
    }
    stream.write_all([header.as_bytes(), first, second, third])
}

fn unintelligible() -> Failure {
    Failure::Refused(Error::because(Reason::UNEXPECTED_ERROR, "the reply makes no sense"))
}
