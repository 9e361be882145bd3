//! A dump that takes the messages off the queue.
//!
//! A unit of work is committed in the file, and then in the queue manager. Two connections take
//! turns, so that one gets the next unit meanwhile. The commits stay in order, and stop at a failure.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use client::{Connection, GetOptions, OpenOptions};
use nix::unistd::geteuid;
use process::fault;

use crate::clerk::Clerk;
use crate::dump::vacant;
use crate::note::Note;
use crate::open_queue::OpenQueue;
use crate::party::Party;
use crate::scribe::Scribe;
use crate::{Dump, Dumped, Error, Event, UNIT_BYTES, Writer, unit_messages};

/// Enough for the gets to go on through a commit of the file. The two units limit their bytes.
const BATCHES_WAITING: usize = 32;

impl Dump<'_> {
    pub(crate) fn remove_all(
        &self,
        first: &mut Connection,
        second: Option<&mut Connection>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Dumped, Error> {
        let access = OpenOptions::INPUT_AS_Q_DEF | OpenOptions::NO_READ_AHEAD;
        let open = OpenQueue::new(first, self.queue, access)?;
        let (mut parties, earlier) =
            Party::gather(open, second, b"REMOVE  ", &[self.queue.as_bytes()])?;
        let first = &mut parties[0];
        let mut note = match earlier.filter(|note| can_resume(note, tell)) {
            Some(note) => {
                self.check_own(first.open.connection, &unfinished(&note.path)).map(|()| note)?
            }
            None => {
                let path = self.new_path(first.open.connection)?;
                vacant(unfinished(&path))?;
                Note { path, ..Note::default() }
            }
        };
        first.commit(Some(note.clone()))?;
        let draft = unfinished(&note.path);
        let mut writer = Writer::open(&draft)?;
        // The messages of any later rows were backed out, and so are on the queue.
        writer.truncate(note.messages)?;
        first.open.expect(note.messages, tell);
        let taken = take_turns(&mut parties, writer, &mut note, tell);
        tell(Event::Moved(note.messages));
        taken?;
        self.name(&draft, &note.path)?;
        fault::point("dump.named");
        parties[0].commit(None)?;
        Ok(Dumped { path: note.path, messages: note.messages })
    }

    /// Others may write notes, and must not be able to have the messages moved to a file of theirs.
    fn check_own(&self, connection: &Connection, draft: &Path) -> Result<(), Error> {
        let file = draft.symlink_metadata().map_err(Error::of_file(draft))?;
        let start =
            format!("{}-{}-", connection.queue_manager_name(), self.queue).replace('/', "&");
        let name = draft.file_name().unwrap_or_default().to_string_lossy();
        if file.is_file() && file.uid() == geteuid().as_raw() && name.starts_with(&start) {
            return Ok(());
        }
        let cause =
            "an interrupted dump is noted as using it, but it is not your own dump of this queue";
        Err(Error::of_file(draft)(cause))
    }
}

/// Moves messages until the queue is empty. `note` follows what is committed.
fn take_turns(
    parties: &mut [Party],
    writer: Writer,
    note: &mut Note,
    tell: &mut dyn FnMut(Event),
) -> Result<(), Error> {
    let (most, mut messages) = (unit_messages(parties[0].open.connection), note.messages);
    let settle = |(party, messages): &mut (&mut Party, u64)| {
        fault::point("dump.written");
        party.commit(Some(Note { messages: *messages, ..note.clone() }))?;
        fault::point("dump.committed");
        note.messages = *messages;
        Ok(())
    };
    let mut unused = parties.iter_mut();
    Clerk::run(settle, |clerk| {
        Scribe::run(writer, BATCHES_WAITING, clerk, |scribe| {
            loop {
                let party = match unused.next() {
                    Some(party) => party,
                    None => clerk.settled().inspect(|&(_, moved)| tell(Event::Moved(moved)))?.0,
                };
                match take_unit(&mut party.open, most, scribe, tell)? {
                    0 => return Ok(()),
                    taken => messages += taken as u64,
                }
                scribe.commit((party, messages))?;
            }
        })
    })
}

fn take_unit<Unit: Send>(
    source: &mut OpenQueue,
    most: usize,
    scribe: &Scribe<Unit>,
    tell: &mut dyn FnMut(Event),
) -> Result<usize, Error> {
    let (mut taken, mut bytes) = (0, 0);
    while taken < most
        && bytes < UNIT_BYTES
        && let Some(rows) = source.next(GetOptions::SYNCPOINT, most - taken, tell)?
    {
        taken += rows.len();
        bytes += rows.iter().map(|row| row.data.len()).sum::<usize>();
        scribe.write(rows)?;
    }
    Ok(taken)
}

fn unfinished(path: &Path) -> PathBuf {
    path.with_added_extension("unfinished")
}

/// Says what became of the removal that left this note.
fn can_resume(Note { messages, path, .. }: &Note, tell: &mut dyn FnMut(Event)) -> bool {
    let draft = unfinished(path);
    let (is_there, shown) = (draft.exists(), draft.display());
    tell(Event::Remark(&match () {
        () if is_there => format!("Resuming after the {messages} messages already in {shown}."),
        () if path.exists() => {
            format!("An earlier dump moved {messages} messages to {}.", path.display())
        }
        () => format!("{shown} is not here. Only its first {messages} rows have left the queue."),
    }));
    is_there
}
