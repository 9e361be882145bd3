//! A port's frames: the launch number of the port's process, and then a message.
//!
//! A successor inherits the rings as they lie, and the number tells whose a frame is.

use std::collections::VecDeque;

use ipc::codec;
use ipc::ring::Producer;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The longest encoded message. Sending a longer one is a bug, and panics.
pub const MESSAGE_BYTES_MAX: usize = 64 * 1024;

#[inline]
pub fn encode(launch: u32, message: &impl Serialize, frame: &mut Vec<u8>) {
    frame.clear();
    codec::encode(&(launch, message), frame);
    let bytes = frame.len() - size_of::<u32>();
    assert!(bytes <= MESSAGE_BYTES_MAX, "a message of {bytes} bytes is too long for a port");
}

#[inline]
pub fn decode<T: DeserializeOwned>(frame: &[u8]) -> (u32, T) {
    codec::decode(frame).expect("a port's frames come from this build")
}

/// A ring's writing end, and the frames that wait for room in it.
///
/// Its owner bounds them, by taking on no new work while it is backed up.
#[derive(Debug)]
pub struct Sender {
    ring: Producer,
    waiting: VecDeque<Vec<u8>>,
}

impl Sender {
    pub fn new(ring: Producer) -> Self {
        Self { ring, waiting: VecDeque::new() }
    }

    /// Writes the frame to the ring, unless it would not fit or would overtake another.
    #[inline]
    pub fn try_send(&mut self, frame: &[u8]) -> bool {
        self.waiting.is_empty() && self.ring.push(frame)
    }

    pub fn queue(&mut self, frame: &[u8]) {
        self.waiting.push_back(frame.to_vec());
    }

    /// Moves waiting frames to the ring, and says whether any moved.
    #[inline]
    pub fn retry(&mut self) -> bool {
        let before = self.waiting.len();
        while self.waiting.front().is_some_and(|frame| self.ring.push(frame)) {
            self.waiting.pop_front();
        }
        self.waiting.len() < before
    }

    pub fn discard_waiting(&mut self) {
        self.waiting.clear();
    }

    #[inline]
    pub fn is_backed_up(&self) -> bool {
        !self.waiting.is_empty()
    }
}
