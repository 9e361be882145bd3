//! A look into the state, for the simulator. It shows when a call takes effect, and leaves what
//! the effect should be to the simulator's own model.

use protocol::controller::Reply;
use protocol::ids::{ConnectionId, JobNumber, SyncId};

use crate::State;
use crate::state::connection::CallState;

/// How far a connection's last call has got.
#[derive(Clone, Copy, Debug)]
pub enum Stage<'a> {
    Acknowledged,
    Answered(&'a Reply),
    /// A get that sleeps until a message or its deadline comes.
    Waiting,
    /// A get that will look again once it is linked and nothing is in its way.
    Stalled,
    Staging,
    Syncing(JobNumber, &'a Reply),
    Settling,
    Closing,
}

impl State {
    pub fn stage_of(&self, id: ConnectionId) -> Option<(SyncId, Stage<'_>)> {
        let connection = self.connection(*self.connections.by_id.get(&id)?);
        let stage = match &connection.call {
            CallState::Acknowledged => Stage::Acknowledged,
            CallState::Answered(answer) => Stage::Answered(&answer.reply),
            CallState::Waiting(wait) if wait.stalled || connection.agent.is_none() => {
                Stage::Stalled
            }
            CallState::Examining(..) => Stage::Stalled,
            CallState::Waiting(_) | CallState::Parked => Stage::Waiting,
            CallState::Staging(_) | CallState::FanningOut => Stage::Staging,
            CallState::Syncing { job, answer, .. } => Stage::Syncing(*job, &answer.reply),
            CallState::AwaitingTable(job, answer) => Stage::Syncing(*job, &answer.reply),
            CallState::Settling(_) => Stage::Settling,
            CallState::Closing => Stage::Closing,
        };
        Some((connection.sync, stage))
    }

    /// How many there are of each thing that a drained and idle queue manager has none of.
    pub fn census(&self) -> [(&'static str, usize); 9] {
        let arenas = || self.space.arenas.values();
        let empty_leases: usize = arenas().map(|entry| entry.usage.empty.len()).sum();
        [
            ("connections", self.connections.slab.len()),
            ("handles", self.handles.len()),
            ("signals", self.signals.armed.len()),
            ("messages", self.messages.slab.len()),
            ("jobs", self.outbox.entries.len()),
            ("tombstones", self.tombstones.entries.len()),
            ("deleted queues", self.queues.deleted.len()),
            ("ended arenas", arenas().filter(|entry| entry.arena.ended).count()),
            ("leases in use", self.space.leases.len() - empty_leases),
        ]
    }
}
