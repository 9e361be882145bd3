//! The link between a client and an agent. Each holds it, so one sees when the other lets go.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use protocol::controller::{Attachment, Reply};
use protocol::ids::SyncId;

use crate::requests::Request;

pub enum ToAgent {
    Attach { may_create: bool, unanswered: SyncId },
    Request(SyncId, Request),
    Acknowledge(SyncId),
}

pub enum ToClient {
    Attached(Attachment),
    /// With the body that the reply names, or nothing.
    Reply(Reply, Vec<u8>),
}

/// What was sent before a cut can still be read after it, however late.
#[derive(Clone, Default)]
pub struct Link {
    pub to_agent: Rc<RefCell<VecDeque<ToAgent>>>,
    pub to_client: Rc<RefCell<VecDeque<ToClient>>>,
}

impl Link {
    pub fn is_cut(&self) -> bool {
        Rc::strong_count(&self.to_agent) == 1
    }
}
