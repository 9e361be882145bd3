//! Applications that die, misbehave or are many.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use checker::{PATIENCE, Plan, Scratch, is_rerun, rerun};
use client::{Connection, GetOptions, OpenOptions, PutOptions, Reason, Text};
use ipc::socket::{self, Received};
use ipc::{Duplex, Region};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use protocol::ids::{ConnectionId, HandleId, SyncId};
use protocol::link::{self, Attach, Greeting, Header, Kind, Purpose};
use zerocopy::{FromBytes, IntoBytes};

use crate::fixture::*;
use crate::leaks::Footprint;
use crate::messages::{Application, QUEUE, number};

/// An application that uses its link without the client library.
struct Rogue {
    _lifeline: OwnedFd,
    duplex: Duplex,
    region: Region,
    sync: SyncId,
}

impl Rogue {
    fn attach(fixture: &Fixture) -> Self {
        let connection = ConnectionId([fastrand::u64(..), fastrand::u64(..)]);
        let greet = |purpose| {
            let socket = socket::connect(&fixture.folder().socket()).unwrap();
            socket::send(&socket, Greeting::new(purpose, connection).as_bytes(), &[]).unwrap();
            socket::wait_readable(&socket, Some(PATIENCE)).unwrap();
            match socket::receive(&socket, &mut [0; 64]).unwrap() {
                Received::Message { descriptors, .. } => Some((socket, descriptors)),
                _ => None,
            }
        };
        let (lifeline, _) = greet(Purpose::LIFELINE).unwrap();
        let (socket, mut descriptors) = until("a link", || greet(Purpose::LINK));
        let region = descriptors.pop().unwrap();
        let mut rogue = Self {
            _lifeline: lifeline,
            duplex: Duplex::join(socket, region.try_clone().unwrap()).unwrap(),
            region: Region::open(region).unwrap(),
            sync: SyncId::default(),
        };
        let attach = Attach { link_number: 1, ..Attach::new(connection, Text::BLANK) };
        rogue.send(Kind::ATTACH, attach.as_bytes());
        assert_eq!(rogue.receive().unwrap().0, Kind::ATTACHED);
        rogue
    }

    fn send(&mut self, kind: Kind, payload: &[u8]) {
        let header = Header::new(kind, self.sync, payload.len());
        self.duplex.write(&[header.as_bytes(), payload]).unwrap();
        self.sync = self.sync.next();
    }

    /// None once the agent has ended the link.
    fn receive(&mut self) -> Option<(Kind, Vec<u8>)> {
        let mut frame = Vec::new();
        while let missing @ 1.. = Header::missing_bytes(&frame, usize::MAX).unwrap() {
            wait("a reply or a hang-up", || self.duplex.has_data() || !self.duplex.take_wake_up());
            if self.duplex.read(&mut frame, missing).unwrap() == 0 {
                return None;
            }
        }
        let (header, payload) = Header::read_from_prefix(&frame).unwrap();
        Some((header.kind, payload.to_vec()))
    }

    fn open(&mut self) -> HandleId {
        let options = OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT;
        self.send(
            Kind::OPEN,
            link::Open {
                alternate_user: mqi::Text::BLANK,
                options,
                queue: Text::truncating(QUEUE),
                queue_manager: Text::BLANK,
                dynamic_name: Text::BLANK,
            }
            .as_bytes(),
        );
        link::Opened::read_from_bytes(&self.receive().unwrap().1).unwrap().handle
    }

    fn wait_hung_up(&self) {
        wait("the agent to end the link", || {
            let _ = socket::send(&self.duplex, &[1], &[]);
            !self.duplex.take_wake_up()
        });
    }
}

fn rubbish(random: &mut fastrand::Rng, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|_| random.u8(..)).collect()
}

#[test]
fn rubbish_in_a_link_ends_only_that_link() {
    let (fixture, mut random) = (Fixture::running(), fastrand::Rng::with_seed(seed()));
    let workload = fixture.traffic();
    let harms: [fn(&mut Rogue, &mut fastrand::Rng); 6] = [
        |rogue, random| rogue.region.write(0, &rubbish(random, rogue.region.len())),
        |rogue, _| rogue.region.write(0, &vec![0xff; rogue.region.len()]),
        |rogue, _| _ = rogue.duplex.write(&[&[0xff; Header::BYTES]]),
        |rogue, _| rogue.send(Kind(77), &[]),
        |rogue, _| rogue.send(Kind::PUT, &[0; 3]),
        |rogue, _| rogue.send(Kind::ATTACH, &[0; size_of::<Attach>()]),
    ];
    for harm in harms {
        let mut rogue = Rogue::attach(&fixture);
        harm(&mut rogue, &mut random);
        rogue.wait_hung_up();
        workload.wait_for_progress(5).unwrap();
    }
    fixture.wait_logged(&[&format!("pid {}", std::process::id()), "rubbish"]);
    fixture.assert_nothing_died();
    assert_flawless(workload);
}

