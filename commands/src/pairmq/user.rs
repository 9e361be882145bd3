//! `pairmq user`: the users whose passwords CONNAUTH checks.

use std::io::{self, IsTerminal};

use clap::Subcommand;
use mqsc::printable;

use crate::failure::{Code, Failure, say};
use crate::{password, target};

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
        password::read(prompt)
            .map_err(|error| Failure::new(Code::Failed, format!("cannot read a password: {error}")))
    };
    let password = read("Password: ")?;
    if io::stdin().is_terminal() && read("Once more: ")? != password {
        return Err(Failure::new(Code::Failed, "The passwords differ. Nothing was changed."));
    }
    Ok(password)
}
