//! One registered callback: what it has been told so far, and so what it is to be told next.

use std::time::{Duration, Instant};

use super::{Call, Callback, Consumer, ConsumerState, Function, Reconnecting};
use crate::{Error, Get, GetOptions, Message, Queue, Reason};

/// Nothing announces that gets are allowed again, so a consumer that is held up has to try.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Registration {
    pub callback: Callback,
    pub activity: Activity,
    /// How many of the connection's events are behind it.
    pub events_told: usize,
    function: Function,
    get: Get,
    patience: Option<Duration>,
    stage: Stage,
    lull: Lull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Active,
    /// Its get failed for this reason, and is to be tried again at this time.
    HeldUp(Reason, Instant),
    Suspended,
    /// It stays only for its last control calls.
    Deregistered,
    /// The same, and its queue is closed.
    Closed,
}

/// How far it is through its control calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    New,
    Registered,
    Started,
    Gone,
}

/// A time without messages.
#[derive(Clone, Copy, Debug)]
enum Lull {
    NotBegun,
    ToldAt(Instant),
    Untimed,
}

/// A call that is ready to be made.
pub struct Delivery {
    pub function: Function,
    pub queue: Option<Queue>,
    pub state: ConsumerState,
    pub call: Call,
    pub reconnecting: Option<Reconnecting>,
}

/// Whether consumption ends with this event.
pub fn is_final(event: Reason) -> bool {
    matches!(event, Reason::Q_MGR_STOPPING | Reason::CONNECTION_BROKEN)
}

impl Registration {
    pub fn consumer(consumer: Consumer) -> Self {
        let Consumer { queue, get, patience, function } = consumer;
        Self { callback: Callback::Consumer(queue), get, patience, ..Self::event_handler(function) }
    }

    pub fn event_handler(function: Function) -> Self {
        Self {
            callback: Callback::EventHandler,
            activity: Activity::Active,
            events_told: 0,
            function,
            get: Get::default(),
            patience: None,
            stage: Stage::New,
            lull: Lull::NotBegun,
        }
    }

    /// The successor carries on from here, so no control call or event is repeated.
    pub fn replace_with(&mut self, successor: Self) {
        *self = Self { stage: self.stage, events_told: self.events_told, ..successor };
    }

    pub fn queue(&self) -> Option<Queue> {
        match self.callback {
            Callback::Consumer(queue) if self.activity != Activity::Closed => Some(queue),
            _ => None,
        }
    }

    pub fn is_registered(&self) -> bool {
        !matches!(self.activity, Activity::Deregistered | Activity::Closed)
    }

    pub fn is_consuming(&self) -> bool {
        self.queue().is_some() && matches!(self.activity, Activity::Active | Activity::HeldUp(..))
    }

    /// The stage that a control call is due to take it to.
    pub fn next_stage(&self, is_connection_started: bool) -> Option<Stage> {
        let should_run = is_connection_started && self.is_registered() && self.queue().is_some();
        match self.stage {
            Stage::New => Some(Stage::Registered),
            Stage::Registered if !self.is_registered() => Some(Stage::Gone),
            Stage::Registered if should_run => Some(Stage::Started),
            Stage::Started if !should_run => Some(Stage::Registered),
            _ => None,
        }
    }

    pub fn enter(&mut self, stage: Stage, stop_reason: Reason) -> Delivery {
        self.lull = Lull::NotBegun;
        match (std::mem::replace(&mut self.stage, stage), stage) {
            (Stage::New, _) => self.delivery(ConsumerState::Normal, Call::Register),
            (Stage::Started, _) => self.delivery(ConsumerState::Stopped, Call::Stop(stop_reason)),
            (_, Stage::Started) => self.delivery(ConsumerState::Normal, Call::Start),
            _ => self.delivery(ConsumerState::Normal, Call::Deregister),
        }
    }

