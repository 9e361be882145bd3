//! Opening and closing queues, by way of aliases and models.

use mqi::{CloseOptions, OpenOptions, QueueManagerName, QueueName, Reason};
use mqsc::ObjectType;
use protocol::controller::{Open, Opened, Reply};
use protocol::ids::HandleId;
use security::{Authority, Identity, ObjectClass};

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use super::routing::Asker;
use crate::creation::{ALTERED, CREATED, stamp};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::handle::Handle;
use crate::state::queue::{Definition, Lifetime, Queue, Settings};
use crate::state::route::Route;

/// An MQHOBJ is a positive 32-bit number, and the highest are the client's to give.
const HANDLE_IDS: u64 = HandleId::FIRST_DEFINITION.0 as u64 - 1;
/// As much of a dynamic queue's name as its pattern may give before the `*`.
const DYNAMIC_PREFIX_BYTES: usize = 32;

impl<'a> Turn<'a> {
    pub(super) fn open(&mut self, caller: Caller, open: Open) -> Handled {
        let (state, options) = (self.state, open.options);
        options.check()?;
        self.check_ending(options.has(OpenOptions::FAIL_IF_QUIESCING))?;
        let open_handles = state.connections.slab[caller.slot].handles;
        ensure(open_handles < state.limits.handles, Reason::HANDLE_NOT_AVAILABLE)?;
        if let Some(handled) = self.open_aliased(caller, &open) {
            return handled;
        }
        let identity = self.acting_for(caller, open.alternate_user.as_deref())?;
        let object = (open.queue, open.queue_manager);
        self.authorize_queue(caller, &identity, object, Authority::to_open(options))?;
        if let Some((_, model)) = state.queues.named(open.queue)
            && model.object_type() == ObjectType::ModelQueue
            && open.queue_manager.is_none_or(|name| state.is_own_name(name))
        {
            return self.open_dynamic(caller, &identity, open, model);
        }
        let asker = Asker::Open(caller, state.with_binding(&open));
        let route = self.resolve(asker, open.queue, open.queue_manager)?;
        self.take_turn(&route);
        let instance = route.instance_settings();
        let (object, queue) = (&state.queues.slab[route.named], &state.queues.slab[route.queue]);
        let wants_local = options.has(OpenOptions::RESOLVE_LOCAL_Q);
        let names = (open.queue, state.resolved_names(&route, wants_local));
        let handle = Handle::new(route, open, &queue.settings);
        let rivals =
            if handle.exclusive { queue.users.inputs } else { queue.users.exclusive_inputs };
        ensure(!options.is_input() || rivals == 0, Reason::OBJECT_IN_USE)?;
        let reply =
            self.add_handle(caller, handle, names, instance.as_ref().unwrap_or(&object.settings));
        self.answer(caller, reply);
        Ok(())
    }

    fn open_dynamic(
        &mut self,
        caller: Caller,
        creator: &Identity,
        open: Open,
        model: &Queue,
    ) -> Handled {
        let queues = &self.state.queues;
        let id = self.next_number();
        let name = match open.dynamic_name.strip_suffix('*') {
            Some(prefix) if prefix.len() <= DYNAMIC_PREFIX_BYTES => {
                format!("{prefix}{id:016X}").parse()
            }
            _ => open.dynamic_name.parse(),
        };
        let name: QueueName = name.map_err(|_| Reason::DYNAMIC_Q_NAME_ERROR)?;
        ensure(queues.named(name).is_none(), Reason::OBJECT_ALREADY_EXISTS)?;
        ensure(queues.has_room(), Reason::RESOURCE_PROBLEM)?;
        let mut attributes = model.definition.attributes.dynamic_queue();
        stamp(&mut attributes, CREATED, self.now.unix_ms);
        stamp(&mut attributes, ALTERED, self.now.unix_ms);
        let settings = Settings::of(&attributes);
        if settings.lifetime != Lifetime::Temporary {
            self.find_room(0)?;
        }
        let slot = queues.slab.free_slot();
        let saved = self.save_queue(slot, Definition { id, name, attributes, deleted: false });
        let handle =
            Handle { is_creator: true, ..Handle::new(Route::local(slot), open, &settings) };
        let reply = self.add_handle(caller, handle, (name, (name, None)), &settings);
        let owned = saved
            .as_ref()
            .and_then(|_| self.grant_ownership(creator, ObjectClass::Queue, name.as_str()));
        self.answer_when_durable(caller, saved.into_iter().chain(owned), reply);
        Ok(())
    }

