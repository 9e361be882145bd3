//! The thread that writes rows, and passes each unit to a clerk once they are on the disk.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use crate::clerk::Clerk;
use crate::{Error, Row, Writer};

const WRITE_AHEAD_BYTES: usize = 1 << 20;

enum Order<Unit> {
    Write(Vec<Row>),
    Commit(Unit),
}

pub struct Scribe<'a, Unit> {
    orders: SyncSender<Order<Unit>>,
    clerk: &'a Clerk<Unit>,
}

impl<'a, Unit: Send> Scribe<'a, Unit> {
    /// So many `batches` may wait to be written. A failure to write comes from the clerk.
    pub fn run(
        writer: Writer,
        batches: usize,
        clerk: &'a Clerk<Unit>,
        work: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let ((orders, ordered), inbox) = (sync_channel(batches), clerk.inbox.clone());
        thread::scope(|scope| {
            scope.spawn(move || {
                let written = write(writer, &ordered, |unit| inbox.send(Ok(unit)).is_ok());
                let _ = written.map_err(|error| inbox.send(Err(error)));
            });
            work(&Self { orders, clerk })
        })
    }

    pub fn write(&self, rows: Vec<Row>) -> Result<(), Error> {
        self.order(Order::Write(rows))
    }

    /// It does not wait.
    pub fn commit(&self, unit: Unit) -> Result<(), Error> {
        self.order(Order::Commit(unit))
    }

    fn order(&self, order: Order<Unit>) -> Result<(), Error> {
        if self.orders.send(order).is_ok() {
            return Ok(());
        }
        loop {
            self.clerk.settled()?;
        }
    }
}

fn write<Unit>(
    mut writer: Writer,
    orders: &Receiver<Order<Unit>>,
    pass_on: impl Fn(Unit) -> bool,
) -> Result<(), Error> {
    let mut unwritten_bytes = 0;
    for order in orders {
        match order {
            Order::Write(rows) => {
                writer.append(&rows)?;
                unwritten_bytes +=
                    rows.iter().map(|row| size_of::<Row>() + row.data.len()).sum::<usize>();
                if unwritten_bytes >= WRITE_AHEAD_BYTES {
                    writer.write_ahead()?;
                    unwritten_bytes = 0;
                }
            }
            Order::Commit(unit) => {
                writer.commit()?;
                unwritten_bytes = 0;
                if !pass_on(unit) {
                    break;
                }
            }
        }
    }
    Ok(())
}
