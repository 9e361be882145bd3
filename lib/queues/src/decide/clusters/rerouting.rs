//! Choosing again for the messages that are stuck behind a channel.
//!
//! Only visible messages are in a lane, so a batch that is being sent or is in doubt never moves.
//! A message keeps its sequence, and so its order. The journal takes writes in order, so a move is
//! durable before anything that the new channel does with the message.

use std::ops::Bound::{Excluded, Included, Unbounded};

use cluster::Name;
use cluster::workload::{self, Candidate, Health};
use mqi::ChannelName;
use mqsc::ObjectType;
use protocol::controller::{DESCRIPTOR_BYTES, Operation};

use crate::decide::Turn;
use crate::decide::calls::Refusal;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::channel::ChannelStatus;
use crate::state::cluster::{ClusterChange, Sender};
use crate::state::lane::{Lane, Sought, Sweep};
use crate::state::message::Rank;
use crate::state::route::Route;
use crate::{SLICE, State};

const ROUND_US: u64 = 250_000;
/// A group moves in one decision, so a longer one waits for its member.
const GROUP_MESSAGES_MAX: usize = 1_000;
/// With this much unwritten, moving pauses for the journal.
const BACKLOG_BYTES: u64 = 1 << 20;
const PAUSE_US: u64 = 1_000;
/// More than any descriptor takes on the disk.
const STORED_BYTES: u64 = 512;

impl State {
    pub(in crate::decide) fn next_sweep_us(&self) -> Option<u64> {
        let clusters = &self.clusters;
        (clusters.is_involved() && !clusters.lanes.is_empty()).then_some(clusters.sweep.due_us)
    }

    pub(super) fn local_instance(&self, name: Name) -> Option<Slot> {
        let found = self.queues.named(name);
        found.filter(|(_, it)| it.object_type() == ObjectType::LocalQueue).map(|(slot, _)| slot)
    }

    /// The messages that move with the one in `slot`. None for a group that is not all there:
    /// still being put, or partly sent.
    fn movable_unit(&self, lane: Lane, slot: Slot) -> Option<Vec<Slot>> {
        let first = self.message(slot);
        let Some(group) = first.group().filter(|_| lane.moves_groups_whole()) else {
            return Some(vec![slot]);
        };
        let index = &self.queues.slab[first.queue].contents.by_group;
        let members = index.range((group.id, (1, 0), 0)..).take_while(|it| it.0 == group.id);
        let (mut unit, mut expected) = (Vec::new(), Some((1, 0)));
        for (count, &(_, place, slot)) in members.enumerate() {
            let message = self.message(slot);
            if count == GROUP_MESSAGES_MAX {
                return None;
            }
            if Lane::of(message)
                .is_none_or(|it| (it.channel, it.sought) != (lane.channel, lane.sought))
            {
                continue;
            }
            let part = message.group().filter(|_| Some(place) == expected)?;
            expected = match (part.ends_message(), part.ends_group()) {
                (true, true) => None,
                (true, false) => Some((place.0 + 1, 0)),
                (false, _) => {
                    Some((place.0, place.1.checked_add_unsigned(part.data_bytes.max(1))?))
                }
            };
            unit.push(slot);
        }
        expected.is_none().then_some(unit)
    }
}

