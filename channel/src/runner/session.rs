//! One instance's two ties: frames to and from its partner, and calls on its queue manager.
//! Every wait here ends when the partner falls silent or the controller ends the instance.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use client::Connection;
use net::Wire;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use protocol::channel::{Answer, Request, Terms};
use protocol::network::ADMISSION_TIME;

use super::fault::{Fault, Outcome};
use super::frame::{Frame, Header, Hello, Malformed};

const WRITE_BYTES: usize = 256 * 1024;
/// Closing with bytes unread would reset the connection, and lose the last frame.
const LINGER: Duration = Duration::from_secs(2);

pub struct Session<'a> {
    pub manager: &'a mut Connection,
    /// Once the partner's hello has come, what both ends agree on.
    pub terms: Terms,
    /// It is to end after the batch in hand.
    pub is_finishing: bool,
    wire: Wire,
    bell: &'a EventFd,
    silence_max: Option<Duration>,
    output: Vec<u8>,
}

impl<'a> Session<'a> {
    pub fn new(manager: &'a mut Connection, terms: Terms, wire: Wire, bell: &'a EventFd) -> Self {
        let silence_max = Some(ADMISSION_TIME);
        Self { manager, terms, is_finishing: false, wire, bell, silence_max, output: Vec::new() }
    }

    pub fn agree(&mut self, partner: &Hello) -> Outcome {
        let terms = &mut self.terms;
        if terms.sequence_wrap != partner.sequence_wrap {
            return Err(Fault::failed(format!(
                "AMQ9505E: Channel sequence number wrap values are different: {} here and {} there.",
                terms.sequence_wrap, partner.sequence_wrap
            )));
        }
        terms.batch_messages = terms.batch_messages.min(partner.batch_messages);
        terms.message_bytes = terms.message_bytes.min(partner.message_bytes);
        terms.heartbeat_s = match [terms.heartbeat_s, partner.heartbeat_s] {
            [0, _] | [_, 0] => 0,
            [ours, theirs] => ours.max(theirs),
        };
        self.silence_max = self.heartbeat().map(|beat| beat + beat.min(Duration::from_secs(60)));
        Ok(())
    }

