//! What agents and the other processes say to the controller, and what it says back.

use std::sync::Arc;

use mqi::{
    Attribute, CloseOptions, CommandOutcome, GetOptions, Id, OpenOptions, PutOptions,
    QueueManagerName, QueueName, Reason,
};
use serde::{Deserialize, Serialize};

use crate::ids::{
    ArenaId, ConnectionId, HandleId, JobNumber, LeaseId, LinkId, ProcessId, Sequence, SyncId,
};
use crate::listener::{FromListener, ToListener};
use crate::message::{Envelope, Extras, Report};
use crate::network::{Applicant, Directory};
use crate::services::{Order, ServiceReport};
use crate::settings::Settings;
use crate::stored::Key;
use crate::topics::{Label, Subscription};
use crate::{channel, figures};

/// Arenas are leased in whole blocks. The first block of each is its header.
pub const BLOCK_BYTES: u64 = 256 * 1024;

/// A body is the message descriptor and then the data.
pub const DESCRIPTOR_BYTES: u32 = 356;
const _: () = assert!(DESCRIPTOR_BYTES as usize == size_of::<mqi::MessageDescriptor>());

messages! {
    #[allow(clippy::large_enum_variant, reason = "a box would cost every put an allocation")]
    pub enum ToController {
        /// Starts a link. With a newcomer it may also start the connection.
        Attach { link: LinkId, newcomer: Option<Box<Newcomer>>, claim: Claim, unanswered: SyncId },
        Detach { link: LinkId },
        /// From an agent, before its attaches. The controller keeps the first `secret`.
        Directory { directory: Directory, secret: [u8; 32] },
        /// A TCP client will make no other link.
        Goodbye { link: LinkId },
        /// A TCP link may have missed notifications.
        Retell { link: LinkId },
        Call { link: LinkId, sync: SyncId, call: Call },
        /// The client has the reply, so the body that it names may go.
        Acknowledge { link: LinkId, sync: SyncId },
        /// The answer to [`FromController::Examine`].
        Examined { link: LinkId, sync: SyncId, sequence: Sequence, is_selected: bool },
        /// The answer to [`FromController::Sift`], for each subscription.
        Sifted { link: LinkId, sync: SyncId, question: u32, original: Sequence, verdicts: Vec<(u64, bool)> },
        /// The agent cannot read the body that a reply names. It goes on to send the get again.
        Unread { link: LinkId, sync: SyncId, arena: ArenaId },
        Lease { request: u32, arena: ArenaId, bytes: u32 },
        Return { lease: LeaseId },
        /// The request was turned down, so a repeat of it must not keep a lease.
        Withdraw { request: u32 },

        /// A journal process has started, and takes over the journal's lanes.
        JournalUp { arena_bytes: u64 },
        /// What the journal has made durable, and how much more it promises to take.
        Synced { through: JobNumber, space: Space },
        /// The answer to [`Job::Restore`]. A body's value is left out.
        Restored { job: JobNumber, entries: crate::stored::Slice, last: bool },
        /// The answer to [`Job::Load`].
        Loaded { job: JobNumber, unreadable: Vec<Sequence> },
        /// The answer to any other job outside [`Lane::Writes`].
        Done { lane: Lane, job: JobNumber },
        /// A cache manager serves this arena. A newer generation ends the older one.
        /// `since_us` is the monotonic time at which it began to, which tells it from a dead
        /// predecessor whose word comes late.
        CacheUp { arena: ArenaId, arena_bytes: u64, limit_bytes: u64, since_us: u64 },

        /// A signal manager serves this instance. A newer generation has lost the older one's timers.
        SignalManagerUp { instance: u16, generation: u32, since_us: u64 },
        SignalExpired(SignalId),
        /// From each config manager. The controller keeps the first.
        Configure(Settings),
        Services(ServiceReport),
        /// A slice of the CLNTCONN channels whose names come after this one.
        ListClientChannels { request: u64, after: String },
        /// From `amqweb`. It changes nothing, so it may be asked again.
        Survey { request: u64, question: figures::Question },

        /// From the consistency manager.
        Settle(Leftover),
        Listener(FromListener),
    }

    pub enum FromController {
        Attached { link: LinkId, result: Attachment },
        Reply { link: LinkId, sync: SyncId, reply: Reply },
        /// The call was not accepted yet. The agent sends it again.
        Again { link: LinkId, sync: SyncId, when: Again },
        /// A get waits to hear whether its handle's selector takes this message.
        Examine { link: LinkId, sync: SyncId, selector: String, message: Delivery },
        ServiceOrder(Option<Order>),
        /// For a TCP client, which has no lifeline.
        Notify { link: LinkId, sync: SyncId, reason: Reason },
        /// A call that makes copies waits to hear which subscriptions' selectors take this message.
        Sift { link: LinkId, sync: SyncId, question: u32, selectors: Vec<(u64, String)>, message: Delivery },
        Leased { request: u32, result: Grant },
        ClientChannels { request: u64, page: Vec<crate::network::ClientChannel> },
        Surveyed { request: u64, page: figures::Page },
        Job { lane: Lane, number: JobNumber, job: Job },
        Settled { leftover: Leftover, found: Found },
        Listener(ToListener),
    }

    pub struct Newcomer {
        pub application: Application,
        pub applicant: Applicant,
        /// The queue manager that it asks for, unless any will do.
        pub queue_manager: Option<String>,
        pub numbered_after: SyncId,
        pub reconnects: bool,
    }

    /// What every link of a connection presents.
    #[derive(Default)]
    pub struct Claim {
        /// A digest of who the client says that it is, and of how it has shown that.
        pub proof: [u8; 32],
        pub queue_manager_id: Option<String>,
        /// It wants the connection ended, and the unanswered request's outcome.
        pub leaves: bool,
    }

    pub struct Application {
        pub name: String,
        pub user: String,
        pub pid: i32,
        /// It is one of the queue manager's own processes, so no end waits for it.
        pub is_worker: bool,
    }

    pub enum Attachment {
        /// `number` ends the name that DISPLAY CONN gives the connection.
        /// With a secret, the contexts that the connection passes on must bear a seal.
        Linked {
            number: u32,
            coded_char_set_id: i32,
            user: String,
            queue_manager_id: String,
            secret: Option<[u8; 32]>,
        },
        /// The connection has ended, but the unanswered request is known to have succeeded.
        Outcome(Reply),
        /// The connection has ended, and the unanswered request did nothing that lasts.
        Gone,
        Refused(Reason),
        /// The agent holds the refusal back.
        RefusedLater { reason: Reason, delay_s: u32 },
        /// The queue manager is still recovering.
        NotYet,
    }

    pub enum Call {
        Open(Open),
        Close { handle: HandleId, options: CloseOptions },
        OpenTopic(OpenTopic),
        Subscribe(Box<Subscription>),
        Recall { handle: HandleId, fails_if_quiescing: bool },
        Put(Put),
        /// Puts under syncpoint with no extras, of which those at the start may be taken.
        PutBatch(Vec<Put>),
        /// An asynchronous put, and any that have the next sync IDs and might be taken with it.
        PutRun(Vec<Put>),
        Get(Get),
        ReadAhead(Get),
        Unlock { handle: HandleId },
        CancelSignal { handle: HandleId },
        Inquire { handle: HandleId, selectors: Vec<i32> },
        InquireDefinition { object_type: i32, name: QueueName, selectors: Vec<i32> },
        Set { handle: HandleId, values: Vec<(i32, Attribute)> },
        TakeAsyncTally,
        Begin,
        Commit,
        Backout,
        Disconnect,
        /// MQSC. A long listing comes in pages, each after the last one's `more`.
        Command { text: String, after: Option<String>, on_behalf: Option<String> },
        /// A call that opens something, with the handles that it is to give.
        Reopen([HandleId; 2], Box<Call>),
        Channel(Box<channel::Request>),
        /// From the repository manager, as `cluster::wire` has it.
        Repository(#[serde(with = "serde_bytes")] Vec<u8>),
        /// The agent found the request wrong. It is still numbered and answered like any other.
        Invalid(Reason),
    }

    pub struct Open {
        pub queue: QueueName,
        pub queue_manager: Option<QueueManagerName>,
        pub options: OpenOptions,
        /// For a model: the new queue's name, or its start and a `*`.
        pub dynamic_name: String,
        pub selector: Option<String>,
        /// Whose authority counts in place of the connection's.
        pub alternate_user: Option<Box<str>>,
    }

    pub struct OpenTopic {
        pub object: String,
        pub string: String,
        pub options: OpenOptions,
        pub alternate_user: Option<Box<str>>,
    }

    #[derive(Copy, Eq, Hash)]
    pub enum Target {
        Handle(HandleId),
        Name(QueueName),
    }

    pub struct Put {
        pub target: Target,
        /// For a put1.
        pub alternate_user: Option<Box<str>>,
        /// Of a put1's queue.
        pub queue_manager: Option<QueueManagerName>,
        /// A ReplyToQ that came with no queue manager, and so may be an alias.
        pub reply_to: Option<QueueName>,
        /// A version 1 MQMD would lose some of its descriptor.
        pub needs_extension: bool,
        pub options: PutOptions,
        pub priority: i32,
        pub persistence: i32,
        pub expiry: i32,
        pub msg_id: Id,
        pub correl_id: Id,
        pub put_unix_ms: i64,
        pub data_bytes: u32,
        /// How much of the data is properties.
        pub property_bytes: u32,
        /// Whether PROPCTL(COMPAT) shows them.
        pub has_compatible_properties: bool,
        pub extras: Option<Arc<Extras>>,
        /// Why the agent would have it fail. It may be a repeat of a put that did not.
        pub refusal: Option<Reason>,
        /// None while the agent does not know which arena the body belongs in.
        pub place: Option<Place>,
    }

    #[derive(Copy)]
    pub struct Get {
        pub handle: HandleId,
        pub options: GetOptions,
        /// None waits without limit.
        pub wait_ms: Option<u32>,
        pub msg_id: Id,
        pub correl_id: Id,
        pub group: Option<GroupMatch>,
        pub token: Option<Token>,
        pub buffer_bytes: u32,
        /// The application can take properties apart from the data.
        pub has_handle: bool,
        /// A browse within a group, which leaves the cursor at the group's start.
        pub keeps_cursor: bool,
        /// How many of the messages behind it may come too. Unless 0, the reply is a batch.
        pub followers: u32,
    }

    /// [`Id::NONE`] and None match any.
    #[derive(Copy)]
    pub struct GroupMatch {
        pub id: Id,
        pub number: Option<i32>,
        pub offset: Option<i32>,
    }

    /// Names one message for as long as the incarnation lasts.
    #[derive(Copy)]
    pub struct Token {
        pub sequence: Sequence,
        pub slot: u32,
    }

    /// Where a body lies within a lease.
    #[derive(Copy, Eq, Default)]
    pub struct Place {
        pub lease: LeaseId,
        pub offset: u32,
    }

    /// Where bytes lie within an arena.
    #[derive(Copy, Eq)]
    pub struct Extent {
        pub arena: ArenaId,
        pub offset: u64,
        pub bytes: u32,
    }

    pub enum Reply {
        Done,
        Failed(Reason),
        Opened(Opened),
        OpenedTopic { handle: HandleId, topic: String, puts_async: bool, puts_persistent: bool },
        Subscribed(Box<Subscription>),
        /// So many retained publications were sent.
        Recalled(u32),
        Put(Receipt),
        /// So many of a batch were put.
        PutBatch(u32),
        /// The first of a run was put, and so many behind it. A repeat of any is told only "done".
        PutRun { followers: usize },
        Got(Delivery),
        Batch(Vec<Delivery>),
        /// A batch of this many messages was lost on its way, and each costs a get a 2208.
        LostBatch(usize),
        Attributes(Vec<Attribute>),
        AsyncTally(AsyncTally),
        Channel(Box<channel::Answer>),
        Repository(#[serde(with = "serde_bytes")] Vec<u8>),
        Command { outcome: CommandOutcome, text: String, more: Option<String> },
    }

    #[derive(Copy)]
    pub struct Opened {
        pub handle: HandleId,
        pub name: QueueName,
        pub resolved: QueueName,
        /// None for this one.
        pub resolved_manager: Option<QueueManagerName>,
        pub puts_async: bool,
        pub reads_ahead: bool,
        pub puts_persistent: bool,
        /// Opening a model has made the queue.
        pub is_new: bool,
    }

    /// The asynchronous puts that did not simply succeed.
    #[derive(Copy, Default)]
    pub struct AsyncTally {
        pub warned: u32,
        pub failed: u32,
        pub first: Option<(Reason, Option<QueueName>)>,
    }

    #[derive(Copy)]
    pub struct Receipt {
        /// The queue behind an alias or a remote queue's definition.
        pub resolved: Option<QueueName>,
        pub resolved_manager: Option<QueueManagerName>,
        pub warning: Reason,
        pub msg_id: Id,
        pub correl_id: Id,
        pub put_unix_ms: i64,
    }

    /// A body, and the descriptor fields that only the controller knows.
    pub struct Delivery {
        pub warning: Reason,
        pub body: Extent,
        /// The length that the application sees.
        pub data_bytes: u32,
        pub has_properties: bool,
        pub presentation: Presentation,
        /// It starts a logical message that was asked for whole.
        pub has_more_segments: bool,
        /// It was got in a unit of work of the client's own, for the sake of those segments.
        pub began_unit: bool,
        pub token: Token,
        /// With this, `body` holds nothing.
        pub trigger: Option<Arc<crate::trigger::Trigger>>,
        pub report: Option<Report>,
        pub label: Option<Box<Label>>,
        pub envelope: Option<Box<Envelope>>,
        pub msg_id: Id,
        pub correl_id: Id,
        pub priority: u8,
        pub persistent: bool,
        pub backout_count: i32,
        pub expiry: i32,
    }

    /// What the application gets of a message's properties.
    #[derive(Copy, Eq)]
    pub enum Presentation {
        /// Their MQRFH2, in front of the data.
        AsStored,
        Without,
        Apart,
    }

    #[derive(Copy)]
    pub enum Again {
        Now,
        /// With the body written into this arena.
        Into(ArenaId),
        /// With what its reply-to alias stands for.
        ReplyingTo(QueueName, QueueManagerName),
        /// In a moment, when the journal or a cache manager has caught up.
        Soon,
    }

    #[derive(Copy)]
    pub enum Grant {
        Leased { lease: LeaseId, extent: Extent },
        Soon,
        ArenaEnded,
        Refused(Reason),
    }

    /// A part of the outbox, whose jobs one process does in order.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Lane {
        Writes,
        /// The journal's other jobs, which must not wait for a batch to fill.
        Reads,
        Cache(ArenaId),
        /// A signal manager instance's, whose jobs may be answered in any order.
        Signals(u16),
        /// The config manager's.
        ClientTable,
    }

    pub enum Job {
        Write {
            operations: Vec<Operation>,
            /// Someone waits for it. Other writes may linger to share a sync.
            urgent: bool,
            /// A batch may end here. It is false in the middle of a long commit.
            boundary: bool,
        },
        /// Make room on the disk for this much.
        Reserve { bytes: u64 },
        Restore { after: Option<Key> },
        /// Read these bodies, of these lengths, end to end into the extent.
        Load { extent: Extent, bodies: Vec<(Sequence, u32)> },
        /// Return the extent's memory to the system.
        Release { extent: Extent },
        /// Copy bodies within the arena.
        Move { copies: Vec<Copy> },
        /// The deadline is on the monotonic clock.
        StartTimer { signal: SignalId, deadline_us: u64 },
        StopTimer { signal: SignalId },
        /// Stop the timer, and tell the application.
        Notify { signal: SignalId, reason: Reason },
        RewriteClientTable,
    }

    #[derive(Copy)]
    pub struct Copy {
        pub from: u64,
        pub to: u64,
        pub bytes: u32,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct SignalId {
        pub connection: ConnectionId,
        pub handle: HandleId,
        /// The get that armed it.
        pub sync: SyncId,
    }

    /// An instance that a call needs, and that may not have been started.
    #[derive(Copy, Eq)]
    pub enum Demand {
        Cache(u16),
        SignalManager(u16),
        Worker(Worker),
    }

    /// A process that runs only once it has been demanded. Each has a row in the supervisor's table.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Worker {
        Listener,
        Channels,
        Repository,
        Services,
        Commands,
        /// The settings demand this one.
        Web,
    }

    pub enum Operation {
        Put(Key, #[serde(with = "serde_bytes")] Vec<u8>),
        PutBody(Sequence, Extent),
        Delete(Key),
    }

    #[derive(Copy, Default)]
    pub struct Space {
        pub room_bytes: u64,
        /// The journal has just failed to get more.
        pub full: bool,
    }

    /// What a death has left open.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Leftover {
        Connection(ConnectionId),
        Agent(ProcessId),
    }

    pub enum Found {
        Nothing,
        Connection { application: Application, handles: u64, uncommitted: usize },
        Agent { links: usize, leases: usize },
    }
}

impl Extent {
    /// The offset and the length, for addressing a mapped arena.
    pub fn span(&self) -> (usize, usize) {
        (usize::try_from(self.offset).expect("an arena fits in memory"), self.bytes as usize)
    }
}

impl Reply {
    /// The arena that holds the bodies which it names.
    pub fn arena(&self) -> Option<ArenaId> {
        match self {
            Self::Got(got) => Some(got.body.arena),
            Self::Batch(batch) => batch.first().map(|got| got.body.arena),
            _ => None,
        }
    }
}

impl GroupMatch {
    /// The group and the place in it, if nothing is left open.
    pub fn whole_place(self) -> Option<(Id, (i32, i32))> {
        Some((self.id, (self.number?, self.offset?))).filter(|(id, _)| !id.is_none())
    }
}

impl Get {
    /// Whether it needs no search.
    pub fn names_message(&self) -> bool {
        self.token.is_some() || self.group.and_then(GroupMatch::whole_place).is_some()
    }
}
