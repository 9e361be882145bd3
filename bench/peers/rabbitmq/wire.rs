//! A blocking client of AMQP 0-9-1, with one channel and publisher confirms.

use std::collections::BTreeSet;
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::Result;
use crate::peers::{Client, node};

/// A class and one of its methods.
type Method = [u8; 4];

const START: Method = [0, 10, 0, 10];
const START_OK: Method = [0, 10, 0, 11];
const TUNE: Method = [0, 10, 0, 30];
const TUNE_OK: Method = [0, 10, 0, 31];
const OPEN: Method = [0, 10, 0, 40];
const OPEN_OK: Method = [0, 10, 0, 41];
const CHANNEL_OPEN: Method = [0, 20, 0, 10];
const CHANNEL_OPEN_OK: Method = [0, 20, 0, 11];
const DECLARE: Method = [0, 50, 0, 10];
const DECLARE_OK: Method = [0, 50, 0, 11];
const CONSUME: Method = [0, 60, 0, 20];
const CONSUME_OK: Method = [0, 60, 0, 21];
const PUBLISH: Method = [0, 60, 0, 40];
const DELIVER: Method = [0, 60, 0, 60];
const GET: Method = [0, 60, 0, 70];
const GET_OK: Method = [0, 60, 0, 71];
const ACK: Method = [0, 60, 0, 80];
const CONFIRM: Method = [0, 85, 0, 10];
const CONFIRM_OK: Method = [0, 85, 0, 11];

const CONNECTION_CLASS: u8 = 10;
const METHOD_FRAME: u8 = 1;
const HEADER_FRAME: u8 = 2;
const BODY_FRAME: u8 = 3;
const FRAME_END: u8 = 0xce;

const RESERVED: &[u8] = &[0, 0];
const EMPTY_NAME: &[u8] = &[0];
const EMPTY_TABLE: &[u8] = &[0; 4];
const NO_FLAGS: &[u8] = &[0];
const DURABLE: &[u8] = &[0b10];
const GET_NO_ACK: &[u8] = &[0b1];
const NO_ACK: &[u8] = &[0b10];
const MANDATORY: &[u8] = &[0b1];
const NO_HEARTBEAT: &[u8] = &[0, 0];
/// The basic class, and a weight of 0.
const BASIC_CONTENT: &[u8] = &[0, 60, 0, 0];
/// The flag of the one property that is present.
const HAS_DELIVERY_MODE: &[u8] = &[0x10, 0];
/// The default `frame_max`, less a frame's own bytes.
const BODY_FRAME_BYTES: usize = (128 << 10) - 8;

pub struct Connection {
    stream: BufReader<TcpStream>,
    unsent: Vec<u8>,
    /// As a short string.
    queue: Vec<u8>,
    is_durable: bool,
    published: u64,
}

impl Connection {
    pub fn open(port: u16, queue: &str, is_durable: bool, patience: Duration) -> Result<Self> {
        let (stream, unsent) = (node::dial(port, patience)?, b"AMQP\0\0\x09\x01".to_vec());
        let mut this = Self { stream, unsent, queue: short(queue)?, is_durable, published: 0 };
        this.expect(START)?;
        let login = long(b"\0guest\0guest")?;
        this.send(START_OK, &[EMPTY_TABLE, &short("PLAIN")?, &login, &short("en_US")?])?;
        let offer = this.expect(TUNE)?;
        let limits = offer.get(..6).ok_or("a short offer")?;
        this.send(TUNE_OK, &[limits, NO_HEARTBEAT])?;
        this.send(OPEN, &[&short("/")?, EMPTY_NAME, NO_FLAGS])?;
        this.expect(OPEN_OK)?;
        this.send(CHANNEL_OPEN, &[EMPTY_NAME])?;
        this.expect(CHANNEL_OPEN_OK)?;
        this.send(CONFIRM, &[NO_FLAGS])?;
        this.expect(CONFIRM_OK)?;
        Ok(this)
    }

    pub fn declare(&mut self) -> Result {
        let kind = if self.is_durable { "quorum" } else { "classic" };
        let table =
            long(&[short("x-queue-type")?, b"S".to_vec(), long(kind.as_bytes())?].concat())?;
        self.send(DECLARE, &[RESERVED, &self.queue.clone(), DURABLE, &table])?;
        self.expect(DECLARE_OK).map(drop)
    }

