//! Running a command as a shell would, and checking how it ended.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command};

use checker::wait_until;
pub use checker::{PATIENCE, Role, Scratch};
pub use client::{Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions};

pub fn empty_home() -> Scratch {
    Scratch::new(Path::new(env!("CARGO_BIN_EXE_crtmqm")).parent().unwrap()).unwrap()
}

/// `QM1` is running, and has a queue `Q` whose messages are persistent by default.
pub fn running() -> Scratch {
    let scratch = empty_home();
    scratch.create(&[]).unwrap();
    scratch.start().unwrap();
    scratch.mqsc("DEFINE QLOCAL(Q) DEFPSIST(YES)").unwrap();
    scratch
}

/// A line is an executable and its arguments, separated by blanks.
pub trait Shell {
    fn prepare(&self, line: &str) -> Command;

    fn begin(&self, line: &str) -> Running {
        Running::start(&mut self.prepare(line), b"")
    }

    fn shell(&self, line: &str) -> Ended {
        self.begin(line).finish()
    }

    fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Ended {
        Running::start(&mut self.prepare(line), input.as_ref()).finish()
    }
}

impl Shell for Scratch {
    fn prepare(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.command(words.next().unwrap());
        command.args(words);
        command
    }
}

/// Its output and errors share a file, which unlike a pipe never fills.
pub struct Running {
    pub child: Child,
    output: File,
}

impl Running {
    pub fn start(command: &mut Command, input: &[u8]) -> Self {
        let [mut stdin, output] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
        command.stdin(stdin).stdout(output.try_clone().unwrap());
        Self { child: command.stderr(output.try_clone().unwrap()).spawn().unwrap(), output }
    }

    pub fn finish(mut self) -> Ended {
        let status = wait_until("the command to end", || self.child.try_wait().unwrap()).unwrap();
        let mut bytes = Vec::new();
        self.output.rewind().and_then(|()| self.output.read_to_end(&mut bytes)).unwrap();
        Ended { code: status.code(), text: String::from_utf8_lossy(&bytes).into_owned() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[must_use]
pub struct Ended {
    code: Option<i32>,
    text: String,
}

impl Ended {
    /// Checks the exit code, and that the phrases were printed in this order. Returns all the text.
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> String {
        assert_eq!(self.code, Some(code), "{}", self.text);
        let mut rest = self.text.as_str();
        for phrase in phrases {
            let Some((_, after)) = rest.split_once(phrase) else {
                panic!("{phrase:?} is missing or misplaced in:\n{}", self.text)
            };
            rest = after;
        }
        self.text
    }
}

#[track_caller]
pub fn expect_state(scratch: &Scratch, state: &str) {
    scratch.shell("dspmq -m QM1").expect(0, &[&format!("STATUS({state})")]);
}

#[track_caller]
pub fn await_state(scratch: &Scratch, state: &str) {
    let item = format!("STATUS({state})");
    eventually(&item, || scratch.shell("dspmq -m QM1").expect(0, &[]).contains(&item));
}

#[track_caller]
pub fn await_waiting_get(scratch: &Scratch) {
    let waiters = "DISPLAY QSTATUS(Q) TYPE(HANDLE) WHERE(HSTATE EQ ACTIVE)";
    eventually("a get to wait", || scratch.mqsc(waiters).is_ok());
}

/// The messages of `Q`, as `amqsget` prints them.
#[track_caller]
pub fn drain(scratch: &Scratch) -> Vec<String> {
    values(&scratch.shell("amqsget Q QM1 --wait 0").expect(0, &[]), "message <", ">\n")
}

pub fn values(text: &str, opening: &str, closing: &str) -> Vec<String> {
    text.split(opening).skip(1).map(|rest| rest.split_once(closing).unwrap().0.into()).collect()
}

#[track_caller]
pub fn eventually(awaited: &str, mut holds: impl FnMut() -> bool) {
    wait_until(awaited, || holds().then_some(())).unwrap();
}
