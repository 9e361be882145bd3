//! Carrying out the schedule's steps, on the library's thread or on a caller's.
//!
//! No get waits, and no lock is held across a callback or a sleep. So a stop or a suspension waits
//! for one callback at most, and a takeover is only a slow get.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Instant;

use super::control::{Control, Request, Runner, State, Thread, Turn};
use super::registration::Delivery;
use super::schedule::Step;
use super::{Call, Context};
use crate::shared::Shared;
use crate::signals::Listener;
use crate::{Connection, Error, Reason, SharedConnection};

/// What a C program's own threads have, and so what its callbacks may count on.
const STACK_BYTES: usize = 8 << 20;

pub type Locked<'a> = MutexGuard<'a, Control>;

/// There is nothing to do until the listener wakes, or this time comes.
struct Sleep(Listener, Option<Instant>);

impl Sleep {
    fn take(self) {
        self.0.sleep(self.1);
    }
}

impl SharedConnection {
    /// Returns once the control calls that are due are made, and a stop or suspension is complete.
    /// In a callback it returns at once, since they follow when the callback does.
    pub(crate) fn settle<'a>(&'a self, mut control: Locked<'a>) -> Locked<'a> {
        while !control.is_in_callback() && !matches!(control.state, State::Started(_)) {
            let is_ours = control.state.runner().is_none_or(|it| it == Runner::this_thread());
            if control.turn.is_some() {
                control = self.await_change(control);
            } else if !control.owes_control_call() && !control.state.is_winding_down() {
                break;
            } else if is_ours {
                control = self.step(control).0;
            } else {
                control.wake();
                control = self.await_change(control);
            }
        }
        // The library's thread may have an event to tell, or a new consumer to serve.
        control.wake();
        control
    }

    /// Runs the callbacks on this thread for as long as it is their runner.
    pub(super) fn lend_thread<'a>(
        &'a self,
        mut control: Locked<'a>,
    ) -> Result<Option<Reason>, Error> {
        let mut outcome = Ok(Some(Reason::CONNECTION_SUSPENDED));
        while control.state.runner() == Some(Runner::this_thread()) {
            if control.turn.is_some() {
                control = self.await_change(control);
                continue;
            }
            if let State::Stopping(_, reason) = control.state {
                outcome = if reason == Reason::NONE { Ok(None) } else { Err(reason.into()) };
            }
            let sleep;
            (control, sleep) = self.step(control);
            if let Some(sleep) = sleep {
                drop(control);
                sleep.take();
                control = self.control();
            }
        }
        control.wake();
        outcome
    }

    pub(super) fn ensure_library_thread(&self, control: &mut Control) -> Result<(), Error> {
        if control.library_thread.is_none() {
            let shared = Arc::downgrade(&self.0);
            let builder =
                thread::Builder::new().name("mq-callbacks".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn(move || run_library_thread(&shared));
            control.library_thread =
                Some(thread.map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?);
        }
        Ok(())
    }

    /// The caller has seen that it is the runner, and that no callback is in progress.
    fn step<'a>(&'a self, mut control: Locked<'a>) -> (Locked<'a>, Option<Sleep>) {
        let listener = control.listener.clone().expect("a registration came first");
        let mut news = listener.collect();
        let step = control.next_step(&mut news, Instant::now());
        if let Step::Sleep(_) = step {
            // Under both locks, so whatever is new after this comes with a new wake-up.
            listener.forget_wake_up();
        }
        drop(news);
        match step {
            Step::Sleep(until) => return (control, Some(Sleep(listener, until))),
            Step::Announce => self.announce_change(),
            Step::Call(delivery) => control = self.deliver(control, delivery),
            Step::Withdraw(queue) => {
                drop(control);
                self.use_connection(|connection| connection.withdraw_consumer(queue));
                control = self.control();
            }
            Step::Get(queue, get) => {
                drop(control);
                let result = self.use_connection(|connection| connection.consume(queue, &get));
                control = self.control();
                // A message has left its queue, so it is delivered even if a stop has been asked for.
                let delivery = control.conclude(queue, result, &mut listener.news());
                if let Some(delivery) = delivery {
                    control = self.deliver(control, delivery);
                }
            }
        }
        (control, None)
    }

    fn deliver<'a>(&'a self, mut control: Locked<'a>, delivery: Delivery) -> Locked<'a> {
        control.turn = Some(Turn { thread: Thread::current(), request: None });
        drop(control);
        let Delivery { function, queue, state, call, reconnecting } = delivery;
        let has_message = matches!(call, Call::Removed(_) | Call::NotRemoved(_));
        let context = Context { connection: self, queue, state, reconnecting };
        let ending = panic::catch_unwind(AssertUnwindSafe(move || {
            function.0.lock().unwrap_or_else(PoisonError::into_inner)(&context, call);
        }));
        if ending.is_err() && has_message {
            // Or a disconnect would commit the get. If this fails, the unit is lost anyway.
            let _ = self.use_connection(Connection::backout);
        }
        let mut control = self.control();
        let request = control.turn.take().and_then(|turn| turn.request);
        let failure = ending.err().map(|_| Request::Stop(Reason::CALLBACK_ROUTINE_ERROR));
        if let Some(request) = failure.or(request) {
            control.state = control.state.after(request);
        }
        self.announce_change();
        control
    }

    fn use_connection<T>(&self, verb: impl FnOnce(&mut Connection) -> T) -> T {
        verb(self.connection().as_mut().expect("a disconnect stops the consumers first"))
    }
}

/// It sleeps without a hold on the connection, so that dropping the last clone still ends that.
fn run_library_thread(shared: &Weak<Shared>) {
    while let Some(connection) = shared.upgrade().map(SharedConnection) {
        let control = connection.control();
        let runners = [Runner::Library, Runner::this_thread()];
        let is_ours = control.state.runner().is_none_or(|runner| runners.contains(&runner));
        let sleep = if control.state == State::Disconnected {
            return;
        } else if is_ours && control.turn.is_none() && !control.is_claimed {
            connection.step(control).1
        } else {
            drop(connection.await_change(control));
            None
        };
        drop(connection);
        if let Some(sleep) = sleep {
            sleep.take();
        }
    }
}
