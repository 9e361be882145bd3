//! The faults, and what each does to the world.

use journal::disk;
use protocol::controller::Leftover;

use crate::Event;
use crate::plan::pick;
use crate::processes::agent::Agent;
use crate::world::{ACTORS, World};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Only while its backup is filled, so that the incarnation goes on.
    ProtectedPrimary,
    Primary,
    Backup,
    BothControllers,
    Power,
    Agent,
    Client,
    Link,
    Journal,
    Disk,
    FullDisk,
    Cache,
    SignalManager,
    ConsistencyManager,
    Pause,
    LongSilence,
    WallClock,
}

impl Fault {
    /// Each comes at most once in about so many rounds.
    pub const ODDS: [(Self, u32); 17] = [
        (Self::ProtectedPrimary, 5),
        (Self::Primary, 200),
        (Self::Backup, 100),
        (Self::BothControllers, 300),
        (Self::Power, 100),
        (Self::Agent, 40),
        (Self::Client, 60),
        (Self::Link, 8),
        (Self::Journal, 60),
        (Self::Disk, 60),
        (Self::FullDisk, 50),
        (Self::Cache, 30),
        (Self::SignalManager, 40),
        (Self::ConsistencyManager, 40),
        (Self::Pause, 8),
        (Self::LongSilence, 60),
        (Self::WallClock, 100),
    ];

    /// Whether it would end nearly every long unit of work before its commit.
    fn ends_units(self) -> bool {
        matches!(self, Self::Primary | Self::BothControllers | Self::Power | Self::Client)
    }
}

impl World {
    pub fn inject_faults(&mut self) {
        for index in 0..self.shared.plan.faults.len() {
            let (fault, odds) = self.shared.plan.faults[index];
            // The few rounds of a long commit deserve most of the faults.
            let odds = match self.shared.plan.has_long_units {
                true if self.shared.model.is_in_long_commit() => odds.min(12),
                true if fault.ends_units() => odds * 20,
                _ => odds,
            };
            if self.shared.one_in(odds) {
                trace!(self.shared, "fault: {fault:?}");
                self.inject(fault).into_iter().for_each(|event| self.shared.note(event));
            }
        }
    }

    pub fn inject(&mut self, fault: Fault) -> Option<Event> {
        let Self { shared, incarnation, journal, clients, pauses } = self;
        let (which, has_backup) = (shared.random.usize(..2), shared.random.bool());
        let client = shared.random.choice(clients.iter_mut());
        match fault {
            Fault::ProtectedPrimary if !incarnation.controller().is_protected() => None,
            Fault::ProtectedPrimary | Fault::Primary => {
                incarnation.controller().set_fuse(Some(shared.random.u32(..16)));
                None
            }
            Fault::Backup => {
                incarnation.controller().kill_backup();
                incarnation.controller().set_fuse(None);
                Some(Event::BackupDeath)
            }
            Fault::BothControllers => {
                self.reincarnate();
                Some(Event::BothControllersDeath)
            }
            Fault::Power => {
                // A journal's step is whole, so the power can fail within one only by a crash.
                if shared.random.bool() && !shared.is_ending {
                    journal.arm(disk::Fault::Crash, shared.random.u64(..3));
                    journal.step(shared);
                }
                journal.disk.lose_power();
                self.reincarnate();
                Some(Event::PowerLoss)
            }
            Fault::Agent => {
                let agent = &mut incarnation.agents[which];
                incarnation.consistency_manager.add(Leftover::Agent(agent.id));
                *agent = Agent::start(agent.id.port, shared);
                Some(Event::AgentDeath)
            }
            Fault::Client => {
                client?.has_ended = true;
                Some(Event::ClientDeath)
            }
            Fault::Link => {
                client?.cut_link();
                Some(Event::LinkCut)
            }
            Fault::Journal => {
                journal.kill();
                Some(Event::JournalDeath)
            }
            Fault::Disk => {
                let faults = [disk::Fault::Crash, disk::Fault::FailedSync, disk::Fault::WriteError];
                journal.arm(pick(&mut shared.random, &faults), shared.random.u64(..12));
                None
            }
            Fault::FullDisk => {
                journal.disk.set_capacity(journal.disk.used_bytes());
                shared.model.may_lack_disk = true;
                None
            }
            Fault::Cache => {
                incarnation.caches[which].kill(has_backup, shared);
                Some(if has_backup { Event::CacheTakeover } else { Event::CacheLoss })
            }
            Fault::SignalManager => {
                incarnation.signal_managers[which].kill(has_backup);
                Some(if has_backup {
                    Event::SignalManagerTakeover
                } else {
                    Event::SignalManagerLoss
                })
            }
            Fault::ConsistencyManager => {
                incarnation.consistency_manager.kill();
                Some(Event::ConsistencyManagerDeath)
            }
            Fault::Pause => {
                pauses[shared.random.usize(..ACTORS.len())] = shared.random.u32(..30);
                None
            }
            Fault::LongSilence => {
                let interval_us = shared.random.u64(..250_000);
                shared.pass_time(interval_us);
                None
            }
            Fault::WallClock => {
                let jump_ms = pick(&mut shared.random, &[-86_400_000, -150, 150, 86_400_000]);
                shared.now.unix_ms += jump_ms;
                shared.model.wall_clock_jumped(jump_ms);
                Some(Event::WallClockJump)
            }
        }
    }
}