    /// The first of the connection's `events` that it has not been told.
    pub fn next_event(&mut self, events: &[Reason]) -> Option<Delivery> {
        let &event = events.get(self.events_told)?;
        self.events_told += 1;
        let state = if is_final(event) {
            ConsumerState::Stopped
        } else if self.get.options.has(GetOptions::FAIL_IF_QUIESCING) {
            self.activity = Activity::Suspended;
            ConsumerState::Suspended
        } else {
            ConsumerState::Normal
        };
        Some(self.delivery(state, Call::Event(event)))
    }

    pub fn tell_of_outage(&self, event: Reason, reconnecting: Option<Reconnecting>) -> Delivery {
        Delivery { reconnecting, ..self.delivery(ConsumerState::Normal, Call::Event(event)) }
    }

    /// For a consumer whose signal is armed: when it is to be told that nothing has come.
    pub fn end_of_lull(&mut self, now: Instant) -> Option<Instant> {
        if let Lull::NotBegun = self.lull {
            let end = self.patience.and_then(|patience| now.checked_add(patience));
            self.lull = end.map_or(Lull::Untimed, Lull::ToldAt);
        }
        if let Lull::ToldAt(end) = self.lull { Some(end) } else { None }
    }

    pub fn tell_of_lull(&mut self) -> Delivery {
        // With no patience at all, telling again would be a busy loop.
        let is_repeated = self.patience != Some(Duration::ZERO);
        self.lull = if is_repeated { Lull::NotBegun } else { Lull::Untimed };
        self.delivery(ConsumerState::Normal, Call::Event(Reason::NO_MSG_AVAILABLE))
    }

    /// The get to make now.
    pub fn request(&self) -> Get {
        let options = self.get.options;
        if options.has(GetOptions::BROWSE_FIRST) {
            self.get.without(GetOptions::BROWSE_NEXT)
        } else {
            self.get
        }
    }

    /// What the result of [`Self::request`] calls for.
    pub fn conclude(&mut self, result: Result<Message, Error>, now: Instant) -> Option<Delivery> {
        let before = std::mem::replace(&mut self.activity, Activity::Active);
        let error = match result {
            Ok(message) => return Some(self.deliver(message)),
            Err(error) => error,
        };
        let reason = error.reason();
        let state = match reason {
            Reason::SIGNAL_REQUEST_ACCEPTED => return None,
            // It stands for one lost message, and the next get goes past that.
            Reason::FILE_SYSTEM_ERROR => {
                return Some(self.delivery(ConsumerState::Normal, Call::Event(reason)));
            }
            Reason::GET_INHIBITED | Reason::RESOURCE_PROBLEM | Reason::STORAGE_NOT_AVAILABLE => {
                self.activity = Activity::HeldUp(reason, now + RETRY_PAUSE);
                let is_news = !matches!(before, Activity::HeldUp(known, _) if known == reason);
                let state = ConsumerState::SuspendedTemporarily;
                return is_news.then(|| self.delivery(state, Call::Event(reason)));
            }
            Reason::TRUNCATED_MSG_FAILED
            | Reason::BACKED_OUT
            | Reason::SIGNAL_OUTSTANDING
            | Reason::SYNCPOINT_LIMIT_REACHED => ConsumerState::SuspendedForAction,
            _ => ConsumerState::Suspended,
        };
        (self.activity, self.lull) = (Activity::Suspended, Lull::NotBegun);
        let call = match error.truncated() {
            Some(start) => Call::NotRemoved(Message { warning: Some(reason), ..start.clone() }),
            None => Call::Event(reason),
        };
        Some(self.delivery(state, call))
    }

    fn deliver(&mut self, message: Message) -> Delivery {
        self.lull = Lull::NotBegun;
        let options = self.get.options;
        if options.has(GetOptions::BROWSE_NEXT) {
            self.get = self.get.without(GetOptions::BROWSE_FIRST);
        }
        let call = if options.is_browse() { Call::NotRemoved } else { Call::Removed };
        self.delivery(ConsumerState::Normal, call(message))
    }

    fn delivery(&self, state: ConsumerState, call: Call) -> Delivery {
        Delivery {
            function: self.function.clone(),
            queue: self.queue(),
            state,
            call,
            reconnecting: None,
        }
    }
}
