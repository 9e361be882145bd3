//! The verdict on a history.

use std::fmt;

use crate::{Label, Unit};

const MAX_EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Report {
    /// Acknowledged puts.
    pub sent: usize,
    /// Acknowledged gets.
    pub received: usize,
    /// Gets that ended in 2208.
    pub loss_notices: usize,
    pub broken_connections: usize,
    /// Units of work that a reconnection ended with 2003.
    pub interrupted_units: usize,
    /// Signals that fired.
    pub signals: usize,
    pub lost: Vec<Label>,
    pub doubled: Vec<Label>,
    /// Seen, though never put, or refused, or backed out.
    pub phantoms: Vec<Label>,
    pub half_units: Vec<Unit>,
    /// Seen by one consumer after a later message of the same producer and priority.
    pub out_of_order: Vec<Label>,
    pub corrupt: usize,
    pub errors: Vec<String>,
}

impl Report {
    /// The count of everything wrong other than lost and doubled messages.
    pub fn other_faults(&self) -> usize {
        self.phantoms.len()
            + self.half_units.len()
            + self.out_of_order.len()
            + self.corrupt
            + self.errors.len()
    }

    pub fn is_clean(&self) -> bool {
        self.lost.is_empty() && self.doubled.is_empty() && self.other_faults() == 0
    }

    /// Clean, and without even the losses that a 2208 excuses.
    pub fn is_flawless(&self) -> bool {
        self.is_clean() && self.loss_notices == 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} sent, {} received", self.sent, self.received)?;
        list(formatter, "lost", &self.lost)?;
        list(formatter, "doubled", &self.doubled)?;
        list(formatter, "seen but never committed", &self.phantoms)?;
        list(formatter, "units of work half done", &self.half_units)?;
        list(formatter, "out of order", &self.out_of_order)?;
        list(formatter, "errors", &self.errors)?;
        if self.corrupt > 0 {
            write!(formatter, "\n{} corrupt", self.corrupt)?;
        }
        Ok(())
    }
}

fn list(formatter: &mut fmt::Formatter<'_>, what: &str, faults: &[impl fmt::Debug]) -> fmt::Result {
    if !faults.is_empty() {
        write!(formatter, "\n{} {what}, such as:", faults.len())?;
    }
    faults.iter().take(MAX_EXAMPLES).try_for_each(|fault| write!(formatter, "\n  {fault:?}"))
}
