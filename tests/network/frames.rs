//! Callers that no client library would be: each harms only itself.

use std::io::{Read, Write};
use std::net::TcpStream;

use client::Text;
use protocol::ids::{ConnectionId, SyncId};
use protocol::link::{Attach, Attached, Header, Kind, Purpose, Welcome};
use protocol::network::Greeting;
use zerocopy::{FromBytes, IntoBytes};

use crate::fixture::*;

struct Caller(TcpStream);

impl Caller {
    fn greet(server: &Server) -> Self {
        let mut socket = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
            .write_all(
                Greeting::new(Purpose::LINK, Text::truncating(Scratch::CHANNEL), false).as_bytes(),
            )
            .unwrap();
        socket.read_exact(&mut [0; size_of::<Welcome>()]).unwrap();
        Self(socket)
    }

    /// As the queue manager's owner, with this MQCSP user.
    fn attach(&mut self, attach: Attach, user: &str) -> Option<(Kind, Vec<u8>)> {
        let own = nix::unistd::User::from_uid(nix::unistd::geteuid()).unwrap().unwrap().name;
        let text_bytes = [own.len(), user.len(), 0].map(|bytes| bytes.try_into().unwrap());
        self.ask(
            Kind::ATTACH,
            0,
            &[Attach { text_bytes, ..attach }.as_bytes(), own.as_bytes(), user.as_bytes()].concat(),
        )
    }

    /// None if the link is ended instead.
    fn ask(&mut self, kind: Kind, sync: u64, payload: &[u8]) -> Option<(Kind, Vec<u8>)> {
        self.0
            .write_all(
                &[Header::new(kind, SyncId(sync), payload.len()).as_bytes(), payload].concat(),
            )
            .ok()?;
        self.receive()
    }

    fn receive(&mut self) -> Option<(Kind, Vec<u8>)> {
        let mut header = [0; Header::BYTES];
        if let Err(error) = self.0.read_exact(&mut header) {
            assert_ne!(
                error.kind(),
                std::io::ErrorKind::WouldBlock,
                "neither an answer nor an end"
            );
            return None;
        }
        let header = Header::read_from_bytes(&header).unwrap();
        let mut payload = vec![0; header.payload_bytes as usize];
        self.0.read_exact(&mut payload).ok()?;
        Some((header.kind, payload))
    }
}

fn new_attach(number: u64) -> Attach {
    Attach { link_number: 1, ..Attach::new(ConnectionId([number, 1]), Text::BLANK) }
}

#[test]
fn an_oversized_frame_ends_its_link_before_it_is_read() {
    let server = Server::new();
    server.mqsc("ALTER CHANNEL(APP) CHLTYPE(SVRCONN) MAXMSGL(1000)").unwrap();
    for (is_attached, kind, bytes) in [(false, Kind::ATTACH, 5000), (true, Kind::PUT, 100_000)] {
        let mut caller = Caller::greet(&server);
        if is_attached {
            let (_, attached) = caller.attach(new_attach(1), "").unwrap();
            assert_eq!(Attached::read_from_bytes(&attached).unwrap().message_bytes, 1000);
        }
        caller.0.write_all(Header::new(kind, SyncId(1), bytes).as_bytes()).unwrap();
        assert_eq!(caller.receive(), None);
    }
    server.await_log("127.0.0.1 on channel APP, which wrote rubbish");
}

#[test]
fn resuming_needs_the_same_identity_and_a_failed_attempt_disturbs_nothing() {
    let server = Server::new();
    let (mut first, attach) = (Caller::greet(&server), new_attach(2));
    assert_eq!(first.attach(attach, "").unwrap().0, Kind::ATTACHED);
    let resume = Attach { link_number: 2, may_create: 0, ..attach };
    // The living link's own number.
    let twin = Caller::greet(&server).attach(Attach { link_number: 1, ..resume }, "other");
    assert!(twin.is_none_or(|(kind, _)| kind == Kind::REFUSED));
    let refusal = Caller::greet(&server).attach(resume, "other").unwrap();
    assert_eq!(refusal, (Kind::REFUSED, Reason::NOT_AUTHORIZED.as_bytes().to_vec()));
    server.await_log("was not resumed");
    assert_eq!(first.ask(Kind::COMMIT, 1, &[]).unwrap().0, Kind::DONE);

    assert_eq!(Caller::greet(&server).attach(resume, "").unwrap().0, Kind::ATTACHED);
    assert_eq!(first.receive(), None);
}

/// The agent's own test tries far more frames. This one takes them on into the controller.
#[test]
fn random_frames_crash_no_process_and_disturb_no_other_client() {
    let server = Server::new();
    let mut random = fastrand::Rng::with_seed(checker::seed());
    let mut bystander = Application::new(&server.dial());
    bystander.put(PutOptions::SYNCPOINT, "unharmed").unwrap();
    let kinds = [
        (Kind::OPEN, size_of::<protocol::link::Open>()),
        (Kind::CLOSE, 8),
        (Kind::PUT, size_of::<protocol::link::Put>() + 20),
        (Kind::GET, size_of::<protocol::link::Get>()),
        (Kind::READ_AHEAD, size_of::<protocol::link::Get>()),
        (Kind::INQUIRE, 12),
        (Kind::SET, 20),
        (Kind::UNLOCK, 4),
        (Kind::REOPEN, size_of::<protocol::link::Reopen>() + size_of::<protocol::link::Open>()),
        (Kind::TOO_LONG, size_of::<protocol::link::Put>() + 4),
        (Kind::COMMIT, 0),
    ];
    let mut answered = 0;
    for number in 100..160 {
        let mut caller = Caller::greet(&server);
        caller.attach(new_attach(number), "").unwrap();
        for sync in 1..50 {
            let (kind, bytes) = kinds[random.usize(..kinds.len())];
            let payload: Vec<_> =
                (0..bytes).map(|_| [0, 0, 0, 1, b' ', random.u8(..)][random.usize(..6)]).collect();
            match caller.ask(kind, sync, &payload) {
                Some(_) => answered += 1,
                None => break,
            }
        }
    }
    assert!(answered > 60, "only {answered} frames were answered");
    assert_eq!(bystander.commit(), Ok(()));
    assert!(
        server.status().unwrap().processes.iter().all(|it| it.restarts == 0),
        "{}",
        server.log()
    );
    assert_eq!(server.drain(), ["unharmed"]);
}
