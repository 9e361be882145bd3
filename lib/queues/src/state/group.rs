//! Finding the members of a group, and telling whether they are all there.

use mqi::{GetOptions, Id};
use protocol::controller::{Get, GroupMatch};
use protocol::message::Group;

use super::State;
use super::message::Message;
use crate::slab::Slot;

impl State {
    /// The visible members of a group from one place to another, in logical order.
    fn members(
        &self,
        queue: Slot,
        id: Id,
        [first, last]: [(i32, i32); 2],
    ) -> impl DoubleEndedIterator<Item = (Slot, &Group)> {
        let index = &self.queues.slab[queue].contents.by_group;
        (index.range((id, first, 0)..=(id, last, Slot::MAX)))
            .filter_map(|&(_, _, slot)| Some((slot, self.message(slot).group()?)))
    }

    /// The messages at one place in a group. Only a faulty application puts more than one there.
    pub(crate) fn members_at(
        &self,
        queue: Slot,
        id: Id,
        place: (i32, i32),
    ) -> impl Iterator<Item = (Slot, &Group)> {
        self.members(queue, id, [place; 2])
    }

    /// The data in the segments after `first`, which may be locked, if they are all there.
    pub(crate) fn bytes_after(&self, queue: Slot, first: &Group) -> Option<u64> {
        let second = i32::try_from(first.data_bytes.max(1)).ok()?;
        Some(
            self.message_bytes(queue, first.id, (first.number, second))?
                - u64::from(first.data_bytes),
        )
    }

    fn is_message_whole(&self, queue: Slot, id: Id, number: i32) -> bool {
        self.message_bytes(queue, id, (number, 0)).is_some()
    }

    /// The length of a logical message, if every segment from `offset` on is there.
    fn message_bytes(&self, queue: Slot, id: Id, (number, mut offset): (i32, i32)) -> Option<u64> {
        // Looking at the end first keeps each arrival from costing a walk of all before it.
        let (_, last) = self.members(queue, id, [(number, 0), (number, i32::MAX)]).next_back()?;
        while last.ends_message() {
            let (_, segment) = self.members_at(queue, id, (number, offset)).next()?;
            if segment.ends_message() {
                return Some(u64::try_from(offset).ok()? + u64::from(segment.data_bytes));
            }
            offset = offset.checked_add_unsigned(segment.data_bytes.max(1))?;
        }
        None
    }

    fn is_group_whole(&self, queue: Slot, id: Id) -> bool {
        let last = self.members(queue, id, [(0, 0), (i32::MAX, i32::MAX)]).next_back();
        last.is_some_and(|(_, last)| {
            last.ends_group()
                && (1..=last.number).all(|number| self.is_message_whole(queue, id, number))
        })
    }

    /// Whether a message has the place in a group, and the company, that a get asks for.
    pub(crate) fn fits_group(&self, message: &Message, get: &Get) -> bool {
        let place = message.group().map_or((Id::NONE, 1, 0), |it| (it.id, it.number, it.offset));
        let is_in_place = get.group.is_none_or(|GroupMatch { id, number, offset }| {
            (id.is_none() || id == place.0)
                && number.is_none_or(|number| number == place.1)
                && offset.is_none_or(|offset| offset == place.2)
        });
        let (options, queue) = (get.options, message.queue);
        is_in_place
            && message.group().is_none_or(|group| {
                if options.has(GetOptions::COMPLETE_MSG) && group.offset != 0 {
                    false
                } else if options.has(GetOptions::ALL_MSGS_AVAILABLE) {
                    self.is_group_whole(queue, group.id)
                } else {
                    options.wholeness() == GetOptions::NONE
                        || self.is_message_whole(queue, group.id, group.number)
                }
            })
    }
}
