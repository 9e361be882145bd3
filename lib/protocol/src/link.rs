//! The client link, version 1: what an application's library and an agent exchange.
//!
//! After the greeting a link is two byte streams of frames, so it runs alike over shared memory
//! and over a socket. Integers are little-endian. `docs/link.md` has the conversation.

use std::time::Duration;

use mqi::{
    CloseOptions, CommandOutcome, Context, GetOptions, Id, MAX_MESSAGE_BYTES, MessageDescriptor,
    OpenOptions, PutOptions, Reason, Text,
};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use crate::ids::{ConnectionId, HandleId, SyncId};

pub const MAGIC: [u8; 4] = *b"PMQL";
pub const VERSION: u16 = 1;

/// The largest payload of a frame: the largest message, and room for what goes with it.
pub const MAX_PAYLOAD_BYTES: usize = MAX_MESSAGE_BYTES + 4096;
pub const MAX_COMMAND_BYTES: usize = 32 * 1024;
/// The room for where a listing has got to, which may be a long name.
pub const BOOKMARK_BYTES: usize = 2048;
/// The longest user or password in an attach, as in an MQCSP.
pub const MAX_CREDENTIAL_BYTES: usize = 1024;
/// The largest payload until a link is attached.
pub const MAX_ATTACH_BYTES: usize = size_of::<Attach>() + 3 * MAX_CREDENTIAL_BYTES;

/// How long a connection over TCP outlasts its link.
pub const GRACE: Duration = Duration::from_secs(5);

/// A client acknowledges a reply of this size at once. Its next request does for a smaller one.
pub const ACKNOWLEDGED_BYTES: usize = 64 * 1024;

/// The bodies in one batch that is read ahead, which then fits in a link while nobody reads it.
pub const READ_AHEAD_BYTES: usize = 48 * 1024;

/// The limits of a [`Kind::PUT_BATCH`]. Its bodies always fit in the leases that an agent has ready.
pub const PUT_BATCH_MESSAGES: usize = 128;
pub const PUT_BATCH_BYTES: usize = 128 * 1024;

/// How long a new incarnation remembers how each old connection's last durable request ended.
pub const OUTCOME_KEPT: Duration = Duration::from_secs(3600);

macro_rules! layouts {
    ($($item:item)*) => {
        $(
            #[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
            #[repr(C)]
            $item
        )*
    };
}

