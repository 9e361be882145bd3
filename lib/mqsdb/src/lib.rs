//! Messages in `.mqsdb` files, which are SQLite databases of one table. `docs/mqsdb.md` has the
//! format, and why a dump or a load that is killed neither loses nor doubles a message.

mod clerk;
mod columns;
mod dump;
mod error;
pub mod json;
mod load;
mod note;
mod open_queue;
mod party;
mod putter;
mod reader;
mod removal;
mod scribe;
mod writer;

use client::{Attribute, Connection, MessageDescriptor, Open, OpenOptions};

pub use columns::{Field, fields};
pub use dump::{Dump, Dumped, file_name};
pub use error::Error;
pub use load::Load;
pub use reader::Reader;
pub use writer::Writer;

/// A message, with its properties in an MQRFH2 at the start of its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub descriptor: MessageDescriptor,
    pub data: Vec<u8>,
}

/// What a dump or a load tells as it goes.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// About this many messages are to be moved in all.
    Expecting(u64),
    /// This many have been. For a load or a removal, they are committed.
    Moved(u64),
    /// Something that the operator should know.
    Remark(&'a str),
}

/// A unit of work ends once it holds this much data.
const UNIT_BYTES: usize = 8 << 20;

/// The messages in a unit of work. MAXUMSGS must leave room for a report of each, and the note.
fn unit_messages(connection: &mut Connection) -> usize {
    const USUAL: usize = 4096;
    let manager = Open::queue_manager(OpenOptions::INQUIRE);
    let limit = inquire(connection, &manager, libmqm_sys::MQIA_MAX_UNCOMMITTED_MSGS);
    limit.map_or(USUAL, |limit| (limit.saturating_sub(2) / 2).clamp(1, USUAL))
}

/// None if the object has no such number, or the user may not see it.
fn inquire(connection: &mut Connection, object: &Open, selector: i32) -> Option<usize> {
    let object = connection.open_with(object).ok()?.queue;
    let values = connection.inquire(object, &[selector]);
    connection.close(object).ok()?;
    match values.ok()?[..] {
        [Attribute::Integer(number)] => number.try_into().ok(),
        _ => None,
    }
}
