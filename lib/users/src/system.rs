//! The operating system's accounts.

use std::ffi::CString;

use nix::unistd::{Group, Uid, User, getgrouplist};
use protocol::network::Origin;

/// The name and standing of the local user `uid`. One without an account is named by its number.
/// It may block on the name service, though the owner's groups are never looked up.
pub fn local_origin(uid: u32) -> (String, Origin) {
    let uid = Uid::from_raw(uid);
    let is_owner = uid == Uid::effective();
    let account = User::from_uid(uid).ok().flatten();
    let groups = account.as_ref().filter(|_| !is_owner).and_then(groups_of).unwrap_or_default();
    let name = account.map_or_else(|| uid.to_string(), |account| account.name);
    (name, Origin::Local { is_owner, groups })
}

fn groups_of(account: &User) -> Option<Vec<String>> {
    let ids = getgrouplist(&CString::new(account.name.as_str()).ok()?, account.gid).ok()?;
    Some(ids.into_iter().filter_map(|id| Some(Group::from_gid(id).ok()??.name)).collect())
}
