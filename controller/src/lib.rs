//! amqzxma0, the execution controller: decides the order of everything.
//!
//! It runs the `queues` state machine as a process pair. The primary is one thread, which decides,
//! checkpoints, and only then speaks. It never does disk or network I/O, and maps no arena.

mod primary;

use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use pair::{Hooks, JoinError, Machine, Pair};
use process::{Failure, Member, Notice, Report, Switchboard};
use queues::{Key, Record, State};

use crate::primary::Controller;

#[derive(Default)]
struct Replica(State);

impl Machine for Replica {
    type Record = Record;
    type Key = Key;

    fn key(record: &Record) -> Key {
        record.key()
    }

    fn apply(&mut self, record: Record) {
        self.0.apply(record);
    }

    fn entry_after(&self, after: Option<&Key>) -> Option<Record> {
        self.0.entry_after(after)
    }
}

/// The controller's ties to the other processes. A backup keeps them ready for its takeover.
struct Ties {
    member: Member,
    switchboard: Switchboard,
}

impl Ties {
    fn read_notices(&mut self) {
        while self.member.has_notice()
            && let Some(notice) = self.member.notice()
        {
            match notice {
                Notice::Bell { port, bell } => self.switchboard.add_bell(port, bell),
                // Everything is in the journal by then.
                Notice::Stop => self.member.stop(),
                _ => {}
            }
        }
    }
}

pub fn main() -> ExitCode {
    process::run(|mut member| {
        let region = member.take_pair().ok_or(Failure::Transient("no pair was set up".into()))?;
        let pair = Pair::open(region)?;
        Pair::crash_fast();
        let (board, heartbeat) = (member.board().clone(), member.heartbeat());
        let switchboard = Switchboard::new(&board);
        let ties = Arc::new(Mutex::new(Some(Ties { member, switchboard })));

        let (backup_ties, mut was_filled) = (Arc::clone(&ties), false);
        let hooks =
            Hooks::new().wake_primary(move || board.doorbell().ring()).on_round(move |is_filled| {
                heartbeat.beat();
                if let Ok(Some(ties)) = backup_ties.lock().as_deref_mut() {
                    ties.read_notices();
                    if is_filled && !std::mem::replace(&mut was_filled, true) {
                        ties.member.report(Report::Ready);
                    }
                }
            });
        let joined = pair.join::<Replica>(hooks);
        let ties =
            ties.lock().ok().and_then(|mut ties| ties.take()).expect("a panic ends the process");
        match joined {
            Ok(primary) => Controller::new(primary, ties).serve(),
            Err(error) => {
                if matches!(error, JoinError::StateLost) {
                    ties.member.report(Report::StateLost);
                }
                Err(Failure::Transient(error.to_string()))
            }
        }
    })
}
