//! Message channels: the instances that run or are about to, and what each has exchanged.

use std::collections::{BTreeMap, BTreeSet};

use mqi::{ChannelName, QueueManagerName, QueueName, Text};
use mqsc::{Attributes, ObjectType};
use protocol::channel::{Batch, Ending, Mark, Partner, Position};
pub use protocol::figures::ChannelStatus;
use protocol::ids::{ConnectionId, Sequence, SyncId};
use serde::{Deserialize, Serialize};

use super::Indexing;
use crate::slab::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    Sender,
    Receiver,
    Ping,
}

/// One end of a channel, towards one partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct End {
    pub channel: ChannelName,
    pub side: Side,
    /// Its QMID. Blank for a sender's instance, which may reach any.
    pub partner: Text<48>,
}

impl End {
    pub fn new(channel: ChannelName, side: Side) -> Self {
        Self { channel, side, partner: Text::BLANK }
    }

    pub fn sender(channel: ChannelName) -> Self {
        Self::new(channel, Side::Sender)
    }

    /// One that stands for the table, where any would do.
    pub fn any() -> Self {
        Self::sender("A".parse().expect("the name is valid"))
    }

    pub fn towards(self, partner: &Partner) -> Self {
        Self { partner: partner.id, ..self }
    }
}

/// An instance. None outlasts an incarnation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub stage: Stage,
    /// It starts even if there is nothing to send.
    pub is_wanted: bool,
    /// Attempts in a row that got nowhere.
    pub failures: u32,
    pub was_rejected: bool,
    pub since_unix_ms: i64,
    pub partner: Option<Partner>,
    pub totals: Totals,
    /// The batch that a receiver's commit is passing to the journal, and whether it is durable.
    pub committing: Option<(Batch, bool)>,
    pub ending: Option<Ending>,
    /// The PING CHANNEL that waits for it.
    pub asker: Option<Parked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Due {
        at_us: u64,
    },
    /// For `runmqchl` to take it.
    Ready,
    /// These three are held by a connection.
    Binding(Slot),
    Running(Slot),
    Stopping(Slot),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub messages: u64,
    pub bytes: u64,
    pub batches: u64,
    /// 0 before the first.
    pub last_unix_ms: i64,
}

/// A call that another decision answers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parked(pub ConnectionId, pub SyncId);

/// `runmqchl`'s wait for something to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub call: Option<Parked>,
    pub is_poked: bool,
}

/// What an end has exchanged with one partner: IBM's saved status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// What the journal knows it by.
    pub id: u64,
    pub partner_name: Option<QueueManagerName>,
    /// A sender's transmission queue.
    pub queue: Option<QueueName>,
    /// A sender keeps its receiver's `era` here.
    pub position: Position,
    pub doubt: Option<Doubt>,
}

/// A batch that the receiver may or may not have committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub batch: Batch,
    pub is_durable: bool,
    pub messages: Vec<Sequence>,
}

impl Run {
    pub fn new(stage: Stage, since_unix_ms: i64) -> Self {
        Self {
            stage,
            is_wanted: false,
            failures: 0,
            was_rejected: false,
            since_unix_ms,
            partner: None,
            totals: Totals::default(),
            committing: None,
            ending: None,
            asker: None,
        }
    }

    pub fn holder(&self) -> Option<Slot> {
        match self.stage {
            Stage::Binding(slot) | Stage::Running(slot) | Stage::Stopping(slot) => Some(slot),
            Stage::Due { .. } | Stage::Ready => None,
        }
    }

    /// It is retrying until an attempt succeeds, so that a cluster does not favour it meanwhile.
    pub fn status(&self) -> ChannelStatus {
        match self.stage {
            Stage::Running(_) => ChannelStatus::Running,
            Stage::Stopping(_) => ChannelStatus::Stopping,
            _ if self.failures > 0 => ChannelStatus::Retrying,
            Stage::Due { .. } if !self.is_wanted => ChannelStatus::Inactive,
            _ => ChannelStatus::Binding,
        }
    }
}

