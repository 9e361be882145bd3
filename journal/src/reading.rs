//! Bringing bodies back from the store.

use ipc::Region;
use protocol::controller::Extent;
use protocol::ids::Sequence;
use protocol::stored::Key;

use crate::disk::Disk;
use crate::service::stored;
use crate::store::Store;

/// Returns the bodies that could not be read. A missing one has been deleted meanwhile.
pub fn load<D: Disk>(
    store: &mut Store<D>,
    arena: &Region,
    extent: Extent,
    bodies: &[(Sequence, u32)],
) -> Vec<Sequence> {
    let (mut offset, mut wanted, mut unreadable) = (extent.span().0, bodies.iter(), Vec::new());
    let keys = bodies.iter().map(|&(sequence, _)| stored(Key::body(sequence)));
    store.read_each(keys, |found| {
        let &(sequence, bytes) = wanted.next().expect("each key is answered once");
        // A message that has become a report keeps only the start of its body.
        match found.map(|value| value?.get(..bytes as usize)) {
            Ok(Some(body)) => arena.write(offset, body),
            Ok(None) => unreadable.push(sequence),
            Err(error) => {
                tracing::error!("a message cannot be read, and its get fails with 2101: {error}");
                unreadable.push(sequence);
            }
        }
        offset += bytes as usize;
    });
    unreadable
}
