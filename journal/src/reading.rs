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
