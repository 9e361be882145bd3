//! The state of a connection's callbacks, and which thread may do what in each.
//!
//! ```text
//! Stopped ──► Starting ──► Started ──► Suspending ──► Suspended
//!    ▲                        ▲───────────────────────────┘
//!    └─── Stopping ◄── any other state
//! ```

use std::ptr;
use std::thread::JoinHandle;

use super::Callback;
use super::registration::{Activity, Registration};
use crate::signals::Listener;
use crate::{Queue, Reason};

#[derive(Debug, Default)]
pub struct Control {
    pub(super) state: State,
    /// The call of a callback that is in progress.
    pub(super) turn: Option<Turn>,
    /// A guard has changed a registration. The library's thread keeps off until it is dropped, or
    /// MQCB could return in the middle of a deregister call, and its caller free what that uses.
    pub(super) is_claimed: bool,
    /// A consumer that has had a get goes to the back.
    pub(super) registrations: Vec<Registration>,
    /// There from the first registration.
    pub(super) listener: Option<Listener>,
    /// There from the first start, or the first event handler.
    pub(super) library_thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Stopped,
    /// Whoever asked for the start ends this, so that it can tell whether a start call stopped it.
    Starting(Runner),
    Started(Runner),
    Suspending(Runner),
    Suspended(Runner),
    Stopping(Runner, Reason),
    Disconnected,
}

/// The thread that makes the gets and calls the callbacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Library,
    Caller(Thread),
}

/// Tells living threads apart. Unlike `thread::current`, it works in a thread's destructors and in
/// `atexit` handlers, where C programs disconnect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(usize);

#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub thread: Thread,
    /// Takes effect when the callback returns.
    pub request: Option<Request>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Suspend,
    Stop(Reason),
}

/// Whether this thread may make an ordinary call.
pub enum Admission {
    Now,
    /// When the suspension or stop that is under way is complete.
    Soon,
    Refused(Reason),
}

impl Thread {
    pub fn current() -> Self {
        thread_local!(static MARK: u8 = const { 0 });
        MARK.with(|mark| Self(ptr::from_ref(mark).addr()))
    }
}

impl Runner {
    pub fn this_thread() -> Self {
        Self::Caller(Thread::current())
    }

    /// Who goes on after a suspension. A caller that lent its thread has had it back.
    pub fn successor(self) -> Self {
        if self == Self::Library { self } else { Self::this_thread() }
    }
}

impl State {
    /// None if any thread may make the calls that are due.
    pub fn runner(self) -> Option<Runner> {
        match self {
            Self::Stopped | Self::Disconnected | Self::Suspended(Runner::Caller(_)) => None,
            Self::Starting(runner)
            | Self::Started(runner)
            | Self::Suspending(runner)
            | Self::Suspended(runner)
            | Self::Stopping(runner, _) => Some(runner),
        }
    }

    /// Whether consumers are between their start calls and their stop calls.
    pub fn is_started(self) -> bool {
        !matches!(self, Self::Stopped | Self::Stopping(..) | Self::Disconnected)
    }

    pub fn is_winding_down(self) -> bool {
        matches!(self, Self::Suspending(_) | Self::Stopping(..))
    }

    pub fn after(self, request: Request) -> Self {
        match (self, request) {
            (Self::Starting(runner) | Self::Started(runner), Request::Suspend) => {
                Self::Suspending(runner)
            }
            (
                Self::Starting(runner) | Self::Started(runner) | Self::Suspending(runner),
                Request::Stop(reason),
            ) => Self::Stopping(runner, reason),
            (Self::Suspended(runner), Request::Stop(reason)) => {
                Self::Stopping(runner.successor(), reason)
            }
            _ => self,
        }
    }
}

impl Control {
    pub fn admission(&self) -> Admission {
        match self.state {
            State::Stopped | State::Suspended(_) => Admission::Now,
            State::Disconnected => Admission::Refused(Reason::HCONN_ERROR),
            _ if self.is_in_callback() => Admission::Now,
            // Node's callback suspends, and wakes a thread that may call before it has returned.
            _ if self.turn.is_some_and(|turn| turn.request.is_some()) => Admission::Soon,
            State::Suspending(_) | State::Stopping(..) => Admission::Soon,
            State::Starting(_) | State::Started(_) => {
                Admission::Refused(Reason::HCONN_ASYNC_ACTIVE)
            }
        }
    }

    /// True if a guard had changed a registration.
    pub fn end_claim(&mut self) -> bool {
        std::mem::take(&mut self.is_claimed)
    }

    /// Deregisters the consumers of closed queues.
    pub fn note_closed(&mut self, is_open: impl Fn(Queue) -> bool) {
        for registration in &mut self.registrations {
            if registration.queue().is_some_and(|queue| !is_open(queue)) {
                registration.activity = Activity::Closed;
            }
        }
    }

    pub fn owes_control_call(&self) -> bool {
        self.registrations.iter().any(|it| it.next_stage(self.state.is_started()).is_some())
    }

    pub(super) fn is_in_callback(&self) -> bool {
        self.turn.is_some_and(|turn| turn.thread == Thread::current())
    }

    /// The turn, if this thread is in a callback.
    pub(super) fn own_turn(&mut self) -> Option<&mut Turn> {
        self.turn.as_mut().filter(|turn| turn.thread == Thread::current())
    }

    pub(super) fn add(&mut self, new: Registration) {
        self.is_claimed = true;
        let is_replaced =
            |old: &&mut Registration| old.callback == new.callback && old.is_registered();
        match self.registrations.iter_mut().find(is_replaced) {
            Some(old) => old.replace_with(new),
            None => self.registrations.push(new),
        }
    }

    pub(super) fn find(&mut self, callback: Callback) -> Result<&mut Registration, Reason> {
        (self.registrations.iter_mut())
            .find(|it| it.callback == callback && it.is_registered())
            .ok_or(Reason::CALLBACK_NOT_REGISTERED)
    }

    /// Makes the runner look again, if it is asleep.
    pub(super) fn wake(&self) {
        self.listener.iter().for_each(Listener::wake);
    }
}

/// The library's thread then finds that its connection has gone, and ends.
impl Drop for Control {
    fn drop(&mut self) {
        self.wake();
    }
}
