//! The end of a run: the faults stop, every call ends, the queues are drained, and nothing is left.

use protocol::stored::Kind;
use queues::Phase;

use crate::Reached;
use crate::faults::Fault;
use crate::processes::client::Client;
use crate::workload::Workload;
use crate::world::World;

/// Many times what the longest drain takes.
const ROUNDS_MAX: u32 = 50_000;
/// Longer than anything is remembered, and than the wall clock's jumps can put off an expiry.
const AGES_US: u64 = 1000 * 86_400 * 1_000_000;
/// Enough for an agent to notice a cut link, but for one chance in many millions.
const QUIET_ROUNDS: u32 = 100;

impl World {
    pub fn end(mut self) -> Reached {
        trace!(self.shared, "the faults stop");
        self.shared.is_ending = true;
        self.incarnation.controller().set_fuse(None);
        self.journal.heal();
        self.run_until("every call is answered", |world| world.clients.is_empty());
        self.run_until("all is at rest", Self::is_at_rest);
        // The drain shows what the disk holds, or what the backup does.
        if self.shared.one_in(3) {
            self.inject(Fault::Power);
        } else {
            self.bury_primary();
        }
        self.run_until("all is at rest", Self::is_at_rest);

        let defined = (0..self.shared.plan.queues).filter(|&it| self.shared.model.is_defined(it));
        let drainer = Workload::drainer(defined.collect());
        self.clients.push(Client::new(drainer, &mut self.shared));
        self.run_until("the queues are drained", |world| world.clients.is_empty());
        self.run_until("all is at rest", Self::is_at_rest);
        (0..QUIET_ROUNDS).for_each(|_| self.round());
        self.shared.pass_time(AGES_US);
        self.run_until("all is forgotten", Self::is_at_rest);
        self.check_for_leaks();
        self.shared.model.reached
    }

    fn run_until(&mut self, goal: &str, is_reached: impl Fn(&mut Self) -> bool) {
        for _ in 0..ROUNDS_MAX {
            self.round();
            if is_reached(self) {
                return;
            }
        }
        panic!("it never comes about that {goal}");
    }

    fn is_at_rest(&mut self) -> bool {
        let is_settled = self.incarnation.consistency_manager.is_idle();
        let controller = self.incarnation.controller();
        let state = controller.state();
        is_settled
            && controller.is_protected()
            && *state.phase() == Phase::Running
            && state.chore(self.shared.now).is_none()
            && state.lanes().all(|(lane, _)| state.jobs(lane, Default::default()).next().is_none())
            && !self.shared.board.has_input()
    }

    fn check_for_leaks(&mut self) {
        for (things, count) in self.incarnation.controller().state().census() {
            assert!(count == 0, "{things} have leaked: {count}");
        }
        let keys = self.journal.keys();
        let stored = |kind| keys.iter().filter(|key| key.kind == kind as u8).count();
        for kind in [Kind::Outcome, Kind::Message, Kind::Body] {
            assert!(stored(kind) == 0, "stored keys of kind {kind:?} have leaked: {keys:?}");
        }
        let defined = (0..self.shared.plan.queues).filter(|&it| self.shared.model.is_defined(it));
        let created = crate::requests::new_queue_manager(1, self.shared.now);
        let defaults = created.iter().filter(|(key, _)| key.kind == Kind::Queue).count();
        assert_eq!(stored(Kind::Queue), defined.count() + defaults, "the stored queues");
    }
}