layouts! {
    /// The first thing that a caller sends on the queue manager's socket.
    pub struct Greeting {
        pub magic: [u8; 4],
        pub version: u16,
        pub purpose: Purpose,
        pub connection: ConnectionId,
    }

    #[derive(PartialEq, Eq)]
    pub struct Purpose(pub u16);

    /// The answer to a greeting. For a local link it carries the region's descriptor.
    pub struct Welcome {
        pub magic: [u8; 4],
        pub version: u16,
        pub reserved: u16,
        pub refusal: Reason,
    }

    /// Comes on the lifeline when a signal fires, perhaps more than once.
    pub struct Notification {
        pub magic: [u8; 4],
        pub reason: Reason,
        /// That of the get that armed it. 0 ends every signal, since the incarnation is lost.
        pub sync: SyncId,
    }

    pub struct Header {
        pub payload_bytes: u32,
        pub kind: Kind,
        /// A reply repeats its request's.
        pub sync: SyncId,
    }

    #[derive(PartialEq, Eq)]
    pub struct Kind(pub u32);

    /// The first frame of every link. Its sync ID is that of the unanswered request, if any.
    pub struct Attach {
        pub link_number: u32,
        /// 1 until the client has seen this connection attached once, and then 0.
        pub may_create: u32,
        /// These two are for a connection that this attach creates: the sync ID after which its
        /// requests are numbered, and the queue manager that it must be to, or blank for any.
        pub numbered_after: SyncId,
        pub queue_manager: Text<48>,
        /// The same as a local link's greeting has.
        pub connection: ConnectionId,
        /// The QMID that it must be to, or blank for any.
        pub queue_manager_id: Text<48>,
        pub application: Text<28>,
        pub flags: u32,
        /// A TCP client's HBINT and MAXMSGL. 0 leaves each to the channel.
        pub heartbeat_s: u32,
        pub message_bytes: u32,
        /// The lengths of what follows: the client's own user, an MQCSP's user, and its password.
        pub text_bytes: [u32; 3],
        pub reserved: u32,
    }

    pub struct Attached {
        pub context: Context,
        pub queue_manager_id: Text<48>,
        /// What the two ends have agreed. 0 is no heartbeats, and no limit of the channel's.
        pub heartbeat_s: u32,
        pub message_bytes: u32,
        /// What DISPLAY CONN shows as EXTCONN and CONN.
        pub public_id: Id,
    }

    /// A request of this kind follows. It is to give these handles, which a client that has
    /// reconnected knows them by. 0 is none.
    pub struct Reopen {
        pub kind: Kind,
        pub handles: [HandleId; 2],
    }

    /// A selection string may follow, in UTF-8.
    pub struct Open {
        pub options: OpenOptions,
        pub queue: Text<48>,
        pub queue_manager: Text<48>,
        pub dynamic_name: Text<48>,
        pub alternate_user: Text<12>,
    }

    /// If a topic was opened, its whole string follows, in UTF-8.
    pub struct Opened {
        pub handle: HandleId,
        pub flags: u32,
        pub name: Text<48>,
        pub resolved: Text<48>,
        /// Blank for the one that is connected to.
        pub resolved_manager: Text<48>,
    }

    /// The rest of the topic string follows, in UTF-8.
    pub struct OpenTopic {
        pub options: OpenOptions,
        pub object: Text<48>,
        pub alternate_user: Text<12>,
    }

    pub struct Recall {
        pub handle: HandleId,
        pub fails_if_quiescing: u32,
    }

    pub struct Close {
        pub handle: HandleId,
        pub options: CloseOptions,
    }

    pub struct Token {
        pub sequence: u64,
        pub slot: u32,
        pub reserved: u32,
    }

    /// How the asynchronous puts went that did not simply succeed.
    pub struct Tally {
        pub warned: u32,
        pub failed: u32,
        pub reason: Reason,
        pub queue: Text<48>,
    }

    /// Comes with a message's context, and lets the connection pass that on.
    #[derive(Default)]
    pub struct Seal {
        pub identity: [u8; 8],
        pub all: [u8; 8],
    }

    /// The data follows.
    pub struct Put {
        /// 0 for a put1, which names its queue.
        pub handle: HandleId,
        pub options: PutOptions,
        pub queue: Text<48>,
        pub queue_manager: Text<48>,
        pub alternate_user: Text<12>,
        pub seal: Seal,
        pub descriptor: MessageDescriptor,
    }

    pub struct Get {
        pub token: Token,
        pub handle: HandleId,
        pub options: GetOptions,
        pub flags: u32,
        /// Negative waits without limit.
        pub wait_ms: i32,
        pub buffer_bytes: u32,
        /// These two match any if negative.
        pub number: i32,
        pub offset: i32,
        /// How many of the messages behind it may come too. Unless 0, the reply is a batch.
        pub followers: u32,
        pub msg_id: Id,
        pub correl_id: Id,
        pub group_id: Id,
    }

    /// A process or a namelist.
    pub struct Definition {
        pub object_type: i32,
        pub name: Text<48>,
    }

    /// MQSC follows, in UTF-8.
    pub struct Command {
        /// Whose authority it runs with, or blank for the connection's.
        pub user: Text<12>,
        /// The `more` of the last page, or blank.
        pub after: Text<BOOKMARK_BYTES>,
    }

    pub struct PutDone {
        pub warning: Reason,
        pub reserved: u32,
        pub put_unix_ms: i64,
        pub msg_id: Id,
        pub correl_id: Id,
        /// Both are blank if the put named a local queue.
        pub resolved: Text<48>,
        pub resolved_manager: Text<48>,
    }

    /// As much of the data follows as the buffer takes, or all if properties are to be taken out.
    pub struct Got {
        pub token: Token,
        pub warning: Reason,
        /// The length that the application sees.
        pub data_bytes: u32,
        pub flags: u32,
        pub seal: Seal,
        pub descriptor: MessageDescriptor,
    }

    /// The response follows, in UTF-8.
    pub struct CommandDone {
        /// An index into [`COMMAND_OUTCOMES`].
        pub outcome: u32,
        /// Blank on the last page.
        pub more: Text<BOOKMARK_BYTES>,
    }
}

impl Definition {
    pub const NAMELIST: i32 = 2;
    pub const PROCESS: i32 = 3;
}

pub const COMMAND_OUTCOMES: [CommandOutcome; 3] =
    [CommandOutcome::Done, CommandOutcome::Failed, CommandOutcome::SyntaxError];

