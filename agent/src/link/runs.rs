//! Asynchronous puts that are waiting behind the one in hand go to the controller with it.

use mqi::PutOptions;
use protocol::controller::{Call, Put, Target};
use protocol::ids::ArenaId;
use protocol::link::{self, Header, Kind, PUT_BATCH_MESSAGES};
use zerocopy::FromBytes;

use super::{Link, Stage};
use crate::carrier::Fault;
use crate::requests;

/// As much as a local link's ring holds.
const BEHIND_BYTES: usize = 64 << 10;

/// What a local client has sent after the frame in hand, just as it sent it.
#[derive(Default)]
pub struct Behind {
    bytes: Vec<u8>,
    taken_bytes: usize,
    /// Twice as many as the last run had, so that few bodies are written in vain.
    followers_max: usize,
}

impl Behind {
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.taken_bytes..]
    }

    /// Appends up to `most` bytes, and says how many.
    pub fn read(&mut self, into: &mut Vec<u8>, most: usize) -> usize {
        let bytes = most.min(self.rest().len());
        into.extend_from_slice(&self.rest()[..bytes]);
        self.taken_bytes += bytes;
        bytes
    }

    /// The whole frames, each with its header.
    fn frames(&self) -> impl Iterator<Item = (Header, &[u8])> {
        let mut rest = self.rest();
        std::iter::from_fn(move || {
            let (header, _) = Header::read_from_prefix(rest).ok()?;
            Some((header, rest.split_off(..Header::BYTES + header.payload_bytes as usize)?))
        })
    }
}

fn may_run(put: &Put) -> bool {
    put.options.has(PutOptions::ASYNC_RESPONSE)
        && !put.options.has(PutOptions::SYNCPOINT)
        && put.extras.is_none()
        && matches!(put.target, Target::Handle(_))
}

impl Link {
    /// The followers are copied behind the frame in hand, and stay where they were until taken.
    pub(super) fn gather_run(&mut self) -> Result<(), Fault> {
        let Stage::Calling(Call::Put(first)) = &self.stage else { return Ok(()) };
        let is_cached = || {
            let arena = self.hints.get(&(first.target, first.persistence));
            arena.is_some_and(|&arena| arena != ArenaId::JOURNAL)
        };
        if !may_run(first) || self.carrier.is_tcp() || !is_cached() {
            return Ok(());
        }
        let behind = &mut self.behind;
        behind.bytes.drain(..std::mem::take(&mut behind.taken_bytes));
        let room = BEHIND_BYTES - behind.bytes.len();
        self.carrier.read(&mut behind.bytes, room)?;

        let is_refused = |put: &Put, payload: &[u8]| {
            self.sealer.as_ref().is_some_and(|it| it.refusal(put.options, payload).is_some())
        };
        let (mut puts, most) =
            (vec![first.clone()], behind.followers_max.clamp(1, PUT_BATCH_MESSAGES - 1));
        let mut sync = self.sync;
        for (header, frame) in behind.frames().take(most) {
            sync = sync.next();
            if (header.kind, header.sync) != (Kind::PUT, sync) {
                break;
            }
            let start = self.input.len() + Header::BYTES;
            self.input.extend_from_slice(frame);
            match requests::read(Kind::PUT, &mut self.input[start..], &self.context) {
                Some(Call::Put(put))
                    if may_run(&put) && !is_refused(&put, &self.input[start..]) =>
                {
                    puts.push(put)
                }
                _ => break,
            }
        }
        behind.followers_max = 0;
        self.stage = Stage::Calling(Call::PutRun(puts));
        Ok(())
    }

    /// Leaves only the first put in hand.
    pub(super) fn cut_run(&mut self) {
        if let Stage::Calling(Call::PutRun(puts)) = &mut self.stage {
            let first = puts.swap_remove(0);
            self.input.truncate(Header::BYTES + size_of::<link::Put>() + first.data_bytes as usize);
            self.stage = Stage::Calling(Call::Put(first));
        }
    }

    /// The controller has taken the put in hand and so many behind it, perhaps before it was cut.
    pub(super) fn answer_run(&mut self, followers: usize) {
        let frames = self.behind.frames().take(followers);
        self.behind.taken_bytes += frames.map(|(_, frame)| frame.len()).sum::<usize>();
        self.behind.followers_max = 2 * followers;
        for _ in 0..followers {
            self.frames().write(Kind::DONE, &[], &[]);
            self.sync = self.sync.next();
        }
        self.frames().write(Kind::DONE, &[], &[]);
        self.enter(Stage::Idle);
    }
}
