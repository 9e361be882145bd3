//! From a file to a queue. One thread reads rows while the other puts them.

use std::iter::Peekable;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use client::{Connection, OpenOptions, PutOptions, Queue};
use process::fault;
use zerocopy::IntoBytes;

use crate::note::{Note, Notebook};
use crate::{Error, Event, Reader, Row, UNIT_BYTES, columns, unit_messages};

/// Rows pass between the threads in parcels, which end at either limit.
const PARCEL_ROWS: usize = 256;
const PARCEL_BYTES: usize = 1 << 20;
const PARCELS_WAITING: usize = 8;

pub struct Load<'a> {
    pub queue: &'a str,
    pub file: &'a Path,
    /// Start at the first row, whatever an earlier load of this file has put.
    pub again: bool,
}

struct Numbered {
    id: i64,
    row: Row,
    /// Of this row and all before it.
    checksum: u32,
}

type Found = Result<Numbered, Error>;

impl Load<'_> {
    /// Carries on from where an earlier load stopped. Returns how many are loaded in all.
    pub fn run(
        &self,
        connection: &mut Connection,
        tell: &mut dyn FnMut(Event),
    ) -> Result<u64, Error> {
        let reader = Reader::open(self.file)?;
        let options =
            OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT | OpenOptions::FAIL_IF_QUIESCING;
        let queue = (connection.open(self.queue, options))
            .map_err(Error::of_call(format!("MQOPEN of {}", self.queue)))?;
        tell(Event::Expecting(reader.estimate()));
        let (sender, parcels) = sync_channel(PARCELS_WAITING);
        let loaded = thread::scope(|scope| {
            scope.spawn(move || read(&reader, &sender));
            let mut rows = parcels.into_iter().flatten().peekable();
            // A file is known by its first message, so that it may be moved, or mended further on.
            let first = match rows.peek() {
                Some(Ok(Numbered { row, .. })) => row,
                _ => return rows.next().transpose().map(|_| 0),
            };
            let subject = [self.queue.as_bytes(), first.descriptor.as_bytes(), &first.data];
            let mut notebook = Notebook::open(connection, b"LOAD    ", &subject)?;
            let loaded =
                self.resume(&mut rows, notebook.note.as_ref(), tell).and_then(|messages| {
                    let (connection, notebook) = (&mut *connection, &mut notebook);
                    Putter { connection, notebook, queue, file: self.file, messages, tell }
                        .put_all(rows)
                });
            notebook.close(connection);
            loaded
        });
        let _ = connection.close(queue);
        loaded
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

struct Putter<'a> {
    connection: &'a mut Connection,
    notebook: &'a mut Notebook,
    queue: Queue,
    file: &'a Path,
    messages: u64,
    tell: &'a mut dyn FnMut(Event),
}

impl Putter<'_> {
    fn put_all(mut self, mut rows: Peekable<impl Iterator<Item = Found>>) -> Result<u64, Error> {
        let most = unit_messages(self.connection);
        while rows.peek().is_some() {
            let (mut unit, mut bytes) = (Vec::new(), 0);
            while unit.len() < most
                && bytes < UNIT_BYTES
                && let Some(Ok(next)) = rows.next_if(Result::is_ok)
            {
                bytes += next.row.data.len();
                unit.push(next);
            }
            if unit.is_empty() {
                rows.next().transpose()?;
            }
            self.put_what_fits(&unit, rows.peek().is_none())?;
        }
        Ok(self.messages)
    }

    /// A unit that fails is put in halves, so that the load stops at the very row that cannot go.
    fn put_what_fits(&mut self, unit: &[Numbered], is_finished: bool) -> Result<(), Error> {
        let Some(last) = unit.last() else { return Ok(()) };
        match self.put(unit) {
            Ok(()) => {}
            Err(cause) if unit.len() == 1 || self.connection.backout().is_err() => {
                let (path, row) = (self.file.to_owned(), unit[0].id);
                return Err(match columns::blamed(cause.reason()) {
                    Some(column) => Error::Row { path, row, column, cause: cause.to_string() },
                    None => Error::Put { path, row, cause },
                });
            }
            Err(_) => {
                let (first, second) = unit.split_at(unit.len() / 2);
                self.put_what_fits(first, false)?;
                return self.put_what_fits(second, is_finished);
            }
        }
        let messages = self.messages + unit.len() as u64;
        let note = Note { messages, checksum: last.checksum, is_finished, ..Note::default() };
        fault::point("load.put");
        self.notebook.commit(self.connection, Some(note))?;
        fault::point("load.committed");
        self.messages = messages;
        (self.tell)(Event::Moved(messages));
        Ok(())
    }

    fn put(&mut self, unit: &[Numbered]) -> Result<(), client::Error> {
        let options = PutOptions::SYNCPOINT
            | PutOptions::SET_ALL_CONTEXT
            | PutOptions::ASYNC_RESPONSE
            | PutOptions::FAIL_IF_QUIESCING;
        let sent = unit.iter().try_for_each(|Numbered { row, .. }| {
            self.connection.put(self.queue, &mut { row.descriptor }, options, &row.data).map(drop)
        });
        let status = self.connection.async_status()?;
        status.first.filter(|_| status.failed > 0).map_or(sent, |(reason, _)| Err(reason.into()))
    }
}
