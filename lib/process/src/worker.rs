//! The `main` of a worker that is an ordinary client, and so blocks in its calls.

use std::process::ExitCode;
use std::thread;

use ipc::socket;
use protocol::home::Folder;

use crate::{BEAT, Failure, Notice, Report, Step};

/// Runs `work` on a thread of its own, while this one beats and waits to be told to stop.
pub fn run_worker(work: impl FnOnce(Folder) -> Result<(), Failure> + Send + 'static) -> ExitCode {
    crate::run(|mut member| {
        let (folder, heartbeat) = (member.folder().clone(), member.heartbeat());
        let working = thread::Builder::new().spawn(|| work(folder)).step("start a thread")?;
        member.report(Report::Ready);
        // An end makes the work's calls fail, and a successor's would fail too.
        while !working.is_finished() || member.board().end_mode().is_some() {
            heartbeat.beat();
            socket::wait_readable(&member, Some(BEAT))?;
            if let Some(Notice::Stop) = member.notice() {
                return Ok(());
            }
        }
        working.join().expect("a panic ends the process")
    })
}
