//! `endmqm`: ends a queue manager.

use std::io::ErrorKind;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use process::{operator, run_state};
use protocol::home::Folder;
use protocol::operator::{EndMode, MemberRole, Request};

use crate::failure::{Code, Failure, warn};
use crate::flags::Effect::Does;
use crate::flags::{Arguments, Flag, Syntax, parse_seconds};
use crate::target::{self, is_ending};

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "endmqm",
    operand: "QMGR",
    about: "Ends a queue manager. With -w, -i, -p or -tp it returns once no process is left.",
    flags: &[
        Flag("-c", Does("End once every application has disconnected (the default)")),
        Flag("-w", Does("As -c, but wait for the end")),
        Flag("-i", Does("End once the calls in progress have finished")),
        Flag("-p", Does("End at once")),
        Flag("-tp SECONDS", Does("Go on to -i after half this time, and to -p after all of it")),
        Flag("-z", Does("Print only failures")),
        Flag("-r", Does("Make reconnectable clients connect again, here or elsewhere")),
        Flag("-s", Does("End the leading replica as -i -r does, if another can take over")),
        Flag("-x", Does("End a replica that does not lead")),
    ],
    misuse: Code::BadParameter,
};

/// Each flag, its mode, and whether the command waits.
const MODES: [(&str, EndMode, bool); 4] = [
    ("-c", EndMode::Controlled, false),
    ("-w", EndMode::Controlled, true),
    ("-i", EndMode::Immediate, true),
    ("-p", EndMode::Preemptive, true),
];

const POLL_PAUSE: Duration = Duration::from_millis(10);

pub fn main() -> ExitCode {
    SYNTAX.run(end)
}

fn end(arguments: &Arguments) -> Result<(), Failure> {
    let mut chosen = MODES.into_iter().filter(|(flag, ..)| arguments.has(flag));
    let usual = if arguments.has("-s") || arguments.has("-x") { MODES[2] } else { MODES[0] };
    let (_, mode, waits) = chosen.next().unwrap_or(usual);
    if chosen.next().is_some() {
        return Err(SYNTAX.misused("give only one of -c, -w, -i and -p"));
    }
    let limit = arguments.value("-tp").map(parse_seconds).transpose();
    let limit = limit.map_err(|cause| SYNTAX.misused(cause))?;
    let waits = waits || limit.is_some();
    let folder = target::find(&target::home()?, SYNTAX.required_name(arguments)?)?;
    let name = folder.name();

    let (state, _) = run_state::read(&folder);
    if !waits && is_ending(state) {
        return Err(target::still_live(state));
    }
    if state.is_live() {
        check_role(arguments, &folder)?;
    }
    let invitation =
        (arguments.has("-r") || arguments.has("-s")).then_some(Request::InviteReconnection);
    for request in invitation.into_iter().chain([Request::End(mode)]) {
        operator::ask(&folder, &request).map_err(|error| target::unanswered(&folder, &error))?;
    }
    if !waits {
        arguments.say("Quiesce request accepted. The queue manager ends when its applications have disconnected.");
        return Ok(());
    }
    arguments.say(format!("Waiting for queue manager '{name}' to end."));
    wait_until_ended(&folder, mode, limit)?;
    arguments.say(format!("IBM MQ queue manager '{name}' ended."));
    Ok(())
}

fn check_role(arguments: &Arguments, folder: &Folder) -> Result<(), Failure> {
    let Some(flag) = ["-s", "-x"].into_iter().find(|flag| arguments.has(flag)) else {
        return Ok(());
    };
    let refuse =
        |cause: &str| Err(Failure::new(Code::NoStandby, format!("{} {cause}.", folder.name())));
    let Some(group) = replica::desk::status(folder) else {
        return refuse("has no replicas");
    };
    let followers = group.members.iter().filter(|it| it.role == MemberRole::Follower).count();
    match (flag, group.role) {
        ("-x", MemberRole::Leader) => refuse("leads here; end it with -s"),
        ("-x", _) => Ok(()),
        (_, MemberRole::Leader) if 2 * followers > group.members.len() => Ok(()),
        (_, MemberRole::Leader) => refuse("cannot switch over: the other replicas are no quorum"),
        _ => refuse("does not lead here; end it with -x"),
    }
}

fn wait_until_ended(
    folder: &Folder,
    mut mode: EndMode,
    limit: Option<Duration>,
) -> Result<(), Failure> {
    let began = Instant::now();
    let mut was_ending = false;
    loop {
        let (state, cause) = run_state::read(folder);
        if let Some(cause) = cause {
            warn(format!("{state}: {}", cause.trim_end()));
        }
        // A run never goes back, so one that has stopped ending is the next run.
        if !state.is_live() || (was_ending && !is_ending(state)) {
            return Ok(());
        }
        was_ending = is_ending(state);
        let due = limit.map_or(mode, |limit| mode_due(began.elapsed(), limit));
        if due > mode {
            mode = due;
            if let Err(error) = operator::ask(folder, &Request::End(mode))
                && error.kind() != ErrorKind::NotConnected
            {
                return Err(target::unanswered(folder, &error));
            }
        }
        thread::sleep(POLL_PAUSE);
    }
}

fn mode_due(elapsed: Duration, limit: Duration) -> EndMode {
    if elapsed >= limit {
        EndMode::Preemptive
    } else if elapsed >= limit / 2 {
        EndMode::Immediate
    } else {
        EndMode::Controlled
    }
}
