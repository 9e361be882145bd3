//! The memory that all processes of one incarnation share.
//!
//! ```text
//!    0 ┌─────────────────────────────────────────────┐
//!      │ u64 controller epoch                        │ stored by the primary controller
//!    8 │ u32 milestones, a bit each                  │ by controllers and the journal
//!   12 │ u32 end mode                                │ by the supervisor
//!   16 │ u32 ports ever used                         │ by the supervisor
//!   20 │ u32 1 if an end is to make clients reconnect│ by the supervisor
//!   24 │ u64 instances demanded, a bit each          │ by controllers
//!   32 │ u64 workers demanded, a bit each            │ by controllers
//!   64 ├─────────────────────────────────────────────┤
//!      │ u64 journal position                        │ by the journal
//!   72 │ u64 position of a replica's log             │ by the journal
//!   80 │ u64 the term in which a replica leads, or 0 │ by the journal
//!  128 ├─────────────────────────────────────────────┤
//!      │ the controller's doorbell                   │
//!  192 ├─────────────────────────────────────────────┤
//!      │ ready bitmap: a port has frames to be read  │ set by anyone, cleared by the controller
//! 2048 ├─────────────────────────────────────────────┤
//!      │ u32 process ID of each worker, or 0         │ by the supervisor
//! 3072 ├─────────────────────────────────────────────┤
//!      │ the journal's figures                       │ by the journal
//! 4096 ├─────────────────────────────────────────────┤
//!      │ the calendar                                │ by the primary controller
//!      ├─────────────────────────────────────────────┤
//!      │ port 0: slot, ring to the controller,       │
//!      │         ring from the controller, padding   │
//!      │ ... port 1215                               │ takes no memory until it is used
//!      └─────────────────────────────────────────────┘
//! ```

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use ipc::ring::{self, Consumer, Producer};
use ipc::{Doorbell, Region};
use protocol::controller::{Demand, Worker};
use protocol::ids::ProcessId;
use protocol::operator::EndMode;
use protocol::settings::INSTANCES_MAX;

use crate::Step;
use crate::calendar::Calendar;
use crate::journal_figures::JournalFigures;
use crate::slot::Slot;

/// For a thousand agents, the workers, and a pair for every instance that the settings may name.
pub const PORTS_MAX: u16 = 1216;
pub const WORKERS_MAX: usize = 16;

const EPOCH: usize = 0;
const MILESTONES: usize = 8;
const END_MODE: usize = 12;
const PORTS_USED: usize = 16;
const RECONNECTION: usize = 20;
const DEMANDS: usize = 24;
const WORKER_DEMANDS: usize = 32;
const JOURNAL_POSITION: usize = 64;
const LOG_POSITION: usize = 72;
const LEADING_TERM: usize = 80;
const DOORBELL: usize = 128;
const READY: usize = 192;
const WORKER_PIDS: usize = 2048;
const JOURNAL_FIGURES: usize = 3072;
const CALENDAR: usize = 4096;
const PORTS: usize = CALENDAR + Calendar::BYTES.next_multiple_of(4096);

const PORTS_PER_WORD: u16 = 64;
const RING_CAPACITY: usize = 128 * 1024;
const RING_BYTES: usize = ring::bytes(RING_CAPACITY);
const PORT_BYTES: usize = (Slot::BYTES + 2 * RING_BYTES).next_multiple_of(4096);
const BYTES: usize = PORTS + PORTS_MAX as usize * PORT_BYTES;

/// What the children have reported. It is kept here so that no supervisor's death can lose it.
#[derive(Clone, Copy, Debug)]
pub enum Milestone {
    Running = 1,
    Finished = 2,
    StateLost = 4,
    /// The rest come from a replica's journal.
    Leading = 8,
    Deposed = 16,
    /// The group's settings are not those that were frozen.
    Outdated = 32,
}

#[derive(Clone, Debug)]
pub struct Board {
    region: Region,
    doorbell: Doorbell,
}

impl Board {
    pub fn create() -> io::Result<Self> {
        Region::create("pairmq-board", BYTES).map(Self::over).step("create the board")
    }

    pub fn open(descriptor: OwnedFd) -> io::Result<Self> {
        let region = Region::open(descriptor).step("map the board")?;
        if region.len() != BYTES {
            return Err(io::Error::other("the board comes from another build of PairMQ"));
        }
        Ok(Self::over(region))
    }

    fn over(region: Region) -> Self {
        Self { doorbell: Doorbell::at(&region, DOORBELL), region }
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.region.word64(EPOCH).load(Acquire)
    }

    pub fn set_epoch(&self, epoch: u64) {
        self.region.word64(EPOCH).store(epoch, Release);
    }

    #[inline]
    pub fn end_mode(&self) -> Option<EndMode> {
        EndMode::from_number(self.region.word32(END_MODE).load(Acquire))
    }

    pub fn invite_reconnection(&self) {
        self.region.word32(RECONNECTION).store(1, Release);
    }

    pub fn invites_reconnection(&self) -> bool {
        self.region.word32(RECONNECTION).load(Acquire) != 0
    }

    /// Stores the mode, unless a stronger one is there, and wakes the controller.
    pub fn request_end(&self, mode: EndMode) {
        self.region.word32(END_MODE).fetch_max(mode.number(), Release);
        self.doorbell.ring();
    }

    #[inline]
    pub fn journal_position(&self) -> &AtomicU64 {
        self.region.word64(JOURNAL_POSITION)
    }

    pub fn log_position(&self) -> &AtomicU64 {
        self.region.word64(LOG_POSITION)
    }

