//! Random faults under load. `PAIRMQ_ROUNDS` says how many, and `PAIRMQ_SEED` repeats the choices.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::fixture::*;

const ROUNDS: usize = 5;
/// A pause lasts up to twice the patience, so some end before an election and some after.
const PAUSE_MS_MAX: u64 = 2400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillProcess,
    KillJournal,
    KillHost,
    KillAllHosts,
    Pause,
    Wipe,
    /// The new member is killed too, while it joins.
    WipeAndKill,
    Restart,
}

const FAULTS: [Fault; 8] = [
    Fault::KillProcess,
    Fault::KillJournal,
    Fault::KillHost,
    Fault::KillAllHosts,
    Fault::Pause,
    Fault::Wipe,
    Fault::WipeAndKill,
    Fault::Restart,
];

struct Run {
    group: Replicas,
    workloads: [Workload; 2],
    random: fastrand::Rng,
}

impl Run {
    fn inflict(&mut self, fault: Fault, member: usize) {
        let Self { group, random, .. } = self;
        match fault {
            Fault::KillProcess => {
                let mut processes = group[member].status().unwrap().processes;
                processes.retain(|it| (&*it.executable, it.role) != ("amqcchsv", Role::Single));
                // Any number of processes takes one draw, so the later choices stay the same.
                let victim = &processes[usize::from(random.u16(..)) % processes.len()];
                println!("  the {} {}", victim.role, victim.executable);
                // It may have ended already, in an election that the machine's load has caused.
                let _ = group[member].kill(&victim.executable, victim.role);
            }
            Fault::KillJournal => {
                wait_until("a journal", || group[member].kill("amqaudit", Role::Single).ok())
                    .unwrap();
            }
            Fault::KillHost => {
                group[member].kill_all();
                self.bring_back(member);
            }
            Fault::KillAllHosts => {
                let mut members: Vec<_> = group.members().collect();
                random.shuffle(&mut members);
                members.iter().for_each(|&member| group[member].kill_all());
                random.shuffle(&mut members);
                members.iter().for_each(|&member| group.restart(member));
            }
            Fault::Pause => {
                group.pause(member).unwrap();
                thread::sleep(Duration::from_millis(random.u64(..PAUSE_MS_MAX)));
                group.resume(member);
            }
            Fault::Wipe => {
                group.wipe(member).unwrap();
                self.bring_back(member);
            }
            Fault::WipeAndKill => {
                self.inflict(Fault::Wipe, member);
                thread::sleep(Duration::from_millis(self.random.u64(..300)));
                self.inflict(Fault::KillHost, member);
            }
            Fault::Restart => {
                group[member].run("endmqm", &["-i", "-r", Scratch::NAME]).unwrap();
                self.bring_back(member);
            }
        }
    }

    /// At once, or after the others have worked without it.
    fn bring_back(&mut self, member: usize) {
        if self.random.bool() {
            self.await_traffic();
        }
        self.group.restart(member);
    }

    fn await_traffic(&self) {
        self.workloads.iter().for_each(|workload| self.group.moves(workload));
    }
}

#[test]
fn nothing_is_lost_or_doubled() {
    let rounds = env::var("PAIRMQ_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let (began, group, ordered) = (Instant::now(), Replicas::running(3, &ALERT), plan());
    let (seed, queue) = (ordered.seed, "SHARED".to_owned());
    let competing = Plan { queue, consumers: 3, body_bytes: 16..=20_000, ..ordered.clone() };
    let workloads = [ordered, competing].map(|plan| group.workload(plan).unwrap());
    let mut run = Run { group, workloads, random: fastrand::Rng::with_seed(seed) };

    let (mut counts, mut on_leader) = (BTreeMap::new(), 0);
    for round in 1..=rounds {
        let fault = FAULTS[run.random.usize(..FAULTS.len())];
        let role = [0, 0, 0, 1, 2][run.random.usize(..5)];
        let member = run.group.roles()[role];
        println!(
            "round {round}: {fault:?}, {} ({})",
            Group::name(member),
            ["leader", "follower"][role.min(1)]
        );
        run.inflict(fault, member);
        run.await_traffic();
        *counts.entry(fault).or_insert(0) += 1;
        on_leader += usize::from(role == 0 || fault == Fault::KillAllHosts);
    }

    let term = run.group.replication(run.group.whole()).unwrap().term;
    let reports = run.workloads.map(|workload| run.group.clean_report(workload));
    let total = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>();
    println!(
        "seed {seed}: {rounds} rounds in {:.0?}, {on_leader} of them on the leader, to term {term}: \
         {counts:?}; {} sent, {} received, {} lost, {} doubled, {} units ended with 2003",
        began.elapsed(),
        total(|report| report.sent),
        total(|report| report.received),
        total(|report| report.lost.len()),
        total(|report| report.doubled.len()),
        total(|report| report.interrupted_units),
    );
}
