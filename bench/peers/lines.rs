//! A protocol of lines and counted payloads, each ended by CRLF.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::Result;

const END: &[u8] = b"\r\n";

pub struct Lines {
    stream: BufReader<TcpStream>,
    /// It is sent before the next read.
    pub unsent: Vec<u8>,
}

impl Lines {
    pub fn new(stream: BufReader<TcpStream>) -> Self {
        Self { stream, unsent: Vec::new() }
    }

    pub fn send_payload(&mut self, payload: &[u8]) {
        self.unsent.extend_from_slice(payload);
        self.unsent.extend_from_slice(END);
    }

    pub fn flush(&mut self) -> Result {
        self.stream.get_mut().write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    /// The rest of the next line, which must start so.
    pub fn expect(&mut self, start: &str) -> Result<String> {
        self.flush()?;
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        match line.trim_end().strip_prefix(start) {
            _ if line.is_empty() => Err("the peer closed the connection".into()),
            Some(rest) => Ok(rest.to_owned()),
            None => Err(format!("the peer sent {}", line.trim_end()).into()),
        }
    }

    pub fn payload(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut payload = vec![0; length + END.len()];
        self.stream.read_exact(&mut payload)?;
        payload.truncate(length);
        Ok(payload)
    }
}
