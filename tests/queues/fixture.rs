//! A running queue manager with one queue, `Q`, and applications that have it open.

use std::fmt::Debug;
use std::ops::Deref;
use std::path::Path;
use std::thread::{self, JoinHandle};

use checker::Scratch;
pub use checker::{PATIENCE, Role};
pub use client::{
    Attribute, CloseOptions, Connection, Error, Get, GetOptions, Id, Message, MessageDescriptor,
    Open, OpenOptions, Properties, Put, PutOptions, Queue, Text,
};
pub use libmqm_sys as mq;

pub struct Manager(pub Scratch);

impl Manager {
    /// `attributes` are those of `Q`, in MQSC.
    pub fn with_queue(attributes: &str) -> Self {
        let manager = Self(Scratch::running(executables()).unwrap());
        manager.run_mqsc(&format!("DEFINE QLOCAL(Q) {attributes}"));
        manager
    }

    #[track_caller]
    pub fn run_mqsc(&self, command: &str) -> String {
        self.mqsc(command).unwrap()
    }

    /// A new connection with `Q` open for putting, getting and browsing.
    #[track_caller]
    pub fn application(&self) -> Application {
        self.using("Q")
    }

    /// The same for another queue.
    #[track_caller]
    pub fn using(&self, queue: &str) -> Application {
        self.opening_with(&Open::new(queue, ANY_USE)).unwrap()
    }

    pub fn opening_with(&self, open: &Open) -> Result<Application, Error> {
        let mut connection = self.connect()?;
        Ok(Application { queue: connection.open_with(open)?.queue, connection })
    }

    pub fn opening(&self, options: OpenOptions) -> Result<Application, Error> {
        Application::of(self.connect()?, options)
    }

    pub fn restart(&self) {
        self.end("-i").unwrap();
        self.start().unwrap();
    }

    /// A number from `Q`'s status, such as CURDEPTH.
    pub fn count(&self, keyword: &str) -> usize {
        let status = self.run_mqsc(&format!("DISPLAY QSTATUS(Q) {keyword}"));
        let (_, rest) = status.split_once(&format!("{keyword}(")).unwrap();
        rest.split_once(')').unwrap().0.parse().unwrap()
    }

    /// How many gets are waiting on `Q`, which must be open.
    pub fn waiters(&self) -> usize {
        self.run_mqsc("DISPLAY QSTATUS(Q) TYPE(HANDLE) HSTATE").matches("HSTATE(ACTIVE)").count()
    }

    /// Starts a get on a new connection, and returns once it waits.
    pub fn waiting(&self, get: Get) -> JoinHandle<Result<Message, Error>> {
        self.waiting_in(self.application(), get)
    }

    /// The same for an application whose handle leads to `Q`.
    pub fn waiting_in(
        &self,
        mut application: Application,
        get: Get,
    ) -> JoinHandle<Result<Message, Error>> {
        let before = self.waiters();
        let waiter = thread::spawn(move || application.get_with(get.wait(PATIENCE)));
        eventually("the get to wait", || self.waiters() > before);
        waiter
    }
}

impl Deref for Manager {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("The queue manager's log:\n{}", self.log());
        }
    }
}

#[derive(Debug)]
pub struct Application {
    pub connection: Connection,
    pub queue: Queue,
}

impl Application {
    pub fn of(mut connection: Connection, options: OpenOptions) -> Result<Self, Error> {
        Ok(Self { queue: connection.open("Q", options)?, connection })
    }

    /// Returns the descriptor as the put left it.
    pub fn put_with(
        &mut self,
        mut descriptor: MessageDescriptor,
        options: PutOptions,
        data: impl AsRef<[u8]>,
    ) -> Result<MessageDescriptor, Error> {
        let warning = self.connection.put(self.queue, &mut descriptor, options, data.as_ref())?;
        assert_eq!(warning, None);
        Ok(descriptor)
    }

