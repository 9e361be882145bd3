//! What applications ask for, and the only place that turns it into the protocol's messages.

use mqi::{CloseOptions, GetOptions, Id, OpenOptions, PutOptions, QueueName};
use protocol::controller::{self, Application, Call, DESCRIPTOR_BYTES, Place, Target};
use protocol::controller::{Claim, Newcomer, ToController};
use protocol::ids::HandleId;
use protocol::ids::{LinkId, SyncId};
use protocol::network::{Applicant, Credentials, Origin};
use protocol::settings::{Route, Routing, Rule, Settings};
use protocol::stored::Key;
use queues::Now;

/// An index into [`QUEUES`].
pub type Queue = usize;

pub const QUEUES: [(&str, Route); 4] = [
    ("A", Route { cache: 1, signal_manager: 1, ignore_loss: false }),
    ("B", Route { cache: 1, signal_manager: 2, ignore_loss: true }),
    ("C", Route { cache: 2, signal_manager: 1, ignore_loss: false }),
    ("D", Route { cache: 2, signal_manager: 2, ignore_loss: true }),
];

/// Tells one put's message from every other. It is the start of the body.
pub type Tag = u64;

#[derive(Clone, Copy, Debug)]
pub enum Request {
    Open(Queue),
    Close(HandleId),
    Put(Put),
    Get(Get),
    Commit,
    Backout,
    Disconnect,
    Command(Queue, Command),
}

