//! Opening and closing queues.

use mqi::{OpenOptions, QueueName, Reason};
use protocol::controller::Reply;
use protocol::ids::HandleId;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::Handle;

/// An MQHOBJ is a positive 32-bit number.
const HANDLE_IDS: u64 = i32::MAX as u64;

impl<'a> Turn<'a> {
    pub(super) fn open(
        &mut self,
        caller: Caller,
        name: QueueName,
        options: OpenOptions,
    ) -> Handled {
        let state = self.state;
        options.check()?;
        self.check_ending(options.has(OpenOptions::FAIL_IF_QUIESCING))?;
        let (slot, queue) = state.queues.named(name).ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
        let open_handles = state.connections.slab[caller.slot].handles;
        ensure(open_handles < state.limits.handles, Reason::HANDLE_NOT_AVAILABLE)?;
        let exclusive = options.has(OpenOptions::INPUT_EXCLUSIVE)
            || (options.has(OpenOptions::INPUT_AS_Q_DEF) && queue.settings.default_exclusive)
            || (options.is_input() && !queue.settings.shareable);
        let rivals = if exclusive { queue.users.inputs } else { queue.users.exclusive_inputs };
        ensure(!options.is_input() || rivals == 0, Reason::OBJECT_IN_USE)?;

        // Numbered after the request, so that a closed handle's number is not soon used again.
        let id = (caller.sync.0..)
            .filter_map(|number| u32::try_from(number % HANDLE_IDS + 1).ok().map(HandleId))
            .find(|&id| !state.handles.contains_key(&(caller.slot, id)))
            .ok_or(Reason::HANDLE_NOT_AVAILABLE)?;
        let handle = Handle { queue: slot, options, exclusive, cursor: None };
        self.record(Change::Handle(caller.slot, id, Some(handle)));
        self.answer(caller, Reply::Opened(id));
        Ok(())
    }

    pub(super) fn close(&mut self, caller: Caller, id: HandleId) -> Handled {
        self.handle(caller, id)?;
        self.close_handle(caller.slot, id);
        self.answer(caller, Reply::Done);
        Ok(())
    }

    pub(super) fn close_handle(&mut self, connection: Slot, id: HandleId) {
        let handle = &self.state.handles[&(connection, id)];
        self.cancel_signal((connection, id));
        if handle.options.is_input() {
            self.pass_signal_on(handle.queue);
        }
        self.record(Change::Handle(connection, id, None));
    }

    pub(super) fn handle(&self, caller: Caller, id: HandleId) -> Result<&'a Handle, Reason> {
        self.state.handles.get(&(caller.slot, id)).ok_or(Reason::HOBJ_ERROR)
    }
}
