//! `pairmq user`: the users whose passwords CONNAUTH checks.

use std::io::{self, BufRead, IsTerminal, Read};

use clap::Subcommand;
use mqsc::printable;
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use crate::failure::{Code, Failure, say};
use crate::target;

#[derive(Subcommand)]
pub enum Action {
    /// Add a user, or replace one. The password is asked for, or is the first line of the input
    Add {
        #[arg(value_name = "QMGR")]
        queue_manager: String,
        user: String,
        /// A group that the user is in. Members of mqm are administrators
        #[arg(long = "group", value_name = "GROUP", value_delimiter = ',')]
        groups: Vec<String>,
    },
    /// Remove a user. Their authority records stay
    Remove {
        #[arg(value_name = "QMGR")]
        queue_manager: String,
        user: String,
    },
    /// Show each user and their groups
    List {
        /// The queue manager; the default one if left out
        #[arg(value_name = "QMGR")]
        queue_manager: Option<String>,
    },
}

pub fn run(action: Action) -> Result<(), Failure> {
    let home = target::home()?;
    match action {
        Action::Add { queue_manager, user, groups } => {
            let folder = target::find(&home, &queue_manager)?;
            users::set(&folder, &user, &new_password()?, &groups).map_err(failure)?;
            say(format!("User '{user}' of {} is set.", folder.name()));
        }
        Action::Remove { queue_manager, user } => {
            let folder = target::find(&home, &queue_manager)?;
            if !users::remove(&folder, &user).map_err(failure)? {
                let message = format!("{} has no user '{}'.", folder.name(), printable(&user));
                return Err(Failure::new(Code::Failed, message));
            }
            say(format!("User '{user}' of {} is removed.", folder.name()));
        }
        Action::List { queue_manager } => {
            let folder = target::find_or_default(&home, queue_manager.as_deref())?;
            for user in users::list(&folder).map_err(failure)? {
                say(format!("{} {}", user.name, user.groups.join(",")).trim_end());
            }
        }
    }
    Ok(())
}

fn failure(error: users::Error) -> Failure {
    match error {
        users::Error::Io { step, path, source } => Failure::of_step(step, &path)(source),
        other => Failure::new(Code::Failed, other),
    }
}

fn new_password() -> Result<Vec<u8>, Failure> {
    let read = |prompt| {
        read_password(prompt)
            .map_err(|error| Failure::new(Code::Failed, format!("cannot read a password: {error}")))
    };
    let password = read("Password: ")?;
    if io::stdin().is_terminal() && read("Once more: ")? != password {
        return Err(Failure::new(Code::Failed, "The passwords differ. Nothing was changed."));
    }
    Ok(password)
}

/// One line of the input, which a terminal does not echo.
fn read_password(prompt: &str) -> io::Result<Vec<u8>> {
    let (input, mut line) = (io::stdin(), Vec::new());
    let usual = tcgetattr(&input).ok();
    if let Some(mut quiet) = usual.clone() {
        quiet.local_flags.remove(LocalFlags::ECHO);
        quiet.local_flags.insert(LocalFlags::ECHONL);
        tcsetattr(&input, SetArg::TCSANOW, &quiet)?;
        eprint!("{prompt}");
    }
    let read = input.lock().take(2 * users::PASSWORD_BYTES_MAX as u64).read_until(b'\n', &mut line);
    if let Some(usual) = usual {
        tcsetattr(&input, SetArg::TCSANOW, &usual)?;
    }
    read?;
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    Ok(line.strip_suffix(b"\r").unwrap_or(line).to_vec())
}
