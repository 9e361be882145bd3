//! The bugs that the seeds have found, each told without a seed on the bare state machine.

use mqi::{GetOptions, Id, Reason};
use protocol::controller::{
    Attachment, BLOCK_BYTES, FromController, Grant, Job, Lane, Operation, Place, Reply, Space,
    ToController,
};
use protocol::ids::{ArenaId, ConnectionId, HandleId, JobNumber, LinkId, ProcessId, SyncId};
use protocol::stored::{Key, Kind};
use queues::{Decision, Input, Now, State};

use crate::requests::{self, Attributes, Command, Get, Put, Request};
use crate::workload::plain_get;

/// It plays every process.
const PEER: ProcessId = ProcessId { launch: 1, port: 1 };
const CACHE: ArenaId = ArenaId { instance: 1, generation: 1 };
const ARENA_BYTES: u64 = 100 * BLOCK_BYTES;
/// What a connection's first call opens.
const HANDLE: HandleId = HandleId(2);
const LOSS: Reply = Reply::Failed(Reason::FILE_SYSTEM_ERROR);

type Disk = std::collections::BTreeMap<Key, Vec<u8>>;

struct Fixture {
    state: State,
    disk: Disk,
    last_request: u32,
}

fn link(client: u64) -> LinkId {
    LinkId { connection: ConnectionId([client, 0]), number: 1 }
}

impl Fixture {
    /// Clients 1 to 3 have the first queue open.
    fn new() -> Self {
        let mut fixture =
            Self::recover(requests::new_queue_manager(100, Now::default()).into_iter().collect());
        fixture.start_cache(CACHE);
        fixture.send(ToController::SignalManagerUp { instance: 1, generation: 1, since_us: 0 });
        for client in 0..=3 {
            fixture.send(requests::attach(link(client), true, SyncId(0)));
            let define = Request::Command(0, Command::Define(Attributes::PLAIN));
            fixture.call(client, if client == 0 { define } else { Request::Open(0) });
        }
        fixture
    }

    fn recover(disk: Disk) -> Self {
        let mut fixture = Self { state: State::default(), disk, last_request: 0 };
        fixture.send(ToController::Configure(requests::settings()));
        fixture.send(ToController::JournalUp { arena_bytes: ARENA_BYTES });
        let slices = fixture.disk.clone().into_iter().map(|(key, value)| {
            let mut slice = protocol::stored::Slice::new(key.kind);
            slice.push(key.id, &value);
            slice
        });
        for entries in slices.chain([protocol::stored::Slice::new(protocol::stored::Kind::Fact)]) {
            let (job, _) = fixture.state.jobs(Lane::Reads, JobNumber(0)).next().unwrap();
            fixture.send(ToController::Restored { job, last: entries.bytes() == 0, entries });
        }
        fixture.sync();
        fixture
    }

    /// Decides the message, and then every chore.
    fn send(&mut self, message: ToController) -> Vec<FromController> {
        let (mut decision, mut next) = (Decision::default(), Some(Input::Message(PEER, message)));
        while let Some(input) = next {
            queues::decide(&self.state, input, Now::default(), &mut decision);
            decision.records.drain(..).for_each(|record| self.state.apply(record));
            next = self.state.chore(Now::default()).map(Input::Chore);
        }
        decision.speech.into_iter().map(|(_, message)| message).collect()
    }

    fn sync(&mut self) -> Vec<FromController> {
        let mut through = JobNumber(0);
        for (number, job) in self.state.jobs(Lane::Writes, through) {
            let Job::Write { operations, .. } = job.clone() else { unreachable!() };
            through = number;
            for operation in operations {
                match operation {
                    Operation::Put(key, value) => _ = self.disk.insert(key, value),
                    Operation::Delete(key) => _ = self.disk.remove(&key),
                    Operation::PutBody(..) => {}
                }
            }
        }
        self.send(ToController::Synced {
            through,
            space: Space { room_bytes: 1 << 20, full: false },
        })
    }

    fn start_cache(&mut self, arena: ArenaId) {
        let (arena_bytes, limit_bytes) = (ARENA_BYTES, ARENA_BYTES);
        self.send(ToController::CacheUp { arena, arena_bytes, limit_bytes, since_us: 0 });
    }

    fn lose_cache(&mut self) {
        self.start_cache(ArenaId { generation: 2, ..CACHE });
    }

    fn last_sync(&self, client: u64) -> SyncId {
        self.state.stage_of(link(client).connection).unwrap().0
    }

    fn call(&mut self, client: u64, request: Request) -> Reply {
        self.call_as(client, self.last_sync(client).next(), request, None)
    }

