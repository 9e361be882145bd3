//! How a command says that it failed.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

/// The exit codes. Scripts test for these numbers, so all but the first are IBM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Failed = 1,
    Running = 5,
    Exists = 8,
    TriggerMonitorInterrupted = 10,
    Unknown = 16,
    TriggerMonitorNotStarted = 20,
    BadArguments = 36,
    BadParameter = 39,
    NotAvailable = 40,
    Stopping = 49,
    Unexpected = 71,
    BadName = 72,
    NoStandby = 90,
    /// No failure: it has started as a replica.
    ReplicaStarted = 94,
    NotAuthorized = 119,
}

#[derive(Debug)]
pub struct Failure {
    pub code: Code,
    pub message: String,
}

impl Failure {
    pub fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }

    /// For `map_err`: the message is "cannot STEP PATH: CAUSE".
    pub fn of_step(step: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            let code = match error.kind() {
                io::ErrorKind::PermissionDenied => Code::NotAuthorized,
                _ => Code::Unexpected,
            };
            Self::new(code, format!("cannot {step} {}: {error}", path.display()))
        }
    }

    /// For `map_err`: an MQI call's failure, worded as IBM's samples word it.
    pub fn of_call(verb: &str) -> impl FnOnce(client::Error) -> Self {
        move |error| Self::new(Code::Failed, format!("{verb} ended with {error}"))
    }
}

/// Prints the failure, if there is one.
pub fn exit_code(result: Result<(), Failure>) -> ExitCode {
    let Err(failure) = result else { return ExitCode::SUCCESS };
    warn(&failure.message);
    ExitCode::from(failure.code as u8)
}

/// Prints a line. The work matters more than its report, so it goes on if nobody reads this.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// As [`say`], on standard error.
pub fn warn(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
