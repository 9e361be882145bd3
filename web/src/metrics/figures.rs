//! The queues and channels, which the controller gives a page at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use mqi::QueueName;
use process::calendar::Dates;
use process::{Board, Line};
use protocol::figures::{self, Channel, Counts, Page, Question, Totals};
use serde::Serialize;

use super::PATIENCE;

/// Each queue's figures are of one instant, but work goes on between one page and the next.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub unix_ms: i64,
    /// The local queues, by name.
    pub queues: Vec<Queue>,
    /// One for each name and kind.
    pub channels: Vec<Channel>,
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize)]
pub struct Queue {
    pub name: String,
    pub depth: u64,
    pub max_depth: u64,
    pub uncommitted: u64,
    /// 0 if a get can see no message.
    pub oldest_age_seconds: f64,
    pub inputs: u64,
    pub outputs: u64,
    pub is_transmission: bool,
    pub is_temporary: bool,
    #[serde(flatten)]
    pub counts: Counts,
}

impl Queue {
    fn new(row: &figures::Queue, dates: &Dates) -> Self {
        Self {
            name: row.name.to_string(),
            depth: row.depth,
            max_depth: row.max_depth,
            uncommitted: row.uncommitted,
            oldest_age_seconds: row.oldest.map_or(0.0, |oldest| dates.age(oldest).as_secs_f64()),
            inputs: row.inputs,
            outputs: row.outputs,
            is_transmission: row.is_transmission,
            is_temporary: row.is_temporary,
            counts: row.counts,
        }
    }
}

/// Its methods block. They take turns on the line, a page each.
#[derive(Clone)]
pub(super) struct Surveyor {
    board: Board,
    line: Arc<Mutex<Line>>,
}

impl Surveyor {
    pub fn new(line: Line) -> Self {
        Self { board: line.board().clone(), line: Arc::new(Mutex::new(line)) }
    }

    pub fn figures(&self) -> Option<Figures> {
        let (unix_ms, totals, dates) = (ipc::clock::unix_ms(), self.totals()?, self.dates());
        let (mut queues, mut next) = (Vec::new(), Some(None));
        while let Some(after) = next {
            let Page::Queues { rows, more } = self.ask(&Question::Queues { after })? else {
                return None;
            };
            queues.extend(rows.iter().map(|row| Queue::new(row, &dates)));
            next = more.map(Some);
        }
        Some(Figures { unix_ms, queues, channels: self.channels()?, totals })
    }

    pub fn totals(&self) -> Option<Totals> {
        let Page::Totals(totals) = self.ask(&Question::Totals)? else { return None };
        Some(totals)
    }

    pub fn queue(&self, name: QueueName) -> Option<Queue> {
        let dates = self.dates();
        let Page::Queues { rows, .. } = self.ask(&Question::Queue(name))? else { return None };
        Some(Queue::new(rows.first()?, &dates))
    }

    fn channels(&self) -> Option<Vec<Channel>> {
        let (mut channels, mut next) = (BTreeMap::<_, Channel>::new(), Some(None));
        while let Some(after) = next {
            let Page::Channels { rows, more } = self.ask(&Question::Channels { after })? else {
                return None;
            };
            for row in rows {
                let merge = |channel: &mut Channel| {
                    channel.status = channel.status.max(row.status);
                    channel.instances += row.instances;
                    channel.is_in_doubt |= row.is_in_doubt;
                };
                channels
                    .entry((row.name.clone(), row.kind.clone()))
                    .and_modify(merge)
                    .or_insert(row);
            }
            next = more.map(Some);
        }
        Some(channels.into_values().collect())
    }

    fn dates(&self) -> Dates {
        self.board.calendar().dates(ipc::clock::monotonic_us())
    }

    fn ask(&self, question: &Question) -> Option<Page> {
        let deadline = Instant::now() + PATIENCE;
        self.line.lock().ok()?.ask(question, deadline)
    }
}