    fn send(&mut self, method: Method, arguments: &[&[u8]]) -> Result {
        let channel = u8::from(method[1] != CONNECTION_CLASS);
        self.send_frame(METHOD_FRAME, channel, &[&method, &arguments.concat()])
    }

    fn send_frame(&mut self, kind: u8, channel: u8, parts: &[&[u8]]) -> Result {
        self.unsent.extend([kind, 0, channel]);
        self.unsent.extend(long(&parts.concat())?);
        self.unsent.push(FRAME_END);
        Ok(())
    }

    fn flush(&mut self) -> Result {
        self.stream.get_mut().write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    fn receive_frame(&mut self) -> Result<Vec<u8>> {
        self.flush()?;
        let mut head = [0; 7];
        self.stream.read_exact(&mut head)?;
        let [_kind, _, _channel, length @ ..] = head;
        let mut payload = vec![0; usize::try_from(u32::from_be_bytes(length))? + 1];
        self.stream.read_exact(&mut payload)?;
        if payload.pop() == Some(FRAME_END) { Ok(payload) } else { Err("a broken frame".into()) }
    }

    /// The method's arguments. Any other method is a refusal of some kind.
    fn expect(&mut self, method: Method) -> Result<Vec<u8>> {
        let frame = self.receive_frame()?;
        let arguments = frame.strip_prefix(&method).map(<[u8]>::to_vec);
        arguments.ok_or_else(|| format!("RabbitMQ sent {}", frame.escape_ascii()).into())
    }

    fn receive_body(&mut self) -> Result<Vec<u8>> {
        let header = self.receive_frame()?;
        let length = header[BASIC_CONTENT.len()..].first_chunk().ok_or("a short header")?;
        let mut body = self.receive_frame()?;
        while body.len() < u64::from_be_bytes(*length).try_into()? {
            body.extend(self.receive_frame()?);
        }
        Ok(body)
    }
}

impl Client for Connection {
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result {
        let mut unconfirmed = BTreeSet::new();
        for body in bodies {
            let length = u64::try_from(body.len())?.to_be_bytes();
            self.send(PUBLISH, &[RESERVED, EMPTY_NAME, &self.queue.clone(), MANDATORY])?;
            let mode = [1 + u8::from(self.is_durable)];
            self.send_frame(HEADER_FRAME, 1, &[BASIC_CONTENT, &length, HAS_DELIVERY_MODE, &mode])?;
            body.chunks(BODY_FRAME_BYTES)
                .try_for_each(|part| self.send_frame(BODY_FRAME, 1, &[part]))?;
            self.published += 1;
            unconfirmed.insert(self.published);
        }
        while !unconfirmed.is_empty() {
            let arguments = self.expect(ACK)?;
            let (tag, flags) = arguments.split_first_chunk().ok_or("a short confirm")?;
            let tag = u64::from_be_bytes(*tag);
            let covers_earlier = flags != NO_FLAGS;
            unconfirmed.retain(|&other| other > tag || (other < tag && !covers_earlier));
        }
        Ok(())
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        let flags = if self.is_durable { NO_FLAGS } else { GET_NO_ACK };
        self.send(GET, &[RESERVED, &self.queue.clone(), flags])?;
        let arguments = self.expect(GET_OK)?;
        let tag: &[u8; 8] = arguments.first_chunk().ok_or("a short delivery")?;
        let body = self.receive_body()?;
        if self.is_durable {
            self.send(ACK, &[tag, NO_FLAGS])?;
            self.flush()?;
        }
        Ok(body)
    }

    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result {
        self.send(CONSUME, &[RESERVED, &self.queue.clone(), EMPTY_NAME, NO_ACK, EMPTY_TABLE])?;
        self.expect(CONSUME_OK)?;
        loop {
            self.expect(DELIVER)?;
            if !wants_more(&self.receive_body()?)? {
                return Ok(());
            }
        }
    }
}

fn short(text: &str) -> Result<Vec<u8>> {
    Ok([&[u8::try_from(text.len())?], text.as_bytes()].concat())
}

fn long(bytes: &[u8]) -> Result<Vec<u8>> {
    Ok([&u32::try_from(bytes.len())?.to_be_bytes(), bytes].concat())
}
