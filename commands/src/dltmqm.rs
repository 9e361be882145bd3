//! `dltmqm`: deletes a queue manager.

use std::process::ExitCode;

use process::run_state::{self, RunLock};

use crate::failure::{Code, Failure};
use crate::flags::{Arguments, Effect, Flag, Syntax};
use crate::home_change::HomeChange;
use crate::target;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "dltmqm",
    operand: "QMGR",
    about: "Deletes a queue manager that has ended, with all its queues and messages.",
    flags: &[Flag("-z", Effect::Does("Print only failures"))],
    misuse: Code::BadParameter,
};

pub fn main() -> ExitCode {
    SYNTAX.run(delete)
}

fn delete(arguments: &Arguments) -> Result<(), Failure> {
    let (home, name) = (target::home()?, SYNTAX.required_name(arguments)?);
    // The first look keeps a wrong name from making a home. Only the second is under the lock.
    target::find(&home, name)?;
    let change = HomeChange::begin(&home)?;
    let folder = target::find(&home, name)?;
    let _run_lock = RunLock::try_take(&folder)
        .map_err(Failure::of_step("delete", folder.path()))?
        .ok_or_else(|| target::still_live(run_state::read(&folder).0))?;
    change.remove(&folder)?;
    arguments.say(format!("IBM MQ queue manager '{name}' deleted."));
    Ok(())
}