    pub fn try_put(&mut self, data: impl AsRef<[u8]>) -> Result<MessageDescriptor, Error> {
        self.put_with(MessageDescriptor::default(), PutOptions::NONE, data)
    }

    #[track_caller]
    pub fn put(&mut self, descriptor: MessageDescriptor, data: impl AsRef<[u8]>) -> Id {
        self.put_with(descriptor, PutOptions::NONE, data).unwrap().msg_id
    }

    #[track_caller]
    pub fn put_in_unit(&mut self, descriptor: MessageDescriptor, data: impl AsRef<[u8]>) {
        self.put_with(descriptor, PutOptions::SYNCPOINT, data).unwrap();
    }

    #[track_caller]
    pub fn put_properties(
        &mut self,
        mut descriptor: MessageDescriptor,
        properties: &Properties,
        data: impl AsRef<[u8]>,
    ) {
        let put = Put::default().properties(properties);
        self.connection.put_with(self.queue, &mut descriptor, &put, data.as_ref()).unwrap();
    }

    /// Returns the warning.
    pub fn close(&mut self, options: CloseOptions) -> Result<Option<i32>, Error> {
        Ok(self.connection.close_with(self.queue, options)?.map(|warning| warning.0))
    }

    pub fn get_with(&mut self, get: Get) -> Result<Message, Error> {
        self.connection.get(self.queue, &get)
    }

    pub fn get(&mut self, options: GetOptions) -> Result<Message, Error> {
        self.get_with(Get::new(options))
    }

    /// Gets until 2033. A lost message stands in the list as "2208".
    pub fn gather(&mut self, get: Get) -> Vec<String> {
        let mut found = Vec::new();
        loop {
            match self.get_with(get) {
                Err(error) if error.reason().0 == 2033 => return found,
                Err(error) if error.reason().0 == 2208 => found.push("2208".to_owned()),
                result => found.push(text(result)),
            }
        }
    }

    pub fn drain(&mut self) -> Vec<String> {
        self.gather(Get::default())
    }

    #[track_caller]
    pub fn commit(&mut self) {
        self.connection.commit().unwrap();
    }

    #[track_caller]
    pub fn backout(&mut self) {
        self.connection.backout().unwrap();
    }
}

pub const ANY_USE: OpenOptions =
    OpenOptions(OpenOptions::OUTPUT.0 | OpenOptions::INPUT_SHARED.0 | OpenOptions::BROWSE.0);

pub const NOTHING: [&str; 0] = [];

pub fn executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_crtmqm")).parent().unwrap()
}

pub fn persistent() -> MessageDescriptor {
    MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() }
}

pub fn non_persistent() -> MessageDescriptor {
    MessageDescriptor { persistence: MessageDescriptor::NOT_PERSISTENT, ..Default::default() }
}

pub fn either_persistence() -> [MessageDescriptor; 2] {
    [persistent(), non_persistent()]
}

pub fn id(number: u8) -> Id {
    Id([number; 24])
}

pub fn flagged(msg_flags: i32, descriptor: MessageDescriptor) -> MessageDescriptor {
    MessageDescriptor { msg_flags, ..descriptor }
}

pub fn colour(name: &str) -> Properties {
    let mut properties = Properties::new();
    properties.set("colour", name).unwrap();
    properties
}

/// Bytes that differ with the seed and the position, so that no misplaced block passes.
pub fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut data = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut data);
    data
}

#[track_caller]
pub fn text(result: Result<Message, Error>) -> String {
    String::from_utf8(result.unwrap().data).unwrap()
}

/// The reason code of a call that must fail.
#[track_caller]
pub fn reason(result: Result<impl Debug, Error>) -> i32 {
    result.unwrap_err().reason().0
}

#[track_caller]
pub fn eventually(awaited: &str, mut holds: impl FnMut() -> bool) {
    checker::wait_until(awaited, || holds().then_some(())).unwrap();
}
