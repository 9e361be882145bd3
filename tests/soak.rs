//! Mixed work, while random processes are killed. `make soak` runs it at length.
//!
//! It goes in spells. After each, the histories are checked and the queue manager is weighed. A kill
//! would hide a leak in its victim, so a last spell has none.

use std::env;
use std::path::Path;
use std::time::Instant;

use checker::{Persistence, Plan, Report, Scratch, Waiting, Workload, usage, wait_until};
use fastrand::Rng;
use ipc::PidFd;
use nix::sys::signal::Signal;

const SPELL_KILLS_MAX: usize = 250;
const SPELLS_MIN: usize = 4;
const CACHE_MANAGER: &str = "amqcache";
/// What is weighed, and by how much it may rise: the arenas' warm blocks, the spare segments and
/// the logs fill up for a while.
const WEIGHTS: [(&str, u64); 3] =
    [("KiB of memory", 24 << 10), ("descriptors", 16), ("KiB of disk", 48 << 10)];
const CALM_STEP_MESSAGES: usize = 500;
const CALM_MESSAGES_MIN: usize = 2000;
/// The journal keeps a buffer of up to this size from its largest batch.
const CALM_RISE_KIB_MAX: u64 = 4 << 10;

fn asked(variable: &str, default: usize) -> usize {
    env::var(variable).map_or(default, |count| count.parse().expect(variable))
}

/// Whether a mapping's rise is a sign of a leak. A pair's ring has a fixed size, and fills during
/// its first lap. Our share of a file follows who else maps it. The arenas have an exact check.
fn should_stay_level(path: &str) -> bool {
    match path.strip_prefix("/memfd:") {
        Some(region) => !["pair", "pairmq-journal-arena", "pairmq-cache"].contains(&region),
        None => !path.starts_with('/'),
    }
}

struct Soak {
    scratch: Scratch,
    port: u16,
    random: Rng,
}

#[test]
fn nothing_is_lost_and_nothing_grows() {
    let (kills, messages) = (asked("PAIRMQ_KILLS", 60), asked("PAIRMQ_MESSAGES", 1000));
    let executables = Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap();
    // `/tmp` may be memory.
    let scratch = Scratch::new_in(Path::new(env!("CARGO_TARGET_TMPDIR")), executables).unwrap();
    scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
    let (port, random) = (scratch.admit_clients().unwrap(), Rng::with_seed(checker::seed()));
    let mut soak = Soak { scratch, port, random };

    let (spell_kills, began) = (kills.div_ceil(SPELLS_MIN).min(SPELL_KILLS_MAX), Instant::now());
    let (mut weights, mut received, mut signals, mut notices) = (Vec::new(), 0, 0, 0);
    while weights.len() * spell_kills < kills || received < messages {
        let spares_cache = weights.len() % 2 == 0;
        for report in soak.spell(spell_kills, spares_cache) {
            assert!(report.is_clean(), "{report}\n{}", soak.scratch.log());
            assert!(!spares_cache || report.loss_notices == 0, "2208, though no cache died");
            assert_eq!(report.sent, report.received + report.loss_notices, "a 2208 for no loss");
            received += report.received;
            signals += report.signals;
            notices += report.loss_notices;
        }
        let weight @ [memory, descriptors, disk] = soak.weigh();
        weights.push(weight);
        println!(
            "{:.0?}: {} kills, {received} messages, {signals} signals, {notices} of 2208; \
             {memory} KiB of memory, {descriptors} descriptors, {disk} KiB of disk",
            began.elapsed(),
            weights.len() * spell_kills,
        );
    }
    assert!(signals > 0, "no consumer ever waited for a signal");
    let (early, late) = weights.split_at(weights.len() / 2);
    for (index, (what, margin)) in WEIGHTS.into_iter().enumerate() {
        let [early, late] =
            [early, late].map(|half| half.iter().map(|it| it[index]).max().unwrap());
        assert!(late <= early + margin, "{what} rose from {early} to {late}");
    }
    let [early, late] = soak.calm_spell((messages / 10).max(CALM_MESSAGES_MIN));
    println!("with no kills, {early} KiB of memory, and then {late}");
    assert!(early > 0, "no memory was found to weigh");
    assert!(late <= early + CALM_RISE_KIB_MAX, "memory rose from {early} KiB to {late}");
    soak.scratch.check_arenas().unwrap();
}

