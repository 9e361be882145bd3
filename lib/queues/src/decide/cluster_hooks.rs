//! Where name resolution asks the cluster.

use mqi::{QueueManagerName, QueueName};

use super::Turn;
use super::calls::Refusal;
use super::routing::Asker;
use crate::slab::Slot;
use crate::state::route::Route;

impl Turn<'_> {
    /// The way to an instance of `queue` elsewhere. None leaves it to the `local` object, if any.
    pub(super) fn cluster_queue(
        &mut self,
        _asker: Asker,
        _queue: QueueName,
        _local: Option<Slot>,
    ) -> Result<Option<Route>, Refusal> {
        Ok(None)
    }

    /// The way to a queue manager that has no alias or transmission queue here.
    pub(super) fn cluster_manager(
        &mut self,
        _asker: Asker,
        _queue: QueueName,
        _queue_manager: QueueManagerName,
    ) -> Result<Option<Route>, Refusal> {
        Ok(None)
    }
}
