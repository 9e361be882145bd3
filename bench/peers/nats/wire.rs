//! A blocking client of NATS JetStream.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;
use crate::peers::lines::Lines;
use crate::peers::{Client, node};

/// The replicated consumer that gets go through.
pub const GETTER: &str = "GETTER";
const DRAINER: &str = "DRAINER";
const DRAIN_BATCH: usize = 1000;

/// A connection to the stream `queue`, whose one subject has the same name.
pub struct Connection {
    lines: Lines,
    inbox: String,
    queue: String,
    pub version: String,
    pub acknowledges_gets: bool,
}

struct Message {
    reply_to: Option<String>,
    body: Vec<u8>,
}

impl Connection {
    pub fn open(port: u16, queue: &str, patience: Duration) -> Result<Self> {
        let mut lines = Lines::new(node::dial(port, patience)?);
        let info: Value = serde_json::from_str(&lines.expect("INFO")?)?;
        let version = info["version"].as_str().ok_or("NATS gave no version")?.to_owned();
        let inbox = format!("_INBOX.{:x}", fastrand::u64(..));
        // With `no_responders`, a request that no leader hears is refused at once.
        let options = json!({"verbose": false, "headers": true, "no_responders": true});
        write!(lines.unsent, "CONNECT {options}\r\nSUB {inbox} 1\r\n")?;
        lines.flush()?;
        Ok(Self { lines, inbox, queue: queue.to_owned(), version, acknowledges_gets: false })
    }

    /// Calls JetStream's API. A null `request` is sent as nothing.
    pub fn ask(&mut self, verb: &str, request: &Value) -> Result<Value> {
        let body = if request.is_null() { String::new() } else { request.to_string() };
        self.request(&format!("$JS.API.{verb}"), body.as_bytes())?;
        self.answer()
    }

    fn request(&mut self, subject: &str, body: &[u8]) -> Result {
        write!(self.lines.unsent, "PUB {subject} {} {}\r\n", self.inbox, body.len())?;
        self.lines.send_payload(body);
        Ok(())
    }

    fn pull(&mut self, consumer: &str, batch: usize) -> Result {
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{consumer}", self.queue);
        self.request(&subject, batch.to_string().as_bytes())
    }

    fn answer(&mut self) -> Result<Value> {
        let answer: Value = serde_json::from_slice(&self.receive()?.body)?;
        match answer.get("error") {
            Some(error) => Err(format!("NATS answered {error}").into()),
            None => Ok(answer),
        }
    }

    fn receive(&mut self) -> Result<Message> {
        loop {
            let line = self.lines.expect("")?;
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["MSG", _subject, _subscription, ref reply_to @ .., length] => {
                    let reply_to = reply_to.first().map(|&subject| subject.to_owned());
                    return Ok(Message { reply_to, body: self.lines.payload(length.parse()?)? });
                }
                // Our messages have no headers, so this is a status.
                ["HMSG", .., length] => {
                    let status = String::from_utf8(self.lines.payload(length.parse()?)?)?;
                    return Err(status.trim().into());
                }
                ["PING"] => self.lines.unsent.extend_from_slice(b"PONG\r\n"),
                ["INFO", ..] => {}

                _ => return Err(format!("NATS sent {}", line.trim()).into()),
            }
        }
    }
}

impl Client for Connection {
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result {
        let subject = self.queue.clone();
        bodies.iter().try_for_each(|body| self.request(&subject, body))?;
        bodies.iter().try_for_each(|_| {
            // Looking costs less than parsing, and the client shares its cores with the servers.
            let answer = String::from_utf8(self.receive()?.body)?;
            if answer.contains(r#""error""#) { Err(answer.into()) } else { Ok(()) }
        })
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        self.pull(GETTER, 1)?;
        let message = self.receive()?;
        if self.acknowledges_gets {
            let subject = message.reply_to.ok_or("no way to acknowledge")?;
            write!(self.lines.unsent, "PUB {subject} 0\r\n\r\n")?;
            self.lines.flush()?;
        }
        Ok(message.body)
    }

    /// It goes on from where the gets have come to, with a consumer that stores nothing.
    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result {
        let queue = self.queue.clone();
        let listed = self.ask(&format!("CONSUMER.LIST.{queue}"), &Value::Null)?;
        let taken = listed["consumers"][0]["ack_floor"]["stream_seq"].as_u64().unwrap_or(0);
        let config = json!({
            "name": DRAINER, "ack_policy": "none", "num_replicas": 1, "mem_storage": true,
            "deliver_policy": "by_start_sequence", "opt_start_seq": taken + 1,
        });
        let request = json!({"stream_name": queue, "config": config});
        self.ask(&format!("CONSUMER.CREATE.{queue}.{DRAINER}"), &request)?;
        // The other members learn of the consumer a moment after it has answered.
        let mut message = node::retry("the first delivery", || {
            self.pull(DRAINER, 1)?;
            self.receive()
        })?;
        for delivered in 0.. {
            if !wants_more(&message.body)? {
                break;
            }
            if delivered % DRAIN_BATCH == 0 {
                self.pull(DRAINER, DRAIN_BATCH)?;
            }
            message = self.receive()?;
        }
        Ok(())
    }
}