impl Purpose {
    /// Stays open for as long as the application holds the connection, and brings its signals.
    pub const LIFELINE: Self = Self(1);
    pub const LINK: Self = Self(2);
    /// A command of the same build, which goes on in [`crate::operator`]'s messages.
    pub const OPERATOR: Self = Self(3);
    /// Another queue manager's sender, over TCP.
    pub const CHANNEL: Self = Self(4);
}

/// Each kind names its payload, if it has one.
impl Kind {
    /// [`Attach`]
    pub const ATTACH: Self = Self(1);
    /// [`Open`]
    pub const OPEN: Self = Self(2);
    /// [`Close`]
    pub const CLOSE: Self = Self(3);
    /// [`Put`]
    pub const PUT: Self = Self(4);
    /// [`Get`]
    pub const GET: Self = Self(5);
    pub const COMMIT: Self = Self(6);
    pub const BACKOUT: Self = Self(7);
    pub const DISCONNECT: Self = Self(8);
    /// [`Command`]
    pub const COMMAND: Self = Self(9);
    /// Has no reply, and the sync ID of the reply that it acknowledges.
    pub const ACKNOWLEDGE: Self = Self(10);
    /// [`Get`]
    pub const READ_AHEAD: Self = Self(11);
    /// [`HandleId`]
    pub const UNLOCK: Self = Self(12);
    /// [`HandleId`]
    pub const CANCEL_SIGNAL: Self = Self(13);
    /// [`HandleId`], then 32-bit selectors.
    pub const INQUIRE: Self = Self(14);
    /// A [`Definition`], then the selectors.
    pub const INQUIRE_DEFINITION: Self = Self(90);
    /// [`HandleId`], then a [`crate::attribute_list`].
    pub const SET: Self = Self(15);
    pub const ASYNC_TALLY: Self = Self(16);
    /// Fails if the unit of work holds anything.
    pub const BEGIN: Self = Self(17);
    /// Whole [`Self::PUT`] frames. Only on a local link.
    pub const PUT_BATCH: Self = Self(18);
    /// [`OpenTopic`]
    pub const OPEN_TOPIC: Self = Self(70);
    /// A [`crate::topics::Subscription`].
    pub const SUBSCRIBE: Self = Self(71);
    /// [`Recall`]: MQSUBRQ.
    pub const RECALL: Self = Self(72);
    /// Only from `runmqchl`, which is of the same build: a [`crate::channel::Request`].
    pub const CHANNEL: Self = Self(30);
    /// Only the repository manager sends this and gets the next, in a form of their own.
    pub const REPOSITORY: Self = Self(40);
    pub const REPOSITORY_DONE: Self = Self(140);

    /// [`Reopen`]
    pub const REOPEN: Self = Self(60);
    /// [`Put`], and then its data's length as 32 bits in place of data that is too long for the
    /// channel.
    pub const TOO_LONG: Self = Self(61);
    /// Either end of a TCP link sends it when it has been silent. It has no number or reply.
    pub const HEARTBEAT: Self = Self(62);
    /// A TCP client has gone for good, and needs no grace period. It has no number or reply.
    pub const GOODBYE: Self = Self(63);

    /// [`Reason`]. What a [`Notification`] says, over TCP.
    pub const NOTIFICATION: Self = Self(100);
    /// [`Attached`]
    pub const ATTACHED: Self = Self(101);
    /// Answers an attach: the connection has ended. If the unanswered request succeeded, its
    /// reply comes before this.
    pub const GONE: Self = Self(102);
    pub const DONE: Self = Self(103);
    /// [`Reason`]
    pub const FAILED: Self = Self(104);
    /// [`Opened`]
    pub const OPENED: Self = Self(105);
    /// [`PutDone`]
    pub const PUT_DONE: Self = Self(106);
    /// [`Got`]
    pub const GOT: Self = Self(107);
    /// [`CommandDone`]
    pub const COMMAND_DONE: Self = Self(108);
    /// [`Reason`]. Answers an attach.
    pub const REFUSED: Self = Self(109);
    /// Whole [`Self::GOT`] frames, or a [`Self::FAILED`] for each message that was lost.
    pub const BATCH: Self = Self(110);
    /// A [`crate::attribute_list`].
    pub const ATTRIBUTES: Self = Self(111);
    /// [`Tally`]
    pub const TALLY: Self = Self(112);
    /// How many of a batch's messages were put, from its start, as 32 bits.
    pub const PUT_BATCH_DONE: Self = Self(113);
    /// A [`crate::topics::Subscription`].
    pub const SUBSCRIBED: Self = Self(170);
    /// The number of publications, as 32 bits.
    pub const RECALLED: Self = Self(171);

