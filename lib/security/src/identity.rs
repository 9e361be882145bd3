//! Whom a connection acts as.

use protocol::network::Directory;
use serde::{Deserialize, Serialize};

/// As a user it names the queue manager's owner, and as a group the administrators.
pub const OWNER: &str = "mqm";
/// The group that every user is in.
pub const EVERYONE: &str = "nobody";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    user: String,
    groups: Vec<String>,
    is_administrator: bool,
}

impl Identity {
    /// One who has every authority.
    pub fn administrator(user: &str) -> Self {
        Self { user: user.to_owned(), groups: vec![OWNER.to_owned()], is_administrator: true }
    }

    /// The user of this name, in `groups` and in those that the directory knows of.
    pub fn named(directory: &Directory, user: &str, groups: &[String]) -> Self {
        let known = directory.members.get(user).map_or(&[][..], Vec::as_slice);
        let mut groups = [groups, known].concat();
        groups.sort();
        groups.dedup();
        let is_owner = user == OWNER || (!user.is_empty() && user == directory.owner);
        if is_owner || groups.iter().any(|group| group == OWNER) {
            return Self::administrator(user);
        }
        Self { user: user.to_owned(), groups, is_administrator: false }
    }

    /// The user that an MQMD or MQOD names, in a field that may have cut the name short. A start
    /// that several users share names none of them.
    pub fn stamped(directory: &Directory, stamp: &str) -> Self {
        let names = directory.members.range(stamp.to_owned()..).map(|(name, _)| name.as_str());
        let mut names = names.take_while(|name| name.starts_with(stamp));
        let user = match (names.next(), names.next()) {
            _ if stamp.len() != Directory::STAMP_BYTES => stamp,
            (only, None) => only.unwrap_or(stamp),
            _ => "",
        };
        Self::named(directory, user, &[])
    }

    /// Whether its name, once stamped in an MQMD, would pass for someone else's.
    pub(crate) fn passes_for_another(&self, directory: &Directory) -> bool {
        let stamp = self.user.get(..Directory::STAMP_BYTES).unwrap_or(&self.user);
        let taken_for = Self::stamped(directory, stamp);
        self.user.contains(|it: char| it.is_whitespace() || it.is_control())
            || (!self.is_administrator && taken_for.is_administrator)
    }

    /// The name that is shown, and stamped in message descriptors.
    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    pub fn is_administrator(&self) -> bool {
        self.is_administrator
    }
}
