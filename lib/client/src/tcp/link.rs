//! One link over TCP, with its heartbeats.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ipc::socket;
use net::Wire;
use protocol::ids::SyncId;
use protocol::link::{Attached, Header, Kind};
use protocol::network::silence_limit;
use zerocopy::IntoBytes;

use super::Lookout;
use crate::session::{Broken, Patience, Stream};
use crate::sockets::Listing;

pub struct Tcp {
    _listing: Listing,
    wire: Wire,
    lookout: Arc<Lookout>,
    /// What was read only to see whether anything had come.
    ahead: Vec<u8>,
    patience: Patience,
    heartbeat: Option<Duration>,
    /// After so long with nothing heard, the link counts as cut.
    silence: Option<Duration>,
    last_heard: Instant,
    last_spoke: Instant,
}

impl Tcp {
    /// `patience` is how long the attach may go unanswered.
    pub fn new(wire: Wire, lookout: &Arc<Lookout>, patience: Duration) -> nix::Result<Self> {
        lookout.watch(&wire)?;
        Ok(Self {
            _listing: Listing::of(&wire),
            wire,
            lookout: Arc::clone(lookout),
            ahead: Vec::new(),
            patience: Patience::new(),
            heartbeat: None,
            silence: Some(patience),
            last_heard: Instant::now(),
            last_spoke: Instant::now(),
        })
    }

    fn receive(&mut self, into: &mut Vec<u8>, most: usize) -> Result<usize, Broken> {
        let mut read = self.wire.read(into, most);
        if matches!(read, Ok(0)) {
            self.patience.poll(|| {
                read = self.wire.read(into, most);
                !matches!(read, Ok(0))
            });
        }
        let read = read.map_err(|_| Broken)?;
        if read > 0 {
            self.last_heard = Instant::now();
        }
        Ok(read)
    }
}

impl Stream for Tcp {
    fn expect_disk(&mut self, is_expected: bool) {
        self.patience.expects_disk = is_expected;
    }

    fn write_all(&mut self, mut parts: [&[u8]; 4]) -> Result<(), Broken> {
        loop {
            let written = self.wire.write(&parts).map_err(|_| Broken)?;
            let is_written = crate::local::advance(&mut parts, written);
            if is_written && self.wire.flush().map_err(|_| Broken)? {
                self.last_spoke = Instant::now();
                return Ok(());
            }
            if written == 0 {
                let began = Instant::now();
                socket::wait_writable(&self.wire, self.silence).map_err(|_| Broken)?;
                if self.silence.is_some_and(|limit| began.elapsed() >= limit) {
                    return Err(Broken);
                }
            }
        }
    }

    fn read_exact(&mut self, output: &mut Vec<u8>, mut bytes: usize) -> Result<(), Broken> {
        let early = bytes.min(self.ahead.len());
        output.extend(self.ahead.drain(..early));
        bytes -= early;
        while bytes > 0 {
            match self.receive(output, bytes)? {
                0 => {
                    let left =
                        self.pulse()?.map(|due| due.saturating_duration_since(Instant::now()));
                    socket::wait_readable(&self.wire, left).map_err(|_| Broken)?;
                }
                read => bytes -= read,
            }
        }
        Ok(())
    }

    fn has_input(&mut self, looks: bool) -> Result<bool, Broken> {
        if looks {
            self.lookout.watch(&self.wire).map_err(|_| Broken)?;
        }
        // A readable socket may hold only part of a TLS record.
        if self.ahead.is_empty()
            && (looks || self.wire.has_buffered())
            && self.wire.read(&mut self.ahead, Header::BYTES).map_err(|_| Broken)? > 0
        {
            self.last_heard = Instant::now();
        }
        Ok(!self.ahead.is_empty())
    }

    fn attached(&mut self, terms: &Attached) {
        self.heartbeat =
            Some(Duration::from_secs(terms.heartbeat_s.into())).filter(|it| !it.is_zero());
        self.silence = self.heartbeat.map(silence_limit);
        self.lookout.ring();
    }

    fn pulse(&mut self) -> Result<Option<Instant>, Broken> {
        let (now, given_up) = (Instant::now(), self.silence.map(|limit| self.last_heard + limit));
        if given_up.is_some_and(|at| now >= at) {
            return Err(Broken);
        }
        if self.heartbeat.is_some_and(|interval| now >= self.last_spoke + interval) {
            self.write_all([Header::new(Kind::HEARTBEAT, SyncId(0), 0).as_bytes(), &[], &[], &[]])?;
        }
        Ok(self
            .heartbeat
            .map(|interval| self.last_spoke + interval)
            .into_iter()
            .chain(given_up)
            .min())
    }
}

/// The watcher then makes the next link, if no call does.
impl Drop for Tcp {
    fn drop(&mut self) {
        self.lookout.forget(&self.wire);
    }
}
