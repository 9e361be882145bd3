//! MQCB and MQCTL.

use super::control::{Request, Runner, State};
use super::dispatcher::Locked;
use super::registration::{Activity, Registration, is_final};
use super::{Call, Callback, Consumer, Context, Function};
use crate::{Blocking, ConnectionGuard, Error, GetOptions, OpenOptions, Reason, SharedConnection};

/// MQCB. The control calls that these bring are made when the guard is dropped or, inside a
/// callback, when that returns. Closing a queue deregisters its consumer in the same way.
impl ConnectionGuard<'_> {
    /// Registers a consumer. It replaces the queue's last one without any control call, and if it
    /// is refused, the last one is deregistered.
    pub fn register(&mut self, consumer: Consumer) -> Result<(), Error> {
        let has_signal = consumer.get.options.has(GetOptions::SET_SIGNAL);
        let consumer = Registration::consumer(consumer);
        let callback = consumer.callback;
        let checked = if has_signal { Err(Reason::OPTIONS_ERROR) } else { self.check(&consumer) };
        if let Err(reason) = checked {
            let _ = self.deregister(callback);
            return Err(reason.into());
        }
        if let Some(queue) = consumer.queue() {
            // The last one's signal may be for other messages.
            self.withdraw_consumer(queue);
        }
        self.listening()?.add(consumer);
        Ok(())
    }

    /// Registers the event handler, or replaces it. It hears of the end of the queue manager or
    /// the connection even while the connection is stopped, on a thread of the library's.
    pub fn register_event_handler(
        &mut self,
        function: impl FnMut(&Context<'_>, Call) + Send + 'static,
    ) -> Result<(), Error> {
        let shared = self.shared();
        let mut control = self.listening()?;
        shared.ensure_library_thread(&mut control)?;
        control.add(Registration::event_handler(Function::new(function)));
        control.wake();
        Ok(())
    }

    /// Fails with 2448 if there is no such callback.
    pub fn deregister(&mut self, callback: Callback) -> Result<(), Error> {
        self.set_activity(callback, Activity::Deregistered)
    }

    /// A suspended consumer is given no messages. A suspended event handler loses its events.
    pub fn suspend_callback(&mut self, callback: Callback) -> Result<(), Error> {
        self.set_activity(callback, Activity::Suspended)
    }

    /// Ends a callback's suspension, whatever its cause.
    pub fn resume_callback(&mut self, callback: Callback) -> Result<(), Error> {
        let events = self.events()?.len();
        if let Ok(handler) = self.shared().control().find(callback)
            && (callback, handler.activity) == (Callback::EventHandler, Activity::Suspended)
        {
            handler.events_told = events;
        }
        self.set_activity(callback, Activity::Active)
    }

    /// Fails with 2161, 2162 or 2009 if word has come that the queue manager is ending or gone.
    pub fn fail_if_quiescing(&mut self) -> Result<(), Error> {
        self.events()?.last().map_or(Ok(()), |&event| Err(event.into()))
    }

    fn check(&self, consumer: &Registration) -> Result<(), Reason> {
        let opened = consumer.queue().and_then(|queue| self.open_options(queue));
        let (opened, options) = (opened.ok_or(Reason::HOBJ_ERROR)?, consumer.request().options);
        (options | GetOptions::SET_SIGNAL).check()?;
        if options.is_browse() && !opened.has(OpenOptions::BROWSE) {
            Err(Reason::NOT_OPEN_FOR_BROWSE)
        } else if !options.is_browse() && !opened.is_input() {
            Err(Reason::NOT_OPEN_FOR_INPUT)
        } else {
            Ok(())
        }
    }

    fn set_activity(&mut self, callback: Callback, activity: Activity) -> Result<(), Error> {
        if let Callback::Consumer(queue) = callback {
            self.open_options(queue).ok_or(Reason::HOBJ_ERROR)?;
        }
        let mut control = self.shared().control();
        control.find(callback)?.activity = activity;
        control.is_claimed = true;
        Ok(())
    }

    fn events(&mut self) -> Result<Vec<Reason>, Error> {
        Ok(self.listener()?.collect().events().to_vec())
    }

    fn listening(&mut self) -> Result<Locked<'_>, Error> {
        let listener = self.listener()?;
        let mut control = self.shared().control();
        control.listener = Some(listener);
        Ok(control)
    }
}

/// MQCTL. Like [`lock`](Self::lock), these must not be called by a thread that holds a guard.
impl SharedConnection {
    /// Starts the consumers on a thread of the library's, and returns after their start calls.
    /// Other threads may then only stop, suspend or disconnect: anything else fails with 2500.
    ///
    /// Fails with 2446 if there is no consumer, 2534 if the connection is suspended, and 2528 if a
    /// start call stops it. Inside a callback, it only cancels that callback's [`Self::stop`].
    pub fn start(&self) -> Result<(), Error> {
        if let Some(turn) = self.control().own_turn() {
            turn.request.take_if(|request| matches!(request, Request::Stop(_)));
            return Ok(());
        }
        self.start_on(Runner::Library).map(drop)
    }