    pub fn leading_term(&self) -> &AtomicU64 {
        self.region.word64(LEADING_TERM)
    }

    pub fn journal_figures(&self) -> JournalFigures {
        const { assert!(JOURNAL_FIGURES + JournalFigures::BYTES <= CALENDAR) };
        JournalFigures::at(&self.region, JOURNAL_FIGURES)
    }

    pub fn calendar(&self) -> Calendar {
        Calendar::at(&self.region, CALENDAR)
    }

    /// What the primary controller sleeps on.
    #[inline]
    pub fn doorbell(&self) -> &Doorbell {
        &self.doorbell
    }

    pub fn has_reached(&self, milestone: Milestone) -> bool {
        self.region.word32(MILESTONES).load(Acquire) & milestone as u32 != 0
    }

    pub(crate) fn reach(&self, milestone: Milestone) {
        self.region.word32(MILESTONES).fetch_or(milestone as u32, Release);
    }

    pub fn is_demanded(&self, demand: Demand) -> bool {
        let (word, bit) = demand_bit(demand);
        self.region.word64(word).load(Acquire) & bit != 0
    }

    pub(crate) fn demand(&self, demand: Demand) {
        let (word, bit) = demand_bit(demand);
        self.region.word64(word).fetch_or(bit, Release);
    }

    pub fn set_worker_pid(&self, worker: Worker, pid: Option<u32>) {
        self.worker_pid(worker as usize).store(pid.unwrap_or(0), Release);
    }

    /// Whether a local caller is one of the queue manager's own workers.
    pub fn is_worker(&self, pid: i32) -> bool {
        let is_at = |index| self.worker_pid(index).load(Acquire) == pid.cast_unsigned();
        pid > 0 && (0..WORKERS_MAX).any(is_at)
    }

    fn worker_pid(&self, index: usize) -> &AtomicU32 {
        self.region.word32(WORKER_PIDS + index * size_of::<u32>())
    }

    pub fn slot(&self, port: u16) -> Slot {
        Slot::at(&self.region, port_offset(port))
    }

    /// Gives a vacant port to a process that is about to start. The rings stay as they lie.
    pub fn assign(&self, id: ProcessId) {
        self.region.word32(PORTS_USED).fetch_max(u32::from(id.port) + 1, Release);
        self.slot(id.port).assign(id.launch);
    }

    /// Follows a process's exit. It may have died between writing a frame and saying so.
    pub fn vacate(&self, port: u16) {
        self.slot(port).vacate();
        self.mark_ready(port);
        self.doorbell.ring();
    }

    /// No port from this number up has ever been used.
    #[inline]
    pub fn ports_used(&self) -> u16 {
        u16::try_from(self.region.word32(PORTS_USED).load(Acquire)).expect("it counts ports")
    }

    #[inline]
    pub(crate) fn mark_ready(&self, port: u16) {
        self.ready_word(port / PORTS_PER_WORD).fetch_or(1 << (port % PORTS_PER_WORD), Release);
    }

    #[inline]
    pub(crate) fn has_ready(&self) -> bool {
        (0..self.ready_words()).any(|index| self.ready_word(index).load(Relaxed) != 0)
    }

    #[inline]
    pub(crate) fn take_ready(&self, ports: &mut Vec<u16>) {
        for index in 0..self.ready_words() {
            let word = self.ready_word(index);
            let mut bits = if word.load(Relaxed) == 0 { 0 } else { word.swap(0, AcqRel) };
            while bits != 0 {
                let bit = u16::try_from(bits.trailing_zeros()).expect("a word has 64 bits");
                ports.push(index * PORTS_PER_WORD + bit);
                bits &= bits - 1;
            }
        }
    }

    #[inline]
    fn ready_words(&self) -> u16 {
        self.ports_used().div_ceil(PORTS_PER_WORD)
    }

    #[inline]
    fn ready_word(&self, index: u16) -> &AtomicU64 {
        self.region.word64(READY + usize::from(index) * size_of::<u64>())
    }

    /// The ends of a port's rings that its own process holds.
    pub(crate) fn process_ends(&self, port: u16) -> (Producer, Consumer) {
        let (to_controller, from_controller) = ring_offsets(port);
        self.ends(to_controller, from_controller)
    }

    pub(crate) fn controller_ends(&self, port: u16) -> (Producer, Consumer) {
        let (to_controller, from_controller) = ring_offsets(port);
        self.ends(from_controller, to_controller)
    }

    fn ends(&self, written: usize, read: usize) -> (Producer, Consumer) {
        (
            Producer::attach(&self.region, written, RING_CAPACITY),
            Consumer::attach(&self.region, read, RING_CAPACITY),
        )
    }
}

impl AsFd for Board {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.region.as_fd()
    }
}

/// The word's offset, and the bit.
fn demand_bit(demand: Demand) -> (usize, u64) {
    const { assert!(2 * INSTANCES_MAX <= u64::BITS as usize) };
    match demand {
        Demand::Cache(number) => (DEMANDS, 1 << (number - 1)),
        Demand::SignalManager(number) => (DEMANDS, 1 << INSTANCES_MAX << (number - 1)),
        Demand::Worker(worker) => (WORKER_DEMANDS, 1 << worker as u32),
    }
}

fn port_offset(port: u16) -> usize {
    PORTS + usize::from(port) * PORT_BYTES
}

fn ring_offsets(port: u16) -> (usize, usize) {
    let first = port_offset(port) + Slot::BYTES;
    (first, first + RING_BYTES)
}
