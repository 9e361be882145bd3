//! The thread that sees a local connection's posted requests through while the application makes no call.
//!
//! Only a call notices that an agent has died. Without this, an asynchronous put that the agent
//! had not yet read would wait for the application's next call, which may never come.

use std::sync::{Mutex, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::conversation::Conversation;
use crate::{Error, Reason};

const LOOK_EVERY: Duration = Duration::from_millis(5);

pub struct Keeper(Thread);

impl Keeper {
    pub fn start(conversation: Weak<Mutex<Conversation>>) -> Result<Self, Error> {
        spawn_without_signals("pairmq-keeper", move || keep(&conversation)).map(Self)
    }

    pub fn alert(&self) {
        self.0.unpark();
    }
}

/// The conversation is dropped first, so the thread wakes to find it gone.
impl Drop for Keeper {
    fn drop(&mut self) {
        self.alert();
    }
}

fn keep(conversation: &Weak<Mutex<Conversation>>) {
    let mut last_seen = None;
    loop {
        thread::sleep(LOOK_EVERY);
        let Some(shared) = conversation.upgrade() else { return };
        // A session that is locked is in a call, which does this work.
        let oldest = shared.try_lock().ok().map(|mut conversation| {
            if conversation.session.oldest_posted() == last_seen {
                // A failure ends the session, so the next call reports it.
                let _ = conversation.flush();
            }
            conversation.session.oldest_posted()
        });
        drop(shared);
        last_seen = oldest.flatten();
        if oldest == Some(None) {
            thread::park();
        }
    }
}

pub fn spawn_without_signals(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> Result<Thread, Error> {
    net::spawn_without_signals(name, work)
        .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))
}
