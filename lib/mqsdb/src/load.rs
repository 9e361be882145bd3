//! From a file to a queue. One thread reads rows while the other puts them.

use std::iter::Peekable;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use client::{Connection, OpenOptions};
use zerocopy::IntoBytes;

use crate::note::Note;
use crate::open_queue::OpenQueue;
use crate::party::Party;
use crate::putter::{Found, Numbered, put_all};
use crate::{Error, Event, Reader};

/// Rows pass between the threads in parcels, which end at either limit.
const PARCEL_ROWS: usize = 256;
const PARCEL_BYTES: usize = 512 << 10;
/// A unit's worth of short rows, so that the next is read while the last is committed.
const PARCELS_WAITING: usize = 16;

pub struct Load<'a> {
    pub queue: &'a str,
    pub file: &'a Path,
    /// Start at the first row, whatever an earlier load of this file has put.
    pub again: bool,
}

impl Load<'_> {
    /// Carries on from where an earlier load stopped. Returns how many are loaded in all.
    ///
    /// It is quicker with a `second` connection, which must be to the same queue manager.
    pub fn run(
        &self,
        connection: &mut Connection,
        second: Option<&mut Connection>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<u64, Error> {
        let reader = Reader::open(self.file)?;
        let access = OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT;
        let open = OpenQueue::new(connection, self.queue, access)?;
        tell(Event::Expecting(reader.estimate()));
        let (sender, parcels) = sync_channel(PARCELS_WAITING);
        thread::scope(|scope| {
            scope.spawn(move || read(&reader, &sender));
            let mut rows = parcels.into_iter().flatten().peekable();
            // A file is known by its first message, so that it may be moved, or mended further on.
            let first = match rows.peek() {
                Some(Ok(Numbered { row, .. })) => row,
                _ => return rows.next().transpose().map(|_| 0),
            };
            let subject = [self.queue.as_bytes(), first.descriptor.as_bytes(), &first.data];
            let (mut parties, note) = Party::gather(open, second, b"LOAD    ", &subject)?;
            let loaded = self.resume(&mut rows, note.as_ref(), tell)?;
            put_all(&mut parties, rows, self.file, loaded, tell)
        })
    }

    /// Passes over the rows that are loaded, and returns their number.
    fn resume(
        &self,
        rows: &mut Peekable<impl Iterator<Item = Found>>,
        note: Option<&Note>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<u64, Error> {
        let Some(&Note { messages, checksum, .. }) = note.filter(|_| !self.again) else {
            return Ok(0);
        };
        let mut found = None;
        for _ in 0..messages {
            found = Some(rows.next().ok_or(Error::Changed(messages))??.checksum);
        }
        if found != Some(checksum) {
            return Err(Error::Changed(messages));
        }
        if rows.peek().is_none() {
            return Err(Error::AlreadyLoaded(messages));
        }
        tell(Event::Remark(&format!("Resuming after the {messages} messages already loaded.")));
        tell(Event::Moved(messages));
        Ok(messages)
    }
}

fn read(reader: &Reader, sender: &SyncSender<Vec<Found>>) {
    let (mut parcel, mut bytes, mut hasher) = (Vec::new(), 0, crc32fast::Hasher::new());
    let result = reader.read(|id, row| {
        hasher.update(row.descriptor.as_bytes());
        hasher.update(&row.data);
        bytes += row.data.len();
        parcel.push(Ok(Numbered { id, row, checksum: hasher.clone().finalize() }));
        if parcel.len() < PARCEL_ROWS && bytes < PARCEL_BYTES {
            return ControlFlow::Continue(());
        }
        bytes = 0;
        sender.send(mem::take(&mut parcel)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    parcel.extend(result.err().map(Err));
    // It fails only if the load has stopped for a reason of its own.
    let _ = sender.send(parcel);
}
