//! Putting a load's rows in units of work, one of which is committed while the next is put.

use std::iter::Peekable;
use std::path::Path;

use client::PutOptions;
use process::fault;

use crate::clerk::Clerk;
use crate::note::Note;
use crate::open_queue::OpenQueue;
use crate::party::Party;
use crate::{Error, Event, Row, UNIT_BYTES, columns, unit_messages};

pub struct Numbered {
    pub id: i64,
    pub row: Row,
    /// Of this row and all before it.
    pub checksum: u32,
}

pub type Found = Result<Numbered, Error>;

/// Returns how many are loaded in all, with those `loaded` before.
pub fn put_all(
    parties: &mut [Party],
    mut rows: Peekable<impl Iterator<Item = Found>>,
    file: &Path,
    loaded: u64,
    tell: &mut dyn FnMut(Event),
) -> Result<u64, Error> {
    let (most, mut committed) = (unit_messages(parties[0].open.connection), None);
    let settle = |(party, note): &mut (&mut Party, Note)| {
        fault::point("load.put");
        party.commit(Some(note.clone()))?;
        fault::point("load.committed");
        committed = Some(note.messages);
        Ok(())
    };
    let mut parties = parties.iter_mut();
    let result = Clerk::run(settle, |clerk| {
        let (idle, spare) = (Vec::from_iter(parties.next()), parties.next());
        let mut putter = Putter { clerk, idle, spare, file, messages: loaded, tell };
        while rows.peek().is_some() {
            let (mut unit, mut bytes) = (Vec::with_capacity(most), 0);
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
            putter.put_what_fits(&unit, rows.peek().is_none())?;
        }
        Ok(())
    });
    committed.into_iter().for_each(|messages| tell(Event::Moved(messages)));
    result.map(|()| committed.unwrap_or(loaded))
}

struct Putter<'a, 'party, 'queue> {
    clerk: &'a Clerk<(&'party mut Party<'queue>, Note)>,
    idle: Vec<&'party mut Party<'queue>>,
    /// It joins in once a batch has shown that the queue is a plain local one. In a cluster, its
    /// handle might lead to another instance.
    spare: Option<&'party mut Party<'queue>>,
    file: &'a Path,
    /// Those that are committed, or with the clerk.
    messages: u64,
    tell: &'a mut dyn FnMut(Event),
}

impl Putter<'_, '_, '_> {
    /// A unit that fails is put in halves, so that the load stops at the very row that cannot go.
    fn put_what_fits(&mut self, unit: &[Numbered], is_finished: bool) -> Result<(), Error> {
        let Some(last) = unit.last() else { return Ok(()) };
        let party = match self.idle.pop() {
            Some(party) => party,
            None => {
                let (party, note) = self.clerk.settled()?;
                (self.tell)(Event::Moved(note.messages));
                party
            }
        };
        match put(&mut party.open, unit) {
            Ok(took_batch) => self.idle.extend(self.spare.take_if(|_| took_batch)),
            Err(cause) if unit.len() == 1 || party.open.connection.backout().is_err() => {
                let (path, row) = (self.file.to_owned(), unit[0].id);
                return Err(match columns::blamed(cause.reason()) {
                    Some(column) => Error::Row { path, row, column, cause: cause.to_string() },
                    None => Error::Put { path, row, cause },
                });
            }
            Err(_) => {
                self.idle.push(party);
                let (first, second) = unit.split_at(unit.len() / 2);
                self.put_what_fits(first, false)?;
                return self.put_what_fits(second, is_finished);
            }
        }
        self.messages += unit.len() as u64;
        let (messages, checksum) = (self.messages, last.checksum);
        let note = Note { messages, checksum, is_finished, ..Note::default() };
        // If the clerk has stopped, its next answer says why.
        let _ = self.clerk.inbox.send(Ok((party, note)));
        Ok(())
    }
}

/// True if any went as a batch.
fn put(target: &mut OpenQueue, unit: &[Numbered]) -> Result<bool, client::Error> {
    let sent = send(target, unit);
    let status = target.connection.async_status()?;
    status.first.filter(|_| status.failed > 0).map_or(sent, |(reason, _)| Err(reason.into()))
}

fn send(target: &mut OpenQueue, mut rest: &[Numbered]) -> Result<bool, client::Error> {
    let options =
        PutOptions::SYNCPOINT | PutOptions::SET_ALL_CONTEXT | PutOptions::FAIL_IF_QUIESCING;
    let (mut alone, mut took_batch) = (1, false);
    while !rest.is_empty() {
        let messages = rest.iter().map(|Numbered { row, .. }| (&row.descriptor, &*row.data));
        let taken = target.connection.put_batch(target.queue, options, messages)?;
        if taken > 0 {
            (rest, alone, took_batch) = (&rest[taken..], 1, true);
            continue;
        }
        // Ever more go alone, so that little is wasted where no batch is ever taken.
        for Numbered { row, .. } in rest.iter().take(alone) {
            let options = options | PutOptions::ASYNC_RESPONSE;
            target.connection.put(target.queue, &mut { row.descriptor }, options, &row.data)?;
        }
        (rest, alone) = (rest.get(alone..).unwrap_or_default(), 2 * alone);
    }
    Ok(took_batch)
}
