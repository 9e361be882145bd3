//! `pairmq`: what IBM's commands have no place for.

mod demo;
mod status;
mod switch;

use std::process::ExitCode;

use clap::Parser;

use crate::failure::exit_code;

/// A queue manager for IBM MQ programs, built from process pairs.
#[derive(Parser)]
#[command(
    name = "pairmq",
    version,
    after_help = "The other commands: crtmqm, strmqm, endmqm, dltmqm, dspmq, runmqsc, amqsput, amqsget."
)]
enum Command {
    /// Show a queue manager's processes, and whether it is protected
    Status {
        /// The queue manager; the default one if left out
        #[arg(value_name = "QMGR")]
        queue_manager: Option<String>,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Make the backup controller the primary, and wait until it has a backup again
    Switch {
        /// The queue manager; the default one if left out
        #[arg(value_name = "QMGR")]
        queue_manager: Option<String>,
    },
    /// Kill the processes of a throwaway queue manager under load, and count what that costs
    Demo,
}

pub fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Status { queue_manager, json } => status::show(queue_manager.as_deref(), json),
        Command::Switch { queue_manager } => switch::run(queue_manager.as_deref()),
        Command::Demo => demo::run(),
    })
}
