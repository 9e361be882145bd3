//! `amqsget`: prints a queue's messages and removes them.
//!
//! A get is committed only after its message is written, so failed output loses nothing.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use client::{Binding, Connection, Get, GetOptions, OpenOptions, Queue, Reason};

use crate::failure::{Code, Failure, exit_code, say, warn};
use crate::flags::parse_seconds;
use crate::login;

/// A batch shares one commit. It ends at either limit, or as soon as the queue is empty.
const MAX_BATCH_MESSAGES: usize = 256;
const MAX_BATCH_BYTES: usize = 1 << 20;

/// Removes the messages of a queue and prints each as `message <DATA>`.
///
/// With MQSAMP_USER_ID set, that user's password is asked for first.
#[derive(Parser)]
#[command(name = "amqsget", version)]
pub(crate) struct Arguments {
    /// The queue to get from
    queue: String,
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
    /// End when no message has come for this long
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = parse_seconds)]
    wait: Duration,
}

pub fn main() -> ExitCode {
    exit_code(get_messages(&Arguments::parse(), Binding::Any))
}

/// `amqsgetc`
pub fn client_main() -> ExitCode {
    exit_code(get_messages(&Arguments::parse(), Binding::Client))
}

fn get_messages(arguments: &Arguments, binding: Binding) -> Result<(), Failure> {
    say("Sample AMQSGET0 start");
    let mut connection = login::connect_sample(arguments.queue_manager.as_deref(), binding)?;
    let queue = connection
        .open(&arguments.queue, OpenOptions::INPUT_AS_Q_DEF | OpenOptions::FAIL_IF_QUIESCING)
        .map_err(Failure::of_call("MQOPEN"))?;
    print_messages(connection, queue, arguments.wait)?;
    say("Sample AMQSGET0 end");
    Ok(())
}

/// Prints and removes messages until none has come for `wait`, and disconnects.
pub(crate) fn print_messages(
    connection: Connection,
    queue: Queue,
    wait: Duration,
) -> Result<(), Failure> {
    // Rust's own stdout would hide the failure of a descriptor that is not open for writing.
    let output = io::stdout().as_fd().try_clone_to_owned().map_err(unwritten)?;
    let output = BufWriter::new(File::from(output));
    let mut batch = Batch { connection, output, messages: 0, bytes: 0 };
    if let Err(failure) = batch.print_all(queue, wait) {
        // Ending would back out too, but the next reader could then arrive before the messages.
        let _ = batch.connection.backout();
        return Err(failure);
    }
    say("no more messages");
    // Every get is already committed, which a failure to disconnect cannot change.
    let _ = batch.connection.disconnect();
    Ok(())
}

struct Batch {
    connection: Connection,
    output: BufWriter<File>,
    messages: usize,
    bytes: usize,
}

impl Batch {
    fn print_all(&mut self, queue: Queue, wait: Duration) -> Result<(), Failure> {
        let get = Get::new(GetOptions::SYNCPOINT | GetOptions::FAIL_IF_QUIESCING);
        loop {
            let is_empty = self.messages == 0;
            match self.connection.get(queue, &if is_empty { get.wait(wait) } else { get }) {
                Ok(message) => self.print(&message.data)?,
                Err(error) => match error.reason() {
                    Reason::FILE_SYSTEM_ERROR => {
                        warn(format!(
                            "MQGET ended with {error}: a non-persistent message was lost"
                        ));
                    }
                    Reason::NO_MSG_AVAILABLE if is_empty => return Ok(()),
                    Reason::NO_MSG_AVAILABLE | Reason::SYNCPOINT_LIMIT_REACHED if !is_empty => {
                        self.commit()?;
                    }
                    _ => {
                        // What is printed should go, if the connection still allows it.
                        let _ = self.commit();
                        return Err(Failure::of_call("MQGET")(error));
                    }
                },
            }
        }
    }

    fn print(&mut self, data: &[u8]) -> Result<(), Failure> {
        for part in [b"message <", data, b">\n"] {
            self.output.write_all(part).map_err(unwritten)?;
        }
        self.messages += 1;
        self.bytes += data.len();
        if self.messages == MAX_BATCH_MESSAGES || self.bytes >= MAX_BATCH_BYTES {
            self.commit()?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Failure> {
        self.output.flush().map_err(unwritten)?;
        (self.messages, self.bytes) = (0, 0);
        self.connection.commit().map_err(Failure::of_call("MQCMIT"))
    }
}

fn unwritten(error: io::Error) -> Failure {
    let cause = format!("cannot write to standard output: {error}; the rest stays on the queue");
    Failure::new(Code::Failed, cause)
}
