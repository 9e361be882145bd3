//! `pairmq`: what IBM's commands have no place for.

mod backup;
mod bench;
mod browse;
mod demo;
mod manuals;
mod mqsdb;
mod replicate;
mod run;
mod status;
mod switch;
mod user;

use std::path::PathBuf;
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
    /// Create a queue manager if need be, set it up, and run it in the foreground
    Run(run::Options),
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
    /// Copy or move a queue's messages to an SQLite file
    Dump(mqsdb::Dump),
    /// Put the messages of an SQLite file on a queue, or resume doing so
    Load(mqsdb::Load),
    /// Print a queue's messages, and leave them there
    Browse(browse::Browse),
    /// Copy a queue manager, running or not, into one file
    Backup(backup::Backup),
    /// Make a queue manager from a backup
    Restore(backup::Restore),
    /// Check all the files of a stopped queue manager, and change none
    Verify(backup::Verify),
    /// Make a stopped queue manager the first of a group of replicas, or change a replica's peers
    Replicate(replicate::Replicate),
    /// Manage the users whose passwords the queue manager checks
    #[command(subcommand)]
    User(user::Action),
    /// Measure a queue manager, on queues that are made for it and deleted
    Bench(bench::Bench),
    /// Write every command's man page and shell completions
    Manuals {
        /// A data folder, such as ~/.local/share
        #[arg(value_name = "DIR")]
        share: PathBuf,
    },
    /// Kill the processes of a throwaway queue manager under load, and count what that costs
    Demo,
}

pub fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Status { queue_manager, json } => status::show(queue_manager.as_deref(), json),
        Command::Switch { queue_manager } => switch::run(queue_manager.as_deref()),
        Command::Dump(dump) => dump.run(),
        Command::Load(load) => load.run(),
        Command::Browse(browse) => browse.run(),
        Command::Backup(backup) => backup.run(),
        Command::Restore(restore) => restore.run(),
        Command::Verify(verify) => verify.run(),
        Command::Replicate(replicate) => replicate.run(),
        Command::Run(options) => run::run(&options),
        Command::User(action) => user::run(action),
        Command::Manuals { share } => manuals::run(&share),
        Command::Bench(bench) => bench.run(),
        Command::Demo => demo::run(),
    })
}