    /// Whether a request of this kind gives handles, and so may be in a [`Reopen`].
    pub fn opens(self) -> bool {
        [Self::OPEN, Self::OPEN_TOPIC, Self::SUBSCRIBE].contains(&self)
    }

    /// The reply to a request that [opens](Self::opens).
    pub fn opened(self) -> Self {
        if self == Self::SUBSCRIBE { Self::SUBSCRIBED } else { Self::OPENED }
    }
}

impl Attach {
    /// The client makes a new connection if this one is lost.
    pub const RECONNECTS: u32 = 1;
    /// The client has gone elsewhere, and only settles the connection's unanswered request.
    pub const LEAVES: u32 = 2;

    /// For a new connection, to any queue manager, with no credentials.
    pub fn new(connection: ConnectionId, application: Text<28>) -> Self {
        let (queue_manager, queue_manager_id) = (Text::BLANK, Text::BLANK);
        let none = Self::new_zeroed();
        Self { may_create: 1, queue_manager, connection, queue_manager_id, application, ..none }
    }
}

impl Opened {
    pub const PUTS_ASYNC: u32 = 1;
    pub const READS_AHEAD: u32 = 2;
    pub const PUTS_PERSISTENT: u32 = 4;
    /// Opening a model has made the queue.
    pub const IS_NEW: u32 = 8;
}

impl Tally {
    /// With the puts that came later. The first failure counts, or else the first warning.
    pub fn and(self, later: Self) -> Self {
        let is_first = self.failed > 0 || (self.warned > 0 && later.failed == 0);
        let is_empty = later.failed == 0 && later.warned == 0;
        Self {
            warned: self.warned.saturating_add(later.warned),
            failed: self.failed.saturating_add(later.failed),
            ..if is_first || is_empty { self } else { later }
        }
    }
}

impl Get {
    pub const BY_TOKEN: u32 = 1;
    pub const HAS_HANDLE: u32 = 2;
    pub const KEEPS_CURSOR: u32 = 4;
}

impl Got {
    pub const DROP_PROPERTIES: u32 = 1;
    pub const DETACH_PROPERTIES: u32 = 2;
    pub const HAS_MORE_SEGMENTS: u32 = 4;
    pub const BEGAN_UNIT: u32 = 8;
}

impl Greeting {
    pub fn new(purpose: Purpose, connection: ConnectionId) -> Self {
        Self { magic: MAGIC, version: VERSION, purpose, connection }
    }
}

impl Welcome {
    /// [`Reason::NONE`] admits the caller.
    pub fn new(refusal: Reason) -> Self {
        Self { magic: MAGIC, version: VERSION, reserved: 0, refusal }
    }
}

impl Notification {
    const MAGIC: [u8; 4] = *b"PMQN";

    /// No get has this sync ID. It comes with 2161 or 2162 when an end is asked for, or with 2544
    /// if that end sends this client elsewhere.
    pub const ENDING: SyncId = SyncId(u64::MAX);

    pub fn new(sync: SyncId, reason: Reason) -> Self {
        Self { magic: Self::MAGIC, reason, sync }
    }

    /// None for anything else that comes on a lifeline.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        Self::read_from_bytes(bytes).ok().filter(|notification| notification.magic == Self::MAGIC)
    }
}

impl Header {
    pub const BYTES: usize = size_of::<Self>();

    /// The header of a frame. The caller has kept the payload within [`MAX_PAYLOAD_BYTES`].
    pub fn new(kind: Kind, sync: SyncId, payload_bytes: usize) -> Self {
        let payload_bytes = u32::try_from(payload_bytes).expect("a payload is within its limit");
        Self { payload_bytes, kind, sync }
    }

    /// How many more bytes the frame that starts `received` needs. None if its payload is longer
    /// than `most`.
    pub fn missing_bytes(received: &[u8], most: usize) -> Option<usize> {
        let Ok((header, payload)) = Self::read_from_prefix(received) else {
            return Some(Self::BYTES - received.len());
        };
        let payload_bytes = header.payload_bytes as usize;
        (payload_bytes <= most).then(|| payload_bytes - payload.len())
    }
}
