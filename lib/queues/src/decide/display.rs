//! The rows that DISPLAY shows of queues and their handles.

use std::ops::Bound::{Excluded, Included, Unbounded};

use mqi::{OpenOptions, QueueName};
use mqsc::{Display, Value};
use protocol::ids::HandleId;

use super::paging::Row;
use crate::State;
use crate::slab::Slot;
use crate::state::connection::CallState;
use crate::state::handle::HandleKey;
use crate::state::queue::Queue;

/// Sorts after every handle of its queue.
const WHOLE_QUEUE: HandleKey = (Slot::MAX, HandleId(u32::MAX));

fn handle_place(queue: QueueName, (slot, id): HandleKey) -> String {
    format!("{queue} {slot} {}", id.0)
}

fn read_handle_place(place: &str) -> Option<(QueueName, HandleKey)> {
    let mut words = place.split(' ');
    let queue = words.next()?.parse().ok()?;
    Some((queue, (words.next()?.parse().ok()?, HandleId(words.next()?.parse().ok()?))))
}

impl State {
    /// The queues whose names match, from `first` on.
    pub(super) fn displayed_queues<'a>(
        &'a self,
        display: &'a Display,
        first: Option<QueueName>,
    ) -> impl Iterator<Item = &'a Queue> {
        let pattern = display.pattern();
        let first = first.or(pattern.prefix().parse().ok());
        (self.queues.by_name.range((first.map_or(Unbounded, Included), Unbounded)))
            .take_while(|(name, _)| pattern.matches(name.as_str()))
            .map(|(_, &slot)| &self.queues.slab[slot])
    }

    pub(super) fn queue_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let last = after.and_then(|name| name.parse().ok());
        let queues = self.displayed_queues(display, last);
        queues.filter(move |queue| Some(queue.definition.name) != last).map(|queue| {
            Row::new(queue.definition.name.as_str(), &queue.definition.attributes)
                .live(|keyword| queue_status(queue, keyword))
        })
    }

    pub(super) fn handle_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let last = after.and_then(read_handle_place);
        self.displayed_queues(display, last.map(|last| last.0)).flat_map(move |queue| {
            let name = &queue.definition.name;
            let done = last.filter(|last| last.0 == *name).map(|last| last.1);
            let open = queue.users.handles.range((done.map_or(Unbounded, Excluded), Unbounded));
            let handles = open.map(move |&key| {
                Row::new(name.as_str(), &queue.definition.attributes)
                    .at(handle_place(*name, key))
                    .live(move |keyword| self.handle_status(key, keyword))
            });
            let own = (done != Some(WHOLE_QUEUE)).then(|| handle_place(*name, WHOLE_QUEUE));
            handles.chain(own.map(Row::skipped))
        })
    }

    pub(super) fn handle_status(&self, key: (Slot, HandleId), keyword: &str) -> Option<Value> {
        let (handle, connection) = (&self.handles[&key], self.connection(key.0));
        let word = |word: &str| Value::Text(word.to_owned());
        let waits =
            matches!(&connection.call, CallState::Waiting(wait) if wait.get.handle == key.1);
        Some(match keyword {
            "INPUT" if handle.exclusive => word("EXCL"),
            "INPUT" => word(if handle.options.is_input() { "SHARED" } else { "NO" }),
            "OUTPUT" => Value::Flag(handle.options.has(OpenOptions::OUTPUT)),
            "INQUIRE" => Value::Flag(handle.options.has(OpenOptions::INQUIRE)),
            "SET" => Value::Flag(handle.options.has(OpenOptions::SET)),
            "BROWSE" => Value::Flag(handle.options.has(OpenOptions::BROWSE)),
            "HSTATE" => word(if waits { "ACTIVE" } else { "INACTIVE" }),
            _ => return self.connection_status(key.0, keyword),
        })
    }
}

pub(super) fn queue_status(queue: &Queue, keyword: &str) -> Option<Value> {
    let count = match keyword {
        "CURDEPTH" => queue.contents.depth,
        "UNCOM" => queue.contents.uncommitted,
        "IPPROCS" => queue.users.inputs,
        "OPPROCS" => queue.users.outputs,
        _ => return None,
    };
    count.try_into().ok().map(Value::Integer)
}
