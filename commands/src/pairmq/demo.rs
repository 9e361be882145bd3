//! `pairmq demo`: kills each kind of process under load, and counts what that costs.

use std::time::{Duration, Instant};
use std::{io, thread};

use checker::{Plan, Report, Role, Scratch, Workload};

use crate::failure::{Code, Failure, say, warn};
use crate::target;

/// What is killed, its executable and role, and what the pause then shows.
const VICTIMS: [(&str, &str, Role, &str); 4] = [
    ("the controller", "amqzxma0", Role::Primary, "its backup took over"),
    ("an agent", "amqzlga0", Role::Single, "its applications moved to another"),
    ("the journal", "amqaudit", Role::Single, "a new one carried on"),
    ("the supervisor", "amqcchsv", Role::Primary, "its backup took over"),
];

const TRAFFIC_BETWEEN_KILLS: Duration = Duration::from_millis(700);
/// This many messages must pass after a kill for service to count as restored.
const PROOF_MESSAGES: usize = 20;

pub fn run() -> Result<(), Failure> {
    let failed = |error| Failure::new(Code::Failed, format!("The demonstration failed: {error}"));
    let scratch = Scratch::running(&target::installation()?).map_err(failed)?;
    say(format!("Started a throwaway queue manager in {}.", scratch.home().display()));
    let plan = Plan { producers: 4, consumers: 4, body_bytes: 1024..=1024, ..Plan::default() };
    say(format!(
        "{} producers and {} consumers move persistent messages, singly and in units of work.",
        plan.producers, plan.consumers
    ));
    let workload = scratch.workload(plan).map_err(failed)?;
    let kills = kill_each(&scratch, &workload);
    let report = workload.finish();
    show_totals(&report);
    if kills.is_err() || !report.is_clean() {
        warn(format!("\nThe queue manager's log:\n{}\n{report}", scratch.log()));
    }
    kills.map_err(failed)?;
    if !report.is_clean() {
        return Err(failed(io::Error::other("the totals show faults")));
    }
    Ok(())
}

fn kill_each(scratch: &Scratch, workload: &Workload) -> io::Result<()> {
    say("A pause is the longest that any one call took.\n");
    thread::sleep(TRAFFIC_BETWEEN_KILLS);
    say(format!("With nothing killed: pause {}", milliseconds(workload.take_longest_stall())));
    for (what, executable, role, recovery) in VICTIMS {
        scratch.wait_protected()?;
        workload.take_longest_stall();
        let began = Instant::now();
        let pid = scratch.kill(executable, role)?;
        say(format!("\nkill -9 {what} ({executable}, pid {pid})"));
        workload.wait_for_progress(PROOF_MESSAGES)?;
        say(format!("    {recovery}: pause {}", milliseconds(workload.take_longest_stall())));
        scratch.wait_protected()?;
        let (within, received) = (milliseconds(began.elapsed()), workload.progress().received);
        say(format!("    protected again within {within}; {received} messages so far"));
        thread::sleep(TRAFFIC_BETWEEN_KILLS);
    }
    Ok(())
}

fn show_totals(report: &Report) {
    say("");
    for (what, count) in [
        ("sent", report.sent),
        ("received", report.received),
        ("lost", report.lost.len()),
        ("doubled", report.doubled.len()),
        ("errors", report.other_faults()),
    ] {
        say(format!("{what:<9}{count:>7}"));
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}