impl Soak {
    fn spell(&mut self, kills: usize, spares_cache: bool) -> Vec<Report> {
        let workloads = self.start_all();
        let mut marks = Vec::from_iter(workloads.iter().map(Workload::mark));
        let mut stuck = Ok(());
        for turn in (0..workloads.len()).cycle().take(kills) {
            // By its turn each has had several kills' time, so this seldom waits.
            let (workload, messages) = (&workloads[turn], self.random.usize(1..20));
            let has_moved =
                || workload.has_given_up() || workload.has_moved(&marks[turn], messages);
            stuck = wait_until(&format!("workload {turn} to move"), || has_moved().then_some(()));
            if stuck.is_err() || workload.has_given_up() {
                break;
            }
            marks[turn] = workload.mark();
            self.kill_one(spares_cache);
        }
        assert!(stuck.is_ok(), "{stuck:?}\n{}", self.scratch.log());
        assert_eq!(self.scratch.wait_protected().unwrap().incarnations, 1);
        workloads.into_iter().map(Workload::finish).collect()
    }

    /// What should stay level, once each workload has moved so many messages, and as many again.
    fn calm_spell(&mut self, messages: usize) -> [u64; 2] {
        let workloads = self.start_all();
        let weights = [(); 2].map(|()| {
            for _ in 0..messages.div_ceil(CALM_STEP_MESSAGES) {
                let marks = Vec::from_iter(workloads.iter().map(Workload::mark));
                let has_moved = |(it, mark): (&Workload, _)| it.has_moved(mark, CALM_STEP_MESSAGES);
                wait_until("all to move", || {
                    workloads.iter().zip(&marks).all(has_moved).then_some(())
                })
                .unwrap();
            }
            usage::mapped_kib(&self.scratch.processes(), should_stay_level)
        });
        for report in workloads.into_iter().map(Workload::finish) {
            assert!(report.is_flawless(), "{report}");
        }
        weights
    }

    fn start_all(&mut self) -> Vec<Workload> {
        let ways = [Waiting::InGet, Waiting::Signal, Waiting::Callback];
        let kinds = ways.into_iter().flat_map(|waiting| [(waiting, false), (waiting, true)]);
        kinds.map(|(waiting, is_tcp)| self.start(waiting, is_tcp)).collect()
    }

    fn start(&mut self, waiting: Waiting, is_tcp: bool) -> Workload {
        let plan = Plan {
            queue: format!("{waiting:?}.{is_tcp}"),
            seed: self.random.u64(..),
            producers: self.random.u16(1..=2),
            consumers: self.random.u16(1..=2),
            waiting,
            persistence: Persistence::Mixed,
            max_depth: 200,
            connect: is_tcp.then(|| self.scratch.client(self.port)),
            ..Plan::default()
        };
        self.scratch.workload(plan).unwrap()
    }

    /// The reaper is outside the promise.
    fn kill_one(&mut self, spares_cache: bool) {
        let mut processes = self.scratch.wait_protected().unwrap().processes;
        processes.retain(|it| {
            it.instance != "reaper" && !(spares_cache && it.executable == CACHE_MANAGER)
        });
        self.random.shuffle(&mut processes);
        // An idle agent may have just ended.
        let victim = processes.iter().find_map(|it| PidFd::open(it.pid).ok()).unwrap();
        victim.signal(Signal::SIGKILL).unwrap();
        assert!(victim.wait_exit(Some(checker::PATIENCE)).unwrap());
    }

    /// Agents linger for a while, so they do not count. The library's own descriptors do.
    fn weigh(&self) -> [u64; 3] {
        let processes = self.scratch.wait_protected().unwrap().processes;
        let lasting = processes.iter().filter(|it| it.executable != "amqzlga0");
        let pids = Vec::from_iter(lasting.map(|it| it.pid));
        // Those of ended connections close a moment later.
        let descriptors = |_| {
            self.scratch.mqsc("PING QMGR").unwrap();
            usage::descriptors(&pids) + usage::descriptors(&[std::process::id()])
        };
        let descriptors = (0..10).map(descriptors).min().unwrap();
        [usage::memory_kib(&pids), descriptors, usage::disk_kib(self.scratch.home())]
    }
}
