//! What a queue has acknowledged, and so must deliver.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use checker::PATIENCE;

use crate::Result;
use crate::fixture::{BODY, in_parallel};
use crate::peers::{Broker, Client, Member};

/// A queue that is silent for so long has nothing more.
const DRAIN_PATIENCE: Duration = Duration::from_secs(20);
const FILL_BATCH: u64 = 500;
const FILLERS: u64 = 4;

/// One queue's messages, each of which starts with its number.
pub struct Ledger {
    pub queue: String,
    /// The member that led the queue when it was made.
    pub founder: Member,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    issued: u64,
    acknowledged: Vec<u64>,
    delivered: HashSet<u64>,
    repeats: usize,
}

/// The account of a queue that lost nothing.
#[derive(Debug)]
pub struct Deliveries {
    pub messages: usize,
    /// How many deliveries were of a message that had been delivered before.
    pub repeats: usize,
}

impl Ledger {
    pub fn create(broker: &dyn Broker, queue: &str) -> Result<Self> {
        let founder = broker.create(queue)?;
        Ok(Self { queue: queue.to_owned(), founder, entries: Mutex::default() })
    }

    /// Puts `count` new messages at once. If it fails, they may be delivered or not.
    pub fn put(&self, client: &mut dyn Client, count: u64) -> Result {
        let numbers = {
            let mut entries = self.entries();
            entries.issued += count;
            entries.issued - count..entries.issued
        };
        client.put(&numbers.clone().map(body).collect::<Vec<_>>())?;
        self.entries().acknowledged.extend(numbers);
        Ok(())
    }

    /// Puts `depth` messages, rounded up to whole batches.
    pub fn fill(&self, broker: &dyn Broker, depth: u64) -> Result {
        let filler = |_| {
            let mut client = broker.connect(self.founder, &self.queue, PATIENCE)?;
            (0..depth.div_ceil(FILLERS * FILL_BATCH))
                .try_for_each(|_| self.put(&mut *client, FILL_BATCH))
        };
        in_parallel(0..FILLERS, filler).map(drop)
    }

    pub fn get(&self, client: &mut dyn Client) -> Result {
        self.record_delivery(&client.get()?).map(drop)
    }

    /// Takes all that is left, and fails unless each acknowledged message has then been delivered.
    pub fn audit(&self, broker: &dyn Broker) -> Result<Deliveries> {
        let mut client = broker.connect(self.founder, &self.queue, DRAIN_PATIENCE)?;
        // Whatever is on the queue twice comes before this last message.
        self.put(&mut *client, 1)?;
        let mut owed: HashSet<_> = self.entries().acknowledged.iter().copied().collect();
        owed = &owed - &self.entries().delivered;
        let drained = client.drain(&mut |body| {
            owed.remove(&self.record_delivery(body)?);
            Ok(!owed.is_empty())
        });
        let (queue, owed) = (&self.queue, owed.len());
        drained.map_err(|error| format!("{queue} did not deliver {owed} messages: {error}"))?;
        let entries = self.entries();
        Ok(Deliveries { messages: entries.delivered.len(), repeats: entries.repeats })
    }

    fn record_delivery(&self, delivered: &[u8]) -> Result<u64> {
        let mut entries = self.entries();
        let number = (delivered.first_chunk().copied().map(u64::from_le_bytes))
            .filter(|&number| number < entries.issued && delivered == body(number))
            .ok_or("a message came back changed")?;
        entries.repeats += usize::from(!entries.delivered.insert(number));
        Ok(number)
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn body(number: u64) -> Vec<u8> {
    [&number.to_le_bytes(), &BODY[size_of::<u64>()..]].concat()
}
