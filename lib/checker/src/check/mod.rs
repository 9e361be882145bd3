//! Holds a history against the promises of a queue manager.

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{History, Label, Outcome, Report, Unit};

type Labels = HashSet<Label>;

impl History {
    pub fn check(&self) -> Report {
        let seen = labels(self.get_units());
        let taken = labels(acknowledged(self.get_units()));
        let lost = self.lost(&seen, &taken);
        let perhaps_put = labels(self.puts.iter().filter(|unit| unit.outcome != Outcome::Undone));
        let count = |unit: &Unit| unit.messages.len();
        Report {
            sent: acknowledged(self.puts.iter()).map(count).sum(),
            received: acknowledged(self.get_units()).map(count).sum(),
            loss_notices: self.loss_notices,
            broken_connections: self.broken_connections,
            interrupted_units: self.interrupted_units,
            signals: self.signals,
            half_units: self.half_units(&lost),
            lost: lost.into_iter().collect(),
            doubled: self.doubled().into_iter().collect(),
            phantoms: BTreeSet::from_iter(&seen - &perhaps_put).into_iter().collect(),
            out_of_order: self.out_of_order(),
            corrupt: self.corrupt,
            errors: self.errors.clone(),
        }
    }

    fn get_units(&self) -> impl Iterator<Item = &Unit> {
        self.gets.iter().flatten()
    }

    fn lost(&self, seen: &Labels, taken: &Labels) -> BTreeSet<Label> {
        // One message settles a unit in doubt: a put that is seen was committed, and a get that
        // somebody else completes was not.
        let any_in = |unit: &Unit, set: &Labels| unit.messages.iter().any(|m| set.contains(m));
        let committed = self.puts.iter().filter(|unit| match unit.outcome {
            Outcome::Acknowledged => true,
            Outcome::Undone => false,
            Outcome::Unknown => any_in(unit, seen),
        });
        let perhaps_taken = labels(
            self.get_units()
                .filter(|unit| unit.outcome == Outcome::Unknown && !any_in(unit, taken)),
        );
        let (persistent, volatile): (Vec<Label>, Vec<Label>) = committed
            .flat_map(|unit| &unit.messages)
            .filter(|message| !taken.contains(message) && !perhaps_taken.contains(message))
            .partition(|message| message.persistent);
        let excused = if self.broken_connections > 0 { usize::MAX } else { self.loss_notices };
        persistent
            .into_iter()
            .chain(volatile.into_iter().skip(excused))
            .skip(self.blind_gets)
            .collect()
    }

    fn half_units(&self, lost: &BTreeSet<Label>) -> Vec<Unit> {
        let is_split = |unit: &&Unit| {
            let missing = unit.messages.iter().filter(|message| lost.contains(message)).count();
            missing > 0 && missing < unit.messages.len()
        };
        self.puts.iter().chain(self.get_units()).filter(is_split).cloned().collect()
    }

    fn doubled(&self) -> BTreeSet<Label> {
        let mut doubled = BTreeSet::new();
        let mut taker = HashMap::new();
        for (consumer, units) in self.gets.iter().enumerate() {
            for unit in units {
                let mut held = Labels::new();
                for &message in &unit.messages {
                    // Another consumer may have taken it after this one let it go.
                    let was_gone = match unit.outcome {
                        Outcome::Acknowledged => taker.insert(message, consumer).is_some(),
                        _ => taker.get(&message) == Some(&consumer),
                    };
                    if was_gone || !held.insert(message) {
                        doubled.insert(message);
                    }
                }
            }
        }
        doubled
    }

    fn out_of_order(&self) -> Vec<Label> {
        let released: Vec<Labels> = (self.gets.iter())
            .map(|units| labels(units.iter().filter(|unit| unit.outcome != Outcome::Acknowledged)))
            .collect();
        let mut late = BTreeSet::new();
        for (consumer, units) in self.gets.iter().enumerate() {
            // Later messages rightly pass one that another consumer holds and then backs out.
            let was_held_elsewhere = |message: &Label| {
                released.iter().enumerate().any(|(at, set)| at != consumer && set.contains(message))
            };
            let mut committed_serials = HashMap::new();
            for unit in units {
                let mut serials = committed_serials.clone();
                for message in &unit.messages {
                    let highest = serials.entry((message.producer, message.priority)).or_insert(0);
                    if message.serial < *highest && !was_held_elsewhere(message) {
                        late.insert(*message);
                    }
                    *highest = message.serial.max(*highest);
                }
                if unit.outcome == Outcome::Acknowledged {
                    committed_serials = serials;
                }
            }
        }
        late.into_iter().skip(self.repeated_gets).collect()
    }
}

fn acknowledged<'a>(units: impl Iterator<Item = &'a Unit>) -> impl Iterator<Item = &'a Unit> {
    units.filter(|unit| unit.outcome == Outcome::Acknowledged)
}

fn labels<'a>(units: impl Iterator<Item = &'a Unit>) -> Labels {
    units.flat_map(|unit| &unit.messages).copied().collect()
}
