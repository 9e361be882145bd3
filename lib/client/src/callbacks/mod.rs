//! Callbacks (MQCB and MQCTL): closures that are called with each message, and with events.
//!
//! Register them through a [`ConnectionGuard`](crate::ConnectionGuard), and then
//! [start](SharedConnection::start) the connection. The callbacks of one connection never overlap,
//! and they see no takeover.
//!
//! ```no_run
//! use pairmq_client::callbacks::{Call, Consumer};
//! use pairmq_client::{Blocking, Connection, Get, GetOptions, OpenOptions, SharedConnection};
//!
//! # fn main() -> Result<(), pairmq_client::Error> {
//! let mut connection = Connection::connect("QM1")?;
//! let orders = connection.open("ORDERS", OpenOptions::INPUT_SHARED)?;
//! let connection = SharedConnection::new(connection);
//!
//! let consumer = Consumer::new(orders, Get::new(GetOptions::SYNCPOINT), |context, call| {
//!     if let Call::Removed(message) = call {
//!         println!("{} bytes", message.data.len());
//!         context.connection.lock(Blocking::Wait).and_then(|mut it| it.commit()).unwrap();
//!     }
//! });
//! connection.lock(Blocking::Wait)?.register(consumer)?;
//! connection.start_and_wait()?;
//! connection.disconnect()
//! # }
//! ```

mod control;
mod dispatcher;
mod registration;
mod schedule;
mod verbs;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use control::{Admission, Control};

pub use crate::tcp::Reconnecting;

use crate::{Get, Message, Queue, Reason, SharedConnection};

/// Why a callback is called (`MQCBCT_*`).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Call {
    /// The first call.
    Register,
    /// The connection has started, or a consumer has joined one that had. For consumers only.
    Start,
    /// A message that has been taken off its queue.
    Removed(Message),
    /// A message that is still on its queue: it was browsed, or its warning is 2080.
    NotRemoved(Message),
    /// Something other than a message. The event handler and every consumer hear of quiescing
    /// (2161), stopping (2162) and a broken connection (2009). A consumer also hears that its wait
    /// is over (2033), and why a get failed. The event handler also hears of each attempt to
    /// reconnect (2544), and how that ended (2545, 2546, 2548 or 2556).
    Event(Reason),
    /// Ends what [`Call::Start`] began. The reason is [`Reason::NONE`] if it was asked for.
    Stop(Reason),
    /// The last call.
    Deregister,
}

/// What a call means for the consumer (`MQCS_*`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConsumerState {
    /// Nothing has changed.
    Normal,
    /// It is held up, and goes on by itself when it can.
    SuspendedTemporarily,
    /// It is suspended until the application removes the cause and resumes it.
    SuspendedForAction,
    /// It is suspended, and would probably fail again if it were resumed.
    Suspended,
    /// Consumption is over.
    Stopped,
}

/// What a callback is given with each call (MQCBC).
#[derive(Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The callback may lock this, even while it is started. Use it and not a captured clone,
    /// which would keep the connection from ever being dropped.
    pub connection: &'a SharedConnection,
    /// The consumer's queue. None for the event handler, and once the queue is closed.
    pub queue: Option<Queue>,
    /// What the call means for the consumer.
    pub state: ConsumerState,
    /// With the event 2544.
    pub reconnecting: Option<Reconnecting>,
}

/// One of a connection's callbacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callback {
    /// The consumer of this open queue.
    Consumer(Queue),
    /// The event handler.
    EventHandler,
}

/// A closure, and the messages that it is to be called with.
#[derive(Debug)]
#[must_use]
pub struct Consumer {
    queue: Queue,
    get: Get,
    /// How long it may go without a message before it is told 2033.
    patience: Option<Duration>,
    function: Function,
}

impl Consumer {
    /// Calls `function` with each message that `get` finds on `queue`.
    ///
    /// The get's buffer length is the longest message. If it has a finite wait, each such time
    /// without a message brings the event 2033. `BROWSE_FIRST | BROWSE_NEXT` browses the whole
    /// queue from its start. A get with a signal, or one under the cursor, cannot be registered.
    ///
    /// If `function` panics, the connection stops with reason 2486. If it had been given a
    /// message, the unit of work is backed out first.
    pub fn new(
        queue: Queue,
        get: Get,
        function: impl FnMut(&Context<'_>, Call) + Send + 'static,
    ) -> Self {
        let wait_ms = u64::try_from(get.wait_ms).ok().filter(|&wait_ms| wait_ms > 0);
        Self {
            queue,
            get,
            patience: wait_ms.map(Duration::from_millis),
            function: Function::new(function),
        }
    }

    /// Brings the event 2033 once whenever the messages run out, instead of after the get's wait.
    pub fn tell_when_empty(self) -> Self {
        Self { patience: Some(Duration::ZERO), ..self }
    }
}

type Closure = dyn FnMut(&Context<'_>, Call) + Send;

/// Shared, since a closure may be replaced while it runs.
#[derive(Clone)]
struct Function(Arc<Mutex<Closure>>);

impl Function {
    fn new(closure: impl FnMut(&Context<'_>, Call) + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(closure)))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Function")
    }
}
