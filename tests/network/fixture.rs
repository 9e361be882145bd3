//! A queue manager that admits clients, and clients that have its queue `Q` open.

use std::ops::Deref;
use std::path::Path;

pub use checker::{Mishap, PATIENCE, Proxy, Role, Scratch, Way, wait_until};
pub use client::{
    Connect, Connection, Error, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions, Queue,
    Reason, Reconnect,
};

pub fn executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap()
}

/// It has the queue `Q` and the channel `APP`, and checks nobody.
pub struct Server {
    pub scratch: Scratch,
    pub port: u16,
}

impl Server {
    pub fn new() -> Self {
        Self::of(Scratch::running(executables()).unwrap())
    }

    pub fn of(scratch: Scratch) -> Self {
        scratch.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(999999)").unwrap();
        Self { port: scratch.admit_clients().unwrap(), scratch }
    }

    pub fn dial(&self) -> Connect {
        self.client(self.port)
    }

    pub fn proxy(&self) -> Proxy {
        Proxy::to(self.port).unwrap()
    }

    /// Takes every message off `Q`.
    pub fn drain(&self) -> Vec<String> {
        let mut application = Application::on(self.connect().unwrap());
        std::iter::from_fn(|| application.get(GetOptions::NONE).ok()).collect()
    }

    /// A number from `Q`'s status, such as CURDEPTH. NO is 0.
    pub fn count(&self, keyword: &str) -> usize {
        let status = self.mqsc(&format!("DISPLAY QSTATUS(Q) {keyword}")).unwrap();
        let (_, rest) = status.split_once(&format!("{keyword}(")).unwrap();
        rest.split(')').next().unwrap().replace("NO", "0").parse().unwrap()
    }

    #[track_caller]
    pub fn await_count(&self, keyword: &str, count: usize) {
        wait_until(&format!("{keyword}({count})"), || (self.count(keyword) == count).then_some(()))
            .unwrap();
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        let found = wait_until(text, || self.log().contains(text).then_some(()));
        assert!(found.is_ok(), "no {text:?} in:\n{}", self.log());
    }
}

impl Deref for Server {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

pub struct Application {
    pub connection: Connection,
    pub queue: Queue,
}

impl Application {
    #[track_caller]
    pub fn new(connect: &Connect) -> Self {
        Self::on(connect.connect().unwrap())
    }

    #[track_caller]
    pub fn on(mut connection: Connection) -> Self {
        let queue = connection.open("Q", OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED).unwrap();
        Self { connection, queue }
    }

    /// A persistent message.
    pub fn put(&mut self, options: PutOptions, text: &str) -> Result<(), Reason> {
        let mut descriptor =
            MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() };
        reason(self.connection.put(self.queue, &mut descriptor, options, text.as_bytes())).map(drop)
    }

    pub fn get(&mut self, options: GetOptions) -> Result<String, Reason> {
        self.get_with(&Get::new(options))
    }

    pub fn get_with(&mut self, get: &Get) -> Result<String, Reason> {
        reason(self.connection.get(self.queue, get))
            .map(|message| String::from_utf8(message.data).unwrap())
    }

    pub fn commit(&mut self) -> Result<(), Reason> {
        reason(self.connection.commit())
    }
}

pub fn reason<T>(result: Result<T, Error>) -> Result<T, Reason> {
    result.map_err(|error| error.reason())
}
