//! The `main` of a worker that is an ordinary client, and so blocks in its calls.

use std::process::ExitCode;
use std::thread;

use ipc::socket;
use protocol::home::Folder;

use crate::{BEAT, Failure, Member, Notice, Report, Step};

pub fn run_worker(work: impl FnOnce(Folder) -> Result<(), Failure> + Send + 'static) -> ExitCode {
    crate::run(|member| {
        let folder = member.folder().clone();
        attend(member, || work(folder))
    })
}

/// Runs `work` on a thread of its own, while this one beats and waits to be told to stop.
pub(crate) fn attend(
    mut member: Member,
    work: impl FnOnce() -> Result<(), Failure> + Send + 'static,
) -> Result<(), Failure> {
    let heartbeat = member.heartbeat();
    let working = thread::Builder::new().spawn(work).step("start a thread")?;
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
}
