//! `pairmq backup`, `restore` and `verify`: a queue manager's files, seen from outside.

mod archive;
mod draft;
mod inventory;
mod restore;
mod take;
mod verify;

use journal::store;
use protocol::stored::Key;

pub use self::restore::Restore;
pub use self::take::Backup;
pub use self::verify::Verify;

fn in_store(key: Key) -> store::Key {
    store::Key { kind: key.kind as u8, id: key.id }
}