impl Ledger {
    pub fn note(&mut self, batch: Batch, is_durable: bool) {
        let position = &mut self.position;
        (position.latest, position.sequence) = (batch.id, batch.last_sequence);
        if is_durable {
            position.durable = Mark::followed_by(position.durable, batch);
        }
    }
}

#[derive(Default)]
pub struct Channels {
    pub watch: Watch,
    pub runs: BTreeMap<End, Run>,
    pub ledgers: BTreeMap<End, Ledger>,
    pub by_holder: BTreeMap<Slot, End>,
    pub due: BTreeSet<(u64, End)>,
    pub ready: BTreeSet<End>,
    pub in_doubt: BTreeSet<End>,
    /// The messages that are in doubt, and where they are.
    pub doubted: BTreeMap<Sequence, Slot>,
    /// The same as the ledgers list them, which recovery knows first.
    pub listed: BTreeSet<Sequence>,
    /// Each SDR, by its XMITQ.
    pub by_queue: BTreeSet<(QueueName, Text<20>)>,
}

/// The entries of one channel.
pub fn of<T>(table: &BTreeMap<End, T>, channel: ChannelName) -> impl Iterator<Item = (End, &T)> {
    let first = End { partner: Text([0; 48]), ..End::sender(channel) };
    let entries = table.range(first..).map(|(end, entry)| (*end, entry));
    entries.take_while(move |(end, _)| end.channel == channel)
}

impl Channels {
    pub fn held_by(&self, connection: Slot) -> Option<(End, &Run)> {
        self.by_holder.get(&connection).map(|end| (*end, &self.runs[end]))
    }

    pub fn doubt_of(&self, channel: ChannelName) -> Option<(End, &Ledger)> {
        let first = End { partner: Text([0; 48]), ..End::sender(channel) };
        let end = self.in_doubt.range(first..).next().filter(|end| end.channel == channel)?;
        Some((*end, &self.ledgers[end]))
    }

    pub(super) fn set_run(&mut self, end: End, run: Option<Run>) {
        if let Some(old) = self.runs.remove(&end) {
            self.index_run(end, &old, Indexing::Remove);
        }
        if let Some(run) = run {
            self.index_run(end, &run, Indexing::Add);
            self.runs.insert(end, run);
        }
    }

    fn index_run(&mut self, end: End, run: &Run, indexing: Indexing) {
        match (run.stage, run.holder()) {
            (_, Some(slot)) => indexing.entry(&mut self.by_holder, slot, end),
            (Stage::Due { at_us }, _) => indexing.member(&mut self.due, (at_us, end)),
            _ => indexing.member(&mut self.ready, end),
        }
    }

    pub(super) fn set_ledger(&mut self, end: End, ledger: Option<Ledger>) {
        if let Some(old) = self.ledgers.remove(&end) {
            self.index_ledger(end, &old, Indexing::Remove);
        }
        if let Some(ledger) = ledger {
            self.index_ledger(end, &ledger, Indexing::Add);
            self.ledgers.insert(end, ledger);
        }
    }

    fn index_ledger(&mut self, end: End, ledger: &Ledger, indexing: Indexing) {
        let Some(doubt) = &ledger.doubt else { return };
        indexing.member(&mut self.in_doubt, end);
        doubt.messages.iter().for_each(|&message| indexing.member(&mut self.listed, message));
    }

    pub(super) fn index_definition(&mut self, name: &str, of: &Attributes, indexing: Indexing) {
        if of.object_type() == ObjectType::SenderChannel
            && let Ok(queue) = of.text("XMITQ").parse()
        {
            indexing.member(&mut self.by_queue, (queue, Text::truncating(name)));
        }
    }
}

impl Indexing {
    pub(super) fn entry<K: Ord, V>(self, map: &mut BTreeMap<K, V>, key: K, value: V) {
        match self {
            Self::Add => map.insert(key, value),
            Self::Remove => map.remove(&key),
        };
    }
}
