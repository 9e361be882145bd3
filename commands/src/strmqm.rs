//! `strmqm`: starts a queue manager in the background.

use std::fs::{self, File, TryLockError};
use std::process::{ExitCode, ExitStatus};
use std::thread;
use std::time::{Duration, SystemTime};

use ipc::PidFd;
use process::operator;
use process::run_state::{self, RunState};
use protocol::home::Folder;
use protocol::operator::{Answer, Request, Status};

use crate::failure::{Code, Failure};
use crate::flags::Effect::{Does, RefusedBecause};
use crate::flags::{Arguments, Flag, Syntax};
use crate::{detach, target};

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "strmqm",
    operand: "[QMGR]",
    about: "Starts a queue manager, and returns once all its processes are up.\n\
            A replica does not wait for a quorum, and exits with 94.",
    flags: &[
        Flag("-z", Does("Print only failures")),
        Flag("-c", RefusedBecause("default objects are reset with runmqsc")),
        Flag("-ic", RefusedBecause("no script runs at start; give it to runmqsc")),
        Flag("-ii", RefusedBecause("there is no qm.ini")),
        Flag("-r", RefusedBecause("there is no backup queue manager to replay a log into")),
        Flag("-x", RefusedBecause("a standby is a replica, which crtmqm --replica makes")),
    ],
    misuse: Code::BadParameter,
};

const POLL_PAUSE: Duration = Duration::from_millis(5);

pub fn main() -> ExitCode {
    let mut is_replica = false;
    let code = SYNTAX.run(|arguments| start(arguments).map(|it| is_replica = it));
    if is_replica { ExitCode::from(Code::ReplicaStarted as u8) } else { code }
}

/// True for a replica.
fn start(arguments: &Arguments) -> Result<bool, Failure> {
    let home = target::home()?;
    let folder = target::find_or_default(&home, arguments.operand.as_deref())?;
    let name = folder.name();
    let _sole_starter = become_sole_starter(&folder)?;
    // It is there only if the last `pairmq run` did not finish.
    let _ = fs::remove_file(folder.unprepared_mark());

    arguments.say(format!("IBM MQ queue manager '{name}' starting."));
    let last_ending = ending_time(&folder);
    let program = target::installation()?.join("amqcchsv");
    let launcher = detach::spawn(&program, name.as_str(), home.path())
        .map_err(Failure::of_step("run", &program))?;
    let is_replica = wait_until_complete(&folder, &launcher, last_ending)?.replication.is_some();
    let how = if is_replica { " as a replica" } else { "" };
    arguments.say(format!("IBM MQ queue manager '{name}' started{how}."));
    Ok(is_replica)
}

/// Without this, the loser of two starts could take the winner's run for its own. The lock is on
/// the journal's folder, since `runnscnf` locks the queue manager's.
pub(crate) fn become_sole_starter(folder: &Folder) -> Result<File, Failure> {
    let path = folder.journal();
    let file = File::open(&path).map_err(Failure::of_step("open", &path))?;
    match file.try_lock() {
        Ok(()) => match run_state::read(folder) {
            (state, _) if state.is_live() => Err(target::still_live(state)),
            _ => Ok(file),
        },
        Err(TryLockError::WouldBlock) => Err(target::still_live(RunState::Starting)),
        Err(TryLockError::Error(error)) => Err(Failure::of_step("lock", &path)(error)),
    }
}

/// There is no time limit, since recovery takes as long as the journal is large.
fn wait_until_complete(
    folder: &Folder,
    launcher: &PidFd,
    last_ending: Option<SystemTime>,
) -> Result<Status, Failure> {
    loop {
        let has_exited = launcher.wait_exit(Some(Duration::ZERO)).unwrap_or(false);
        let (state, cause) = run_state::read(folder);
        if has_exited && state.is_live() {
            return Err(target::still_live(state));
        }
        if has_exited {
            // If it failed before its run began, the recorded cause is an earlier run's.
            let cause = cause.filter(|_| ending_time(folder) != last_ending);
            return Err(not_started(folder, cause, launcher.reap()));
        }
        if matches!(state, RunState::Running | RunState::Replica)
            && let Ok(Answer::Status(status)) = operator::ask(folder, &Request::Status)
            && status.complete
        {
            return Ok(status);
        }
        thread::sleep(POLL_PAUSE);
    }
}

fn ending_time(folder: &Folder) -> Option<SystemTime> {
    fs::metadata(folder.run_state()).and_then(|metadata| metadata.modified()).ok()
}

fn not_started(folder: &Folder, cause: Option<String>, exit: Option<ExitStatus>) -> Failure {
    let name = folder.name();
    let cause = cause.unwrap_or_else(|| match exit {
        Some(exit) if exit.success() => "it was told to end while it started".to_owned(),
        _ => format!("it recorded no cause; run 'amqcchsv {name}' to see one"),
    });
    let log = folder.log(1);
    Failure::new(
        Code::Unexpected,
        format!(
            "Queue manager '{name}' did not start: {}\nIts log is {}",
            cause.trim_end(),
            log.display()
        ),
    )
}
