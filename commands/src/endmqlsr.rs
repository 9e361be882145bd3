//! `endmqlsr`: stops all of a queue manager's listeners.

use std::fs::{self, File};
use std::process::ExitCode;

use process::run_state;

use crate::console::Console;
use crate::failure::{Code, Failure, say};
use crate::flags::Effect::Does;
use crate::flags::{Arguments, Flag, Syntax};
use crate::target;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "endmqlsr",
    operand: "",
    about: "Stops every listener of a queue manager, and ends each runmqlsr that was run by hand.",
    flags: &[
        Flag("-m QMGR", Does("The queue manager; the default one if left out")),
        Flag("-w", Does("Return only once each runmqlsr has exited")),
    ],
    misuse: Code::BadParameter,
};

pub fn main() -> ExitCode {
    SYNTAX.run(end)
}

fn end(arguments: &Arguments) -> Result<(), Failure> {
    let home = target::home()?;
    let folder = target::find_or_default(&home, arguments.value("-m"))?;
    let path = folder.listeners_lock();
    let lock = File::open(&path).ok();
    if lock.is_some() {
        fs::remove_file(&path).map_err(Failure::of_step("remove", &path))?;
    }
    if run_state::read(&folder).0.is_live() {
        let mut console = Console::open(&home, &folder)?;
        for name in console.running_listeners()? {
            // One whose runmqlsr has just gone is no longer found.
            console.ask(&format!("STOP LISTENER('{name}')"))?;
        }
        if let Some(name) = console.running_listeners()?.first() {
            return Err(Failure::new(Code::Failed, format!("Listener {name} has not stopped.")));
        }
    }
    if let Some(lock) = lock.filter(|_| arguments.has("-w")) {
        lock.lock().map_err(Failure::of_step("lock", &path))?;
    }
    say(format!("IBM MQ listeners for queue manager '{}' ended.", folder.name()));
    Ok(())
}
