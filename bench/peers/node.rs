//! A peer's processes, files and sockets.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::BufReader;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use checker::{PATIENCE, free_port};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::{Result, fixture};

/// A signal runs no `Drop`, so a shell waits for the bench's pipe to close and then ends the group.
const WATCHED: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-"#;
const POLL: Duration = Duration::from_millis(100);
const BUFFER_BYTES: usize = 64 << 10;
const LOG_LINES_SHOWN: usize = 20;

/// Where `install-peers.sh` puts this peer's executables, if it has.
pub fn installed(peer: &str) -> Option<PathBuf> {
    let build_folder = fixture::build_folder().ok()?;
    Some(build_folder.join("peers").join(peer).join("bin")).filter(|folder| folder.is_dir())
}

/// An empty folder on PairMQ's disk. Its name is fixed, so an interrupted run's files go too.
pub fn home(peer: &str) -> Result<TempDir> {
    let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let _ = fs::remove_dir_all(parent.join(peer));
    Ok(tempfile::Builder::new().prefix(peer).rand_bytes(0).tempdir_in(parent)?)
}

pub fn ports(count: usize) -> Result<Vec<u16>> {
    (0..count).map(|_| Ok(free_port()?)).collect()
}

/// The first number that the program prints when given this flag.
pub fn version(program: &Path, flag: &str) -> Result<String> {
    let printed = String::from_utf8(Command::new(program).arg(flag).output()?.stdout)?;
    let mut numbers = printed.split(|it: char| !it.is_ascii_digit() && it != '.');
    Ok(numbers.find(|it| !it.is_empty()).ok_or("it gave no version")?.to_owned())
}

pub fn dial(port: u16, patience: Duration) -> Result<BufReader<TcpStream>> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(buffered(stream))
}

pub fn buffered(stream: TcpStream) -> BufReader<TcpStream> {
    BufReader::with_capacity(BUFFER_BYTES, stream)
}

/// Tries until `attempt` succeeds. After [`PATIENCE`] it gives the last error.
pub fn retry<T>(awaited: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => thread::sleep(POLL),
            last => return last.map_err(|error| format!("awaiting {awaited}: {error}").into()),
        }
    }
}

/// A server in a process group of its own, which ends with this value or with the bench.
pub struct Node {
    server: Child,
    log: PathBuf,
}

impl Node {
    /// The program's environment is empty, so that no setting of the user's reaches it.
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHED, "watched"]).arg(program).env_clear().process_group(0);
        command
    }

    /// Runs what [`Self::command`] made.
    pub fn start(command: &mut Command, log: PathBuf) -> Result<Self> {
        let output = File::create(&log)?;
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output);
        Ok(Self { server: command.spawn()?, log })
    }

    /// Like [`retry`], with the end of the server's log in the error.
    pub fn wait_ready<T>(&self, attempt: impl FnMut() -> Result<T>) -> Result<T> {
        retry("a server's start", attempt).map_err(|error| {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            format!("{error}\n{}", last.join("\n")).into()
        })
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// The server is reaped only when this is dropped, so the group's ID is still its own.
    pub fn kill(&self) -> Result<Instant> {
        let began = Instant::now();
        killpg(Pid::from_raw(self.server.id().try_into()?), Signal::SIGKILL)?;
        Ok(began)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.kill();
        let _ = self.server.wait();
    }
}
