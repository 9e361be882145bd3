//! `amqcchsv`: starts the other processes, restarts them, kills hung ones, and stops them all.
//!
//! ```text
//! reaper ──► primary supervisor ──► config manager, and then all the others in `table`
//!                 │ checkpoints, with descriptors
//!                 ▼
//!            backup supervisor
//! ```
//!
//! All three are this one executable. The process that the user starts is the `reaper`, which
//! starts the first supervisor. Every supervisor begins as a `backup`, and becomes the `primary`
//! when it gets the lock. The primary acts on what it finds, not on what it remembers having done,
//! so a takeover is only: watch every descriptor, send everything again, and carry on.
//!
//! A supervisor never waits on a client, a child or the disk, and never sees a message.

mod backup;
mod death;
mod freezing;
mod hangs;
mod health;
mod launch;
mod ledger;
mod limits;
mod log_file;
mod primary;
mod reaper;
mod restart;
mod run;
mod scribe;
mod state;
mod strangers;
mod table;
mod takeovers;

use std::env;
use std::process::ExitCode;

/// `amqcchsv QMGR [OPTIONS]`. It returns when every process of the queue manager has ended.
pub fn main() -> ExitCode {
    if env::var_os(launch::SUPERVISOR_VARIABLE).is_some()
        && let Some(feed) = process::control::inherited()
    {
        return backup::main(feed);
    }
    reaper::main()
}
