//! Trigger messages, under IBM MQ's conditions.
//!
//! Each decision ends with a look at its own records, so a message triggers however it arrives,
//! and its trigger is as certain and as single as the arrival. What merely makes the waiting
//! messages worth a trigger, such as a close, leaves a note that a chore follows up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use libmqm_sys as mq;
use mqi::{Attribute, Id, Text};
use mqsc::{Attributes, Namespace, ObjectType, Value};
use protocol::controller::{DESCRIPTOR_BYTES, Place};
use protocol::ids::Sequence;
use protocol::message::Extras;
use protocol::trigger::{Trigger, TriggerData};

use super::Turn;
use crate::State;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::manager::number;
use crate::state::message::{Message, NEVER, Status};
use crate::state::queue::{Definition, Queue, Settings};
use crate::state::trigger::{Mark, Note, TriggerType, Triggering};

/// What a message was or becomes, as far as triggering goes.
#[derive(Clone, Copy)]
struct Standing {
    queue: Slot,
    priority: u8,
    status: Status,
}

impl From<&Message> for Standing {
    fn from(message: &Message) -> Self {
        Self { queue: message.queue, priority: message.queued_priority, status: message.status }
    }
}

impl Turn<'_> {
    pub(super) fn follow_triggers(&mut self) {
        if self.state.triggers.served.is_empty() {
            return;
        }
        let (state, mut counts, mut fired) = (self.state, BTreeMap::new(), BTreeSet::new());
        let standing = |slot| state.messages.slab.get(slot).map(|it| Standing::from(&it.message));
        for index in 0..self.decision.records.len() {
            let (old, new) = match self.decision.records[index].0 {
                Change::Message(slot, ref new) => {
                    (standing(slot), new.as_ref().map(Standing::from))
                }
                Change::MessageState(slot, status, ..) => {
                    (standing(slot), standing(slot).map(|old| Standing { status, ..old }))
                }
                Change::Handle(connection, id, ref new) => {
                    let (old, new) = (state.handles.get(&(connection, id)), new.as_ref());
                    if let (None, Some(handle)) | (Some(handle), None) = (old, new)
                        && handle.options.is_input()
                    {
                        self.input_changed(handle.queue, new.is_some());
                    }
                    continue;
                }
                _ => continue,
            };
            let Some((new, how)) = new.and_then(|new| Some((new, state.triggering_of(new)?)))
            else {
                continue;
            };
            if old.is_some_and(|old| old.queue == new.queue && state.triggering_of(old).is_some()) {
                continue;
            }
            let contents = &state.queues.slab[new.queue].contents;
            let count = counts.entry(new.queue).or_insert_with(|| how.count(contents));
            *count += 1;
            let is_due = match how.kind {
                // A backout brings no new message.
                TriggerType::Every => !old.is_some_and(|it| matches!(it.status, Status::GotBy(_))),
                _ if fired.contains(&new.queue) => false,
                TriggerType::First => *count == 1 || self.has_interval_passed(new.queue),
                TriggerType::Depth => *count >= how.depth,
            };
            let unit = matches!(new.status, Status::PutBy(_)).then_some(new.status);
            if is_due && self.trigger(new.queue, unit) {
                fired.insert(new.queue);
            }
        }
    }

    fn input_changed(&mut self, slot: Slot, is_opened: bool) {
        let Some(queue) = self.state.queues.slab.get(slot) else { return };
        if is_opened && queue.users.inputs == 0 {
            self.review_served(slot);
        } else if !is_opened && queue.triggering().is_some_and(|it| it.kind != TriggerType::Every) {
            self.note(Note::Review, slot);
        }
    }

    /// For an ALTER or MQSET, which may remove what stood in a trigger's way.
    pub(super) fn trigger_settings_change(&mut self, slot: Slot, new: &Settings) {
        let Some(Queue { settings: old, .. }) = self.state.queues.slab.get(slot) else { return };
        let may_be_got_again = old.get_inhibited && !new.get_inhibited;
        if new.triggering.is_some() && (new.triggering != old.triggering || may_be_got_again) {
            self.note(Note::Review, slot);
        }
        if may_be_got_again || (old.put_inhibited && !new.put_inhibited) {
            self.review_served(slot);
        }
    }

    fn review_served(&mut self, slot: Slot) {
        let name = self.state.queues.slab[slot].definition.name;
        if self.state.triggers.first_served_by(name, 0).is_some() {
            self.note(Note::ReviewServed, slot);
        }
    }

    fn note(&mut self, note: Note, queue: Slot) {
        let mark = Mark { number: self.next_number(), steady_us: self.now.steady_us, next: 0 };
        self.record(Change::TriggerNote((note, queue), Some(mark)));
    }

    /// Looks at the one queue that a note is about, or at the next of those that it serves.
    pub(super) fn review_triggers(&mut self, (note, slot): (Note, Slot)) {
        let (triggers, queues) = (&self.state.triggers, &self.state.queues.slab);
        let mark = triggers.notes[&(note, slot)];
        let (reviewed, rest) = if note == Note::Review {
            (Some(slot), None)
        } else {
            let served = triggers.first_served_by(queues[slot].definition.name, mark.next);
            (served, served.map(|served| Mark { next: served + 1, ..mark }))
        };
        self.record(Change::TriggerNote((note, slot), rest));
        let Some(slot) = reviewed else { return };
        let Some(how) = queues[slot].triggering() else { return };
        // A put may have come between the note and this.
        let last = triggers.notes.get(&(Note::LastTrigger, slot));
        let is_met =
            how.kind != TriggerType::Every && last.is_some_and(|it| it.number > mark.number);
        if !is_met && how.count(&queues[slot].contents) >= how.depth {
            self.trigger(slot, None);
        }
    }

    fn has_interval_passed(&self, queue: Slot) -> bool {
        let manager = self.state.manager.as_ref();
        let interval_ms: u64 = manager.map_or(0, |it| number(&it.attributes, "TRIGINT"));
        let last = self.state.triggers.notes.get(&(Note::LastTrigger, queue));
        last.is_none_or(|last| self.now.steady_us >= last.steady_us + interval_ms * 1000)
    }

    /// Puts a trigger message, held in `unit` if there is one. False if something stands in its way.
    fn trigger(&mut self, slot: Slot, unit: Option<Status>) -> bool {
        let queue = &self.state.queues.slab[slot];
        let Some((how, target, data)) = self.state.trigger_for(queue) else { return false };
        let initiation = &self.state.queues.slab[target];
        let made = || {
            self.decision.records.iter().filter_map(|record| match &record.0 {
                Change::Message(slot, Some(message)) => Some((*slot, message.queue)),
                _ => None,
            })
        };
        let depth = initiation.contents.depth + made().filter(|it| it.1 == target).count() as u64;
        let fits = depth < initiation.settings.max_depth
            && u64::from(TriggerData::BYTES) <= initiation.settings.message_bytes;
        let taken: BTreeSet<_> = made().map(|(slot, _)| slot).collect();
        let free = self.state.messages.slab.free_slots().find(|slot| !taken.contains(slot));
        let Some(message_slot) = free.filter(|_| fits) else {
            let (name, target) = (queue.definition.name, how.initiation_queue);
            let warning = format!("dropped a trigger for {name}: {target} has no room for it");
            self.decision.warnings.push(warning);
            return false;
        };

        let survives_backout = how.kind != TriggerType::Every;
        let trigger = Some(Arc::new(Trigger { data, unix_ms: self.now.unix_ms, survives_backout }));
        let (number, priority) = (self.next_number(), initiation.settings.default_priority);
        let mut message = Message {
            sequence: Sequence(number),
            queue: target,
            msg_id: self.unique_id(number),
            correl_id: Id::NONE,
            expires_us: NEVER,
            place: Place::default(),
            body_bytes: DESCRIPTOR_BYTES,
            property_bytes: 0,
            has_compatible_properties: false,
            backout_count: 0,
            priority,
            queued_priority: priority,
            persistent: false,
            status: Status::Available,
            extras: Some(Arc::new(Extras { trigger, ..Extras::default() })),
        };
        message.status = unit.unwrap_or_else(|| self.arrive(&message));
        self.record(Change::Message(message_slot, Some(message)));
        self.note(Note::LastTrigger, slot);
        if how.kind == TriggerType::Depth {
            let mut attributes = queue.definition.attributes.clone();
            attributes.set("TRIGGER", Value::Flag(false));
            let saved = self.save_queue(slot, Definition { attributes, ..queue.definition });
            self.unhurried.extend(saved);
        }
        true
    }
}

