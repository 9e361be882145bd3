//! A queue manager, a shared connection, and callbacks that tell the test of each call.

use std::fmt::Debug;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use checker::{PATIENCE, Scratch};
use client::callbacks::{Call, Consumer, ConsumerState, Context};
use client::{
    Blocking, ConnectionGuard, Error, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions,
    Queue, SharedConnection,
};

pub struct Fixture {
    pub connection: SharedConnection,
    /// Q, open for input and browsing.
    pub queue: Queue,
    pub scratch: Scratch,
}

/// The calls that one callback has had, each as `describe` puts it.
pub struct Calls(Receiver<String>);

/// Keeps a callback from returning until the test lets it.
pub struct Gate(Receiver<()>);

impl Fixture {
    /// It has the queues Q and OTHER.
    pub fn new() -> Self {
        let executables = Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap();
        let scratch = Scratch::running(executables).unwrap();
        scratch.mqsc("DEFINE QLOCAL(Q)").unwrap();
        scratch.mqsc("DEFINE QLOCAL(OTHER)").unwrap();
        let mut connection = scratch.connect().unwrap();
        let queue = connection.open("Q", OpenOptions::INPUT_SHARED | OpenOptions::BROWSE).unwrap();
        Self { connection: SharedConnection::new(connection), queue, scratch }
    }

    pub fn lock(&self) -> ConnectionGuard<'_> {
        self.connection.lock(Blocking::Wait).unwrap()
    }

    pub fn open(&self, name: &str) -> Queue {
        self.lock().open(name, OpenOptions::INPUT_SHARED).unwrap()
    }

    /// Puts the messages through another connection.
    pub fn put(&self, queue: &str, texts: &[&str]) {
        let mut connection = self.scratch.connect().unwrap();
        for text in texts {
            let mut descriptor = MessageDescriptor::default();
            connection.put1(queue, &mut descriptor, PutOptions::NONE, text.as_bytes()).unwrap();
        }
        connection.disconnect().unwrap();
    }

    pub fn depth(&self, queue: &str) -> usize {
        let shown = self.scratch.mqsc(&format!("DISPLAY QLOCAL({queue}) CURDEPTH")).unwrap();
        let (_, rest) = shown.split_once("CURDEPTH(").unwrap();
        rest.split_once(')').unwrap().0.parse().unwrap()
    }

    /// Registers a consumer of Q that only reports.
    pub fn consume(&self, get: Get) -> Calls {
        self.consume_with(self.queue, get, |_, _| {})
    }

    /// Registers a consumer that reports each call and then does `action`.
    pub fn consume_with(
        &self,
        queue: Queue,
        get: Get,
        action: impl FnMut(&Context<'_>, &Call) + Send + 'static,
    ) -> Calls {
        let (function, calls) = reporting(action);
        self.lock().register(Consumer::new(queue, get, function)).unwrap();
        calls
    }

    pub fn handle_events(&self) -> Calls {
        let (function, calls) = reporting(|_, _| {});
        self.lock().register_event_handler(function).unwrap();
        calls.assert_made(&["register"]);
        calls
    }

    /// Starts a consumer of Q, and returns once its signal is armed.
    pub fn start_idle(&self, get: Get) -> Calls {
        let (function, calls) = reporting(|_, _| {});
        self.lock().register(Consumer::new(self.queue, get, function).tell_when_empty()).unwrap();
        self.connection.start().unwrap();
        calls.expect(&["register", "start", "event 2033"]);
        calls
    }

    /// Runs `action` on another thread, and fails if it does not return.
    pub fn spawn<T: Send + 'static>(
        &self,
        action: impl FnOnce(&SharedConnection) -> T + Send + 'static,
    ) -> impl FnOnce() -> T {
        let (connection, (sender, receiver)) = (self.connection.clone(), mpsc::channel());
        thread::spawn(move || sender.send(action(&connection)).is_ok());
        move || receiver.recv_timeout(PATIENCE).unwrap()
    }
}

pub fn any() -> Get {
    Get::new(GetOptions::NONE)
}

pub fn briefly() -> Get {
    any().wait(Duration::from_millis(10))
}

/// The reason for a failure.
#[track_caller]
pub fn refusal<T: Debug>(result: Result<T, Error>) -> i32 {
    result.unwrap_err().reason().0
}

pub fn inside<'a>(context: &Context<'a>) -> ConnectionGuard<'a> {
    context.connection.lock(Blocking::Fail).unwrap()
}

pub fn is_message(call: &Call, text: &str) -> bool {
    matches!(call, Call::Removed(message) if message.data == text.as_bytes())
}

pub fn reporting(
    mut action: impl FnMut(&Context<'_>, &Call) + Send + 'static,
) -> (impl FnMut(&Context<'_>, Call) + Send + 'static, Calls) {
    let (sender, receiver) = mpsc::channel();
    let function = move |context: &Context<'_>, call: Call| {
        let _ = sender.send(describe(context, &call));
        action(context, &call);
    };
    (function, Calls(receiver))
}

fn describe(context: &Context<'_>, call: &Call) -> String {
    let text = |message: &client::Message| {
        let warning = message.warning.map(|it| format!(" {} of {}", it.0, message.data_length));
        format!("{}{}", String::from_utf8_lossy(&message.data), warning.unwrap_or_default())
    };
    let call = match call {
        Call::Removed(message) => text(message),
        Call::NotRemoved(message) => format!("left {}", text(message)),
        Call::Event(reason) => format!("event {}", reason.0),
        Call::Stop(reason) => {
            assert_eq!(context.state, ConsumerState::Stopped);
            return format!("stop {}", reason.0);
        }
        other => format!("{other:?}").to_lowercase(),
    };
    match context.state {
        ConsumerState::Normal => call,
        state => format!("{call} {state:?}"),
    }
}

impl Calls {
    #[track_caller]
    pub fn next(&self) -> String {
        self.0.recv_timeout(PATIENCE).unwrap()
    }

    /// Waits for the next calls.
    #[track_caller]
    pub fn expect(&self, calls: &[&str]) {
        for call in calls {
            assert_eq!(self.next(), *call);
        }
    }

    /// These calls and no others have been made already.
    #[track_caller]
    pub fn assert_made(&self, calls: &[&str]) {
        assert_eq!(self.0.try_iter().collect::<Vec<_>>(), calls);
    }

    /// The next call that is not the end of a wait.
    #[track_caller]
    pub fn next_busy(&self) -> String {
        checker::wait_until("a call", || Some(self.next()).filter(|it| it != "event 2033")).unwrap()
    }
}

impl Gate {
    pub fn new() -> (Sender<()>, Self) {
        let (sender, receiver) = mpsc::channel();
        (sender, Self(receiver))
    }

    pub fn pass(&self) {
        self.0.recv_timeout(PATIENCE).unwrap();
    }
}
