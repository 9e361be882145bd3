//! MQSC's DISPLAY commands, a page at a time.

use std::ops::Bound::{Excluded, Included, Unbounded};

use mqi::{OpenOptions, QueueName};
use mqsc::{Command, Display, Response, Value};
use protocol::ids::HandleId;

use crate::slab::Slot;
use crate::state::connection::CallState;
use crate::state::queue::Queue;
use crate::{SLICE, State};

/// A page ends with the object that takes it past this.
const PAGE_BYTES: usize = 16 * 1024;

/// The last row of a page, and whether any page so far has shown something.
#[derive(Clone, Copy)]
struct Bookmark {
    shown: bool,
    queue: QueueName,
    handle: (Slot, HandleId),
}

impl Bookmark {
    fn write(&self) -> String {
        format!("{} {} {} {}", self.shown, self.queue, self.handle.0, self.handle.1.0)
    }

    fn read(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self {
            shown: words.next()?.parse().ok()?,
            queue: words.next()?.parse().ok()?,
            handle: (words.next()?.parse().ok()?, HandleId(words.next()?.parse().ok()?)),
        })
    }
}

/// Sorts after every handle of its queue.
const WHOLE_QUEUE: (Slot, HandleId) = (Slot::MAX, HandleId(u32::MAX));

impl State {
    /// One page, and where the next one starts.
    pub(super) fn display(
        &self,
        command: &Command,
        after: Option<&str>,
    ) -> (Response, Option<String>) {
        let after = after.and_then(Bookmark::read);
        match (command, &self.manager) {
            (Command::DisplayQueues(display) | Command::DisplayQueueStatus(display), _) => {
                self.page(display, after, false)
            }
            (Command::DisplayQueueHandles(display), _) => self.page(display, after, true),
            (Command::DisplayQueueManager(display), Some(manager)) => {
                let block = display.render(manager.name.as_str(), &manager.attributes, &|_| None);
                (block.map_or_else(|| Response::not_found("QMGR"), Response::displayed), None)
            }
            _ => (Response::refused("it displays nothing"), None),
        }
    }

    fn page(
        &self,
        display: &Display,
        after: Option<Bookmark>,
        handles: bool,
    ) -> (Response, Option<String>) {
        let pattern = display.pattern();
        let first = after.map(|mark| mark.queue).or(pattern.prefix().parse().ok());
        let queues = (self.queues.by_name.range((first.map_or(Unbounded, Included), Unbounded)))
            .take_while(|(name, _)| pattern.matches(name.as_str()))
            .map(|(_, &slot)| &self.queues.slab[slot]);
        // Each queue has a row of its own after its handles, so that a page's work is bounded.
        let rows = queues.flat_map(|queue| {
            let done =
                after.filter(|mark| mark.queue == queue.definition.name).map(|mark| mark.handle);
            let open = queue.users.handles.range((done.map_or(Unbounded, Excluded), Unbounded));
            let own = (done != Some(WHOLE_QUEUE)).then_some(WHOLE_QUEUE);
            open.copied().take_while(move |_| handles).chain(own).map(move |row| (queue, row))
        });

        let shown_before = after.is_some_and(|mark| mark.shown);
        let mut text = String::new();
        for (count, (queue, row)) in (1..).zip(rows) {
            let (name, attributes) = (queue.definition.name, &queue.definition.attributes);
            if handles != (row == WHOLE_QUEUE) {
                let live = |keyword: &str| {
                    if handles {
                        self.handle_status(row, keyword)
                    } else {
                        queue_status(queue, keyword)
                    }
                };
                text.extend(display.render(name.as_str(), attributes, &live));
            }
            if count == SLICE || text.len() > PAGE_BYTES {
                let mark =
                    Bookmark { shown: shown_before || !text.is_empty(), queue: name, handle: row };
                return (Response::displayed(text), Some(mark.write()));
            }
        }
        if text.is_empty() && !shown_before {
            let star = if pattern.is_generic() { "*" } else { "" };
            return (Response::not_found(&format!("{}{star}", pattern.prefix())), None);
        }
        (Response::displayed(text), None)
    }

    fn handle_status(&self, key: (Slot, HandleId), keyword: &str) -> Option<Value> {
        let (handle, connection) = (&self.handles[&key], self.connection(key.0));
        let word = |word: &str| Value::Text(word.to_owned());
        let waits =
            matches!(&connection.call, CallState::Waiting(wait) if wait.get.handle == key.1);
        Some(match keyword {
            "APPLTAG" => word(&connection.application.name),
            "USERID" => word(&connection.application.user),
            "PID" => Value::Integer(connection.application.pid.into()),
            "INPUT" if handle.exclusive => word("EXCL"),
            "INPUT" => word(if handle.options.is_input() { "SHARED" } else { "NO" }),
            "OUTPUT" => Value::Flag(handle.options.has(OpenOptions::OUTPUT)),
            "INQUIRE" => Value::Flag(handle.options.has(OpenOptions::INQUIRE)),
            "SET" => Value::Flag(handle.options.has(OpenOptions::SET)),
            "BROWSE" => Value::Flag(handle.options.has(OpenOptions::BROWSE)),
            "HSTATE" => word(if waits { "ACTIVE" } else { "INACTIVE" }),
            _ => return None,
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