impl State {
    /// A get on an initiation queue waits for this, so that it sees what an answered call entails.
    pub(super) fn may_be_owed_triggers(&self, queue: Slot) -> bool {
        let name = || self.queues.slab[queue].definition.name;
        self.triggers.due().is_some() && self.triggers.first_served_by(name(), 0).is_some()
    }

    /// The settings under which a message counts towards a trigger, if it does.
    fn triggering_of(&self, message: Standing) -> Option<Triggering> {
        let how = self.queues.slab.get(message.queue)?.triggering()?;
        (message.status.counts_for_triggers() && message.priority >= how.priority).then_some(how)
    }

    /// The initiation queue and what to tell it, if every condition holds but those on messages.
    fn trigger_for(&self, queue: &Queue) -> Option<(Triggering, Slot, TriggerData)> {
        static NO_PROCESS: Attributes = Attributes::new(ObjectType::Process);
        let (how, attributes) = (queue.triggering()?, &queue.definition.attributes);
        let (target, initiation) = self.queues.named(how.initiation_queue)?;
        let is_wanted = !queue.settings.get_inhibited
            && (how.kind == TriggerType::Every || queue.users.inputs == 0);
        let is_monitored = initiation.users.inputs > 0
            && initiation.object_type() == ObjectType::LocalQueue
            && initiation.definition.attributes.text("USAGE") == "NORMAL"
            && !initiation.settings.put_inhibited
            && !initiation.settings.get_inhibited;
        if !is_wanted || !is_monitored {
            return None;
        }
        let process_name = attributes.text("PROCESS");
        let process = match self.objects.get(Namespace::Process, process_name) {
            None if process_name.is_empty() && attributes.text("USAGE") == "XMITQ" => &NO_PROCESS,
            found => found?,
        };
        let application_type = match process.inquire("", mq::MQIA_APPL_TYPE, &|_| None) {
            Ok(Attribute::Integer(number)) if !process_name.is_empty() => number,
            _ => mq::MQAT_UNKNOWN,
        };
        let data = TriggerData {
            id: TriggerData::ID,
            version: TriggerData::VERSION,
            queue: queue.definition.name.field(),
            process: Text::truncating(process_name),
            trigger_data: Text::truncating(attributes.text("TRIGDATA")),
            application_type,
            application: Text::truncating(process.text("APPLICID")),
            environment_data: Text::truncating(process.text("ENVRDATA")),
            user_data: Text::truncating(process.text("USERDATA")),
        };
        Some((how, target, data))
    }
}