impl Turn<'_> {
    pub(in crate::decide) fn sender_changed(&mut self, name: ChannelName, status: ChannelStatus) {
        let clusters = &self.state.clusters;
        if status == ChannelStatus::Binding && clusters.advertisers.contains_key(&name) {
            let sender = Sender { started_us: self.now.steady_us, ..self.sender_notes(name) };
            self.record_cluster(ClusterChange::Sender(name, sender));
        }
        let is_trouble = matches!(status, ChannelStatus::Retrying | ChannelStatus::Stopped);
        if is_trouble && clusters.sweep.position.is_none() && !clusters.lanes.is_empty() {
            self.set_sweep(None, 0);
        }
    }

    /// One slice of a round.
    pub(super) fn reroute(&mut self) {
        let state = self.state;
        let position = state.clusters.sweep.position;
        let start = position.map_or(Unbounded, |(lane, _)| Included(lane));
        let mut lanes = state.clusters.lanes.range((start, Unbounded)).map(|(lane, _)| *lane);
        let stuck = (lanes.by_ref().take(SLICE)).find_map(|lane| Some((lane, self.trouble(lane)?)));
        let Some((lane, health)) = stuck else { return self.go_on(lanes.next()) };
        let from = position.filter(|it| it.0 == lane).map_or(Rank::default(), |it| it.1);
        if state.outbox.write_bytes > BACKLOG_BYTES {
            return self.set_sweep(Some((lane, from)), PAUSE_US);
        }
        match self.move_slice(lane, health, from) {
            Ok(Some(rank)) => self.set_sweep(Some((lane, rank)), 0),
            Ok(None) => {
                let later = state.clusters.lanes.range((Excluded(lane), Unbounded));
                self.go_on(later.map(|(lane, _)| *lane).next());
            }
            Err(pause_us) => self.set_sweep(Some((lane, from)), pause_us),
        }
    }

    fn go_on(&mut self, next: Option<Lane>) {
        let pause_us = if next.is_some() { 0 } else { ROUND_US };
        self.set_sweep(next.map(|lane| (lane, Rank::default())), pause_us);
    }

    fn set_sweep(&mut self, position: Option<(Lane, Rank)>, pause_us: u64) {
        let sweep = Sweep { position, due_us: self.now.steady_us + pause_us };
        self.record_cluster(ClusterChange::Sweep(Box::new(sweep)));
    }

    /// If a lane is stuck, what another way has to be better than. None there means any way.
    fn trouble(&self, lane: Lane) -> Option<Option<Health>> {
        let state = self.state;
        let partner = state.advertiser(lane.channel).filter(|it| it.as_present().is_some());
        let is_running = state.sender_status(lane.channel) == ChannelStatus::Running;
        match lane.sought {
            _ if is_running => None,
            // They keep their order, so they do not pass a batch that is in doubt.
            Sought::Member(member) => (partner.is_none_or(|it| it.key.member != member)
                && !state.is_in_doubt(lane.channel))
            .then_some(None),
            _ if partner.is_none() => Some(None),
            _ => Some(self.health(lane.channel)).filter(|&it| it >= Health::Retrying).map(Some),
        }
    }

    /// Returns where the next slice starts if there is more to move, or else how long to pause.
    fn move_slice(
        &mut self,
        lane: Lane,
        health: Option<Health>,
        from: Rank,
    ) -> Result<Option<Rank>, u64> {
        let state = self.state;
        let local = match lane.sought {
            Sought::Queue(name) => state.local_instance(name),
            _ => None,
        };
        let mut candidates = self.options(lane.sought, local).candidates;
        if !lane.moves_groups_whole() {
            // Whatever other traffic does, each slice of fixed messages takes the same route.
            candidates.iter_mut().for_each(|it| it.usage = Default::default());
        }
        // Each choice looks at every candidate, so many of those make for a shorter slice.
        let cost = candidates.len().div_ceil(8).max(1);
        let (mut work, mut moved_here, mut next) = (0, 0, None);
        let (mut writes, mut winners) = (Vec::new(), Vec::new());
        let mut has_room = false;
        for (&rank, &slot) in state.clusters.lanes[&lane].range(from..) {
            if work >= SLICE {
                next = Some(rank);
                break;
            }
            let Some(unit) = state.movable_unit(lane, slot) else {
                work += SLICE / 4;
                continue;
            };
            if local.is_some_and(|queue| !self.takes_all(queue, &unit, moved_here)) {
                candidates.retain(|it| !it.is_local);
            }
            let rules = state.rules(false, self.next_number());
            let is_better =
                |it: &Candidate| !it.is_put_inhibited && health.is_none_or(|now| it.health < now);
            let Some(winner) = workload::choose(&candidates, rules).filter(is_better) else {
                break;
            };
            let is_durable = unit.iter().any(|&it| state.message(it).persistent);
            if is_durable && !std::mem::replace(&mut has_room, true) {
                let bytes = (SLICE + GROUP_MESSAGES_MAX) as u64 * STORED_BYTES;
                self.find_room(bytes).map_err(|it| {
                    if matches!(it, Refusal::Again(_)) { PAUSE_US } else { ROUND_US }
                })?;
            }
            work += cost + unit.len() - 1;
            moved_here += if winner.is_local { unit.len() } else { 0 };
            let local = local.filter(|_| winner.is_local);
            writes
                .extend(unit.into_iter().filter_map(|it| self.move_one(it, lane, &winner, local)));
            // Fixed messages must all take one route, to stay in order.
            if lane.moves_groups_whole() {
                let routes = candidates.iter_mut().filter(|it| it.channel == winner.channel);
                routes.for_each(|it| it.usage = winner.usage);
                winners.retain(|it: &Candidate| it.channel != winner.channel);
                winners.push(winner);
            }
        }
        winners.into_iter().for_each(|it| self.set_usage(it.channel, it.usage));
        self.write_as_one_batch(writes);
        Ok(next)
    }

    /// Whether the local instance can take these, on top of those that this decision has moved.
    fn takes_all(&self, queue: Slot, unit: &[Slot], moved: usize) -> bool {
        let (route, local) = (Route::local(queue), &self.state.queues.slab[queue]);
        local.contents.depth + (moved + unit.len()) as u64 <= local.settings.max_depth
            && unit.iter().map(|&slot| self.state.message(slot)).all(|message| {
                let data_bytes = message.body_bytes - DESCRIPTOR_BYTES;
                Lane::of(message).is_some_and(|lane| !lane.confirms_arrival)
                    && self.check_puttable(&route, data_bytes, message.persistent).is_ok()
            })
    }

    fn move_one(
        &mut self,
        slot: Slot,
        lane: Lane,
        winner: &Candidate,
        local: Option<Slot>,
    ) -> Option<Operation> {
        let mut message = self.state.message(slot).clone();
        let queue = Name::from_field(&message.envelope()?.queue).ok()?;
        let is_fixed = matches!(lane.sought, Sought::Member(_));
        let route = match local {
            Some(instance) => Route::local(instance),
            None => lane.sought.destination(queue, winner, is_fixed).by(message.queue),
        };
        self.address(&mut message, &route);
        message.status = self.arrive(&message);
        let write = message.persistent.then(|| self.store(&message));
        self.record(Change::Message(slot, Some(message)));
        write
    }

    fn write_as_one_batch(&mut self, mut writes: Vec<Operation>) {
        while writes.len() > SLICE {
            self.write_part(writes.drain(..SLICE).collect());
        }
        if !writes.is_empty() {
            self.write(writes, None);
        }
    }
}
