//! Giving a throwaway queue manager a TCP port.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use crate::Scratch;

/// Below those that the kernel hands out, so that none is taken during a restart.
const PORTS: Range<u16> = 10_000..32_000;
const ATTEMPTS: usize = 20;

/// A loopback port that was free a moment ago.
pub fn free_port() -> io::Result<u16> {
    let mut ports = (0..ATTEMPTS).map(|_| fastrand::u16(PORTS));
    ports
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or_else(|| io::Error::other("no loopback port is free"))
}

impl Scratch {
    /// Starts the listener `PORT.n` at 127.0.0.1. It starts with the queue manager from then on.
    pub fn listen(&self) -> io::Result<u16> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let port = free_port()?;
            let listener = format!("LISTENER(PORT.{port})");
            let place = format!("TRPTYPE(TCP) IPADDR('127.0.0.1') PORT({port})");
            self.mqsc(&format!("DEFINE {listener} {place} CONTROL(QMGR) REPLACE"))?;
            match self.mqsc(&format!("START {listener}")) {
                Err(error) if error.to_string().contains("in use") && attempts.next().is_some() => {
                    self.mqsc(&format!("DELETE {listener}"))?;
                }
                started => return started.map(|_| port),
            }
        }
    }
}
