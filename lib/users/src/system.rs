//! The operating system's accounts.

use std::collections::HashMap;
use std::ffi::CString;

use nix::unistd::{Group, Uid, User, getgrouplist};
use protocol::network::Origin;

/// Here it names the queue manager's owner, so another installation's user and group of that name
/// are passed over.
const OWNER: &str = "mqm";
/// Keeps an applicant within one message to the controller.
const SYSTEM_GROUPS_MAX: usize = 256;

/// The name and standing of the local user `uid`. One without an account is named by its number.
/// It may block on the name service, though the owner's groups are never looked up.
pub fn local_origin(uid: u32) -> (String, Origin) {
    let uid = Uid::from_raw(uid);
    let is_owner = uid == Uid::effective();
    let account = User::from_uid(uid).ok().flatten();
    let groups = account.as_ref().filter(|_| !is_owner).and_then(groups_of).unwrap_or_default();
    let name = account.map(|account| account.name).filter(|name| is_owner || name != OWNER);
    let name = name.unwrap_or_else(|| uid.to_string());
    (name, Origin::Local { is_owner, groups })
}

fn groups_of(account: &User) -> Option<Vec<String>> {
    let ids = getgrouplist(&CString::new(account.name.as_str()).ok()?, account.gid).ok()?;
    let names = ids.into_iter().filter_map(|id| Some(Group::from_gid(id).ok()??.name));
    Some(names.filter(|name| name != OWNER).take(SYSTEM_GROUPS_MAX).collect())
}

/// Each user and one of their groups, from the texts of /etc/passwd and /etc/group.
pub fn memberships<'a>(accounts: &'a str, groups: &'a str) -> Vec<(&'a str, &'a str)> {
    let rows = |text: &'a str| {
        text.lines().filter_map(|line| line.split(':').collect::<Vec<_>>().first_chunk().copied())
    };
    let (mut names, mut pairs) = (HashMap::new(), Vec::new());
    for [group, _, id, members] in rows(groups) {
        names.entry(id).or_insert(group);
        pairs.extend(members.split_terminator(',').map(|user| (user, group)));
    }
    pairs.extend(rows(accounts).filter_map(|[user, _, _, id]| Some((user, *names.get(id)?))));
    pairs.retain(|&(_, group)| group != OWNER);
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_own_mqm_group_makes_no_administrator() {
        let accounts = "ann:x:1000:50::/home/ann:/bin/sh\nbob:x:1001:60::/:/bin/sh\nrubbish\n";
        let groups = "staff:x:50:bob\nmqm:x:60:ann\n";
        assert_eq!(memberships(accounts, groups), [("bob", "staff"), ("ann", "staff")]);
    }
}
