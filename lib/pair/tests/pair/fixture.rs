//! A pair whose halves are child processes. Each runs the calling test again, as far as `Rig::new`.

use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, thread};

use ipc::socket::{self, Received};
use ipc::{PidFd, Region, codec};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use pairmq_pair::Pair;

use crate::half::{self, Order, Report, TOLD};
use crate::ledger::KEYS;

pub const PATIENCE: Duration = Duration::from_secs(30);
const HALF: &str = "PAIR_TEST_HALF";

pub struct Rig {
    pub pair: Pair,
    pub random: fastrand::Rng,
    board: Region,
}

/// Killed and reaped when dropped.
pub struct Half {
    child: Child,
    link: OwnedFd,
}

impl Rig {
    /// Set `SEED` to repeat a run's choices.
    pub fn new() -> Rig {
        if env::var_os(HALF).is_some() {
            set_pdeathsig(Signal::SIGKILL).unwrap();
            half::run();
        }
        let seed =
            env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
        println!("SEED={seed}");
        let (pair, board) = (Pair::create().unwrap(), Region::create("board", 8).unwrap());
        Rig { pair, random: fastrand::Rng::with_seed(seed), board }
    }

    /// Starts over with a new pair, and a first primary whose state needs many slices.
    pub fn start_primary(&mut self) -> Half {
        self.pair = Pair::create().unwrap();
        self.board.word64(TOLD).store(0, SeqCst);
        let primary = self.start_half();
        primary.expect_to_lead(1);
        primary.obey(Order::Steps(KEYS / 4));
        primary
    }

    pub fn start_half(&mut self) -> Half {
        let (link, child_link) = socket::pair().unwrap();
        let seed = self.random.u64(..).to_le_bytes();
        socket::send(&link, &seed, &[self.pair.as_fd(), self.board.as_fd()]).unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact"]).env(HALF, "1");
        Half { child: command.stdin(child_link).stdout(Stdio::null()).spawn().unwrap(), link }
    }

    pub fn start_filled_backup(&mut self) -> Half {
        let backup = self.start_half();
        self.wait_until_protected_by(&backup);
        backup
    }

    pub fn wait_until_seated(&self, backup: &Half) {
        wait_until("the backup is seated", || self.pair.status().backup == backup.pid());
    }

    pub fn wait_until_protected_by(&self, backup: &Half) {
        wait_until("the pair is protected", || {
            let status = self.pair.status();
            status.protected && status.backup == backup.pid()
        });
    }

    /// Waits until a churning primary has taken a random number of steps, `most` at most.
    pub fn let_steps_pass(&mut self, most: u64) {
        let told = self.board.word64(TOLD);
        let goal = told.load(SeqCst) + self.random.u64(..=most);
        wait_until("the primary has worked", || told.load(SeqCst) >= goal);
    }
}

impl Half {
    pub fn pid(&self) -> Option<u32> {
        Some(self.child.id())
    }

    pub fn signal(&self, signal: Signal) {
        PidFd::open(self.child.id()).unwrap().signal(signal).unwrap();
    }

    pub fn order(&self, order: Order) {
        let mut bytes = Vec::new();
        codec::encode(&order, &mut bytes);
        socket::send(&self.link, &bytes, &[]).unwrap();
    }

    #[track_caller]
    pub fn obey(&self, order: Order) {
        self.order(order);
        assert_eq!(self.report(), Some(Report::Done));
    }

    /// The next report, or `None` once the process has ended.
    #[track_caller]
    pub fn report(&self) -> Option<Report> {
        assert!(socket::wait_readable(&self.link, Some(PATIENCE)).unwrap(), "the half is silent");
        let mut buffer = [0; 64];
        match socket::receive(&self.link, &mut buffer).unwrap() {
            Received::Message { length, .. } => Some(codec::decode(&buffer[..length]).unwrap()),
            Received::Nothing | Received::HungUp => None,
        }
    }

    /// A half leads only after checking that its state is intact and has every step told.
    #[track_caller]
    pub fn expect_to_lead(&self, epoch: u64) {
        assert_eq!(self.report(), Some(Report::Leading { epoch, poison: None }));
    }
}

impl Drop for Half {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "timed out waiting until {what}");
        thread::sleep(Duration::from_micros(100));
    }
}
