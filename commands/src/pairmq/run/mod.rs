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
use crate::{crtmqm, group, strmqm, target};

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
    #[command(flatten)]
    group: group::Flags,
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
    let config = options.group.config()?;
    crtmqm::create_if_absent(&home, &folder, config.as_ref())?;
    let _sole_starter = strmqm::become_sole_starter(&folder)?;
    config.map(|config| group::convert_or_update(&folder, config)).transpose()?;
    let is_replica = group::load(&folder)?.is_some();
    if options.dev && !is_replica {
        setup::set_dev_passwords(&folder)?;
    }
    mark_unprepared(&folder)?;

    let _tail = Tail::start(folder.log(1)).map_err(unexpected)?;
    let reaper = start(&home, &folder, options)?;
    let sets_passwords = options.dev && is_replica;
    let plan = Arc::new(Plan { home, folder: folder.clone(), setup, sets_passwords });
    Run {
        folder,
        is_replica,
        reaper: Some(reaper),
        preparing: None,
        failure: None,
        is_ending: false,
    }
    .attend(&plan, &is_signalled)
}

fn mark_unprepared(folder: &Folder) -> Result<(), Failure> {
    let mark = folder.unprepared_mark();
    File::create(&mark).map(drop).map_err(Failure::of_step("create", &mark))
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

/// What is done at the start, and by a replica each time that it comes to lead.
struct Plan {
    home: Home,
    folder: Folder,
    setup: Setup,
    /// Only a leader can set a replica's.
    sets_passwords: bool,
}

/// If the start fails this never returns, and the process exits without it.
fn prepare(Plan { home, folder, setup, sets_passwords }: &Plan) -> Result<(), Failure> {
    mark_unprepared(folder)?;
    while run_state::read(folder).0 != RunState::Running {
        thread::sleep(POLL_PAUSE);
    }
    if *sets_passwords {
        setup::set_dev_passwords(folder)?;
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
    is_replica: bool,
    /// None once it has been reaped. If it was killed, the queue manager carries on without it.
    reaper: Option<Pid>,
    preparing: Option<Preparing>,
    failure: Option<Failure>,
    is_ending: bool,
}

impl Run {
    fn attend(mut self, plan: &Arc<Plan>, is_signalled: &AtomicBool) -> Result<(), Failure> {
        self.begin_preparing(plan);
        let (mut systemd, mut is_prepared) = (Systemd::default(), false);
        while self.reaper.is_some() || run_state::read(&self.folder).0.is_live() {
            let finished = self.preparing.take_if(|it| it.is_finished());
            let is_following =
                self.is_replica && run_state::read(&self.folder).0 == RunState::Replica;
            if let Some(finished) = finished {
                let outcome = finished.join().expect("setting up does not panic");
                is_prepared = outcome.is_ok();
                // An end that was asked for makes the rest of a script fail, as does a deposition.
                self.failure =
                    outcome.err().filter(|_| !is_signalled.load(SeqCst) && !is_following);
            }
            if is_following && self.preparing.is_none() && self.failure.is_none() {
                is_prepared = false;
                self.begin_preparing(plan);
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

    fn begin_preparing(&mut self, plan: &Arc<Plan>) {
        let plan = Arc::clone(plan);
        match thread::Builder::new().spawn(move || prepare(&plan)) {
            Ok(preparing) => self.preparing = Some(preparing),
            Err(error) => self.failure = Some(unexpected(error)),
        }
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
            _ if !is_signalled && !self.is_replica && self.folder.unprepared_mark().exists() => {
                Err(Failure::new(Code::Failed, "The queue manager ended before it was ready."))
            }
            _ => Ok(()),
        }
    }
}
