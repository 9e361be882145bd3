//! `pairmq run`: creates, starts and sets up a queue manager, and stays until it has ended.

mod setup;
mod systemd;
mod tail;

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use process::operator;
use process::run_state::{self, RunState};
use protocol::home::{Folder, Home};
use protocol::operator::{EndMode, Request};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::setup::{Address, DEV_USERS, Setup};
use self::systemd::Systemd;
use self::tail::Tail;
use crate::console::Console;
use crate::failure::{Code, Failure, warn};
use crate::{crtmqm, strmqm, target};

const POLL_PAUSE: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "QMGR")]
    queue_manager: String,
    /// Define the DEV.* objects and listen at 127.0.0.1:1414. The users admin and app get the
    /// passwords in MQ_ADMIN_PASSWORD and MQ_APP_PASSWORD
    #[arg(long)]
    dev: bool,
    /// Listen for clients and channels here
    #[arg(long, value_name = "ADDR:PORT", value_parser = setup::parse_address)]
    listen: Option<Address>,
    /// Serve the REST API and the console here, over HTTPS
    #[arg(long, value_name = "ADDR:PORT", value_parser = settings::parse_address)]
    web: Option<SocketAddr>,
    /// Serve Prometheus metrics here, at /metrics over plain HTTP
    #[arg(long, value_name = "ADDR:PORT", value_parser = settings::parse_address)]
    metrics: Option<SocketAddr>,
    /// Apply this script, or this folder's *.mqsc files in name order; may be repeated
    #[arg(long, value_name = "FILE_OR_DIR")]
    mqsc: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<(), Failure> {
    // First of all, since process 1 never gets a signal that it has no handler for.
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&is_signalled)).map_err(unexpected)?;
    }
    let home = target::home()?;
    let folder = home.folder(target::parse_name(&options.queue_manager)?);
    let setup = Setup::read(options)?;
    crtmqm::create_if_absent(&home, &folder)?;
    let _sole_starter = strmqm::become_sole_starter(&folder)?;
    if options.dev {
        setup::set_dev_passwords(&folder)?;
    }
    let mark = folder.unprepared_mark();
    File::create(&mark).map_err(Failure::of_step("create", &mark))?;

    let _tail = Tail::start(folder.log(1)).map_err(unexpected)?;
    let reaper = start(&home, &folder, options)?;
    let its_folder = folder.clone();
    let preparing = thread::Builder::new().spawn(move || prepare(&home, &its_folder, &setup));
    Run { folder, reaper: Some(reaper), preparing: None, failure: None, is_ending: false }
        .attend(preparing.map_err(unexpected), &is_signalled)
}

fn unexpected(error: std::io::Error) -> Failure {
    Failure::new(Code::Unexpected, format!("pairmq run: {error}"))
}

fn start(home: &Home, folder: &Folder, options: &Options) -> Result<Pid, Failure> {
    let program = target::installation()?.join("amqcchsv");
    let mut command = Command::new(&program);
    command.arg(folder.name().as_str()).env("PAIRMQ_HOME", home.path()).stdin(Stdio::null());
    for (option, address) in [("--web", options.web), ("--metrics", options.metrics)] {
        command.args(address.iter().flat_map(|address| [option.to_owned(), address.to_string()]));
    }
    for (_, variable, _) in DEV_USERS {
        command.env_remove(variable);
    }
    command.env_remove(systemd::SOCKET_VARIABLE);
    let child = command.spawn().map_err(Failure::of_step("run", &program))?;
    Ok(Pid::from_raw(child.id().cast_signed()))
}

/// If the start fails this never returns, and the process exits without it.
fn prepare(home: &Home, folder: &Folder, setup: &Setup) -> Result<(), Failure> {
    while run_state::read(folder).0 != RunState::Running {
        thread::sleep(POLL_PAUSE);
    }
    setup.apply(&mut Console::open(home, folder)?)?;
    let mark = folder.unprepared_mark();
    fs::remove_file(&mark).map_err(Failure::of_step("remove", &mark))?;
    warn(format!("pairmq run: {} is ready", folder.name()));
    Ok(())
}

type Preparing = JoinHandle<Result<(), Failure>>;

struct Run {
    folder: Folder,
    /// None once it has been reaped. If it was killed, the queue manager carries on without it.
    reaper: Option<Pid>,
    preparing: Option<Preparing>,
    failure: Option<Failure>,
    is_ending: bool,
}

impl Run {
    fn attend(
        mut self,
        preparing: Result<Preparing, Failure>,
        is_signalled: &AtomicBool,
    ) -> Result<(), Failure> {
        match preparing {
            Ok(preparing) => self.preparing = Some(preparing),
            Err(failure) => self.failure = Some(failure),
        }
        let (mut systemd, mut is_prepared) = (Systemd::default(), false);
        while self.reaper.is_some() || run_state::read(&self.folder).0.is_live() {
            if let Some(finished) = self.preparing.take_if(|it| it.is_finished()) {
                let outcome = finished.join().expect("setting up does not panic");
                is_prepared = outcome.is_ok();
                // An end that was asked for makes the rest of a script fail.
                self.failure = outcome.err().filter(|_| !is_signalled.load(SeqCst));
            }
            if !self.is_ending && (is_signalled.load(SeqCst) || self.failure.is_some()) {
                self.is_ending = self.end();
            }
            thread::sleep(POLL_PAUSE);
            self.reap();
            systemd.update(&self.folder, is_prepared);
        }
        self.outcome(is_signalled.load(SeqCst))
    }

    /// False if it has to be asked again.
    fn end(&self) -> bool {
        match self.reaper {
            Some(reaper) => kill(reaper, Signal::SIGTERM).is_ok(),
            None => operator::ask(&self.folder, &Request::End(EndMode::Immediate)).is_ok(),
        }
    }

    /// In a container every orphan comes here.
    fn reap(&mut self) {
        while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG))
            && status != WaitStatus::StillAlive
        {
            if self.reaper.take_if(|reaper| status.pid() == Some(*reaper)).is_none() {
                continue;
            }
            // It may have been killed before it had passed the request on.
            self.is_ending = false;
            if let WaitStatus::Exited(_, code @ 1..) = status {
                let cause = format!("{} has failed, with exit code {code}.", self.folder.name());
                self.failure = Some(Failure::new(Code::Unexpected, cause));
            }
        }
    }

    fn outcome(self, is_signalled: bool) -> Result<(), Failure> {
        match (self.failure, run_state::read(&self.folder)) {
            (Some(failure), _) => Err(failure),
            (None, (state @ RunState::EndedUnexpectedly, cause)) => {
                let cause = cause.unwrap_or_else(|| "its processes were killed".to_owned());
                Err(Failure::new(Code::Unexpected, format!("{state}: {}", cause.trim_end())))
            }
            _ if !is_signalled && self.folder.unprepared_mark().exists() => {
                Err(Failure::new(Code::Failed, "The queue manager ended before it was ready."))
            }
            _ => Ok(()),
        }
    }
}
