//! Whom a connection acts as.

use serde::{Deserialize, Serialize};

/// As a user it names the queue manager's owner, and as a group the administrators.
pub const OWNER: &str = "mqm";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    user: String,
    groups: Vec<String>,
    is_administrator: bool,
}

impl Identity {
    pub fn new(user: &str, groups: Vec<String>) -> Self {
        Self { user: user.to_owned(), groups, is_administrator: false }
    }

    /// One who has every authority.
    pub fn administrator(user: &str) -> Self {
        Self { user: user.to_owned(), groups: vec![OWNER.to_owned()], is_administrator: true }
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
