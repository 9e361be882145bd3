//! Keeping the controller told of who is in which group.

use std::fs;
use std::path::Path;

use nix::unistd::Uid;
use protocol::home::Folder;
use protocol::network::Directory;

use crate::file::{self, Version};
use crate::system::{local_origin, memberships};

const ACCOUNTS: &str = "/etc/passwd";
const GROUPS: &str = "/etc/group";
/// Keeps a directory within one message to the controller.
const BYTES_MAX: usize = 60 * 1024;
/// What a name takes in a message besides its own bytes, at most.
const NAME_OVERHEAD_BYTES: usize = 16;

/// A new one has seen nothing yet.
#[derive(Default)]
pub struct DirectoryWatch(Option<[Option<Version>; 3]>);

impl DirectoryWatch {
    /// The directory, and what is wrong with it, unless its files are as they were last time.
    pub fn news(&mut self, folder: &Folder, now_us: u64) -> Option<(Directory, Option<String>)> {
        let versions = [&folder.users(), Path::new(ACCOUNTS), Path::new(GROUPS)].map(file::version);
        (self.0.replace(versions) != Some(versions)).then(|| read(folder, now_us))
    }
}

fn read(folder: &Folder, read_us: u64) -> (Directory, Option<String>) {
    let (users, mut trouble) = match crate::list(folder) {
        Ok(users) => (users, None),
        Err(error) => (Vec::new(), Some(format!("no password can be checked: {error}"))),
    };
    let [accounts, groups] =
        [ACCOUNTS, GROUPS].map(|it| fs::read_to_string(it).unwrap_or_default());
    let (owner, _) = local_origin(Uid::effective().as_raw());

    let own = users.iter().flat_map(|user| {
        user.groups.iter().map(|group| (user.name.as_str(), Some(group.as_str())))
    });
    let long = (users.iter().map(|user| user.name.as_str()))
        .filter(|name| name.len() >= Directory::STAMP_BYTES);
    let system = memberships(&accounts, &groups).into_iter();
    let all = [(owner.as_str(), None)]
        .into_iter()
        .chain(own)
        .chain(long.map(|name| (name, None)))
        .chain(system.map(|(user, group)| (user, Some(group))));

    let (mut directory, mut bytes) = (Directory::default(), 0);
    for (user, group) in all {
        let added =
            group.into_iter().chain((!directory.members.contains_key(user)).then_some(user));
        bytes += added.map(|name| name.len() + NAME_OVERHEAD_BYTES).sum::<usize>();
        if bytes > BYTES_MAX {
            trouble = Some(format!(
                "there are too many users: from {user:?} on, one that is only named has no groups"
            ));
            break;
        }
        directory.members.entry(user.to_owned()).or_default().extend(group.map(str::to_owned));
    }
    (Directory { read_us, owner, ..directory }, trouble)
}
