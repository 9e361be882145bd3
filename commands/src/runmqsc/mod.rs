//! `runmqsc`: runs MQSC commands from a file, a pipe or a terminal.

mod run;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use client::Binding;
use mqi::Reason;
use mqsc::{Response, printable};

use crate::input::{self, Input, Terminal};
use crate::login;
use crate::output::Output;
use run::{Executor, Exit, Run};

/// Runs MQSC commands against a queue manager.
///
/// Exits with 0 if every command worked, 10 if some did not, and 20 if the script was not run to
/// its end.
#[derive(Parser)]
#[command(name = "runmqsc", version)]
pub(crate) struct Arguments {
    /// Connect as a client, through MQSERVER or a channel table
    #[arg(short = 'c')]
    is_client: bool,
    /// Connect as USER. The password is asked for, or is the first line of standard input
    #[arg(short = 'u', value_name = "USER")]
    user: Option<String>,
    /// Do not echo the commands
    #[arg(short = 'e')]
    no_echo: bool,
    /// Check the commands without running them; needs no queue manager
    #[arg(short = 'v')]
    verify: bool,
    /// Read the commands from FILE instead of standard input
    #[arg(short = 'f', value_name = "FILE")]
    file: Option<PathBuf>,
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
}

pub fn main() -> ExitCode {
    let exit = match Arguments::try_parse() {
        Ok(arguments) => run_script(&arguments).unwrap_or_else(|error| {
            // There is nowhere left to report a failure to write this.
            let _ = writeln!(io::stderr(), "runmqsc: {error}");
            Exit::NotRun
        }),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::NotRun } else { Exit::Success }
        }
    };
    ExitCode::from(exit as u8)
}

fn run_script(arguments: &Arguments) -> io::Result<Exit> {
    let (name, user) = (arguments.queue_manager.as_deref(), arguments.user.as_deref());
    let binding = if arguments.is_client { Binding::Client } else { Binding::Any };
    // The password comes before the script, whose reader keeps standard input locked.
    let request = login::request(name, binding, user)?;
    let mut input = open_input(arguments)?;
    let mut output = Output(io::stdout());
    let echo = !arguments.no_echo;
    if arguments.verify {
        return Run::new(&mut output, echo, None).script(&mut *input);
    }

    let mut connection = match request.connect() {
        Ok(connection) => connection,
        Err(error) => {
            let cause = printable(&error.to_string());
            writeln!(output, "{}\n{cause}", connection_failure(error.reason()))?;
            return Ok(Exit::NotRun);
        }
    };
    writeln!(output, "Starting MQSC for queue manager {}.\n", connection.queue_manager_name())?;
    let execute: Executor = &mut |command| match connection.mqsc(command) {
        Ok(response) => Ok(Response { outcome: response.outcome, text: response.text }),
        Err(error) => Err(error.to_string()),
    };
    let exit = Run::new(&mut output, echo, Some(execute)).script(&mut *input);
    // Every command already has its answer, which a failure to disconnect cannot change.
    let _ = connection.disconnect();
    exit
}

fn open_input(arguments: &Arguments) -> io::Result<Box<dyn Input>> {
    match arguments.file.as_deref() {
        None if input::is_terminal() => Ok(Box::new(Terminal::open("mqsc> ")?)),
        file => input::open_script(file),
    }
}

fn connection_failure(reason: Reason) -> &'static str {
    match reason {
        Reason::Q_MGR_NAME_ERROR => "AMQ8118E: IBM MQ queue manager does not exist.",
        Reason::NOT_AUTHORIZED => "AMQ8135E: Not authorized.",
        _ => "AMQ8146E: IBM MQ queue manager not available.",
    }
}
