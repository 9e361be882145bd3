//! `pairmq switch`: makes the backup controller the primary.

use std::thread;
use std::time::Duration;

use process::operator;
use protocol::home::Folder;
use protocol::operator::{Answer, Phase, Request, Role, Status};

use super::status;
use crate::failure::{Code, Failure, say};
use crate::target;

const CONTROLLER: &str = "amqzxma0";
const POLL_PAUSE: Duration = Duration::from_millis(5);

pub fn run(name: Option<&str>) -> Result<(), Failure> {
    let folder = target::find_or_default(&target::home()?, name)?;
    let before = status::ask(&folder)?;
    let refusal = || {
        let message = format!(
            "Nothing was switched: {} has no filled backup controller. See 'pairmq status'.",
            folder.name()
        );
        Failure::new(Code::Failed, message)
    };
    let old = controller(&before, Role::Primary).ok_or_else(refusal)?;
    let answer = operator::ask(&folder, &Request::Switch { primary: old });
    if answer.map_err(|error| target::unanswered(&folder, &error))? != Answer::Switching {
        return Err(refusal());
    }
    let (after, new, backup) = wait_until_protected(&folder, &before, old)?;
    say(format!(
        "{} has switched over, and is protected again.\n\
         Primary controller: was {old}, is {new}. New backup: {backup}. \
         Controller epoch: was {}, is {}.",
        folder.name(),
        before.controller_epoch,
        after.controller_epoch
    ));
    Ok(())
}

/// The status then, with its primary and its backup. A fill takes as long as the queues are deep.
fn wait_until_protected(
    folder: &Folder,
    before: &Status,
    old: u32,
) -> Result<(Status, u32, u32), Failure> {
    loop {
        let now = status::ask(folder)?;
        if now.incarnations != before.incarnations || now.phase == Phase::Ending {
            let (name, log) = (folder.name(), folder.log(1));
            let what = if now.phase == Phase::Ending { "began to end" } else { "had to recover" };
            let message = format!("{name} {what} during the switchover. Log: {}", log.display());
            return Err(Failure::new(Code::Unexpected, message));
        }
        if now.protected
            && let Some(new) = controller(&now, Role::Primary).filter(|&new| new != old)
            && let Some(backup) = controller(&now, Role::Backup)
        {
            return Ok((now, new, backup));
        }
        thread::sleep(POLL_PAUSE);
    }
}

fn controller(status: &Status, role: Role) -> Option<u32> {
    let mut processes = status.processes.iter();
    processes.find(|it| it.executable == CONTROLLER && it.role == role).map(|it| it.pid)
}
