//! The queue manager's own definition, and how far it is from starting or ending.

use mqi::QueueManagerName;
use mqsc::{Attributes, ValueRef};
use protocol::controller::Lane;
use protocol::ids::{JobNumber, ProcessId};
use protocol::operator::EndMode;
use serde::{Deserialize, Serialize};

use super::State;

/// Keeps a commit within one batch of the journal, whatever MAXUMSGS says.
const UNIT_MESSAGES_MAX: u64 = 4_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manager {
    pub name: QueueManagerName,
    pub attributes: Attributes,
}

/// The attributes that calls consult.
#[derive(Default)]
pub struct Limits {
    pub message_bytes: u64,
    pub unit_messages: u64,
    pub handles: u64,
    pub coded_char_set_id: i32,
}

impl Limits {
    pub fn of(attributes: &Attributes) -> Self {
        Self {
            message_bytes: number(attributes, "MAXMSGL"),
            unit_messages: UNIT_MESSAGES_MAX.min(number(attributes, "MAXUMSGS")),
            handles: number(attributes, "MAXHANDS"),
            coded_char_set_id: number(attributes, "CCSID"),
        }
    }
}

pub fn number<T: TryFrom<i64> + Default>(attributes: &Attributes, keyword: &str) -> T {
    match attributes.get(keyword) {
        Some(ValueRef::Integer(number)) => number.try_into().unwrap_or_default(),
        _ => T::default(),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    /// When the phase began.
    pub phase_unix_ms: i64,
    pub ending: Option<EndMode>,
    /// The journal holds this, and the next incarnation counts on from it.
    pub counter_limit: u64,
    pub config_manager: Option<ProcessId>,
}

/// How far an incarnation has got with starting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// For the journal and the settings.
    #[default]
    Waiting,
    Restoring,
    /// Until the writes up to this one, the new counter limit among them, are durable.
    Securing(JobNumber),
    Running,
    /// The journal holds something that this version cannot read.
    Failed(String),
}

impl State {
    pub fn phase(&self) -> &Phase {
        &self.progress.phase
    }

    /// The QMID.
    pub(crate) fn manager_id(&self) -> &str {
        self.manager.as_ref().map_or("", |manager| manager.attributes.text("QMID"))
    }

    pub fn ending(&self) -> Option<EndMode> {
        self.progress.ending
    }

    /// Whether an end was asked for, and nothing is left to wait for.
    pub fn is_finished(&self) -> bool {
        let calls_are_over = match self.progress.ending {
            None => false,
            Some(EndMode::Controlled) => self.connections.awaited == self.listener_owners(),
            Some(_) => self.connections.are_at_rest() && self.topics.fanouts.entries.is_empty(),
        };
        calls_are_over && self.outbox.lane(Lane::Writes).next().is_none()
    }
}