#[derive(Clone, Copy, Debug)]
pub struct Put {
    pub tag: Tag,
    pub queue: Queue,
    /// None for a put1.
    pub handle: Option<HandleId>,
    pub persistent: bool,
    pub syncpoint: bool,
    pub priority: u8,
    pub expiry_tenths: Option<u16>,
    pub msg_id: Id,
    pub correl_id: Id,
    pub data_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Get {
    pub handle: HandleId,
    pub options: GetOptions,
    pub wait_ms: Option<u32>,
    pub msg_id: Id,
    pub correl_id: Id,
    pub buffer_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Command {
    Define(Attributes),
    Alter(Attributes),
    Clear,
    Delete { purge: bool },
    DisplayDepth,
}

#[derive(Clone, Copy, Debug)]
pub struct Attributes {
    pub fifo: bool,
    pub max_depth: usize,
    pub get_inhibited: bool,
    pub put_inhibited: bool,
}

impl Attributes {
    pub const PLAIN: Self =
        Self { fifo: false, max_depth: 5000, get_inhibited: false, put_inhibited: false };

    fn text(self) -> String {
        let switch = |is_inhibited| if is_inhibited { "DISABLED" } else { "ENABLED" };
        format!(
            "MSGDLVSQ({}) MAXDEPTH({}) GET({}) PUT({})",
            if self.fifo { "FIFO" } else { "PRIORITY" },
            self.max_depth,
            switch(self.get_inhibited),
            switch(self.put_inhibited)
        )
    }
}

impl Request {
    /// `place` is where a put's body has been written.
    pub fn call(&self, place: Option<Place>) -> Call {
        match *self {
            Self::Open(queue) => Call::Open(controller::Open {
                queue: name(queue),
                queue_manager: None,
                alternate_user: None,
                options: OpenOptions::INPUT_SHARED | OpenOptions::BROWSE | OpenOptions::OUTPUT,
                dynamic_name: String::new(),
                selector: None,
            }),
            Self::Close(handle) => Call::Close { handle, options: CloseOptions::NONE },
            Self::Put(put) => Call::Put(put.call(place)),
            Self::Get(Get { handle, options, wait_ms, msg_id, correl_id, buffer_bytes }) => {
                Call::Get(controller::Get {
                    handle,
                    options,
                    wait_ms,
                    msg_id,
                    correl_id,
                    buffer_bytes,
                    group: None,
                    token: None,
                    has_handle: false,
                    keeps_cursor: false,
                    followers: 0,
                })
            }
            Self::Commit => Call::Commit,
            Self::Backout => Call::Backout,
            Self::Disconnect => Call::Disconnect,
            Self::Command(queue, command) => {
                Call::Command { text: command.text(QUEUES[queue].0), after: None, on_behalf: None }
            }
        }
    }
}

impl Put {
    fn call(&self, place: Option<Place>) -> controller::Put {
        controller::Put {
            target: self.handle.map_or_else(|| Target::Name(name(self.queue)), Target::Handle),
            queue_manager: None,
            reply_to: None,
            alternate_user: None,
            needs_extension: false,
            options: if self.syncpoint { PutOptions::SYNCPOINT } else { PutOptions::NO_SYNCPOINT },
            priority: self.priority.into(),
            persistence: self.persistent.into(),
            expiry: self.expiry_tenths.map_or(-1, i32::from),
            msg_id: self.msg_id,
            correl_id: self.correl_id,
            put_unix_ms: 0,
            data_bytes: self.data_bytes,
            property_bytes: 0,
            has_compatible_properties: false,
            extras: None,
            refusal: None,
            place,
        }
    }

    /// The descriptor and the data. No stretch of it is also in another put's.
    pub fn body(&self) -> Vec<u8> {
        let bytes = (DESCRIPTOR_BYTES + self.data_bytes) as usize;
        let mut body = vec![0; bytes.next_multiple_of(size_of::<Tag>())];
        for (word, position) in body.as_chunks_mut().0.iter_mut().zip(0_u64..) {
            *word = (position << 32 | self.tag).to_le_bytes();
        }
        body.truncate(bytes);
        body
    }
}

impl Command {
    fn text(self, name: &str) -> String {
        match self {
            Self::Define(attributes) => format!("DEFINE QLOCAL({name}) {}", attributes.text()),
            Self::Alter(attributes) => format!("ALTER QLOCAL({name}) {}", attributes.text()),
            Self::Clear => format!("CLEAR QLOCAL({name})"),
            Self::Delete { purge: true } => format!("DELETE QLOCAL({name}) PURGE"),
            Self::Delete { purge: false } => format!("DELETE QLOCAL({name})"),
            Self::DisplayDepth => format!("DISPLAY QLOCAL({name}) CURDEPTH"),
        }
    }
}

fn name(queue: Queue) -> QueueName {
    QUEUES[queue].0.parse().expect("the name is valid")
}

pub fn attach(link: LinkId, may_create: bool, unanswered: SyncId) -> ToController {
    let (name, user) = ("simulated".to_owned(), "user".to_owned());
    let origin = Origin::Local { is_owner: true, groups: Vec::new() };
    let newcomer = Newcomer {
        application: Application { name, user: user.clone(), pid: 1, is_worker: false },
        applicant: Applicant { origin, user, credentials: Credentials::None },
        queue_manager: None,
        numbered_after: SyncId(0),
        reconnects: false,
    };
    let newcomer = may_create.then(|| newcomer.into());
    ToController::Attach { link, newcomer, claim: Claim::default(), unanswered }
}

pub fn settings() -> Settings {
    let rules = QUEUES.map(|(name, route)| Rule {
        pattern: name.to_owned(),
        cache: Some(route.cache),
        signal_manager: Some(route.signal_manager),
        ignore_loss: Some(route.ignore_loss),
    });
    Settings { routing: Routing::new(rules.into()), ..Settings::default() }
}

pub fn new_queue_manager(unit_messages_max: usize, now: Now) -> Vec<(Key, Vec<u8>)> {
    let command = mqsc::parse(&format!("ALTER QMGR MAXUMSGS({unit_messages_max})"));
    let Ok(mqsc::Command::AlterQueueManager { changes }) = command else {
        unreachable!("the command is valid")
    };
    let name = "SIMULATED".parse().expect("the name is valid");
    queues::new_queue_manager(name, Some(&changes), None, now.unix_ms, 0)
}
