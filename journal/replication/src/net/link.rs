//! One connection between replicas, and its frames.

use std::io::{self, ErrorKind};
use std::time::Duration;

use replica::MemberId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::messages::{Hello, MAGIC, Purpose, VERSION, Welcome};
use super::tls::Stream;
use crate::node::Node;

const LENGTH_BYTES: usize = 4;
const STEP_BYTES: usize = 256 << 10;
/// A buffer that a long message has grown past this is given back.
const KEPT_BYTES: usize = 4 << 20;

/// Only a holder of the secret gets this far, so a frame's length is believed.
pub struct Link {
    stream: Stream,
    buffer: Vec<u8>,
}

/// An error that another try will not mend.
pub fn refusal(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, cause.into())
}

impl Link {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: Vec::new() }
    }

    /// With an ID it is for Raft, and without one for the member's pulse.
    pub async fn dial(
        node: &Node,
        (name, address): (&str, &str),
        to_id: Option<MemberId>,
    ) -> io::Result<Self> {
        let mut socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let purpose = if to_id.is_some() { Purpose::Raft } else { Purpose::Pulse };
        socket.write_all(&[&MAGIC[..], &[VERSION, purpose as u8]].concat()).await?;
        let mut link = Self::new(node.tls.connect(socket).await?);
        let hello = Hello {
            queue_manager: node.folder.name().to_string(),
            members: node.config.members.keys().cloned().collect(),
            from: node.config.name.clone(),
            address: node.config.address().to_owned(),
            identity: node.identity(),
            to: name.to_owned(),
            to_id,
        };
        link.ask::<Welcome>(&hello).await?.map_err(refusal)?;
        Ok(link)
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> io::Result<T> {
        self.send(question).await?;
        self.receive(Duration::MAX).await
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.empty_buffer();
        self.buffer.extend([0; LENGTH_BYTES]);
        postcard::to_io(message, &mut self.buffer).map_err(io::Error::other)?;
        let length = u32::try_from(self.buffer.len() - LENGTH_BYTES).map_err(io::Error::other)?;
        self.buffer[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
        self.stream.write_all(&self.buffer).await?;
        self.stream.flush().await
    }

    /// A long frame on a slow network may take many times the `patience`.
    pub async fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> io::Result<T> {
        self.empty_buffer();
        let length = timeout(patience, self.stream.read_u32_le()).await??;
        self.buffer.resize(length as usize, 0);
        for step in self.buffer.chunks_mut(STEP_BYTES) {
            timeout(patience, self.stream.read_exact(step)).await??;
        }
        postcard::from_bytes(&self.buffer).map_err(io::Error::other)
    }

    fn empty_buffer(&mut self) {
        self.buffer.clear();
        self.buffer.shrink_to(KEPT_BYTES);
    }
}
