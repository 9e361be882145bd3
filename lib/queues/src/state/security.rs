//! What admissions and authority checks go by, besides the rules and records among the objects.

use std::sync::Arc;

use mqsc::{Attributes, Namespace};
use protocol::network::Directory;
use security::{Authentication, ChannelRules, Gate, Grants, Table};
use serde::{Deserialize, Serialize};

use super::State;
use super::object::Objects;

/// It lasts for the incarnation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Security {
    pub authentication: Authentication,
    pub directory: Arc<Directory>,
    /// What agents seal the context of messages with.
    pub secret: Option<[u8; 32]>,
}

/// The objects of one namespace.
#[derive(Clone, Copy)]
pub struct Records<'a>(&'a Objects, Namespace);

impl<'a> Table<'a> for Records<'a> {
    fn after(self, key: &str) -> impl Iterator<Item = (&'a str, &'a Attributes)> + use<'a> {
        self.0.after(self.1, Some(key))
    }

    fn get(self, key: &str) -> Option<&'a Attributes> {
        self.0.get(self.1, key)
    }
}

impl State {
    pub(crate) fn grants(&self) -> Grants<Records<'_>> {
        Grants(Records(&self.objects, Namespace::AuthorityRecord))
    }

    pub(crate) fn channel_rules(&self) -> ChannelRules<Records<'_>> {
        ChannelRules(Records(&self.objects, Namespace::ChannelRule))
    }

    pub(crate) fn gate(&self) -> Gate<'_, Records<'_>> {
        let is_off =
            self.manager.as_ref().is_some_and(|it| it.attributes.text("CHLAUTH") == "DISABLED");
        Gate {
            rules: (!is_off).then(|| self.channel_rules()),
            grants: self.grants(),
            authentication: &self.security.authentication,
            directory: &self.security.directory,
            warnings: Vec::new(),
        }
    }
}
