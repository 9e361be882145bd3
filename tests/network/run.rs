//! `pairmq run` and `chkmqready`.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command};

use checker::free_port;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::fixture::*;
use crate::listener::{eventually, listens};

struct Run {
    child: Child,
    errors: tempfile::NamedTempFile,
}

impl Run {
    fn command(scratch: &Scratch, arguments: &[&str]) -> Command {
        let mut command = scratch.command("pairmq");
        command.args(["run", Scratch::NAME]).args(arguments);
        command
    }

    fn begin(mut command: Command) -> Self {
        let errors = tempfile::NamedTempFile::new().unwrap();
        let file = File::options().append(true).open(&errors).unwrap();
        Self { child: command.stderr(file).spawn().unwrap(), errors }
    }

    fn ready(scratch: &Scratch, command: Command) -> Self {
        let mut run = Self::begin(command);
        eventually("chkmqready", || {
            assert_eq!(run.child.try_wait().unwrap(), None, "{}", run.text());
            is_ready(scratch)
        });
        run
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.errors).unwrap()
    }

    fn signal(self, signal: Signal) -> Self {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
        self
    }

    #[track_caller]
    fn expect(mut self, code: i32, phrase: &str) {
        let status = wait_until("the run to end", || self.child.try_wait().unwrap()).unwrap();
        assert!(
            status.code() == Some(code) && self.text().contains(phrase),
            "{status}: {}",
            self.text()
        );
    }
}

fn is_ready(scratch: &Scratch) -> bool {
    scratch.run("chkmqready", &[]).is_ok()
}

fn script(scratch: &Scratch, name: &str, text: &str) -> PathBuf {
    let path = scratch.home().join("my-scripts").join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
    path
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

#[test]
fn it_is_ready_once_set_up_and_runs_again_on_the_same_data() {
    let scratch = Scratch::new(executables()).unwrap();
    assert!(!is_ready(&scratch));
    script(
        &scratch,
        "2.MQSC",
        "\u{feff}* saved on Windows\r\nALTER QLOCAL(Q) +\r\n DEFPSIST(YES)\r\n",
    );
    script(&scratch, "notes.txt", "not a script");
    let first = script(&scratch, "1.mqsc", "DEFINE QLOCAL(Q)");
    let folder = first.parent().unwrap().to_str().unwrap();
    let command = |port| Run::command(&scratch, &["--mqsc", folder, "--listen", &address(port)]);
    let ports = [(); 2].map(|()| free_port().unwrap());

    let run = Run::ready(&scratch, command(ports[0]));
    assert!(listens(ports[0]));
    assert!(scratch.mqsc("DISPLAY QLOCAL(Q)").unwrap().contains("DEFPSIST(YES)"));
    Application::on(scratch.connect().unwrap()).put(PutOptions::NONE, "kept").unwrap();
    Run::begin(command(ports[1])).expect(5, "running");
    assert!(is_ready(&scratch));
    run.signal(Signal::SIGTERM).expect(0, "QM1: Ended immediately");
    assert!(scratch.processes().is_empty() && !is_ready(&scratch));

    let run = Run::ready(&scratch, command(ports[1]));
    assert_eq!(ports.map(listens), [false, true]);
    assert_eq!(Application::on(scratch.connect().unwrap()).get(GetOptions::NONE).unwrap(), "kept");
    scratch.mqsc("STOP LISTENER(PAIRMQ.LISTENER.TCP)").unwrap();
    assert!(!is_ready(&scratch));
    run.signal(Signal::SIGINT).expect(0, "already exists");
}

#[test]
fn a_failure_is_named_and_leaves_nothing_running() {
    let scratch = Scratch::new(executables()).unwrap();
    let run_script = |text| {
        let path = script(&scratch, "bad.mqsc", text);
        Run::begin(Run::command(&scratch, &["--mqsc", path.to_str().unwrap()]))
    };
    run_script("DEFINE QLOCAL(A)\nDEFINE QLOCAL(B) COLOUR(RED)")
        .expect(1, "bad.mqsc, line 2: AMQ8405I");
    Run::begin(Run::command(&scratch, &["--mqsc", "absent.mqsc"])).expect(1, "absent.mqsc");
    assert!(!scratch.folder().exists());

    run_script("\n\nALTER QLOCAL(NONE) MAXDEPTH(1)").expect(1, "bad.mqsc, line 3: AMQ8147E");
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = address(taken.local_addr().unwrap().port());
    Run::begin(Run::command(&scratch, &["--listen", &address])).expect(1, "Address already in use");
    assert!(scratch.processes().is_empty());

    let run = Run::ready(&scratch, Run::command(&scratch, &[]));
    scratch.end("-w").unwrap();
    run.expect(0, "Ended normally");
}

#[test]
fn it_outlasts_the_reaper_and_still_ends_the_queue_manager() {
    let scratch = Scratch::new(executables()).unwrap();
    let run = Run::ready(&scratch, Run::command(&scratch, &[]));
    scratch.kill("amqcchsv", Role::Single).unwrap();
    eventually("the log to say so", || run.text().contains("the queue manager carries on"));
    assert!(is_ready(&scratch));
    run.signal(Signal::SIGTERM).expect(0, "QM1: Ended immediately");
}

#[test]
fn dev_admits_its_two_users_by_their_passwords_alone() {
    let (scratch, port) = (Scratch::new(executables()).unwrap(), free_port().unwrap());
    let mut command = Run::command(&scratch, &["--dev", "--listen", &address(port)]);
    command.env("MQ_ADMIN_PASSWORD", "admin's secret").env("MQ_APP_PASSWORD", "app's secret");
    let run = Run::ready(&scratch, command);
    let through =
        |channel| scratch.client(port).server(&format!("{channel}/TCP/127.0.0.1({port})"));
    let (for_app, for_admin) = (|| through("DEV.APP.SVRCONN"), || through("DEV.ADMIN.SVRCONN"));

    let mut app = for_app().credentials("app", "app's secret").connect().unwrap();
    app.open("DEV.QUEUE.1", OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED).unwrap();
    let other = app.open("SYSTEM.DEFAULT.LOCAL.QUEUE", OpenOptions::OUTPUT);
    assert_eq!(reason(other).err(), Some(Reason::NOT_AUTHORIZED));
    let mut admin = for_admin().credentials("admin", "admin's secret").connect().unwrap();
    assert!(admin.mqsc("DISPLAY TOPIC(DEV.BASE.TOPIC)").unwrap().text.contains("TOPICSTR(dev/)"));
    for refused in [
        for_app(),
        for_admin(),
        for_app().credentials("app", "admin's secret"),
        for_admin().credentials("app", "app's secret"),
        through("SYSTEM.DEF.SVRCONN").credentials("admin", "admin's secret"),
    ] {
        assert_eq!(reason(refused.connect()).err(), Some(Reason::NOT_AUTHORIZED));
    }

    for pid in scratch.processes().into_iter().filter(|&pid| pid != run.child.id()) {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&environment).contains("'s secret"));
    }
    assert!(!run.text().contains("'s secret"));
}
