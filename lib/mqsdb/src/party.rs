//! The one or two connections that take turns at a load's or a removal's units of work.

use client::Connection;

use crate::Error;
use crate::note::{Note, Notebook, Seat};
use crate::open_queue::OpenQueue;

pub struct Party<'a> {
    pub open: OpenQueue<'a>,
    notebook: Notebook,
}

impl<'a> Party<'a> {
    /// Also returns the job's note. Either connection of a killed command may still be committing,
    /// so it is read under both locks.
    pub fn gather(
        mut open: OpenQueue<'a>,
        second: Option<&'a mut Connection>,
        kind: &[u8; 8],
        subject: &[&[u8]],
    ) -> Result<(Vec<Self>, Option<Note>), Error> {
        let lock =
            |open: &mut OpenQueue, seat| Notebook::open(open.connection, kind, subject, seat);
        let mut first = Self { notebook: lock(&mut open, Seat::First)?, open };
        let Some(mut open) = second.and_then(|second| first.open.share(second)) else {
            let notebook = lock(&mut first.open, Seat::Second)?;
            notebook.close(first.open.connection);
            return Ok((vec![first], notebook.note));
        };
        let second = Self { notebook: lock(&mut open, Seat::Second)?, open };
        let note = second.notebook.note.clone();
        Ok((vec![first, second], note))
    }

    /// Commits its unit of work with this note in place of the last.
    pub fn commit(&mut self, note: Option<Note>) -> Result<(), Error> {
        self.notebook.commit(self.open.connection, note)
    }
}

impl Drop for Party<'_> {
    fn drop(&mut self) {
        self.notebook.close(self.open.connection);
    }
}
