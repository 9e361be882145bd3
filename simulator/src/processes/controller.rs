//! The real state machine, pair and courier, in a loop like amqzxma0's that can die at any step.

use pair::stepped::{self, Backup};
use pair::{JoinError, Machine, Pair, Primary};
use protocol::controller::{Leftover, ToController};
use protocol::ids::ProcessId;
use queues::{Courier, Decision, Input, Key, Record, State};

use crate::shared::{PORTS, Shared};
use crate::{Event, requests};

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

/// The primary has died.
pub struct Died;

pub struct Controller {
    pair: Pair,
    primary: Primary<Replica>,
    backup: Option<Backup<Replica>>,
    courier: Courier,
    is_configured: bool,
    /// How many more steps the primary survives.
    fuse: Option<u32>,
}

impl Controller {
    pub fn start() -> Self {
        let pair = Pair::create().expect("a pair is made");
        Self::lead(pair.join_plain().expect("the first to join leads"), pair)
    }

    fn lead(primary: Primary<Replica>, pair: Pair) -> Self {
        Self {
            pair,
            primary,
            backup: None,
            courier: Courier::default(),
            is_configured: false,
            fuse: None,
        }
    }

    pub fn state(&self) -> &State {
        &self.primary.state().0
    }

    pub fn is_protected(&self) -> bool {
        self.pair.status().protected
    }

    pub fn set_fuse(&mut self, steps: Option<u32>) {
        self.fuse = steps;
    }

    pub fn kill_backup(&mut self) {
        self.backup = None;
    }

    /// Ends the primary. None if the state has gone with it.
    pub fn take_over(self, shared: &mut Shared) -> Option<Self> {
        let (was_protected, entries_before) = (self.is_protected(), entries(self.state()));
        drop(self.primary);
        let successor = match self.backup?.take_over() {
            Ok(primary) => Self::lead(primary, self.pair),
            Err(JoinError::StateLost) if !was_protected => return None,
            Err(error) => panic!("the backup did not take over: {error}"),
        };
        assert!(entries(successor.state()) == entries_before, "the backup's entries differ");
        shared.board.epoch = successor.primary.epoch();
        Some(successor)
    }

    pub fn step_backup(&mut self, shared: &mut Shared) {
        match &mut self.backup {
            Some(backup) => _ = backup.read(shared.random.usize(1..4000)).expect("frames decode"),
            None => self.backup = Some(Backup::join(&self.pair).expect("the seat is free")),
        }
    }

    /// One turn of the primary's loop.
    pub fn step(&mut self, shared: &mut Shared) -> Result<(), Died> {
        if !std::mem::replace(&mut self.is_configured, true) {
            let configure = ToController::Configure(requests::settings());
            self.work(Input::Message(ProcessId::default(), configure), None, shared)?;
        }
        let first = shared.random.u16(..PORTS);
        for port in (first..PORTS).chain(0..first) {
            // A ring that is passed over is a delay.
            while let Some((from, message)) = shared.board.peek(port)
                && !shared.one_in(4)
            {
                self.hear(from, message, shared)?;
            }
            while let Some(chore) = self.state().urgent_chore(shared.now)
                && !shared.one_in(8)
            {
                self.work(Input::Chore(chore), None, shared)?;
            }
        }
        if let Some(chore) = self.state().chore(shared.now) {
            self.work(Input::Chore(chore), None, shared)?;
        }
        if self.state().urgent_chore(shared.now).is_none() {
            shared.model.check_nobody_hangs(shared.now);
        }
        self.courier.deliver(&self.primary.state().0, |to, job| {
            let has_room = !shared.one_in(16);
            if has_room {
                trace!(shared, "to {}: {job:?}", to.port);
                shared.board.tell(to, job.clone());
            }
            has_room
        });
        stepped::attend(&mut self.primary, 1 << shared.random.u32(..5));
        self.survive(shared, None)
    }

    fn hear(
        &mut self,
        from: ProcessId,
        message: ToController,
        shared: &mut Shared,
    ) -> Result<(), Died> {
        if let ToController::Settle(Leftover::Agent(agent)) = message {
            while let Some((from, message)) = shared.board.peek(agent.port)
                && from.launch <= agent.launch
            {
                self.hear(from, message, shared)?;
            }
        }
        self.work(Input::Message(from, message), Some(from.port), shared)
    }

    fn work(&mut self, input: Input, port: Option<u16>, shared: &mut Shared) -> Result<(), Died> {
        trace!(shared, "controller: {input:?}");
        let mut decision = Decision::default();
        queues::decide(self.state(), input.clone(), shared.now, &mut decision);
        self.survive(shared, Some(Event::DeathAfterDeciding))?;

        if self.backup.is_some() && self.primary.needs_attention() {
            shared.model.reached.note(Event::CheckpointDuringFill);
        }
        self.primary.checkpoint(decision.records);
        shared.model.observe(&input, self.state(), shared.now, &shared.arenas);
        self.survive(shared, Some(Event::DeathAfterCheckpoint))?;

        port.into_iter().for_each(|port| shared.board.advance(port));
        self.survive(shared, Some(Event::DeathAfterConsuming))?;

        for (to, message) in decision.speech {
            trace!(shared, "  to {}: {message:?}", to.port);
            shared.board.tell(to, message);
        }
        Ok(())
    }

    fn survive(&mut self, shared: &mut Shared, death: Option<Event>) -> Result<(), Died> {
        if self.fuse == Some(0) {
            death.into_iter().for_each(|death| shared.note(death));
            return Err(Died);
        }
        self.fuse = self.fuse.map(|steps| steps - 1);
        Ok(())
    }
}

fn entries(state: &State) -> Vec<Record> {
    std::iter::successors(state.entry_after(None), |last| state.entry_after(Some(&last.key())))
        .collect()
}
