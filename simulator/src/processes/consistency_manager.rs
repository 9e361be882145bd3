//! A model of the consistency manager, and of the supervisor's list of what it has to settle.

use std::collections::BTreeMap;

use protocol::controller::{FromController, Leftover, ToController};
use protocol::ids::ProcessId;

use super::CONSISTENCY_PORT;
use crate::shared::Shared;

#[derive(Default)]
pub struct ConsistencyManager {
    process: Option<ProcessId>,
    /// Each with the epoch in which this process asked for it.
    unsettled: BTreeMap<Leftover, Option<u64>>,
}

impl ConsistencyManager {
    pub fn add(&mut self, leftover: Leftover) {
        self.unsettled.insert(leftover, None);
    }

    pub fn is_idle(&self) -> bool {
        self.unsettled.is_empty()
    }

    pub fn kill(&mut self) {
        self.process = None;
        self.unsettled.values_mut().for_each(|asked| *asked = None);
    }

    pub fn step(&mut self, shared: &mut Shared) {
        let id = *self.process.get_or_insert_with(|| shared.launch(CONSISTENCY_PORT));
        while let Some(FromController::Settled { leftover, .. }) = shared.board.receive(id) {
            self.unsettled.remove(&leftover);
        }
        for (&leftover, asked) in &mut self.unsettled {
            if asked.replace(shared.board.epoch) != *asked {
                shared.board.send(id, ToController::Settle(leftover));
            }
        }
    }
}
