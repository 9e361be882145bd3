//! Building a C program against our headers and library, and running it against a queue manager.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use checker::{PATIENCE, Role, Scratch, wait_until};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

/// A running queue manager with the queues Q and OTHER, and the headers in its home.
pub fn queue_manager() -> Scratch {
    let executables = Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap();
    let scratch = Scratch::running(executables).unwrap();
    scratch.mqsc("DEFINE QLOCAL(Q)").unwrap();
    scratch.mqsc("DEFINE QLOCAL(OTHER)").unwrap();
    let headers = scratch.home().join("inc");
    fs::create_dir(&headers).unwrap();
    headers::write_all(&headers).unwrap();
    scratch
}

/// Cargo builds a test's dependencies into the test's own folder.
fn libraries() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

pub struct Program<'a> {
    scratch: &'a Scratch,
    path: PathBuf,
}

impl<'a> Program<'a> {
    /// `source` is relative to the project. The language and the libraries are in `flags`.
    pub fn build(scratch: &'a Scratch, source: &str, flags: &[&str]) -> Self {
        let path = scratch.home().join("test-program");
        let output = Command::new("cc")
            .args(["-Wall", "-Wextra", "-Werror", "-pthread", "-Wl,--no-as-needed", "-o"])
            .arg(&path)
            .arg(format!("-I{}", scratch.home().join("inc").display()))
            .arg(format!("-L{}", libraries().display()))
            .args(flags)
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(source))
            .output()
            .expect("cc should be installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Self { scratch, path }
    }

    /// Runs it to a successful end, doing what it asks for, and returns all that it printed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let file = NamedTempFile::new_in(self.scratch.home()).unwrap();
        let (printed, printed_path) = file.into_parts();
        let (mut socket, theirs) = UnixStream::pair().unwrap();
        let child = Command::new(&self.path)
            .args(arguments)
            .env("PAIRMQ_HOME", self.scratch.home())
            .env("LD_LIBRARY_PATH", libraries())
            .process_group(0)
            .stdin(Stdio::from(OwnedFd::from(theirs)))
            .stdout(printed.try_clone().unwrap())
            .stderr(printed)
            .spawn();
        let mut running = Running(child.unwrap());
        let printed = || String::from_utf8_lossy(&fs::read(&printed_path).unwrap()).into_owned();

        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        for request in BufReader::new(socket.try_clone().unwrap()).lines() {
            let request = request.unwrap_or_else(|error| panic!("{error}\n{}", printed()));
            self.serve(&request);
            socket.write_all(b"\n").unwrap();
        }
        let status = running.0.wait().unwrap();
        assert!(status.success(), "{status}\n{}\n{}", printed(), self.scratch.log());
        printed()
    }

    fn serve(&self, request: &str) {
        let scratch = self.scratch;
        match request.split_once(' ').unwrap_or((request, "")) {
            ("kill", executable) => {
                let role = if executable == "amqzxma0" { Role::Primary } else { Role::Single };
                scratch.wait_protected().unwrap();
                scratch.kill(executable, role).unwrap();
            }
            ("logged", text) => {
                wait_until(text, || scratch.log().contains(text).then_some(())).unwrap();
            }
            ("endmqm", flag) => scratch.end(flag).unwrap(),
            ("strmqm", _) => scratch.start().unwrap(),
            _ => drop(scratch.mqsc(request).unwrap()),
        }
    }
}

/// Ends a program that a failing test leaves running, and its children.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = killpg(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGKILL);
            let _ = self.0.wait();
        }
    }
}
