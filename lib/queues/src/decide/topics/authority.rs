//! Who may publish and subscribe.

use mqi::Reason;

use crate::decide::Turn;
use crate::decide::calls::{Caller, ensure};

pub enum ObjectClass {
    Topic,
    Queue,
}

pub struct Authority;

impl Authority {
    pub const PUB: Self = Self;
    pub const SUB: Self = Self;
    pub const RESUME: Self = Self;
    pub const PUT: Self = Self;
}

impl Turn<'_> {
    pub(super) fn authorize_topics(
        &mut self,
        caller: Caller,
        _: ObjectClass,
        _: &str,
        _: Authority,
    ) -> Result<(), Reason> {
        ensure(
            self.state.connection(caller.slot).identity.is_administrator(),
            Reason::NOT_AUTHORIZED,
        )
    }
}
