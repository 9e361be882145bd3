//! `amqpcsea`, the command server: an ordinary client that answers PCF commands by running MQSC.
//!
//! It holds each request under syncpoint until the last reply is put. If it dies, its successor
//! gets the request again, and the controller repeats the answers that it has given for it.

mod inquiry;
mod replies;
mod request;
mod run;
mod table;
mod wire;

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use client::{Connection, Error, Get, GetOptions, OpenOptions, Queue, Reason};
use process::{Failure, fault};
use protocol::home::Folder;

use crate::replies::Courier;

const COMMAND_QUEUE: &str = "SYSTEM.ADMIN.COMMAND.QUEUE";
const MAX_REQUEST_BYTES: usize = 256 * 1024;

/// How often it looks whether it may get from its queue again.
const PAUSE: Duration = Duration::from_millis(200);
/// The same, while a dead predecessor may be all that is in the way.
const SHORT_PAUSE: Duration = Duration::from_millis(20);

pub fn main() -> ExitCode {
    process::run_worker(|folder| {
        serve(&folder).map_err(|error| Failure::Transient(error.to_string()))
    })
}

fn connect(folder: &Folder) -> Result<Connection, Error> {
    Connection::connect_in(folder.path().parent().unwrap_or(folder.path()), folder.name().as_str())
}

fn serve(folder: &Folder) -> Result<(), Error> {
    let (mut connection, mut courier) = (connect(folder)?, Courier::new(connect(folder)?));
    loop {
        // An exclusive open waits for a predecessor's request to be back in its place.
        let options = OpenOptions::INPUT_EXCLUSIVE | OpenOptions::NO_READ_AHEAD;
        let error = match connection.open(COMMAND_QUEUE, options) {
            Ok(queue) => {
                let Err(error) = answer_all(&mut connection, queue, &mut courier);
                connection.backout().and_then(|()| connection.close(queue))?;
                error
            }
            Err(error) => error,
        };
        match error.reason() {
            Reason::CONNECTION_BROKEN | Reason::Q_MGR_STOPPING => return Err(error),
            Reason::OBJECT_IN_USE | Reason::FILE_SYSTEM_ERROR => thread::sleep(SHORT_PAUSE),
            _ => thread::sleep(PAUSE),
        }
    }
}

fn answer_all(
    connection: &mut Connection,
    queue: Queue,
    courier: &mut Courier,
) -> Result<std::convert::Infallible, Error> {
    let options =
        GetOptions::SYNCPOINT | GetOptions::ACCEPT_TRUNCATED_MSG | GetOptions::NO_PROPERTIES;
    let get = Get::new(options).buffer_length(MAX_REQUEST_BYTES).wait_forever();
    loop {
        let request = connection.get(queue, &get)?;
        fault::point("pcf.got");
        let replies = run::answer(connection, &request)?;
        fault::point("pcf.run");
        courier.deliver(connection, &request, &replies)?;
    }
}
