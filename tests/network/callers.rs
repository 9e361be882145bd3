//! Callers that are not clients, are slow, or are very many.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::Barrier;
use std::{fs, thread};

use mqi::Text;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use protocol::link::{Purpose, Welcome};
use protocol::network::Greeting;
use socket2::{Domain, Socket, Type};
use zerocopy::{FromBytes, IntoBytes};

use crate::fixture::*;
use crate::listener::eventually;

const HERE: Ipv4Addr = Ipv4Addr::LOCALHOST;
const ELSEWHERE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

fn call(server: &Server, from: Ipv4Addr, bytes: &[u8]) -> TcpStream {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    if from != HERE {
        socket.bind(&SocketAddr::from((from, 0)).into()).unwrap();
    }
    socket.connect(&SocketAddr::from((HERE, server.port)).into()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut stream = TcpStream::from(socket);
    stream.write_all(bytes).unwrap();
    stream
}

fn greeting(purpose: Purpose, channel: &str) -> Vec<u8> {
    Greeting::new(purpose, Text::truncating(channel), false).as_bytes().to_vec()
}

fn verdict(stream: &mut TcpStream) -> Reason {
    let mut bytes = [0; size_of::<Welcome>()];
    stream.read_exact(&mut bytes).unwrap();
    Welcome::read_from_bytes(&bytes).unwrap().refusal
}

#[track_caller]
fn await_hang_up(stream: &mut TcpStream) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

fn agents(server: &Server) -> usize {
    server.status().unwrap().processes.iter().filter(|it| it.executable == "amqzlga0").count()
}

#[test]
fn a_stranger_is_closed_and_the_log_says_why() {
    let server = Server::new();
    for (bytes, cause) in [
        (&b"TSH \0\0\x01\x0c\x02\x01\x31\0"[..], "IBM's wire protocol (TSH)"),
        (b"\x16\x03\x01\x02\x00\x01", "TLS hello"),
        (b"GET / HTTP/1.1\r\n\r\n", "not a PairMQ greeting"),
        (b"PMQL\x63\x00", "does not speak version"),
    ] {
        await_hang_up(&mut call(&server, HERE, bytes));
        server.await_log(cause);
    }
    for (purpose, channel, cause) in [
        (Purpose::LINK, "NO\nSUCH", r#"channel "NO\nSUCH" is not defined"#),
        (Purpose::LINK, "SYSTEM.DEF.RECEIVER", "needs a SVRCONN"),
        (Purpose::CHANNEL, "APP", "needs a RCVR"),
    ] {
        let mut caller = call(&server, HERE, &greeting(purpose, channel));
        assert_eq!(verdict(&mut caller), Reason::UNKNOWN_CHANNEL_NAME);
        server.await_log(cause);
    }
}

#[test]
fn a_slow_sender_is_dropped_and_an_admitted_one_is_not() {
    let (server, whole) = (Server::new(), greeting(Purpose::LINK, "APP"));
    let mut admitted = Application::new(&server.dial());
    let mut slow = [&whole[..0], &whole[..31], &whole].map(|bytes| call(&server, HERE, bytes));
    slow.iter_mut().for_each(await_hang_up);
    server.await_log("no greeting within 10s");
    admitted.put(PutOptions::NONE, "still here").unwrap();
}

#[test]
fn a_flood_is_bounded_and_others_get_in() {
    let (server, whole) = (Server::new(), greeting(Purpose::LINK, "APP"));
    let mut earlier = call(&server, HERE, &whole[..8]);
    let mut silent: Vec<_> = (0..3300).map(|_| call(&server, ELSEWHERE, b"")).collect();
    let _greeted: Vec<_> = (0..400).map(|_| call(&server, ELSEWHERE, &whole)).collect();
    Application::new(&server.dial()).put(PutOptions::NONE, "in").unwrap();
    earlier.write_all(&whole[8..]).unwrap();
    assert_eq!(verdict(&mut earlier), Reason::NONE);

    silent[..200].iter_mut().for_each(await_hang_up);
    server.await_log("too many callers");
    assert!(server.log().matches("too many callers").count() <= 30);
    let pid = server.pid("runmqlsr", Role::Single).unwrap();
    assert!(fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() < 3072 + 400 + 128);
    // 64 need seven, and those that were pushed aside may take a moment to leave.
    assert!(agents(&server) <= 14, "{}", agents(&server));
}

#[test]
fn a_client_gets_past_a_flood_from_its_own_address() {
    let (server, whole) = (Server::new(), greeting(Purpose::LINK, "APP"));
    let _flood: Vec<_> = (0..1000).map(|_| call(&server, HERE, &whole)).collect();
    Application::new(&server.dial()).put(PutOptions::NONE, "in").unwrap();
}

#[test]
fn each_of_a_burst_of_two_thousand_has_its_turn() {
    let (server, whole) = (Server::new(), greeting(Purpose::LINK, "APP"));
    let mut burst: Vec<_> = (0..2000).map(|_| call(&server, HERE, &whole)).collect();
    burst.iter().for_each(|caller| caller.set_nonblocking(true).unwrap());
    // Each leaves as soon as it is welcomed, in whatever order that is.
    eventually("every welcome", || {
        let is_answered = |caller: &mut TcpStream| caller.peek(&mut [0]).is_ok();
        for mut caller in burst.extract_if(.., is_answered) {
            assert_eq!(verdict(&mut caller), Reason::NONE);
        }
        burst.is_empty()
    });
}

#[test]
fn a_hundred_clients_at_once_all_get_in_at_ten_to_an_agent() {
    let (server, start) = (Server::new(), Barrier::new(100));
    let applications: Vec<_> = thread::scope(|scope| {
        let client = || {
            start.wait();
            Application::new(&server.dial())
        };
        let clients: Vec<_> = (0..100).map(|_| scope.spawn(client)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(server.count("OPPROCS"), applications.len());
    let loads = || server.status().unwrap().processes.into_iter().map(|it| it.connections);
    eventually("a link for each", || loads().sum::<u32>() == 100);
    assert_eq!(loads().max(), Some(10));
}

#[test]
fn remote_connections_count_towards_the_limit() {
    let scratch = Scratch::new(executables()).unwrap();
    scratch.create(&[]).unwrap();
    let mut start = std::process::Command::new("/bin/sh");
    start.args(["-c", r#"ulimit -n 256 && exec "$0" QM1"#]).arg(executables().join("strmqm"));
    assert!(start.env("PAIRMQ_HOME", scratch.home()).output().unwrap().status.success());
    let server = Server::of(scratch);

    let mut held: Vec<_> = (0..200).map_while(|_| server.dial().connect().ok()).collect();
    assert!((10..200).contains(&held.len()), "{}", held.len());
    // A place may still have been held by a connection that set the server up.
    held.extend(server.dial().connect());
    assert_eq!(reason(server.dial().connect()).err(), Some(Reason::CHANNEL_NOT_AVAILABLE));
    assert_eq!(reason(server.connect()).err(), Some(Reason::MAX_CONNS_LIMIT_REACHED));

    server.kill("amqzlga0", Role::Single).unwrap();
    held.iter_mut().for_each(|connection| connection.commit().unwrap());
    held.pop().unwrap().disconnect().unwrap();
    eventually("room for one more", || server.dial().connect().is_ok());
}
