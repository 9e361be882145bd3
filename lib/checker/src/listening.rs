//! Giving a throwaway queue manager a TCP port.

use std::io;

use crate::{Scratch, free_port};

impl Scratch {
    /// Starts the listener `PORT.n` at 127.0.0.1. It starts with the queue manager from then on.
    pub fn listen(&self) -> io::Result<u16> {
        let port = free_port()?;
        let listener = format!("LISTENER(PORT.{port})");
        let place = format!("TRPTYPE(TCP) IPADDR('127.0.0.1') PORT({port})");
        self.mqsc(&format!("DEFINE {listener} {place} CONTROL(QMGR) REPLACE"))?;
        self.mqsc(&format!("START {listener}")).map(|_| port)
    }
}
