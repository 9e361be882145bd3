//! The primary's loop.

use std::time::{Duration, Instant};

use ipc::Yielder;
use pair::Primary;
use process::board::Milestone;
use process::calendar::Calendar;
use process::{Allowance, BEAT, Board, Failure, Heartbeat, Report, fault};
use protocol::controller::{Call, Leftover, ToController};
use protocol::ids::{ConnectionId, ProcessId, SyncId};
use queues::{Chore, Courier, Decision, Input, Now, Phase, State};

use crate::{Replica, Ties};

/// A port's share of one turn, so that a busy one cannot starve the others.
const PORT_MESSAGES: usize = 32;
/// The urgent chores done in a row. Most take a microsecond, and a slice about fifty.
const URGENT_CHORES: usize = 16;
/// Nobody says when a full ring has room again.
const BACKED_UP_SLEEP: Duration = Duration::from_millis(1);
const DENIALS_LOGGED: u32 = 100;
const DENIAL_PERIOD: Duration = Duration::from_secs(10);

type Request = (ConnectionId, SyncId);

pub struct Controller {
    primary: Primary<Replica>,
    ties: Ties,
    board: Board,
    heartbeat: Heartbeat,
    calendar: Calendar,
    courier: Courier,
    decision: Decision,
    denials: Allowance,
    now: Now,
}

impl Controller {
    pub fn new(primary: Primary<Replica>, ties: Ties) -> Self {
        Self {
            primary,
            board: ties.member.board().clone(),
            heartbeat: ties.member.heartbeat(),
            calendar: ties.member.board().calendar(),
            ties,
            courier: Courier::default(),
            decision: Decision::default(),
            denials: Allowance::new(DENIALS_LOGGED, DENIAL_PERIOD),
            now: now(),
        }
    }

    pub fn serve(mut self) -> Result<(), Failure> {
        self.take_office();
        let (mut ports, mut yielder) = (Vec::new(), Yielder::new());
        loop {
            self.now = now();
            self.calendar.note(self.now.steady_us, self.primary.state().0.counter());
            self.ties.switchboard.take_ready(&mut ports);
            for &port in &ports {
                self.serve_port(port);
                self.do_urgent_chores();
                self.ties.switchboard.flush();
            }
            let did_chore =
                self.state().chore(self.now).map(|chore| self.do_chore(chore)).is_some();
            let is_delivered = self.courier.deliver(&self.primary.state().0, |to, job| {
                self.ties.switchboard.try_send(to, job)
            });
            self.ties.switchboard.flush();
            let is_filling = self.primary.attend();
            if is_filling {
                fault::point("controller.filling");
                // Whoever has yielded this core would otherwise wait for a whole time slice.
                std::thread::yield_now();
            }
            let is_ending = self.follow_supervisor()?;

            let switchboard = &self.ties.switchboard;
            if did_chore || is_filling || is_ending {
                continue;
            }
            if ports.is_empty() || !yielder.poll(|| switchboard.has_ready()) {
                self.sleep(!is_delivered || switchboard.is_backed_up());
            }
        }
    }

    fn state(&self) -> &State {
        &self.primary.state().0
    }

    /// Raising the epoch makes everyone send again what is unanswered.
    fn take_office(&mut self) {
        let began = Instant::now();
        if let Some([high, low, sync]) = self.primary.poison() {
            self.step(Input::Poison(ConnectionId([high, low]), SyncId(sync)), None);
        }
        self.board.set_epoch(self.primary.epoch());
        self.ties.switchboard.mark_all_ready();
        self.ties.switchboard.ring_all();
        self.ties.member.report(Report::Ready);
        if let Some(takeover) = self.primary.takeover() {
            self.ties.member.report(Report::TookOver(takeover.duration + began.elapsed()));
            tracing::info!(
                "the backup controller took over in {:.3} ms, as epoch {}",
                takeover.duration.as_secs_f64() * 1000.0,
                self.primary.epoch()
            );
        }
    }

    fn serve_port(&mut self, port: u16) {
        for _ in 0..PORT_MESSAGES {
            let Some((from, message)) = self.ties.switchboard.peek(port) else { return };
            self.hear(from, message);
        }
        self.ties.switchboard.mark_ready(port);
    }