#[test]
fn rubbish_in_well_formed_requests_is_answered() {
    let (fixture, mut random) = (Fixture::running(), fastrand::Rng::with_seed(seed()));
    let workload = fixture.traffic();
    Application::connect(&fixture).fill(0..100);
    let requests = [
        (Kind::OPEN, size_of::<link::Open>()),
        (Kind::PUT, size_of::<link::Put>() + 10),
        (Kind::GET, size_of::<link::Get>()),
        (Kind::COMMAND, size_of::<link::Command>() + 40),
    ];
    let mut rogue = Rogue::attach(&fixture);
    let mut handle = rogue.open();
    for _ in 0..600 {
        let (kind, bytes) = requests[random.usize(..requests.len())];
        // Mostly zeros and a true handle, or the first check would stop them all.
        let mut payload = vec![0; bytes];
        for _ in 0..random.usize(..8) {
            payload[random.usize(..bytes)] = random.u8(..);
        }
        if kind == Kind::GET {
            let (get, _) = link::Get::read_from_prefix(&payload).unwrap();
            link::Get { handle, wait_ms: 0, ..get }.write_to_prefix(&mut payload).unwrap();
        } else if kind == Kind::PUT {
            handle.write_to_prefix(&mut payload).unwrap();
        }
        rogue.send(kind, &payload);
        if rogue.receive().is_none() {
            rogue = Rogue::attach(&fixture);
            handle = rogue.open();
        }
    }
    fixture.assert_nothing_died();
    assert_flawless(workload);
}

#[test]
fn an_application_that_stops_reading_holds_up_only_itself() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    let mut application = Application::connect(&fixture);
    application.body_bytes = 1 << 20;
    application.fill(0..2);

    let mut rogue = Rogue::attach(&fixture);
    let (handle, options) = (rogue.open(), GetOptions::SYNCPOINT);
    let get = link::Get {
        handle,
        options,
        buffer_bytes: u32::MAX,
        number: -1,
        offset: -1,
        ..zerocopy::FromZeros::new_zeroed()
    };
    for _ in 0..100 {
        rogue.send(Kind::GET, get.as_bytes());
    }
    wait("the start of the reply", || rogue.duplex.has_data());
    workload.wait_for_progress(200).unwrap();
    application.assert_drains(1..2);

    drop(rogue);
    let message = until("the backout", || application.get(GetOptions::NO_SYNCPOINT).ok());
    assert_eq!((number(&message), message.descriptor.backout_count), (0, 1));
    fixture.assert_nothing_died();
    assert_flawless(workload);
}

#[test]
fn an_application_that_dies_with_its_agent_is_backed_out() {
    if is_rerun() {
        let mut doomed = Application::over(Connection::connect(Scratch::NAME).unwrap(), QUEUE);
        doomed.get(GetOptions::SYNCPOINT).unwrap();
        doomed.put_uncommitted(100..110);
        let mut signal = Application::over(Connection::connect(Scratch::NAME).unwrap(), "READY");
        signal.put(0, PutOptions::NO_SYNCPOINT).unwrap();
        let _ = io::stdin().read(&mut [0]);
        return;
    }
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    let (mut survivor, mut ready) =
        (Application::connect(&fixture), Application::on_queue(&fixture, "READY"));
    survivor.fill(0..1);
    let mut command = Command::new("env");
    command.env("PAIRMQ_HOME", fixture.home()).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = rerun(&mut command).spawn().unwrap();
    until("the application's unit of work", || ready.get(GetOptions::NO_SYNCPOINT).ok());
    assert_eq!(survivor.get(GetOptions::NO_SYNCPOINT).err(), Some(Reason::NO_MSG_AVAILABLE));

    let agents =
        fixture.status().unwrap().processes.into_iter().filter(|it| it.executable == AGENT.0);
    let doomed = agents.map(|agent| agent.pid).chain([child.id()]);
    kill_together(&doomed.map(Process::open).collect::<Vec<_>>());
    child.wait().unwrap();

    let message = until("the backout", || survivor.get(GetOptions::NO_SYNCPOINT).ok());
    assert_eq!((number(&message), message.descriptor.backout_count), (0, 1));
    survivor.assert_drains(0..0);
    fixture.wait_logged(&[&format!("(pid {})", child.id()), "backed out 11 messages"]);
    assert_flawless(workload);
}

#[test]
fn hundreds_of_connections_disturb_nothing_and_leave_nothing() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let fixture = Fixture::running();
    let footprint = Footprint::at_rest(&fixture);
    let workload = fixture.workload(Plan { producers: 150, consumers: 150, ..plan() }).unwrap();
    workload.wait_for_progress(3000).unwrap();

    let loads = || fixture.status().unwrap().processes.into_iter().map(|it| it.connections);
    assert_eq!((loads().sum::<u32>(), loads().max()), (300, Some(10)));
    fixture.assert_nothing_died();
    assert_flawless(workload);
    footprint.assert_regained(&fixture);
}
