//! What lies between the processes: the clock, the dice, the rings and the arenas.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use ipc::Region;
use protocol::controller::{Extent, FromController, ToController};
use protocol::ids::{ArenaId, ProcessId};
use queues::Now;

use crate::Event;
use crate::model::Model;
use crate::plan::Plan;
use crate::requests::Tag;

/// Takes each line of a trace.
pub type Trace = Box<dyn FnMut(String)>;

/// Only addresses.
pub const ARENA_BYTES: u64 = 16 << 30;
pub const PORTS: u16 = 12;

pub struct Shared {
    pub random: Rng,
    pub plan: Plan,
    pub now: Now,
    pub board: Board,
    pub arenas: Arenas,
    pub model: Model,
    pub trace: Option<Trace>,
    /// Work is winding down, and no more faults come.
    pub is_ending: bool,
    last_launch: u32,
}

impl Shared {
    pub fn new(seed: u64, trace: Option<Trace>) -> Self {
        let mut random = Rng::with_seed(seed);
        let plan = Plan::draw(&mut random);
        Self {
            model: Model::new(&plan),
            random,
            plan,
            now: Now { steady_us: 1_000_000, unix_ms: 1_800_000_000_000 },
            board: Board::default(),
            arenas: Arenas::default(),
            trace,
            is_ending: false,
            last_launch: 0,
        }
    }

    pub fn percent(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    pub fn note(&mut self, event: Event) {
        trace!(self, "** {event:?}");
        self.model.reached.note(event);
    }

    pub fn pass_time(&mut self, interval_us: u64) {
        let before_ms = self.now.steady_us / 1000;
        self.now.steady_us += interval_us;
        self.now.unix_ms += (self.now.steady_us / 1000 - before_ms).cast_signed();
    }

    /// Starts a process on a port. What its predecessor sent is still there to be read.
    pub fn launch(&mut self, port: u16) -> ProcessId {
        self.last_launch += 1;
        let line = &mut self.board.lines[usize::from(port)];
        line.launch = self.last_launch;
        line.from_controller.clear();
        ProcessId { launch: self.last_launch, port }
    }
}

/// The rings of one incarnation, which outlive the processes at either end.
#[derive(Default)]
pub struct Board {
    pub epoch: u64,
    lines: [Line; PORTS as usize],
}

#[derive(Default)]
struct Line {
    launch: u32,
    to_controller: VecDeque<(ProcessId, ToController)>,
    from_controller: VecDeque<FromController>,
}

impl Board {
    pub fn send(&mut self, from: ProcessId, message: ToController) {
        self.lines[usize::from(from.port)].to_controller.push_back((from, message));
    }

    pub fn receive(&mut self, process: ProcessId) -> Option<FromController> {
        self.lines[usize::from(process.port)].from_controller.pop_front()
    }

    pub fn peek(&self, port: u16) -> Option<(ProcessId, ToController)> {
        self.lines[usize::from(port)].to_controller.front().cloned()
    }

    pub fn advance(&mut self, port: u16) {
        self.lines[usize::from(port)].to_controller.pop_front();
    }

    pub fn tell(&mut self, to: ProcessId, message: FromController) {
        let line = &mut self.lines[usize::from(to.port)];
        if line.launch == to.launch {
            line.from_controller.push_back(message);
        }
    }

    pub fn has_input(&self) -> bool {
        self.lines.iter().any(|line| !line.to_controller.is_empty())
    }
}

/// Each arena, and whether a living process holds it.
#[derive(Default)]
pub struct Arenas(BTreeMap<ArenaId, (Region, bool)>);

impl Arenas {
    pub fn create(&mut self, id: ArenaId) {
        let bytes = usize::try_from(ARENA_BYTES).expect("addresses have 64 bits");
        self.0.insert(id, (Region::create("simulated", bytes).expect("an arena is made"), true));
    }

    pub fn lose(&mut self, id: ArenaId) {
        self.0.entry(id).and_modify(|(_, is_held)| *is_held = false);
    }

    pub fn held(&self, id: ArenaId) -> Option<&Region> {
        self.0.get(&id).filter(|(_, is_held)| *is_held).map(|(region, _)| region)
    }

    pub fn read(&self, extent: Extent) -> Option<Vec<u8>> {
        let ((offset, bytes), mut body) = (extent.span(), Vec::new());
        self.held(extent.arena)?.append_to(offset, bytes, &mut body);
        Some(body)
    }

    /// For the model, which can see into a lost arena too.
    pub fn tag_at(&self, extent: Extent) -> Tag {
        let mut tag = [0; size_of::<Tag>()];
        self.0[&extent.arena].0.read(extent.span().0, &mut tag);
        Tag::from_le_bytes(tag)
    }
}
