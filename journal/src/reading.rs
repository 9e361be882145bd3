//! The jobs that read the store: recovery, and bringing bodies back.

use ipc::Region;
use protocol::controller::{Extent, ToController};
use protocol::ids::{JobNumber, Sequence};
use protocol::stored::{Key, Kind};

use crate::disk::{Disk, activity};
use crate::service::{LAST_WRITE, stored};
use crate::store::{Result, Store};

const RESTORED_BYTES: usize = 24 << 10;

pub fn restore<D: Disk>(
    store: &mut Store<D>,
    job: JobNumber,
    after: Option<Key>,
) -> Result<ToController> {
    let mut last = after.map_or(LAST_WRITE, stored);
    let (mut entries, mut bytes) = (Vec::<(Key, Vec<u8>)>::new(), 0);
    while let Some(next) = store.key_after(Some(last)) {
        activity::step();
        last = next;
        let Some(kind) = Kind::from_number(next.kind) else { continue };
        let (key, mut value) = (Key { kind, id: next.id }, Vec::new());
        if bytes > RESTORED_BYTES || entries.first().is_some_and(|first| first.0.kind != kind) {
            return Ok(ToController::Restored { job, entries, last: false });
        }
        if kind != Kind::Body {
            store.read(next, &mut value)?;
        } else if store.contains(stored(Key { kind: Kind::Message, ..key })) {
            continue;
        }
        bytes += size_of::<Key>() + value.len();
        entries.push((key, value));
    }
    Ok(ToController::Restored { job, entries, last: true })
}

/// Returns the bodies that could not be read. A missing one has been deleted meanwhile.
pub fn load<D: Disk>(
    store: &mut Store<D>,
    arena: &Region,
    extent: Extent,
    bodies: &[(Sequence, u32)],
) -> Vec<Sequence> {
    let (mut offset, mut value, mut unreadable) = (extent.span().0, Vec::new(), Vec::new());
    for &(sequence, bytes) in bodies {
        match store.read(stored(Key::body(sequence)), &mut value) {
            // A message that has become a report keeps only the start of its body.
            Ok(true) if value.len() >= bytes as usize => {
                arena.write(offset, &value[..bytes as usize])
            }
            Ok(_) => unreadable.push(sequence),
            Err(error) => {
                tracing::error!("a message cannot be read, and its get fails with 2101: {error}");
                unreadable.push(sequence);
            }
        }
        offset += bytes as usize;
    }
    unreadable
}
