//! How far a load or a removal has got. It is a persistent message that is replaced in the same
//! unit of work as the messages that it counts, so the two cannot disagree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use client::{
    Connection, Get, GetOptions, Id, MessageDescriptor as Md, Open, OpenOptions, PutOptions, Queue,
    Reason, Text,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Error;

const QUEUE: &str = "SYSTEM.MQSDB.PROGRESS.QUEUE";
const LOCK_MODEL: &str = "SYSTEM.DEFAULT.MODEL.QUEUE";
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_PAUSE: Duration = Duration::from_millis(20);
/// A finished load is remembered for a week, in tenths of a second.
const FINISHED_KEPT: i32 = 7 * 24 * 36_000;
const VERSION: u16 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    pub messages: u64,
    /// Of the rows that a load has put.
    pub checksum: u32,
    pub is_finished: bool,
    /// The file that a removal makes.
    pub path: PathBuf,
}

/// Little-endian. The path follows.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Layout {
    version: u16,
    is_finished: u16,
    checksum: u32,
    messages: u64,
}

impl Note {
    fn to_bytes(&self) -> Vec<u8> {
        let Self { messages, checksum, is_finished, .. } = *self;
        let fixed =
            Layout { version: VERSION, is_finished: is_finished.into(), checksum, messages };
        [fixed.as_bytes(), self.path.as_os_str().as_bytes()].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (Layout { version, is_finished, checksum, messages }, path) =
            Layout::read_from_prefix(bytes).ok()?;
        let (is_finished, path) = (is_finished != 0, OsStr::from_bytes(path).into());
        (version == VERSION).then_some(Self { messages, checksum, is_finished, path })
    }
}

/// Each connection that commits a job's note has a lock of its own. The first is taken first.
#[derive(Clone, Copy)]
pub enum Seat {
    First,
    Second,
}

/// The right to one job's note.
pub struct Notebook {
    queue: Queue,
    lock: Queue,
    job: Id,
    /// As it was when the lock was taken.
    pub note: Option<Note>,
}

impl Notebook {
    /// Whatever has the same `kind` and `subject` is the same job.
    pub fn open(
        connection: &mut Connection,
        kind: &[u8; 8],
        subject: &[&[u8]],
        seat: Seat,
    ) -> Result<Self, Error> {
        let hash = fnv1a(subject);
        let mut job = Id::NONE;
        job.0[..8].copy_from_slice(kind);
        job.0[8..].copy_from_slice(&hash.to_be_bytes());
        let options = OpenOptions::INPUT_SHARED | OpenOptions::BROWSE | OpenOptions::OUTPUT;
        let queue = connection
            .open(QUEUE, options | OpenOptions::NO_READ_AHEAD)
            .map_err(Error::of_call(format!("MQOPEN of {QUEUE}")))?;
        let lock = lock(connection, hash, seat)?;
        let note = match connection.get(queue, &Get::new(GetOptions::BROWSE_FIRST).correl_id(job)) {
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => Ok(None),
            found => found.and_then(|message| {
                Note::from_bytes(&message.data).map(Some).ok_or(Reason::OBJECT_DAMAGED.into())
            }),
        };
        let note = note.map_err(Error::of_call(format!("MQGET from {QUEUE}")))?;
        Ok(Self { queue, lock, job, note })
    }

    /// Commits the unit of work with this note in place of the last.
    pub fn commit(&self, connection: &mut Connection, note: Option<Note>) -> Result<(), Error> {
        let get = Get::new(GetOptions::SYNCPOINT).correl_id(self.job);
        match connection.get(self.queue, &get) {
            Err(error) if error.reason() != Reason::NO_MSG_AVAILABLE => {
                return Err(Error::of_call(format!("MQGET from {QUEUE}"))(error));
            }
            _ => {}
        }
        if let Some(note) = &note {
            let mut descriptor = Md {
                correl_id: self.job,
                format: Text(*b"MQSDBPOS"),
                persistence: Md::PERSISTENT,
                expiry: if note.is_finished { FINISHED_KEPT } else { Md::EXPIRY_UNLIMITED },
                ..Md::default()
            };
            let options = PutOptions::SYNCPOINT | PutOptions::SYNC_RESPONSE;
            (connection.put(self.queue, &mut descriptor, options, &note.to_bytes()))
                .map_err(Error::of_call(format!("MQPUT to {QUEUE}")))?;
        }
        connection.commit().map_err(Error::of_call("MQCMIT"))
    }

    /// Backs out what is not committed. If any of it fails, the connection's end does the same.
    pub fn close(&self, connection: &mut Connection) {
        if connection.backout().is_ok() {
            let _ = [self.queue, self.lock].map(|queue| connection.close(queue));
        }
    }
}

/// The lock is a temporary queue. That of a killed command goes only once its unit of work is
/// settled, so its successor reads the true note.
fn lock(connection: &mut Connection, hash: u128, seat: Seat) -> Result<Queue, Error> {
    let name = match seat {
        Seat::First => format!("SYSTEM.MQSDB.{hash:032X}"),
        Seat::Second => format!("SYSTEM.MQSDB.{hash:032X}.2"),
    };
    let open = Open::new(LOCK_MODEL, OpenOptions::INPUT_EXCLUSIVE).dynamic_name(&name);
    let began = Instant::now();
    loop {
        match connection.open_with(&open) {
            Ok(opened) => return Ok(opened.queue),
            Err(error) if error.reason() != Reason::OBJECT_ALREADY_EXISTS => {
                return Err(Error::of_call(format!("MQOPEN of {LOCK_MODEL}"))(error));
            }
            Err(_) if began.elapsed() > LOCK_PATIENCE => return Err(Error::Busy),
            Err(_) => thread::sleep(LOCK_PAUSE),
        }
    }
}

/// It is stored, so it must not change with the compiler, as the standard library's hashes may.
fn fnv1a(parts: &[&[u8]]) -> u128 {
    const BASIS: u128 = 0x6C62_272E_07BB_0142_62B8_2175_6295_C58D;
    const PRIME: u128 = (1 << 88) + 0x13B;
    let bytes = parts.iter().copied().flatten();
    bytes.fold(BASIS, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_and_its_name_keep_their_bytes() {
        let note = Note { messages: 0x0102, checksum: 7, is_finished: true, path: "/f".into() };
        let bytes = b"\x01\0\x01\0\x07\0\0\0\x02\x01\0\0\0\0\0\0/f";
        assert_eq!(note.to_bytes(), bytes);
        assert_eq!(Note::from_bytes(bytes), Some(note));
        assert_eq!(fnv1a(&[b"a"]), 0xD228_CB69_6F1A_8CAF_7891_2B70_4E4A_8964);
    }
}
