//! The present users, for a process that checks a password once and then remembers the result.

use std::collections::HashMap;
use std::sync::Arc;

use protocol::home::Folder;

use crate::file::{self, Version};
use crate::format::Entry;
use crate::{Error, User};

/// A user as of one `pairmq user add`. It equals no account of a later one, even with the same
/// password, since each hash has its own salt.
#[derive(Clone, PartialEq, Eq)]
pub struct Account(Arc<Entry>);

impl Account {
    pub fn user(&self) -> &User {
        &self.0.user
    }
}

#[derive(Default)]
pub struct Roster {
    version: Option<Version>,
    accounts: HashMap<String, Account>,
}

impl Roster {
    /// The file is read again only if it has changed.
    pub fn find(&mut self, folder: &Folder, name: &str) -> Result<Option<Account>, Error> {
        let version = file::version(&folder.users());
        if version != self.version {
            let entries = file::load(folder)?.into_iter();
            self.accounts = entries.map(|it| (it.user.name.clone(), Account(it.into()))).collect();
            self.version = version;
        }
        Ok(self.accounts.get(name).cloned())
    }
}
