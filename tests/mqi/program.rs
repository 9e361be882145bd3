//! Building a C program against our headers and library, and running it against a queue manager.

use std::ffi::OsString;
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
    queue_manager_named(Scratch::NAME)
}

pub fn queue_manager_named(name: &str) -> Scratch {
    let executables = Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap();
    let scratch = Scratch::named(name, executables).unwrap();
    scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
    scratch.mqsc("DEFINE QLOCAL(Q)").unwrap();
    scratch.mqsc("DEFINE QLOCAL(OTHER)").unwrap();
    let headers = scratch.home().join("inc");
    fs::create_dir(&headers).unwrap();
    headers::write_all(&headers).unwrap();
    scratch
}

fn client_home(scratch: &Scratch) -> PathBuf {
    scratch.home().join("client-home")
}

/// Cargo builds a test's dependencies into the test's own folder.
pub fn libraries() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

pub struct Program<'a> {
    scratch: &'a Scratch,
    path: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    /// Those that a request can name with `on NAME`.
    others: Vec<&'a Scratch>,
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
        Self { scratch, path, variables: Vec::new(), others: Vec::new() }
    }

    /// The same executable as a client of another queue manager, which is not in its home.
    pub fn as_client_of(&self, scratch: &'a Scratch) -> Self {
        let server = Scratch::server(scratch.admit_clients().unwrap());
        let variables = vec![
            ("PAIRMQ_HOME", client_home(scratch).into()),
            ("MQ_CONNECT_TYPE", "CLIENT".into()),
            ("MQSERVER", server.into()),
        ];
        Self { scratch, path: self.path.clone(), variables, others: Vec::new() }
    }

    /// Makes it a client of GROUPX, by a copy of the table in which QMA defines both members.
    pub fn in_group(mut self, [first, second]: [&'a Scratch; 2]) -> Self {
        for (name, member) in [("QMA", first), ("QMB", second)] {
            let address = format!("127.0.0.1({})", member.admit_clients().unwrap());
            let define = format!("DEFINE CHANNEL({name}CLIENT)");
            member.mqsc(&format!("{define} CHLTYPE(SVRCONN)")).unwrap();
            let group = "QMNAME(GROUPX) CLNTWGHT(50)";
            first
                .mqsc(&format!("{define} CHLTYPE(CLNTCONN) {group} CONNAME('{address}')"))
                .unwrap();
            self.variables.push((name, address.into()));
            self.others.push(member);
        }
        let copies = first.home().join("copied-tables");
        fs::create_dir(&copies).unwrap();
        fs::copy(first.folder().client_table(), copies.join("AMQCLCHL.TAB")).unwrap();
        self.variables.extend([
            ("PAIRMQ_HOME", client_home(first).into()),
            ("MQCHLLIB", copies.into()),
            ("MQCHLTAB", "AMQCLCHL.TAB".into()),
        ]);
        self
    }

    /// Runs it to a successful end, doing what it asks for, and returns all that it printed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let file = NamedTempFile::new_in(self.scratch.home()).unwrap();
        let (printed, printed_path) = file.into_parts();
        let (mut socket, theirs) = UnixStream::pair().unwrap();
        let child = Command::new(&self.path)
            .args(arguments)
            .env_clear()
            .env("PAIRMQ_HOME", self.scratch.home())
            .envs(self.variables.iter().cloned())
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
            self.serve(self.scratch, &request);
            socket.write_all(b"\n").unwrap();
        }
        let status = running.0.wait().unwrap();
        assert!(status.success(), "{status}\n{}\n{}", printed(), self.scratch.log());
        printed()
    }

    fn serve(&self, scratch: &Scratch, request: &str) {
        match request.split_once(' ').unwrap_or((request, "")) {
            ("kill", executable) => {
                let role = if executable == "amqzxma0" { Role::Primary } else { Role::Single };
                scratch.wait_protected().unwrap();
                scratch.kill(executable, role).unwrap();
            }
            ("logged", text) => {
                wait_until(text, || scratch.log().contains(text).then_some(())).unwrap();
            }
            ("client-logged", text) => {
                let log = fs::read_to_string(client_home(scratch).join("client-errors.log"));
                assert!(log.as_ref().is_ok_and(|log| log.contains(text)), "{log:?}");
            }
            ("on", rest) => {
                let (name, request) = rest.split_once(' ').unwrap();
                self.serve(self.others.iter().find(|it| it.name() == name).unwrap(), request);
            }
            ("user", rest) => {
                let (user, password) = rest.split_once(' ').unwrap();
                users::set(scratch.folder(), user, password.as_bytes(), &["mqm".into()]).unwrap();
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
