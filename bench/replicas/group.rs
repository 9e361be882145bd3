//! Three replicas of a queue manager, behind the same traits as the peers.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use checker::{Group, PATIENCE, wait_until};
use client::{
    Connect, Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions, Queue,
};
use ipc::PidFd;
use nix::sys::signal::Signal;

use super::work::RETRY_PAUSE;
use crate::ledger::Ledger;
use crate::peers::{Broker, Client, MEMBERS, Member, Mortal};
use crate::{Result, fixture};

const DRAIN_BATCH: usize = 500;

/// A group on default settings. Its clients use TCP and MQCNO_RECONNECT.
pub struct PairMq {
    group: Group,
    client: Connect,
}

impl PairMq {
    pub fn start() -> Result<Self> {
        let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let group = Group::new_in(parent, fixture::executables()?, MEMBERS, &[])?;
        group.start()?;
        let settings = group[0].home().join("eager-client.ini");
        let (pause, timeout) = (RETRY_PAUSE.as_millis(), PATIENCE.as_secs());
        let text = format!("CHANNELS:\n ReconDelay=({pause},0)\n MQReconnectTimeout={timeout}\n");
        fs::write(&settings, text)?;
        let environment = ccdt::Environment::default().with("MQCLNTCF", settings.to_string_lossy());
        Ok(Self { client: group.client().environment(environment), group })
    }

    /// The time from SIGSTOP of the leader's processes until its successor has acknowledged a put.
    pub fn vanish(&self, ledger: &Ledger) -> Result<Duration> {
        let leader = self.group.settle()?;
        let began = Instant::now();
        self.group.pause(leader)?;
        // A local connection, because on one host the stopped leader keeps the clients' port.
        let others = || self.group.members().filter(|&member| member != leader);
        let successor = wait_until("a successor", || {
            thread::sleep(RETRY_PAUSE);
            others().find_map(|member| self.group[member].connect().ok())
        })?;
        ledger.put(&mut Application::open(successor, &ledger.queue)?, 1)?;
        let outage = began.elapsed();
        self.group.resume(leader);
        self.group.settle()?;
        self.group.reopen_port();
        Ok(outage)
    }

    /// The highest term of any member. Each election raises it.
    pub fn term(&self) -> Result<u64> {
        (self.group.members())
            .try_fold(0, |term, member| Ok(self.group.replication(member)?.term.max(term)))
    }
}

impl Broker for PairMq {
    fn name(&self) -> &str {
        "PairMQ"
    }

    fn create(&self, queue: &str) -> Result<Member> {
        let leader = self.group.leader()?;
        self.group[leader].mqsc(&format!("DEFINE QLOCAL({queue}) MAXDEPTH(999999999)"))?;
        Ok(leader)
    }

    /// Only the leader listens, so every client starts there.
    fn connect(&self, _: Member, queue: &str, _: Duration) -> Result<Box<dyn Client>> {
        Ok(Box::new(Application::open(self.client.connect()?, queue)?))
    }
    fn settle(&self, _: &str) -> Result<Member> {
        Ok(self.group.settle()?)
    }
}

impl Mortal for PairMq {
    fn kill(&mut self, member: Member) -> Result<Instant> {
        let pids = self.group[member].processes();
        let doomed: Vec<_> = pids.into_iter().flat_map(PidFd::open).collect();
        let began = Instant::now();
        doomed.iter().try_for_each(|process| process.signal(Signal::SIGKILL))?;
        // A supervisor may have started one more meanwhile.
        self.group[member].kill_all();
        Ok(began)
    }

    fn restart(&mut self, member: Member) -> Result {
        Ok(self.group.start_member(member)?)
    }
}

struct Application {
    connection: Connection,
    queue: Queue,
}

impl Application {
    fn open(mut connection: Connection, queue: &str) -> Result<Self> {
        let queue = connection.open(queue, OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED)?;
        Ok(Self { connection, queue })
    }

    fn put_with(&mut self, options: PutOptions, body: &[u8]) -> Result {
        let persistence = MessageDescriptor::PERSISTENT;
        let mut descriptor = MessageDescriptor { persistence, ..Default::default() };
        self.connection.put(self.queue, &mut descriptor, options, body)?;
        Ok(())
    }
}

impl Client for Application {
    fn put(&mut self, bodies: &[Vec<u8>]) -> Result {
        if let [body] = bodies {
            return self.put_with(PutOptions::NO_SYNCPOINT, body);
        }
        bodies.iter().try_for_each(|body| self.put_with(PutOptions::SYNCPOINT, body))?;
        Ok(self.connection.commit()?)
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        Ok(self.connection.get(self.queue, &Get::new(GetOptions::NO_SYNCPOINT))?.data)
    }

    fn drain(&mut self, wants_more: &mut dyn FnMut(&[u8]) -> Result<bool>) -> Result {
        let (get, mut goes_on) = (Get::new(GetOptions::SYNCPOINT), true);
        while goes_on {
            for message in self.connection.get_batch(self.queue, &get, DRAIN_BATCH)? {
                goes_on = wants_more(&message.data)?;
            }
            self.connection.commit()?;
        }
        Ok(())
    }
}
