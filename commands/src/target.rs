//! Finding the queue manager that a command names, and saying why it cannot be used.

use std::path::PathBuf;
use std::{env, io};

use mqi::QueueManagerName;
use mqsc::printable;
use process::run_state::RunState;
use protocol::home::{Folder, Home};

use crate::failure::{Code, Failure};

pub fn home() -> Result<Home, Failure> {
    Home::from_environment()
        .map_err(|error| Failure::new(Code::Unexpected, format!("cannot find the data: {error}")))
}

pub fn parse_name(name: &str) -> Result<QueueManagerName, Failure> {
    name.parse().map_err(|error| {
        let name = printable(name);
        Failure::new(
            Code::BadName,
            format!("AMQ7048E: '{name}' is no queue manager name: {error}."),
        )
    })
}

/// The folder of a queue manager that exists.
pub fn find(home: &Home, name: &str) -> Result<Folder, Failure> {
    let folder = home.folder(parse_name(name)?);
    if folder.exists() {
        return Ok(folder);
    }
    let message = format!(
        "AMQ8118E: IBM MQ queue manager does not exist. There is no '{name}' in {}.",
        home.path().display()
    );
    Err(Failure::new(Code::Unknown, message))
}

pub fn find_or_default(home: &Home, name: Option<&str>) -> Result<Folder, Failure> {
    let default = home.default_queue_manager();
    let name = name.or(default.as_ref().map(QueueManagerName::as_str)).ok_or_else(|| {
        Failure::new(Code::Unknown, "AMQ7082E: Name a queue manager, since there is no default.")
    })?;
    find(home, name)
}

/// The folder of this executable, which holds the others too.
pub fn installation() -> Result<PathBuf, Failure> {
    let mut path = env::current_exe().map_err(|error| {
        Failure::new(Code::Unexpected, format!("cannot find this executable: {error}"))
    })?;
    path.pop();
    Ok(path)
}

/// For a command that needs the queue manager to have ended.
pub fn still_live(state: RunState) -> Failure {
    if is_ending(state) {
        Failure::new(Code::Stopping, "AMQ8156E: IBM MQ queue manager quiescing.")
    } else {
        Failure::new(Code::Running, "IBM MQ queue manager running.")
    }
}

pub fn is_ending(state: RunState) -> bool {
    matches!(
        state,
        RunState::Quiescing | RunState::EndingImmediately | RunState::EndingPreemptively
    )
}

/// For a request to the supervisor that got no answer.
pub fn unanswered(folder: &Folder, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::NotConnected => Failure::new(
            Code::NotAvailable,
            format!(
                "AMQ8146E: IBM MQ queue manager not available. '{}' is not running.",
                folder.name()
            ),
        ),
        io::ErrorKind::PermissionDenied => Failure::new(Code::NotAuthorized, error),
        _ => Failure::new(Code::Unexpected, error),
    }
}
