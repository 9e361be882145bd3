//! Asking the supervisor, for the operator's commands.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use ipc::codec;
use ipc::socket::{self, Received};
use mqi::Reason;
use protocol::home::Folder;
use protocol::ids::ConnectionId;
use protocol::link::{Greeting, Purpose, Welcome};
use protocol::operator::{ANSWER_BYTES_MAX, Answer, Request};
use zerocopy::{FromBytes, IntoBytes};

use crate::{Step, control, run_state};

/// Long enough for a hung supervisor to be found and replaced.
const TIME_LIMIT: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// Asks until a supervisor answers, through a start or a takeover.
///
/// Fails with `NotConnected` if the queue manager is not running, `PermissionDenied` if it is
/// another user's, and `TimedOut` after 15 seconds.
pub fn ask(folder: &Folder, request: &Request) -> io::Result<Answer> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut was_live = false;
    let answer = loop {
        match ask_once(folder, request, deadline) {
            Err(error) if is_passing(&error) => {}
            result => break result,
        }
        if !run_state::read(folder).0.is_live() {
            // The end may have been quicker than its answer.
            if let (Request::End(mode), true) = (request, was_live) {
                break Ok(Answer::Ending(*mode));
            }
            break Err(io::Error::new(ErrorKind::NotConnected, "the queue manager is not running"));
        }
        if Instant::now() >= deadline {
            break Err(timed_out());
        }
        was_live = true;
        thread::sleep(RETRY_PAUSE);
    };
    answer.step(format_args!("ask the supervisor at {}", folder.socket().display()))
}

fn ask_once(folder: &Folder, request: &Request, deadline: Instant) -> io::Result<Answer> {
    let connection = socket::connect(&folder.socket())?;
    let greeting = Greeting::new(Purpose::OPERATOR, ConnectionId::default());
    socket::send(&connection, greeting.as_bytes(), &[])?;
    let welcome = receive(&connection, deadline)?;
    match Welcome::read_from_bytes(&welcome).map(|welcome| welcome.refusal) {
        Ok(Reason::NONE) => {}
        Ok(Reason::NOT_AUTHORIZED) => {
            let problem = "only the user who started the queue manager may";
            return Err(io::Error::new(ErrorKind::PermissionDenied, problem));
        }
        _ => return Err(another_version()),
    }
    control::send(&connection, request, &[])?;
    let mut answer =
        codec::decode(&receive(&connection, deadline)?).map_err(|_| another_version())?;
    if let Answer::Status(status) = &mut answer {
        status.replication = replica::desk::status(folder);
    }
    Ok(answer)
}

fn receive(connection: &OwnedFd, deadline: Instant) -> io::Result<Vec<u8>> {
    let mut buffer = vec![0; ANSWER_BYTES_MAX];
    socket::wait_readable(connection, Some(deadline.saturating_duration_since(Instant::now())))?;
    match socket::receive(connection, &mut buffer)? {
        Received::Message { length, .. } => {
            buffer.truncate(length);
            Ok(buffer)
        }
        Received::Nothing => Err(timed_out()),
        Received::HungUp => Err(ErrorKind::ConnectionReset.into()),
    }
}

/// Whether the error is what a start, a takeover or an end looks like from outside.
fn is_passing(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset | BrokenPipe)
}

fn another_version() -> io::Error {
    io::Error::other("it comes from another version of PairMQ")
}

fn timed_out() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, format!("no answer in {} seconds", TIME_LIMIT.as_secs()))
}

#[cfg(test)]
mod tests {
    use protocol::operator::EndMode;

    use super::*;

    /// After an upgrade, the new commands may have to end a queue manager of the old version.
    #[test]
    fn asking_for_an_end_keeps_its_bytes() {
        let modes = [EndMode::Controlled, EndMode::Immediate, EndMode::Preemptive];
        for (mode, number) in modes.into_iter().zip(0..) {
            let (golden, mut request) = ([1, 0, 0, 0, number, 0, 0, 0], Vec::new());
            codec::encode(&Request::End(mode), &mut request);
            assert_eq!(request, golden);
            assert_eq!(codec::decode::<Answer>(&golden).unwrap(), Answer::Ending(mode));
        }
    }
}
