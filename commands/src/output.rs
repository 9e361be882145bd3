//! Where the report goes.

use std::io::{self, ErrorKind, Write};

/// Drops the report once nobody reads it, so that a pipe into `head` cannot leave a script half run.
pub struct Output<W>(pub W);

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or_else(|error| forgive_closed(error, bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or_else(|error| forgive_closed(error, ()))
    }
}

fn forgive_closed<T>(error: io::Error, success: T) -> io::Result<T> {
    match error.kind() {
        ErrorKind::BrokenPipe => Ok(success),
        kind => Err(io::Error::new(kind, format!("cannot write the report: {error}"))),
    }
}
