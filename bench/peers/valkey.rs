//! Valkey, with a list for each queue.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use checker::{PATIENCE, free_port};
use tempfile::TempDir;

use super::lines::Lines;
use super::node::{self, Node};
use super::{Broker, Client, Member, Peer, Shape, WINDOW};
use crate::Result;

struct Valkey {
    name: String,
    executable: PathBuf,
    /// None for a Unix socket.
    port: Option<u16>,
    is_durable: bool,
    nodes: Vec<Node>,
    home: TempDir,
}

pub fn start(shape: Shape) -> Result<Option<Box<dyn Peer>>> {
    start_at(Some(free_port()?), shape)
}

pub fn start_on_unix_socket(shape: Shape) -> Result<Option<Box<dyn Peer>>> {
    start_at(None, shape)
}

fn start_at(port: Option<u16>, Shape { is_durable, .. }: Shape) -> Result<Option<Box<dyn Peer>>> {
    let Some(executables) = node::installed("valkey") else { return Ok(None) };
    let executable = executables.join("valkey-server");
    let (folder, place) =
        if port.is_some() { ("valkey", "") } else { ("valkey-unix", ", Unix socket") };
    let name = format!("Valkey {}{place}", node::version(&executable, "--version")?);
    let home = node::home(folder)?;
    let mut valkey = Valkey { name, executable, port, is_durable, nodes: Vec::new(), home };
    valkey.nodes.push(valkey.launch(0)?);
    valkey.nodes[0].wait_ready(|| valkey.connect(0, "", PATIENCE))?;
    Ok(Some(Box::new(valkey)))
}

impl Broker for Valkey {
    fn name(&self) -> &str {
        &self.name
    }

    fn connect(&self, _: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>> {
        let lines = match self.port {
            Some(port) => Lines::new(node::dial(port, patience)?),
            None => {
                let stream = UnixStream::connect(self.home.path().join("socket"))?;
                stream.set_read_timeout(Some(patience))?;
                // Reads and writes are the same system calls for any stream socket.
                Lines::new(node::buffered(OwnedFd::from(stream).into()))
            }
        };
        Ok(Box::new(Connection { lines, queue: queue.to_owned() }))
    }
}

impl Peer for Valkey {
    fn launch(&self, _: Member) -> Result<Node> {
        let mut command = Node::command(&self.executable);
        command.args(["--bind", "127.0.0.1", "--port", &self.port.unwrap_or(0).to_string()]);
        command.args(["--unixsocket", "socket", "--save", ""]).current_dir(self.home.path());
        if self.is_durable {
            command.args(["--appendonly", "yes", "--appendfsync", "always"]);
        }
        Node::start(&mut command, self.home.path().join("log"))
    }

    fn nodes(&mut self) -> &mut Vec<Node> {
        &mut self.nodes
    }
}

struct Connection {
    lines: Lines,
    queue: String,
}

impl Connection {
    fn send(&mut self, words: &[&[u8]]) -> Result {
        write!(self.lines.unsent, "*{}\r\n", words.len())?;
        words.iter().try_for_each(|word| {
            write!(self.lines.unsent, "${}\r\n", word.len())?;
            self.lines.send_payload(word);
            Ok(())
        })
    }

    /// The number in a reply's line of this kind.
    fn number(&mut self, kind: &str) -> Result<usize> {
        Ok(self.lines.expect(kind)?.parse().map_err(|_| "the list is empty")?)
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        let length = self.number("$")?;
        self.lines.payload(length)
    }
}

impl Client for Connection {
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result {
        let queue = self.queue.clone();
        let mut words = vec![b"RPUSH", queue.as_bytes()];
        words.extend(bodies.iter().map(Vec::as_slice));
        self.send(&words)?;
        self.number(":").map(drop)
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        self.send(&[b"LPOP", self.queue.clone().as_bytes()])?;
        self.string()
    }

    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result {
        let (queue, most) = (self.queue.clone(), WINDOW.to_string());
        loop {
            self.send(&[
                b"BLMPOP",
                b"0",
                b"1",
                queue.as_bytes(),
                b"LEFT",
                b"COUNT",
                most.as_bytes(),
            ])?;
            // A pair, of the list's name and its elements.
            self.number("*")?;
            self.string()?;
            for _ in 0..self.number("*")? {
                if !wants_more(&self.string()?)? {
                    return Ok(());
                }
            }
        }
    }
}
