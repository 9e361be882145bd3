//! `chkmqready`: whether a queue manager is ready for work, for health checks and scripts.

use std::process::ExitCode;

use process::operator;
use process::run_state::{self, RunState};
use protocol::home::{Folder, Home};
use protocol::operator::{Answer, Phase, Request};

use crate::console::Console;
use crate::failure::{Code, Failure};
use crate::flags::{Arguments, Syntax};
use crate::target;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "chkmqready",
    operand: "[QMGR]",
    about: "Exits with 0 if the queue manager runs, its scripts are applied and its ports listen,\n\
            and otherwise with 1. The name may be left out if there is only one, or a default.",
    flags: &[],
    misuse: Code::BadParameter,
};

pub fn main() -> ExitCode {
    // A container's health check knows only 0 and 1.
    SYNTAX.run(|arguments| check(arguments).map_err(|it| Failure { code: Code::Failed, ..it }))
}

fn check(arguments: &Arguments) -> Result<(), Failure> {
    let home = target::home()?;
    let folder = find(&home, arguments.operand.as_deref())?;
    let not_ready = |cause: String| {
        Err(Failure::new(Code::Failed, format!("{} is not ready: {cause}.", folder.name())))
    };
    // In this order, since `pairmq run` makes its mark before the start.
    let (state, _) = run_state::read(&folder);
    if state != RunState::Running {
        return not_ready(format!("its status is '{state}'"));
    }
    if folder.unprepared_mark().exists() {
        return not_ready("'pairmq run' has not finished applying its scripts".into());
    }
    // A connection would wait for the end of a recovery.
    match operator::ask(&folder, &Request::Status) {
        Ok(Answer::Status(status)) if status.phase != Phase::Running => {
            return not_ready(format!("it is {}", status.phase));
        }
        answer => answer.map_err(|error| target::unanswered(&folder, &error))?,
    };
    let mut console = Console::open(&home, &folder)?;
    let running = console.running_listeners()?;
    match console.automatic_listeners()?.iter().find(|name| !running.contains(name)) {
        Some(name) => not_ready(format!("listener {name} is not running")),
        None => Ok(()),
    }
}

fn find(home: &Home, name: Option<&str>) -> Result<Folder, Failure> {
    if name.is_none() {
        let folders = home.folders().map_err(Failure::of_step("list", home.path()))?;
        match &folders[..] {
            [only] => return Ok(only.clone()),
            [] => {
                let cause = format!("There is no queue manager in {}.", home.path().display());
                return Err(Failure::new(Code::Unknown, cause));
            }
            _ => {}
        }
    }
    target::find_or_default(home, name)
}
