//! A caller's longest stall when a process is killed.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use checker::{Role, Scratch};
use client::MessageDescriptor;
use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::Result;
use crate::fixture::{self, Caller};
use crate::load::{Kind, Work};
use crate::table::{self, Samples};

const KILLS: u32 = 50;
const OTHER_KILLS: u32 = 20;
/// Each depth, and its kills. Filling each new backup makes the deep ones slow.
const DEPTHS: [(u32, u32); 2] = [(200_000, 20), (2_000_000, 10)];
const MAX_RATIO: f64 = 10.0;
/// How long before a kill, and after the victim has gone, the stall is watched. As in the baseline.
const SETTLE: Duration = Duration::from_millis(10);

type Victim = (&'static str, Role);

pub const CONTROLLER: Victim = ("amqzxma0", Role::Primary);
pub const JOURNAL: Victim = ("amqaudit", Role::Single);
const OTHERS: [(&str, Victim); 2] =
    [("agent", ("amqzlga0", Role::Single)), ("supervisor", ("amqcchsv", Role::Primary))];

pub fn when_empty() -> Result {
    table::heading("A caller's longest stall across a SIGKILL, with no messages queued")?;
    let baseline = bare_pair()?;
    let scratch = fixture::queue_manager()?;
    let stalls = measure("controller", &scratch, CONTROLLER, false, KILLS)?;
    table::verdict(stalls.ratio_to(&baseline), MAX_RATIO, "x the bare pair")?;
    for (what, victim) in OTHERS {
        measure(what, &scratch, victim, false, OTHER_KILLS)?;
    }
    Ok(())
}

pub fn when_deep() -> Result {
    table::heading("A caller's longest stall across a SIGKILL, with a deep queue (no target)")?;
    bare_pair()?;
    let scratch = fixture::queue_manager()?;
    let mut filler = Caller::new(&scratch, "DEEP", MessageDescriptor::NOT_PERSISTENT)?;
    let mut queued = 0;
    for (depth, kills) in DEPTHS {
        filler.fill(queued..depth)?;
        queued = depth;
        measure(&format!("controller, {depth} queued"), &scratch, CONTROLLER, false, kills)?;
    }
    Ok(())
}

fn bare_pair() -> Result<Samples> {
    let program = env::var("BARE_PAIR").map_err(|_| "BARE_PAIR is not set: use `make bench`")?;
    let output = (Command::new(&program).arg(KILLS.to_string()).stderr(Stdio::inherit()).output())
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} ended with {}", output.status).into());
    }
    let mut stalls = Samples::new()?;
    for line in String::from_utf8(output.stdout)?.lines() {
        stalls.record(Duration::from_nanos(line.parse()?))?;
    }
    stalls.print("baseline: bare robust-mutex pair")?;
    Ok(stalls)
}

/// Prints the stalls across the kill, which it returns, and those until all is protected again.
pub fn measure(
    what: &str,
    scratch: &Scratch,
    (executable, role): Victim,
    is_durable: bool,
    kills: u32,
) -> Result<Samples> {
    let mut traffic = Traffic::start(scratch, is_durable)?;
    let (mut across, mut until_protected) = (Samples::new()?, Samples::new()?);
    scratch.wait_protected()?;
    for _ in 0..kills {
        let process = PidFd::open(scratch.pid(executable, role)?)?;
        traffic.take_longest_stall()?;
        process.signal(Signal::SIGKILL)?;
        process.wait_exit(Some(checker::PATIENCE))?;
        let stall = traffic.take_longest_stall()?;
        across.record(stall)?;
        scratch.wait_protected()?;
        until_protected.record(stall.max(traffic.take_longest_stall()?))?;
    }
    across.print(what)?;
    until_protected.print("  and until protected again")?;
    Ok(across)
}

/// One connection that calls without pause.
struct Traffic {
    program: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Traffic {
    fn start(scratch: &Scratch, is_durable: bool) -> Result<Self> {
        let (work, queue) =
            (Work { is_durable, ..Work::new(Kind::Stall, 1) }, format!("S{}", fastrand::u32(..)));
        let mut command = work.command(scratch, None, &queue)?;
        let mut program = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(program.stdout.take().ok_or("no pipe")?).lines();
        Ok(Self { program, answers })
    }

    /// It includes the call that is in flight after [`SETTLE`].
    fn take_longest_stall(&mut self) -> Result<Duration> {
        thread::sleep(SETTLE);
        writeln!(self.program.stdin.as_ref().ok_or("no pipe")?)?;
        Ok(Duration::from_nanos(self.answers.next().ok_or("the caller has ended")??.parse()?))
    }
}

impl Drop for Traffic {
    /// That closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.program.wait();
    }
}
