//! Local users other than the owner. They reach the socket by a second name outside the closed
//! folder, and the controller decides whether to admit them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use protocol::home::Folder;
use protocol::ids::ConnectionId;
use tracing::warn;

/// An agent ends a link that has not attached within a second, so few can pile up.
const LINKS_PER_TICK: u32 = 16;

/// The links that each user has asked for in this tick.
#[derive(Debug, Default)]
pub struct Pace(BTreeMap<u32, u32>);

impl Pace {
    pub fn allows_link(&mut self, uid: u32) -> bool {
        let links = self.0.entry(uid).or_default();
        *links += 1;
        *links <= LINKS_PER_TICK
    }
}

/// The owner does not depend on it, so a failure is only logged.
pub fn open_door(folder: &Folder) {
    let (socket, door) = (folder.socket(), folder.public_socket());
    let _ = fs::remove_file(&door);
    let opened = fs::set_permissions(&socket, Permissions::from_mode(0o666))
        .and_then(|()| fs::hard_link(&socket, &door));
    if let Err(error) = opened {
        warn!("other local users cannot connect: cannot create {}: {error}", door.display());
    }
}

pub fn remove_sockets(folder: &Folder) {
    for path in [folder.public_socket(), folder.socket()] {
        let _ = fs::remove_file(path);
    }
}

/// A lifeline is taken before its user is admitted. So one user gets at most half of what the
/// others have left of three quarters, and a quarter is always the owner's.
pub fn has_share(uid: u32, held: impl Iterator<Item = ConnectionId>, limit: usize) -> bool {
    let weight = |stranger| if stranger == uid { 2 } else { 1 };
    held.filter_map(ConnectionId::stranger).map(weight).sum::<usize>() < limit * 3 / 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_user_takes_every_lifeline_and_nor_do_all_together() {
        let mut held = vec![ConnectionId([1, 2]); 10];
        let mut take_all = |uid| {
            let before = held.len();
            while has_share(uid, held.iter().copied(), 80) {
                held.push(ConnectionId([3, 4]).of_stranger(uid));
            }
            held.len() - before
        };
        assert_eq!([1, 2, 3].map(&mut take_all), [30, 15, 8]);
        assert_eq!((4..100).map(take_all).sum::<usize>(), 7);
    }
}
