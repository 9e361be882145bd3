//! Running queue managers, each in a home of its own.

use std::ops::Deref;
use std::path::Path;
use std::thread;

pub use checker::PATIENCE;
use checker::Scratch;
pub use client::{
    Error, Get, GetOptions, Id, Message, MessageDescriptor, Open, OpenOptions, Placed, Put,
    PutOptions, Text,
};
pub use libmqm_sys as mq;

pub struct Node(pub Scratch);

impl Node {
    /// Starts a queue manager, and runs each line of `script`.
    #[track_caller]
    pub fn start(name: &str, script: &str) -> Self {
        Self::start_with(Scratch::named(name, executables()).unwrap(), script)
    }

    #[track_caller]
    pub fn start_with(scratch: Scratch, script: &str) -> Self {
        let node = Self(scratch);
        node.create(&[]).unwrap();
        node.0.start().unwrap();
        node.script(script);
        node
    }

    /// Runs one command on each line. All must succeed.
    #[track_caller]
    pub fn script(&self, script: &str) -> String {
        let commands = script.lines().map(str::trim).filter(|line| !line.is_empty());
        commands.map(|command| self.mqsc(command).unwrap()).collect()
    }

    /// The response to a command, whether or not it succeeds.
    pub fn ask(&self, command: &str) -> String {
        self.connect().unwrap().mqsc(command).unwrap().text
    }

    /// The first value of `keyword` that a DISPLAY shows, or nothing.
    pub fn shown(&self, command: &str, keyword: &str) -> String {
        let text = self.ask(command);
        let rest = text.split_once(&format!(" {keyword}(")).map_or("", |(_, rest)| rest);
        rest.split(')').next().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn depth(&self, queue: &str) -> usize {
        self.shown(&format!("DISPLAY QLOCAL({queue}) CURDEPTH"), "CURDEPTH").parse().unwrap()
    }

    /// One put to `QUEUE` or `QUEUE@MANAGER`. Returns the descriptor as the put left it.
    pub fn try_put(
        &self,
        to: &str,
        mut descriptor: MessageDescriptor,
        data: impl AsRef<[u8]>,
    ) -> Result<(MessageDescriptor, Placed), Error> {
        let (open, put) = (opening(to, OpenOptions::OUTPUT), Put::new(PutOptions::NONE));
        let placed = self.connect()?.put1_with(&open, &mut descriptor, &put, data.as_ref())?;
        Ok((descriptor, placed))
    }

    #[track_caller]
    pub fn put(&self, to: &str, descriptor: MessageDescriptor, data: impl AsRef<[u8]>) -> Id {
        self.try_put(to, descriptor, data).unwrap().0.msg_id
    }

    /// Waits for the next message.
    #[track_caller]
    pub fn get(&self, queue: &str) -> Message {
        let mut connection = self.connect().unwrap();
        let queue = connection.open(queue, OpenOptions::INPUT_SHARED).unwrap();
        connection.get(queue, &Get::new(GetOptions::NONE).wait(PATIENCE)).unwrap()
    }

    pub fn restart(&self) {
        self.end("-i").unwrap();
        self.0.start().unwrap();
    }
}

impl Deref for Node {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("The log of {}:\n{}", self.name(), self.log());
        }
    }
}

/// `name` is `QUEUE` or `QUEUE@MANAGER`.
pub fn opening(name: &str, options: OpenOptions) -> Open {
    let (queue, manager) = name.split_once('@').unwrap_or((name, ""));
    Open::new(queue, options).on_queue_manager(manager)
}

pub fn executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_crtmqm")).parent().unwrap()
}

pub fn persistent() -> MessageDescriptor {
    MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() }
}

/// A persistent message that wants these reports on `reply_to`.
pub fn asking_for(report: i32, reply_to: &str) -> MessageDescriptor {
    let (queue, manager) = reply_to.split_once('@').unwrap_or((reply_to, ""));
    let (reply_to_q, reply_to_q_mgr) = (Text::truncating(queue), Text::truncating(manager));
    MessageDescriptor { report, reply_to_q, reply_to_q_mgr, ..persistent() }
}

/// The reason, the `QUEUE@MANAGER` and the data of a dead letter, read at the MQDLH's offsets.
#[track_caller]
pub fn dead_letter(message: &Message) -> (i32, String, &[u8]) {
    let (header, data) = message.data.split_at(size_of::<mq::MQDLH>());
    assert_eq!(message.descriptor.format.trimmed(), b"MQDEAD");
    assert_eq!(header[..8], *b"DLH \x01\0\0\0");
    (i32::from_le_bytes(header[8..12].try_into().unwrap()), two_names(&header[12..]), data)
}

pub fn two_names(bytes: &[u8]) -> String {
    let name = |field: &[u8]| String::from_utf8_lossy(field.trim_ascii_end()).into_owned();
    format!("{}@{}", name(&bytes[..48]), name(&bytes[48..96]))
}
