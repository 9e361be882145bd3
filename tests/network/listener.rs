//! Listeners: their commands, their ports, and the deaths of the processes that hold those.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use checker::free_port;

use crate::fixture::*;

pub fn listens(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

#[track_caller]
pub fn fails(scratch: &Scratch, command: &str, cause: &str) {
    let error = scratch.mqsc(command).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[track_caller]
pub fn eventually(awaited: &str, mut holds: impl FnMut() -> bool) {
    wait_until(awaited, || holds().then_some(())).unwrap();
}

fn define(scratch: &Scratch, name: &str, address: &str, port: u16) {
    let place = format!("TRPTYPE(TCP) IPADDR('{address}') PORT({port})");
    scratch.mqsc(&format!("DEFINE LISTENER({name}) {place} REPLACE")).unwrap();
}

#[test]
fn a_command_answers_once_the_port_is_as_it_says() {
    let scratch = Scratch::running(executables()).unwrap();
    assert!(scratch.pid("runmqlsr", Role::Single).is_err(), "it runs only once it is needed");
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, free_port().unwrap())).unwrap();
    let port = taken.local_addr().unwrap().port();
    define(&scratch, "L", "127.0.0.1", port);
    fails(&scratch, "START LISTENER(L)", "Address already in use");
    fails(&scratch, "DISPLAY LSSTATUS(*)", "AMQ8147E");
    fails(&scratch, "START LISTENER(NONE)", "AMQ8147E");
    drop(taken);

    for _ in 0..5 {
        // Another test's child may hold a copy of the taken socket for a moment.
        eventually("the port to be free", || !listens(port));
        scratch.mqsc("START LISTENER(L)").unwrap();
        assert!(listens(port));
        scratch.mqsc("STOP LISTENER(L)").unwrap();
        assert!(!listens(port));
    }
    fails(&scratch, "STOP LISTENER(L)", "AMQ8731W");
    scratch.mqsc("STOP LISTENER(L) IGNSTATE(YES)").unwrap();

    scratch.mqsc("START LISTENER(L)").unwrap();
    fails(&scratch, "START LISTENER(L)", "AMQ8730W");
    scratch.mqsc("START LISTENER(L) IGNSTATE(YES)").unwrap();
    fails(&scratch, "DELETE LISTENER(L)", "AMQ8148E");
    let status = scratch.mqsc("DISPLAY LSSTATUS(L)").unwrap();
    let pid = scratch.pid("runmqlsr", Role::Single).unwrap();
    for item in ["STATUS(RUNNING)".into(), format!("PORT({port})"), format!("PID({pid})")] {
        assert!(status.contains(&item), "{status}");
    }
}

#[test]
fn only_an_automatic_listener_comes_back_and_it_has_its_port_at_once() {
    let server = Server::new();
    let manual = free_port().unwrap();
    define(&server, "MANUAL", "localhost", manual);
    server.mqsc("START LISTENER(MANUAL)").unwrap();
    for flag in ["-i", "-p"] {
        let _lingering = Application::new(&server.dial());
        server.end(flag).unwrap();
        assert!(!listens(server.port));
        server.start().unwrap();
        assert!(listens(server.port) && !listens(manual));
    }
}

#[test]
fn a_client_comes_over_ipv6() {
    if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_err() {
        return eprintln!("skipped: loopback has no IPv6 address");
    }
    let (server, port) = (Server::new(), free_port().unwrap());
    define(&server, "SIX", "::1", port);
    server.mqsc("START LISTENER(SIX)").unwrap();
    let mut application = Application::new(&server.dial().server(&format!("APP/TCP/::1({port})")));
    application.put(PutOptions::NONE, "six").unwrap();
    assert!(server.mqsc("DISPLAY CHSTATUS(APP)").unwrap().contains("CONNAME(::1)"));
}

#[test]
fn no_death_refuses_a_connection() {
    let (server, is_over) = (Server::new(), AtomicBool::new(false));
    let connect_and_put = |count| {
        let refusal = TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).err();
        assert_ne!(refusal.map(|error| error.kind()), Some(ErrorKind::ConnectionRefused));
        let mut application = Application::new(&server.dial());
        application.put(PutOptions::NONE, "through").unwrap();
        application.connection.disconnect().unwrap();
        count
    };
    let put: usize = thread::scope(|scope| {
        let client = || (0..).take_while(|_| !is_over.load(SeqCst)).map(connect_and_put).count();
        let clients = [(); 3].map(|()| scope.spawn(client));
        let victims = [
            ("runmqlsr", Role::Single),
            ("amqcchsv", Role::Primary),
            ("runmqlsr", Role::Single),
            ("amqcchsv", Role::Backup),
            ("amqcchsv", Role::Primary),
            ("amqzxma0", Role::Primary),
        ];
        let killed = victims.iter().cycle().take(12).try_for_each(|&(executable, role)| {
            let depth = server.count("CURDEPTH");
            server.kill(executable, role)?;
            server.wait_protected()?;
            wait_until("more clients", || (server.count("CURDEPTH") > depth + 3).then_some(()))
        });
        is_over.store(true, SeqCst);
        let put = clients.map(|client| client.join().unwrap()).iter().sum();
        killed.map(|()| put).unwrap()
    });
    assert_eq!(server.count("CURDEPTH"), put);
    server.mqsc(&format!("STOP LISTENER(PORT.{})", server.port)).unwrap();
    assert!(!listens(server.port));
}

struct ByHand(Child);

impl ByHand {
    fn start(scratch: &Scratch, port: u16) -> Self {
        let mut command = scratch.command("runmqlsr");
        command.args(["-m", "QM1", "-t", "tcp", "-i", "127.0.0.1", "-p", &port.to_string()]);
        Self(command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap())
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_until("runmqlsr to exit", || self.0.try_wait().unwrap()).unwrap().code()
    }
}

#[test]
fn a_listener_run_by_hand_lasts_as_long_as_its_command() {
    let (server, port) = (Server::new(), free_port().unwrap());
    let mut killed = ByHand::start(&server, port);
    eventually("the port to open", || listens(port));
    server.client(port).connect().unwrap().disconnect().unwrap();
    assert_eq!(ByHand::start(&server, port).exit_code(), Some(1));

    server.end("-w").and_then(|()| server.start()).unwrap();
    eventually("the port to open again", || listens(port));
    killed.0.kill().unwrap();
    eventually("the port to close", || !listens(port));

    let mut ended = ByHand::start(&server, port);
    eventually("the port to open", || listens(port));
    server.run("endmqlsr", &["-w", "-m", "QM1"]).unwrap();
    assert_eq!(ended.exit_code(), Some(0));
    assert!(!listens(port) && !listens(server.port));
}
