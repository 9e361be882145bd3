//! Who may publish and subscribe.

use mqi::Reason;
use security::{Authority, Identity, ObjectClass};

use super::tree::Lineage;
use crate::decide::Turn;
use crate::decide::calls::Caller;

impl Turn<'_> {
    /// As in IBM MQ, authority on any object above a topic holds for it.
    pub(super) fn authorize_topic(
        &mut self,
        caller: Caller,
        identity: &Identity,
        lineage: &Lineage,
        needed: Authority,
    ) -> Result<(), Reason> {
        let grants = self.state.grants();
        if lineage.names().any(|it| grants.check(identity, ObjectClass::Topic, it, needed).is_ok())
        {
            return Ok(());
        }
        self.authorize_as(caller, identity, ObjectClass::Topic, lineage.nearest(), needed)
    }
}
