//! What producers and consumers did, and what they were told.

/// Tells one message from every other of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    pub producer: u16,
    /// Rises with each put that the producer tries.
    pub serial: u32,
    pub priority: u8,
    pub persistent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Acknowledged,
    /// Refused or backed out, so it must have had no effect.
    Undone,
    /// The connection broke before the answer.
    Unknown,
}

/// A unit of work, or one call outside syncpoint.
#[derive(Clone, Debug)]
pub struct Unit {
    pub messages: Vec<Label>,
    pub outcome: Outcome,
}

/// A whole run, which ends with the queue drained.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub puts: Vec<Unit>,
    /// Each consuming connection's units, in its own order.
    pub gets: Vec<Vec<Unit>>,
    /// Gets outside syncpoint that ended in 2009. Each may have removed one message unseen.
    pub blind_gets: usize,
    /// Gets that ended in 2208. Each stands for one non-persistent message.
    pub loss_notices: usize,
    /// Connections that ended in 2009 or 2003 where the plan allows it. A restart takes the
    /// non-persistent messages with it.
    pub broken_connections: usize,
    /// Units of work that ended in 2003 on a connection that had reconnected by itself.
    pub interrupted_units: usize,
    /// Gets that were made again on a new connection, beside other consumers. Each may have held
    /// one message unseen, which later ones then passed.
    pub repeated_gets: usize,
    /// Signals that fired.
    pub signals: usize,
    /// Messages that arrived other than they were put.
    pub corrupt: usize,
    /// Calls that should not have failed.
    pub errors: Vec<String>,
}

impl History {
    /// Adds what another producer or consumer saw.
    pub fn merge(&mut self, other: Self) {
        self.puts.extend(other.puts);
        self.gets.extend(other.gets);
        self.blind_gets += other.blind_gets;
        self.loss_notices += other.loss_notices;
        self.broken_connections += other.broken_connections;
        self.interrupted_units += other.interrupted_units;
        self.repeated_gets += other.repeated_gets;
        self.signals += other.signals;
        self.corrupt += other.corrupt;
        self.errors.extend(other.errors);
    }
}
