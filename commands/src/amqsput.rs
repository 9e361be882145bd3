//! `amqsput`: puts each line of its input as a message.

use std::io::{self, BufRead, Read};
use std::process::ExitCode;

use clap::Parser;
use client::{Binding, MAX_MESSAGE_BYTES, MessageDescriptor, OpenOptions, PutOptions, Reason};

use crate::failure::{Code, Failure, exit_code, say};
use crate::login;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Puts each line of standard input on a queue as one MQSTR message.
///
/// An empty line ends the input. The messages have the queue's default persistence.
/// With MQSAMP_USER_ID set, that user's password is asked for first.
#[derive(Parser)]
#[command(name = "amqsput", version)]
pub(crate) struct Arguments {
    /// The queue to put on
    queue: String,
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
}

pub fn main() -> ExitCode {
    exit_code(put_lines(&Arguments::parse(), Binding::Any))
}

/// `amqsputc`
pub fn client_main() -> ExitCode {
    exit_code(put_lines(&Arguments::parse(), Binding::Client))
}

fn put_lines(arguments: &Arguments, binding: Binding) -> Result<(), Failure> {
    say("Sample AMQSPUT0 start");
    let mut connection = login::connect_sample(arguments.queue_manager.as_deref(), binding)?;
    say(format!("target queue is {}", arguments.queue));
    let queue = connection
        .open(&arguments.queue, OpenOptions::OUTPUT | OpenOptions::FAIL_IF_QUIESCING)
        .map_err(Failure::of_call("MQOPEN"))?;
    put_input(connection, queue)?;
    say("Sample AMQSPUT0 end");
    Ok(())
}

/// Puts each line of standard input, and disconnects.
pub(crate) fn put_input(
    mut connection: client::Connection,
    queue: client::Queue,
) -> Result<(), Failure> {
    let options = PutOptions::NO_SYNCPOINT | PutOptions::NEW_MSG_ID | PutOptions::FAIL_IF_QUIESCING;
    let (mut input, mut buffer) = (io::stdin().lock(), Vec::new());
    for number in 1_u64.. {
        let failed = |cause| Failure::new(Code::Failed, format!("line {number}: {cause}"));
        let line =
            read_line(&mut input, &mut buffer, number == 1, MAX_MESSAGE_BYTES).map_err(failed)?;
        if line.is_empty() {
            break;
        }
        let mut descriptor =
            MessageDescriptor { format: MessageDescriptor::FORMAT_STRING, ..Default::default() };
        connection
            .put(queue, &mut descriptor, options, line)
            .map_err(|error| failed(format!("MQPUT ended with {error}")))?;
    }
    // Every put is already acknowledged, which a failure to disconnect cannot change.
    let _ = connection.disconnect();
    Ok(())
}

/// The next line without its end. It is empty at the end of the input.
fn read_line<'a>(
    input: &mut impl BufRead,
    buffer: &'a mut Vec<u8>,
    is_first: bool,
    max_bytes: usize,
) -> Result<&'a [u8], String> {
    buffer.clear();
    let limit = BYTE_ORDER_MARK.len() + max_bytes + "\r\n".len();
    (input.take(limit as u64).read_until(b'\n', buffer))
        .map_err(|error| format!("cannot read standard input: {error}"))?;
    let line = buffer.strip_suffix(b"\r\n").or(buffer.strip_suffix(b"\n")).unwrap_or(buffer);
    let line = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| is_first).unwrap_or(line);
    if line.len() > max_bytes {
        let reason = Reason::MSG_TOO_BIG_FOR_Q_MGR;
        return Err(format!("no message can be over {max_bytes} bytes: reason code {reason}"));
    }
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_line_ends_and_a_leading_mark_are_removed() {
        let mut input: &[u8] = b"\xef\xbb\xbf12345\r\n\xef\xbb\xbfb\n \xff\0\r\r\n\r\nend\r";
        let expected: [&[u8]; 6] = [b"12345", b"\xef\xbb\xbfb", b" \xff\0\r", b"", b"end\r", b""];
        for (index, line) in expected.into_iter().enumerate() {
            assert_eq!(read_line(&mut input, &mut Vec::new(), index == 0, 5), Ok(line));
        }
    }

    #[test]
    fn a_line_that_is_too_long_is_refused_even_if_it_never_ends() {
        assert!(read_line(&mut &b"123456\n"[..], &mut Vec::new(), true, 5).is_err());
        let mut endless = io::BufReader::new(io::repeat(b'x'));
        assert!(read_line(&mut endless, &mut Vec::new(), true, 5).unwrap_err().contains("2031"));
    }
}
