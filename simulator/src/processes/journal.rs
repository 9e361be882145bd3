//! The real journal service and store on a fake disk, in a loop like amqaudit's.

use std::sync::Arc;
use std::time::Duration;

use crossbeam::atomic::AtomicCell;
use journal::disk::{FakeDisk, Fault};
use journal::service::{self, Service};
use journal::store::{self, Opening, Options, Position, Store};
use protocol::controller::{FromController, Job, ToController};
use protocol::ids::{ArenaId, ProcessId};

use super::JOURNAL_PORT;
use crate::shared::Shared;
use crate::{Event, requests};

pub struct Journal {
    pub disk: FakeDisk,
    process: Option<(ProcessId, Service<Store<FakeDisk>>)>,
    /// The synced position, which lasts as long as the incarnation.
    position: Arc<AtomicCell<Option<Position>>>,
    /// Faults of the disk that have yet to end a process. Nothing else may.
    armed_faults: u32,
    /// Whether this incarnation began with bodies on the disk alone.
    has_recovered: bool,
}

fn options() -> Options {
    Options { store_id: Some(1), ..Options::small() }
}

impl Journal {
    pub fn create(shared: &mut Shared) -> Self {
        let disk = FakeDisk::new(shared.random.u64(..));
        let entries = requests::new_queue_manager(shared.plan.unit_messages_max, shared.now);
        service::create(|| disk.clone(), options(), &entries).expect("a journal is made");
        disk.set_short_transfers(shared.one_in(4));
        Self {
            disk,
            process: None,
            position: Arc::default(),
            armed_faults: 0,
            has_recovered: false,
        }
    }

    pub fn kill(&mut self) {
        self.process = None;
        self.disk.restart_process();
    }

    pub fn end_incarnation(&mut self) {
        self.kill();
        self.position.store(None);
        self.has_recovered = true;
    }

    pub fn arm(&mut self, fault: Fault, after_operations: u64) {
        self.armed_faults += 1;
        self.disk.inject(fault, after_operations);
    }

    pub fn heal(&mut self) {
        self.disk.cancel_faults();
        self.disk.set_capacity(u64::MAX);
        self.armed_faults = 0;
    }

    pub fn keys(&self) -> Vec<store::Key> {
        let store = &self.process.as_ref().expect("the journal is up").1.storage;
        std::iter::successors(store.key_after(None), |&key| store.key_after(Some(key))).collect()
    }

    pub fn step(&mut self, shared: &mut Shared) {
        let Err(error) = self.serve(shared) else { return };
        trace!(shared, "journal: {error}");
        assert!(self.armed_faults > 0 && !error.is_permanent(), "the journal failed: {error}");
        self.armed_faults -= 1;
        shared.note(Event::JournalDeathAtDisk);
        self.kill();
    }

    fn serve(&mut self, shared: &mut Shared) -> store::Result<()> {
        let Some((id, service)) = &mut self.process else { return self.start(shared) };
        // As in the real loop, the replies to each job leave before the next is taken.
        send_replies(*id, service, shared);
        let now = Duration::from_micros(shared.now.steady_us);
        while !shared.one_in(8)
            && let Some(FromController::Job { lane, number, job }) = shared.board.receive(*id)
        {
            if matches!(job, Job::Load { .. }) {
                shared.note(if self.has_recovered {
                    Event::Load
                } else {
                    Event::LoadAfterEviction
                });
            }
            send_replies(*id, service, shared);
            service.accept(lane, number, job, now)?;
            // The service outlives a failed read, but no process outlives its own crash.
            if self.disk.is_crashed() {
                return Err(store::Error::Poisoned { path: "the crashed process".into() });
            }
        }
        service.attend(now)?;
        if service.storage.is_behind() || shared.one_in(8) {
            service.maintain()?;
        }
        // The rest wait for the next step, so that a death can fall between a write and its report.
        if shared.percent(70) {
            send_replies(*id, service, shared);
        }
        Ok(())
    }

    fn start(&mut self, shared: &mut Shared) -> store::Result<()> {
        let opening = self.position.load().map_or(Opening::Cold, Opening::Restart);
        let position = Arc::clone(&self.position);
        let on_synced = Box::new(move |synced| position.store(Some(synced)));
        let store = Store::open(self.disk.clone(), options(), opening, on_synced)?;
        let arena = shared.arenas.held(ArenaId::JOURNAL).expect("it outlives the journal");
        let service = Service::new(store, arena.clone())?;
        let (id, service) = self.process.insert((shared.launch(JOURNAL_PORT), service));
        send_replies(*id, service, shared);
        Ok(())
    }
}

fn send_replies(id: ProcessId, service: &mut Service<Store<FakeDisk>>, shared: &mut Shared) {
    for reply in service.replies.drain(..) {
        if let ToController::Synced { through, .. } = reply {
            shared.model.synced(through);
        }
        shared.board.send(id, reply);
    }
}
