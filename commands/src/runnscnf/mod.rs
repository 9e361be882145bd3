//! `runnscnf`: shows and changes a queue manager's settings, from a file, a pipe or a terminal.

mod command;
mod draft;
mod help;
mod list;
mod run;
mod script;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use nix::sched::sched_getaffinity;
use nix::unistd::Pid;
use process::{Step, run_state};
use protocol::home::Folder;
use protocol::settings::CPUS_MAX;

use crate::failure::Failure;
use crate::input::{self, Terminal};
use crate::target;
use run::{Exit, Run, complain};

/// Shows and changes a queue manager's settings, which take effect at its next start.
///
/// Give it the command 'help;' for the commands, classes and properties. Exits with 0 if every
/// command worked, 10 if some were refused, and 20 if it could not do its work. Nothing is saved
/// from a script with an error.
#[derive(Parser)]
#[command(name = "runnscnf", version)]
pub(crate) struct Arguments {
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
    /// Read the commands from FILE instead of standard input
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Another way to give QMGR
    #[arg(short = 'm', value_name = "QMGR", conflicts_with = "file")]
    queue_manager_flag: Option<String>,
    /// Another way to give FILE
    #[arg(short = 'f', value_name = "FILE", conflicts_with = "file")]
    file_flag: Option<PathBuf>,
}

impl Arguments {
    /// After `-m`, the one plain argument is the file.
    fn name_and_file(self) -> io::Result<(Option<String>, Option<PathBuf>)> {
        match (self.queue_manager_flag, self.queue_manager, self.file_flag.or(self.file)) {
            (Some(_), Some(extra), Some(_)) => {
                Err(io::Error::other(format!("'{extra}' is one argument too many")))
            }
            (Some(name), Some(file), None) => Ok((Some(name), Some(file.into()))),
            (flagged, plain, file) => Ok((flagged.or(plain), file)),
        }
    }
}

pub fn main() -> ExitCode {
    let exit = match Arguments::try_parse() {
        Ok(arguments) => configure(arguments).unwrap_or_else(|error| {
            complain(error);
            Exit::NotRun
        }),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::NotRun } else { Exit::Success }
        }
    };
    ExitCode::from(exit as u8)
}

fn configure(arguments: Arguments) -> io::Result<Exit> {
    let (name, file) = arguments.name_and_file()?;
    let folder = target::home()
        .and_then(|home| target::find_or_default(&home, name.as_deref()))
        .map_err(|Failure { message, .. }| io::Error::other(message))?;
    let run = Run::new(&folder, usable_cpus()?);
    match file {
        None if input::is_terminal() => run.converse(&mut Terminal::open("nscnf> ")?),
        file => run.script(file.as_deref()),
    }
}

/// A container may have fewer CPUs than its machine, and only the affinity shows that.
fn usable_cpus() -> io::Result<Vec<u16>> {
    let affinity = sched_getaffinity(Pid::this()).step("find this machine's CPUs")?;
    Ok((0..CPUS_MAX).filter(|&cpu| affinity.is_set(cpu.into()) == Ok(true)).collect())
}

/// The frozen settings of the present run, if there is one.
fn active_settings(folder: &Folder) -> io::Result<Option<Vec<u8>>> {
    if !run_state::read(folder).0.is_live() {
        return Ok(None);
    }
    let path = folder.active_settings();
    match fs::read(&path) {
        // Nothing had been set when the run began.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Ok(Some(settings::Stored::default().to_bytes()))
        }
        bytes => bytes.map(Some).step(format_args!("read {}", path.display())),
    }
}