    fn call_as(
        &mut self,
        client: u64,
        sync: SyncId,
        request: Request,
        place: Option<Place>,
    ) -> Reply {
        let mut speech =
            self.send(ToController::Call { link: link(client), sync, call: request.call(place) });
        speech.extend(self.sync());
        let [FromController::Reply { reply, .. }] = &speech[..] else { panic!("{speech:?}") };
        reply.clone()
    }

    fn lease(&mut self, arena: ArenaId) -> Place {
        self.last_request += 1;
        match self.send(ToController::Lease { request: self.last_request, arena, bytes: 1 })[..] {
            [FromController::Leased { result: Grant::Leased { lease, .. }, .. }] => {
                Place { lease, offset: 0 }
            }
            ref speech => panic!("{speech:?}"),
        }
    }

    fn put(&mut self, persistent: bool, correl_id: Id) {
        let place = self.lease(if persistent { ArenaId::JOURNAL } else { CACHE });
        let put = Put {
            tag: 0,
            queue: 0,
            handle: None,
            persistent,
            syncpoint: false,
            priority: 0,
            expiry_tenths: None,
            msg_id: Id::NONE,
            correl_id,
            data_bytes: 0,
        };
        self.call_as(0, self.last_sync(0).next(), Request::Put(put), Some(place));
    }
}

fn get(options: GetOptions) -> Request {
    Request::Get(plain_get(HANDLE, options))
}

#[test]
fn an_interrupted_get_fails_only_once_its_message_is_back_on_the_disk() {
    let mut old = Fixture::new();
    old.put(true, Id::NONE);
    old.call(1, get(GetOptions::NO_SYNCPOINT));
    let attach = requests::attach(link(1), false, old.last_sync(1));
    let told = |result| [FromController::Attached { link: link(1), result }];

    let mut new = Fixture::recover(old.disk);
    assert_eq!(new.send(attach.clone()), told(Attachment::NotYet));
    assert_eq!(new.send(attach.clone()), told(Attachment::NotYet));
    new.sync();
    assert_eq!(new.send(attach), told(Attachment::Gone));
    assert!(new.disk.keys().any(|key| key.kind == Kind::Message));
}

#[test]
fn a_signal_is_passed_on_for_a_message_behind_the_first() {
    let (mut fixture, correl_id) = (Fixture::new(), Id([7; 24]));
    let signal = Get { correl_id, wait_ms: None, ..plain_get(HANDLE, GetOptions::SET_SIGNAL) };
    let fired = |fixture: &Fixture| fixture.state.jobs(Lane::Signals(1), JobNumber(0)).count();
    fixture.put(false, Id::NONE);
    fixture.call(1, Request::Get(signal));
    fixture.call(2, Request::Get(signal));
    fixture.put(false, correl_id);
    assert_eq!(fired(&fixture), 1);
    fixture.call(1, Request::Close(HANDLE));
    assert_eq!(fired(&fixture), 2);
}

#[test]
fn an_unread_browse_does_not_report_a_loss_a_second_time() {
    let (mut fixture, browse) = (Fixture::new(), get(GetOptions::BROWSE_FIRST));
    fixture.put(false, Id::NONE);
    fixture.call(1, browse);
    fixture.lose_cache();
    assert_eq!(fixture.call(2, get(GetOptions::NO_SYNCPOINT)), LOSS);
    let sync = fixture.last_sync(1);
    fixture.send(ToController::Unread { link: link(1), sync, arena: CACHE });
    assert_eq!(fixture.call_as(1, sync, browse, None), Reply::Failed(Reason::NO_MSG_AVAILABLE));
}

#[test]
fn a_repeated_get_keeps_its_reply_until_the_agent_finds_the_body_lost() {
    let (mut fixture, get) = (Fixture::new(), get(GetOptions::SYNCPOINT));
    fixture.put(false, Id::NONE);
    let (first, sync) = (fixture.call(1, get), fixture.last_sync(1));
    fixture.lose_cache();
    assert_eq!(fixture.call_as(1, sync, get, None), first);
    fixture.send(ToController::Unread { link: link(1), sync, arena: CACHE });
    assert_eq!(fixture.call_as(1, sync, get, None), LOSS);
}

#[test]
fn a_withdrawn_request_keeps_no_lease() {
    let mut fixture = Fixture::new();
    fixture.lease(CACHE);
    assert!(fixture.state.census().contains(&("leases in use", 1)));
    fixture.send(ToController::Withdraw { request: fixture.last_request });
    assert!(fixture.state.census().contains(&("leases in use", 0)));
}