    fn add_handle(
        &mut self,
        caller: Caller,
        handle: Handle,
        (name, (resolved, resolved_manager)): (QueueName, (QueueName, Option<QueueManagerName>)),
        named: &Settings,
    ) -> Reply {
        let id = self.new_handle_id(caller);
        if handle.options.has(OpenOptions::OUTPUT)
            && self.state.queues.slab.get(handle.queue).is_some()
        {
            self.expect_commands(handle.queue);
        }
        let reads_ahead = match named.read_ahead {
            None => false,
            Some(by_default) => {
                handle.options.has(OpenOptions::READ_AHEAD)
                    || (by_default && !handle.options.has(OpenOptions::NO_READ_AHEAD))
            }
        };
        let (reads_ahead, is_new) = (reads_ahead && handle.selector.is_none(), handle.is_creator);
        self.record(Change::Handle(caller.slot, id, Some(handle)));
        let (puts_async, puts_persistent) = (named.default_async, named.default_persistent);
        Reply::Opened(Opened {
            handle: id,
            name,
            resolved,
            resolved_manager,
            puts_async,
            reads_ahead,
            puts_persistent,
            is_new,
        })
    }

    /// The number that a reconnected client asks for. Otherwise it goes by the request's, so that a
    /// closed handle's number is not soon used again.
    pub(super) fn new_handle_id(&mut self, caller: Caller) -> HandleId {
        let wanted = self.reopened.pop().filter(|&id| id < HandleId::MANAGER);
        let numbered = (caller.sync.0..)
            .filter_map(|number| u32::try_from(number % HANDLE_IDS + 1).ok().map(HandleId));
        (wanted.into_iter().chain(numbered))
            .filter(|&id| !self.state.topics.handles.contains_key(&(caller.slot, id)))
            .find(|&id| !self.state.handles.contains_key(&(caller.slot, id)))
            .expect("MAXHANDS is below the number of ids")
    }

    pub(super) fn close(&mut self, caller: Caller, id: HandleId, options: CloseOptions) -> Handled {
        options.check()?;
        if let Some(handled) = self.close_in_topics(caller, id, options) {
            return handled;
        }
        let handle = self.any_handle(caller, id)?;
        let is_for_subscription = options.has(CloseOptions::KEEP_SUB | CloseOptions::REMOVE_SUB);
        ensure(!is_for_subscription, Reason::OPTION_NOT_VALID_FOR_TYPE)?;
        let queue = &self.state.queues.slab[handle.named];
        let mut deletion = Vec::new();
        if options.has(CloseOptions::DELETE | CloseOptions::DELETE_PURGE)
            && !queue.definition.deleted
        {
            match queue.settings.lifetime {
                Lifetime::Temporary if handle.is_creator => {}
                Lifetime::Permanent => {
                    let name = queue.definition.name.as_str();
                    if !handle.is_creator {
                        self.authorize(caller, ObjectClass::Queue, name, Authority::DLT)?;
                    }
                    let may_go =
                        queue.contents.depth == 0 || options.has(CloseOptions::DELETE_PURGE);
                    ensure(may_go && queue.contents.uncommitted == 0, Reason::Q_NOT_EMPTY)?;
                    deletion = self.forget_grants(ObjectClass::Queue, name);
                    deletion.extend(self.remove_queue(handle.named));
                }
                _ => return Err(Reason::OPTION_NOT_VALID_FOR_TYPE.into()),
            }
        }
        self.close_handle(caller.slot, id);
        self.answer_when_durable(caller, deletion, Reply::Done);
        Ok(())
    }

    pub(super) fn close_handle(&mut self, connection: Slot, id: HandleId) {
        let handle = &self.state.handles[&(connection, id)];
        self.withdraw_signal((connection, id));
        self.release_lock((connection, id));
        let queue = &self.state.queues.slab[handle.queue];
        if handle.is_creator && queue.settings.lifetime == Lifetime::Temporary {
            self.remove_queue(handle.queue);
        }
        self.record(Change::Handle(connection, id, None));
    }

    /// A handle whose queue is still there.
    pub(super) fn handle(&self, caller: Caller, id: HandleId) -> Result<&'a Handle, Reason> {
        let handle = self.any_handle(caller, id)?;
        ensure(!self.state.queues.slab[handle.queue].definition.deleted, Reason::Q_DELETED)?;
        Ok(handle)
    }

    pub(super) fn any_handle(&self, caller: Caller, id: HandleId) -> Result<&'a Handle, Reason> {
        self.state.handles.get(&(caller.slot, id)).ok_or(Reason::HOBJ_ERROR)
    }
}