    /// Runs the consumers on this thread until the connection is stopped, or suspended, which
    /// gives the warning 2521. When no consumer is left active, it stops and fails with 2446.
    ///
    /// Fails with 2534 unless the connection is stopped, and with 2012 inside a callback.
    pub fn start_and_wait(&self) -> Result<Option<Reason>, Error> {
        if self.control().is_in_callback() {
            return Err(Reason::ENVIRONMENT_ERROR.into());
        }
        match self.start_on(Runner::this_thread()) {
            Ok(control) => self.lend_thread(control),
            Err(error) if error.reason() == Reason::HCONN_ASYNC_ACTIVE => {
                Err(Reason::OPERATION_NOT_ALLOWED.into())
            }
            Err(error) => Err(error),
        }
    }

    /// Waits for the callback in progress and the stop calls. The consumers stay registered.
    /// Inside a callback, it takes effect when that returns.
    pub fn stop(&self) -> Result<(), Error> {
        let mut control = self.control();
        if control.state == State::Disconnected {
            return Err(Reason::HCONN_ERROR.into());
        }
        let request = Request::Stop(Reason::NONE);
        match control.own_turn() {
            Some(turn) => turn.request = Some(request),
            None => control.state = control.state.after(request),
        }
        drop(self.settle(control));
        Ok(())
    }

    /// Waits for the callback in progress, and lets every thread use the connection again. Inside
    /// a callback, it takes effect when that returns. Fails with 2534 if the connection is stopped.
    pub fn suspend(&self) -> Result<(), Error> {
        let mut control = self.control();
        match control.state {
            State::Disconnected => return Err(Reason::HCONN_ERROR.into()),
            state if !state.is_started() => return Err(Reason::OPERATION_NOT_ALLOWED.into()),
            _ => {}
        }
        match control.own_turn() {
            Some(turn) => turn.request = turn.request.or(Some(Request::Suspend)),
            None => control.state = control.state.after(Request::Suspend),
        }
        drop(self.settle(control));
        Ok(())
    }

    /// Ends a suspension. If the connection was started by [`Self::start_and_wait`], this waits
    /// and returns in the same way. Fails with 2534 if the connection is stopped.
    ///
    /// Inside a callback, it only cancels that callback's [`Self::suspend`].
    pub fn resume(&self) -> Result<Option<Reason>, Error> {
        let guard = self.lock(Blocking::Wait)?;
        let mut control = self.control();
        let runner = match (control.state, control.own_turn()) {
            (State::Suspended(runner), None) => runner.successor(),
            (state, Some(turn)) if state.is_started() => {
                turn.request.take_if(|request| *request == Request::Suspend);
                return Ok(None);
            }
            _ => return Err(Reason::OPERATION_NOT_ALLOWED.into()),
        };
        control.state = State::Started(runner);
        guard.release();
        control.wake();
        if runner == Runner::Library { Ok(None) } else { self.lend_thread(control) }
    }

    /// Stops the consumers, deregisters every callback, and does
    /// [`Connection::disconnect`](crate::Connection::disconnect) for every clone.
    /// Inside a callback it fails with 2219, and does nothing.
    pub fn disconnect(&self) -> Result<(), Error> {
        if self.control().is_in_callback() {
            return Err(Reason::CALL_IN_PROGRESS.into());
        }
        // Another thread, or a last call, may start or register again.
        let (connection, thread) = loop {
            self.stop()?;
            let mut connection = self.connection();
            let mut control = self.control();
            if control.state != State::Stopped || control.turn.is_some() {
                continue;
            }
            if control.registrations.is_empty() {
                control.state = State::Disconnected;
                control.wake();
                self.announce_change();
                break (connection.take(), control.library_thread.take());
            }
            (control.registrations.iter_mut().filter(|it| it.is_registered()))
                .for_each(|it| it.activity = Activity::Deregistered);
        };
        if let Some(thread) = thread {
            // It catches its callbacks' panics, and has nothing else to report.
            let _ = thread.join();
        }
        connection.ok_or(Reason::HCONN_ERROR)?.disconnect()
    }

    /// Whether the consumers are stopped, and neither started nor suspended.
    pub fn is_stopped(&self) -> bool {
        matches!(self.control().state, State::Stopped | State::Disconnected)
    }

    fn start_on(&self, runner: Runner) -> Result<Locked<'_>, Error> {
        let mut guard = self.lock(Blocking::Wait)?;
        let last_event = guard.events()?.into_iter().find(|&event| is_final(event));
        let mut control = self.control();
        if control.state != State::Stopped {
            return Err(Reason::OPERATION_NOT_ALLOWED.into());
        } else if let Some(event) = last_event {
            return Err(event.into());
        } else if !control.registrations.iter().any(|it| it.is_registered() && it.queue().is_some())
        {
            return Err(Reason::NO_CALLBACKS_ACTIVE.into());
        } else if runner == Runner::Library {
            self.ensure_library_thread(&mut control)?;
        }
        control.state = State::Starting(runner);
        guard.release();
        let mut control = self.settle(control);
        if control.state == State::Starting(runner) {
            control.state = State::Started(runner);
        } else if !control.state.is_started() {
            return Err(Reason::CONNECTION_STOPPED.into());
        }
        Ok(control)
    }
}
