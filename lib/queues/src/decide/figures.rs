//! Answers to `amqweb`'s questions. Each looks at a bounded number of queues or channels.

use std::ops::Bound::{Excluded, Unbounded};

use mqsc::ObjectType;
use protocol::figures::{self, Cache, Page, Question, Totals};
use protocol::ids::{ArenaId, Sequence};

use crate::slab::Slot;
use crate::state::message::Rank;
use crate::state::queue::Lifetime;
use crate::{SLICE, State};

/// A queue may cost a search for each priority.
const QUEUES_PER_PAGE: usize = SLICE / 2;

impl State {
    pub(super) fn page(&self, question: Question) -> Page {
        match question {
            Question::Totals => Page::Totals(self.totals()),
            Question::Queue(name) => {
                let row = self.queues.named(name).and_then(|(slot, _)| self.queue_figures(slot));
                Page::Queues { rows: Vec::from_iter(row), more: None }
            }
            Question::Queues { after } => {
                let names =
                    self.queues.by_name.range((after.map_or(Unbounded, Excluded), Unbounded));
                let (rows, more) = slice(
                    names.map(|(&name, &slot)| (name, self.queue_figures(slot))),
                    QUEUES_PER_PAGE,
                );
                Page::Queues { rows, more }
            }
            Question::Channels { after } => {
                let (rows, more) = slice(self.channel_figures(after.as_deref()), SLICE);
                Page::Channels { rows, more }
            }
        }
    }

    fn totals(&self) -> Totals {
        let caches = self.space.arenas.iter();
        let caches = caches.filter(|&(&id, entry)| id != ArenaId::JOURNAL && !entry.arena.ended);
        Totals {
            counts: self.counts,
            connections: self.connections.slab.len() as u64,
            application_connections: self.connections.awaited,
            caches: Vec::from_iter(caches.map(|(id, entry)| Cache {
                instance: id.instance,
                used_bytes: entry.usage.leased_bytes - entry.usage.empty_bytes,
                limit_bytes: entry.arena.limit_bytes,
            })),
        }
    }

    /// None unless it is a local queue.
    fn queue_figures(&self, slot: Slot) -> Option<figures::Queue> {
        let queue = &self.queues.slab[slot];
        (queue.object_type() == ObjectType::LocalQueue).then(|| figures::Queue {
            name: queue.definition.name,
            depth: queue.contents.depth,
            max_depth: queue.settings.max_depth,
            uncommitted: queue.contents.uncommitted,
            oldest: self.oldest(slot),
            inputs: queue.users.inputs,
            outputs: queue.users.outputs,
            is_transmission: queue.settings.is_transmission,
            is_temporary: queue.settings.lifetime == Lifetime::Temporary,
            counts: queue.contents.statistics.counts,
        })
    }

    /// It is the first of its priority.
    fn oldest(&self, queue: Slot) -> Option<Sequence> {
        let first_from =
            |rank| self.matching(queue, Default::default(), rank).next().map(|it| it.1);
        let firsts = std::iter::successors(first_from(Rank::default()), |first| {
            first_from(first.rank().next_priority())
        });
        firsts.map(|first| first.sequence).min()
    }
}

/// The rows among the first `count` places, and the last of those places if there were so many.
fn slice<Place, Row>(
    places: impl Iterator<Item = (Place, Option<Row>)>,
    count: usize,
) -> (Vec<Row>, Option<Place>) {
    let mut rows = Vec::new();
    for (number, (place, row)) in (1..).zip(places) {
        rows.extend(row);
        if number == count {
            return (rows, Some(place));
        }
    }
    (rows, None)
}
