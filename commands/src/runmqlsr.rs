//! `runmqlsr`, run by hand: has the queue manager listen at a port for as long as this lives.
//!
//! The socket is the supervised listener's. It is tied to this process's connection, so it closes
//! however this process ends.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use process::run_state::{self, RunState};
use protocol::home::{Folder, Home};
use protocol::listener::DEFAULT_PORT;

use crate::console::Console;
use crate::failure::{Code, Failure, say};
use crate::flags::Effect::Does;
use crate::flags::{Arguments, Flag, Syntax};
use crate::target;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "runmqlsr",
    operand: "",
    about: "Listens for clients and channels whenever the queue manager runs, until this is ended.",
    flags: &[
        Flag("-m QMGR", Does("The queue manager; the default one if left out")),
        Flag("-t tcp", Does("The transport, of which there is only one")),
        Flag("-p PORT", Does("The port; 1414 if left out")),
        Flag("-i ADDRESS", Does("The address; all of this host's if left out")),
        Flag("-b COUNT", Does("The most connections that may wait to be accepted")),
    ],
    misuse: Code::BadParameter,
};

const POLL_PAUSE: Duration = Duration::from_millis(200);

pub fn main() -> ExitCode {
    SYNTAX.run(listen)
}

fn listen(arguments: &Arguments) -> Result<(), Failure> {
    let start = start_command(arguments)?;
    let home = target::home()?;
    let folder = target::find_or_default(&home, arguments.value("-m"))?;
    let path = folder.listeners_lock();
    let lock = File::options().create(true).append(true).read(true).open(&path);
    let lock = lock.and_then(|lock| lock.lock_shared().map(|()| lock));
    let lock = lock.map_err(Failure::of_step("lock", &path))?;
    // `endmqlsr` removes the file, and so does `dltmqm`.
    let is_wanted = || lock.metadata().is_ok_and(|metadata| metadata.nlink() > 0);

    let is_running = || run_state::read(&folder).0 == RunState::Running;
    if !is_running() {
        say(format!("Waiting for queue manager '{}' to run.", folder.name()));
    }
    while is_wanted() {
        if is_running() {
            match hold(&home, &folder, &start, is_wanted) {
                Err(Failure { code: Code::NotAvailable, .. }) => {}
                outcome => return outcome,
            }
        }
        thread::sleep(POLL_PAUSE);
    }
    Ok(())
}

/// Returns once an operator has stopped the listener.
fn hold(
    home: &Home,
    folder: &Folder,
    start: &str,
    is_wanted: impl Fn() -> bool,
) -> Result<(), Failure> {
    let mut console = Console::open(home, folder)?;
    let answer = console.run(start)?;
    say(answer.trim_end());
    let is_ours = |name: &String| answer.contains(&format!("[{name}]"));
    while is_wanted() && console.running_listeners()?.iter().any(is_ours) {
        thread::sleep(POLL_PAUSE);
    }
    Ok(())
}

fn start_command(arguments: &Arguments) -> Result<String, Failure> {
    if arguments.value("-t").is_some_and(|transport| !transport.eq_ignore_ascii_case("tcp")) {
        return Err(SYNTAX.misused("the only transport is tcp"));
    }
    let number = |flag, default: u32| {
        let Some(value) = arguments.value(flag) else { return Ok(default) };
        value.parse().map_err(|_| SYNTAX.misused(format!("{flag} takes a number, not '{value}'")))
    };
    let (port, backlog) = (number("-p", DEFAULT_PORT.into())?, number("-b", 0)?);
    let address = mqsc::quoted(arguments.value("-i").unwrap_or_default());
    let command = format!("START LISTENER PORT({port}) IPADDR({address}) BACKLOG({backlog})");
    mqsc::parse(&command).map_err(|error| SYNTAX.misused(error))?;
    Ok(command)
}
