//! beanstalkd, with a tube for each queue.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use checker::{PATIENCE, free_port};
use tempfile::TempDir;

use super::lines::Lines;
use super::node::{self, Node};
use super::{Broker, Client, Member, Peer, Shape, WINDOW};
use crate::Result;

struct Beanstalkd {
    name: String,
    executable: PathBuf,
    port: u16,
    is_durable: bool,
    nodes: Vec<Node>,
    home: TempDir,
}

pub fn start(Shape { is_durable, .. }: Shape) -> Result<Option<Box<dyn Peer>>> {
    let Some(executables) = node::installed("beanstalkd") else { return Ok(None) };
    let executable = executables.join("beanstalkd");
    let name = format!("beanstalkd {}", node::version(&executable, "-v")?);
    let (port, home) = (free_port()?, node::home("beanstalkd")?);
    let mut peer = Beanstalkd { name, executable, port, is_durable, nodes: Vec::new(), home };
    peer.nodes.push(peer.launch(0)?);
    peer.nodes[0].wait_ready(|| node::dial(port, PATIENCE))?;
    Ok(Some(Box::new(peer)))
}

impl Broker for Beanstalkd {
    fn name(&self) -> &str {
        &self.name
    }

    fn connect(&self, _: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>> {
        let mut lines = Lines::new(node::dial(self.port, patience)?);
        write!(lines.unsent, "use {queue}\r\nwatch {queue}\r\n")?;
        lines.expect("USING")?;
        lines.expect("WATCHING")?;
        Ok(Box::new(Connection { lines, deletions: 0 }))
    }
}

impl Peer for Beanstalkd {
    fn launch(&self, _: Member) -> Result<Node> {
        let mut command = Node::command(&self.executable);
        command.args(["-l", "127.0.0.1", "-p", &self.port.to_string(), "-z", "2000000"]);
        if self.is_durable {
            command.arg("-b").arg(self.home.path()).arg("-f0");
        }
        Node::start(&mut command, self.home.path().join("log"))
    }

    fn nodes(&mut self) -> &mut Vec<Node> {
        &mut self.nodes
    }
}

struct Connection {
    lines: Lines,
    /// They travel with the next request, and their answers are read before its answer.
    deletions: usize,
}

impl Connection {
    fn read_deletions(&mut self) -> Result {
        (0..std::mem::take(&mut self.deletions))
            .try_for_each(|_| self.lines.expect("DELETED").map(drop))
    }

    /// Returns the job's ID and its body.
    fn reserved(&mut self) -> Result<(u64, Vec<u8>)> {
        let line = self.lines.expect("RESERVED ")?;
        let (id, length) = line.split_once(' ').ok_or("a job has no length")?;
        let (id, length) = (id.parse()?, length.parse()?);
        Ok((id, self.lines.payload(length)?))
    }

    fn delete(&mut self, id: u64) -> Result {
        self.deletions += 1;
        Ok(write!(self.lines.unsent, "delete {id}\r\n")?)
    }
}

impl Client for Connection {
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result {
        for body in bodies {
            write!(self.lines.unsent, "put 0 0 600 {}\r\n", body.len())?;
            self.lines.send_payload(body);
        }
        self.read_deletions()?;
        bodies.iter().try_for_each(|_| self.lines.expect("INSERTED").map(drop))
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        self.lines.unsent.extend(b"reserve-with-timeout 0\r\n");
        self.read_deletions()?;
        let (id, body) = self.reserved()?;
        self.delete(id).map(|()| body)
    }

    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result {
        loop {
            self.lines.unsent.extend(b"reserve\r\n".repeat(WINDOW));
            self.read_deletions()?;
            let mut ids = Vec::new();
            for _ in 0..WINDOW {
                let (id, body) = self.reserved()?;
                if !wants_more(&body)? {
                    return Ok(());
                }
                ids.push(id);
            }
            ids.into_iter().try_for_each(|id| self.delete(id))?;
        }
    }
}