    pub fn heartbeat(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.terms.heartbeat_s.into())).filter(|beat| !beat.is_zero())
    }

    /// The number of the last of `messages` that follow the one numbered `last`.
    pub fn sequence_after(&self, last: u32, messages: u32) -> u32 {
        let next =
            (u64::from(last) + u64::from(messages) - 1) % u64::from(self.terms.sequence_wrap);
        u32::try_from(next).expect("it is below SEQWRAP") + 1
    }

    pub fn call(&mut self, request: &Request) -> Outcome<Answer> {
        let answer = self.manager.channel_call(request)?;
        self.is_finishing |= answer == Answer::Finish;
        Ok(answer)
    }

    pub fn heed_bell(&mut self) -> Outcome {
        if self.bell.read().is_ok() {
            self.call(&Request::Pulse)?;
        }
        Ok(())
    }

    /// It may stay in the buffer until the next [`Self::send`].
    pub fn queue(&mut self, frame: &Frame) -> Outcome {
        frame.encode(&mut self.output);
        if self.output.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn send(&mut self, frame: &Frame) -> Outcome {
        frame.encode(&mut self.output);
        self.flush()
    }

    fn flush(&mut self) -> Outcome {
        let (mut written, mut deadline) = (0, self.deadline());
        while written < self.output.len() || !self.wire.flush()? {
            match self.wire.write(&[&self.output[written..]])? {
                0 => self.wait_for(PollFlags::POLLOUT, deadline)?,
                bytes => (written, deadline) = (written + bytes, self.deadline()),
            }
        }
        self.output.clear();
        self.output.shrink_to(2 * WRITE_BYTES);
        Ok(())
    }

    pub fn receive(&mut self) -> Outcome<Frame> {
        loop {
            let (header, bytes) =
                Header::read(&self.read(Header::BYTES)?, self.terms.message_bytes)?;
            match Frame::decode(header, self.read(bytes)?)? {
                Frame::Paused => {}
                frame => return Ok(frame),
            }
        }
    }

    /// The next frame, or None if the instance is told to finish before one begins.
    pub fn receive_unless_finishing(&mut self) -> Outcome<Option<Frame>> {
        let deadline = self.deadline();
        self.heed_bell()?;
        while !self.is_finishing {
            if self.wire.has_buffered() || self.poll(Some(PollFlags::POLLIN), None, deadline)? {
                return self.receive().map(Some);
            }
            check_silence(deadline)?;
        }
        Ok(None)
    }

    fn read(&mut self, bytes: usize) -> Outcome<Vec<u8>> {
        let (mut input, mut deadline) = (Vec::with_capacity(bytes.min(WRITE_BYTES)), None);
        while let missing @ 1.. = bytes - input.len() {
            if self.wire.read(&mut input, missing)? > 0 {
                deadline = None;
            } else if !self.wire.has_buffered() {
                deadline = deadline.or_else(|| self.deadline());
                self.wait_for(PollFlags::POLLIN, deadline)?;
            }
        }
        Ok(input)
    }

    /// Sleeps until `until`, or until the bell, `other` or the partner has something. True if it
    /// is the partner.
    pub fn rest(&mut self, other: BorrowedFd, until: Option<Instant>) -> Outcome<bool> {
        Ok(self.wire.has_buffered() || self.poll(Some(PollFlags::POLLIN), Some(other), until)?)
    }

    /// Waits, while the partner is told that this end is alive.
    pub fn pause(&mut self, interval: Duration) -> Outcome {
        let until = Instant::now() + interval;
        while Instant::now() < until && !self.is_finishing {
            self.send(&Frame::Paused)?;
            let next_beat = self.heartbeat().map_or(until, |beat| Instant::now() + beat);
            self.poll(None, None, Some(until.min(next_beat)))?;
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.silence_max.map(|silence| Instant::now() + silence)
    }

    fn wait_for(&mut self, event: PollFlags, deadline: Option<Instant>) -> Outcome {
        if self.poll(Some(event), None, deadline)? { Ok(()) } else { check_silence(deadline) }
    }

    fn poll(
        &mut self,
        event: Option<PollFlags>,
        other: Option<BorrowedFd>,
        until: Option<Instant>,
    ) -> Outcome<bool> {
        let mut watched = vec![PollFd::new(self.bell.as_fd(), PollFlags::POLLIN)];
        watched.extend(event.map(|event| PollFd::new(self.wire.as_fd(), event)));
        watched.extend(other.map(|other| PollFd::new(other, PollFlags::POLLIN)));
        let timeout = until.map(|until| until.saturating_duration_since(Instant::now()).into());
        match ppoll(&mut watched, timeout, None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(std::io::Error::from(error).into()),
        }
        let has_fired = |index: usize| watched[index].any() == Some(true);
        let (has_rung, is_ready) = (has_fired(0), event.is_some() && has_fired(1));
        if has_rung {
            self.heed_bell()?;
        }
        Ok(is_ready)
    }

    pub fn into_wire(self) -> Wire {
        self.wire
    }
}

fn check_silence(deadline: Option<Instant>) -> Outcome {
    match deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        true => Err(Fault::failed("AMQ9271E: Channel timed out: the partner has fallen silent.")),
        false => Ok(()),
    }
}

/// What it means that `frame` came in place of another.
pub fn unexpected(frame: Frame) -> Fault {
    match frame {
        Frame::Refused(cause) => Fault::failed(format!("{cause} (So says the partner.)")),
        Frame::Close => Fault::failed("AMQ9558E: The remote channel is not currently available."),
        _ => Malformed("a frame came out of turn").into(),
    }
}

/// Says a last word, and waits a moment for the partner to hang up.
pub fn part(mut wire: Wire, last: &Frame) {
    let (mut bytes, deadline) = (Vec::new(), Instant::now() + LINGER);
    last.encode(&mut bytes);
    let mut result = wire.write_all(&[&bytes], Some(deadline));
    while result.is_ok() && Instant::now() < deadline {
        bytes.clear();
        result = wire.read_exact(&mut bytes, WRITE_BYTES, Some(deadline));
    }
}
