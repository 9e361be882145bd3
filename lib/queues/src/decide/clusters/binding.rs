//! How long a choice lasts: for the handle, for one put, or for a group.

use std::sync::Arc;

use mqi::OpenOptions;
use protocol::controller::{Open, Put};
use protocol::message::Group;

use crate::State;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Refusal};
use crate::decide::routing::Asker;
use crate::slab::Slot;
use crate::state::cluster::{BoundGroup, ClusterChange};
use crate::state::handle::Handle;
use crate::state::route::{Choice, Route};

pub(super) const BINDINGS: OpenOptions = OpenOptions(
    OpenOptions::BIND_ON_OPEN.0 | OpenOptions::BIND_NOT_FIXED.0 | OpenOptions::BIND_ON_GROUP.0,
);

/// The groups that one connection, or all receivers together, can be putting at a time.
const GROUPS_MAX: usize = 64;
/// No connection has this slot.
const RECEIVERS: Slot = Slot::MAX;

impl State {
    /// Whose notes hold a caller's groups. A receiver's outlast it, since its successor gets the
    /// rest of them.
    fn group_keeper(&self, caller: Caller) -> Slot {
        if self.inbound_channel(caller.slot).is_some() { RECEIVERS } else { caller.slot }
    }
    /// An open's options, with the DEFBIND of the local object that it names, if it has no binding
    /// of its own. Without such an object the chosen instance decides.
    pub(in crate::decide) fn with_binding(&self, open: &Open) -> OpenOptions {
        let first = open.queue_manager.filter(|&it| !self.is_own_name(it));
        let named = self.queues.named(first.map_or(open.queue, Into::into));
        let default = named.and_then(|(_, queue)| queue.definition.attributes.get("DEFBIND"));
        match default.filter(|_| !open.options.has(BINDINGS)) {
            None => open.options,
            Some(mqsc::ValueRef::Text("OPEN")) => open.options | OpenOptions::BIND_ON_OPEN,
            Some(_) => open.options | OpenOptions::BIND_NOT_FIXED,
        }
    }
}

impl Turn<'_> {
    /// Where a handle's next message goes.
    pub(in crate::decide) fn handle_route(
        &mut self,
        caller: Caller,
        handle: &Handle,
    ) -> Result<Route, Refusal> {
        match handle.unbound.as_deref() {
            Some(&(queue, manager)) => self.resolve(Asker::Put1(caller), queue, manager),
            None => Ok(handle.route()),
        }
    }

    /// Sends a group's or a segmented message's later parts the way of the first.
    pub(in crate::decide) fn follow_group(&self, caller: Caller, put: &Put, route: Route) -> Route {
        let state = self.state;
        let Some((choice, group)) = unbound_group(put, &route) else { return route };
        let groups = state
            .clusters
            .callers
            .get(&state.group_keeper(caller))
            .into_iter()
            .flat_map(|it| &it.groups);
        let is_next_use = |it: &BoundGroup| it.has_begun && it.has_ended && is_first(group);
        let bound = groups.into_iter().find(|it| it.is(choice, group) && !is_next_use(it));
        let Some(BoundGroup { remote, .. }) = bound else { return route };
        let queue = match remote {
            Some(_) => state.cluster_transmission_queue().ok(),
            None => state.local_instance(choice.name),
        };
        let Some(queue) = queue else { return route };
        let named = if route.named == route.queue { queue } else { route.named };
        let choice = Some(Choice { turn: None, ..choice });
        Route { named, queue, remote: remote.as_ref().map(Arc::clone), choice }
    }

    /// The put is going ahead.
    pub(in crate::decide) fn use_route(&mut self, caller: Caller, put: &Put, route: &Route) {
        self.take_turn(route);
        let Some((choice, group)) = unbound_group(put, route) else { return };
        let has_ended = group.ends_group() && group.ends_message();
        let keeper = self.state.group_keeper(caller);
        let mut notes = self.state.clusters.callers.get(&keeper).cloned().unwrap_or_default();
        let has_begun =
            is_first(group) || notes.groups.iter().any(|it| it.is(choice, group) && it.has_begun);
        let bound = BoundGroup {
            has_begun,
            id: group.id,
            queue: choice.name,
            remote: route.remote.clone(),
            has_ended,
        };
        if notes.groups.last() == Some(&bound) {
            return;
        }
        // An ended group is kept too, since its last put may be backed out and made again.
        let are_settled = has_ended && keeper != RECEIVERS && !self.has_unit(caller);
        let is_over = |it: &BoundGroup| are_settled && it.has_begun && it.has_ended;
        notes.groups.retain(|it| !(it.is(choice, group) || is_over(it)));
        if notes.groups.len() == GROUPS_MAX {
            notes.groups.remove(notes.groups.iter().position(|it| it.has_ended).unwrap_or(0));
        }
        notes.groups.push(bound);
        self.record_cluster(ClusterChange::Caller(keeper, Box::new(notes)));
    }
}

fn is_first(group: &Group) -> bool {
    (group.number, group.offset) == (1, 0)
}

fn unbound_group<'p>(put: &'p Put, route: &Route) -> Option<(Choice, &'p Group)> {
    Some((route.choice.filter(|it| !it.is_fixed)?, put.extras.as_ref()?.group.as_ref()?))
}

impl BoundGroup {
    fn is(&self, choice: Choice, group: &Group) -> bool {
        (self.id, self.queue) == (group.id, choice.name)
    }
}