    fn hear(&mut self, from: ProcessId, message: ToController) {
        let (mut request, mut kill_point) = (None, None);
        match &message {
            ToController::Call { link, sync, call } => {
                request = Some((link.connection, *sync));
                kill_point = match call {
                    Call::Put(_) | Call::PutBatch(_) | Call::PutRun(_) => Some("controller.put"),
                    Call::Get(_) => Some("controller.get"),
                    Call::Subscribe(_) => Some("controller.subscribe"),
                    Call::Commit => Some("controller.commit"),
                    Call::Channel(_) => Some("controller.channel"),
                    _ => None,
                };
            }
            ToController::Examined { link, sync, .. } => request = Some((link.connection, *sync)),
            ToController::Sifted { .. } => kill_point = Some("controller.sifted"),
            ToController::Restored { .. } => kill_point = Some("controller.restore"),
            ToController::Settle(Leftover::Agent(agent)) => self.drain(*agent),
            _ => {}
        }
        self.decide(Input::Message(from, message), request);
        fault::stage(kill_point, "decided");
        self.checkpoint();
        fault::stage(kill_point, "checkpointed");
        self.ties.switchboard.advance(from.port);
        fault::stage(kill_point, "consumed");
        self.speak();
    }

    /// A dead agent's last puts may name its leases, so they come before those are taken back.
    fn drain(&mut self, agent: ProcessId) {
        while let Some((from, message)) = self.ties.switchboard.peek(agent.port)
            && from.launch <= agent.launch
        {
            self.hear(from, message);
        }
    }

    fn do_urgent_chores(&mut self) {
        for _ in 0..URGENT_CHORES {
            let Some(chore) = self.state().urgent_chore(self.now) else { return };
            self.do_chore(chore);
        }
    }

    fn do_chore(&mut self, chore: Chore) {
        self.step(Input::Chore(chore), self.state().request_of(chore));
        fault::stage(State::fans_out(chore).then_some("controller.fanout"), "done");
    }

    fn step(&mut self, input: Input, request: Option<Request>) {
        self.decide(input, request);
        self.checkpoint();
        fault::point("controller.chore.checkpointed");
        self.speak();
    }

    fn decide(&mut self, input: Input, request: Option<Request>) {
        self.primary.set_in_hand(request.map(|(id, sync)| [id.0[0], id.0[1], sync.0]));
        let was_put = matches!(
            input,
            Input::Message(_, ToController::Call { call: Call::Put(_) | Call::PutRun(_), .. })
        );
        queues::decide(&self.primary.state().0, input, self.now, &mut self.decision);
        let took_put = was_put && !self.decision.records.is_empty();
        assert!(!(took_put && fault::is_set("controller.poison")), "a test has poisoned every put");
    }

    fn checkpoint(&mut self) {
        // Before the records, since a successor would not know to ask. One too many does no harm.
        for demand in self.decision.demands.drain(..) {
            self.ties.member.report(Report::Demand(demand));
        }
        self.primary.checkpoint(self.decision.records.drain(..));
        self.primary.set_in_hand(None);
    }

    fn speak(&mut self) {
        for (to, message) in self.decision.speech.drain(..) {
            self.ties.switchboard.send(to, &message);
        }
        self.decision.warnings.drain(..).for_each(|warning| tracing::warn!("{warning}"));
        for denial in self.decision.denials.drain(..) {
            match self.denials.count(Instant::now()) {
                None => {}
                Some(0) => tracing::warn!("{denial}"),
                Some(left_out) => tracing::warn!("(after {left_out} refusals not logged) {denial}"),
            }
        }
    }

    /// True if the supervisor has just asked for an end.
    fn follow_supervisor(&mut self) -> Result<bool, Failure> {
        self.heartbeat.beat();
        self.ties.read_notices();
        match self.state().phase() {
            Phase::Failed(cause) => return Err(Failure::Permanent(cause.clone())),
            Phase::Running if !self.board.has_reached(Milestone::Running) => {
                self.ties.member.report(Report::Running);
            }
            _ => {}
        }
        if let Some(mode) = self.new_end_mode() {
            let invites_reconnection = self.board.invites_reconnection();
            self.step(Input::End { mode, invites_reconnection }, None);
            return Ok(true);
        }
        if self.state().is_finished() && !self.board.has_reached(Milestone::Finished) {
            self.ties.member.report(Report::Finished);
        }
        Ok(false)
    }

    fn new_end_mode(&self) -> Option<protocol::operator::EndMode> {
        self.board.end_mode().filter(|&mode| Some(mode) > self.state().ending())
    }

    fn sleep(&self, is_backed_up: bool) {
        let longest = if is_backed_up { BACKED_UP_SLEEP } else { BEAT };
        let due_in =
            |at_us: u64| Duration::from_micros(at_us).saturating_sub(ipc::clock::monotonic());
        let timeout =
            self.state().next_deadline_us().map_or(longest, |at_us| due_in(at_us).min(longest));
        self.board.doorbell().wait(timeout, || {
            self.ties.switchboard.has_ready()
                || self.primary.needs_attention()
                || self.ties.member.has_notice()
                || self.new_end_mode().is_some()
        });
    }
}

fn now() -> Now {
    Now { steady_us: ipc::clock::monotonic_us(), unix_ms: ipc::clock::unix_ms() }
}
