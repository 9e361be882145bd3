//! The thread that commits one unit of work while the next is being made.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use crate::Error;

/// It settles the units in order, and none after a failure.
pub struct Clerk<Unit> {
    /// A failure that is sent here stops it too, and is passed on.
    pub inbox: Sender<Result<Unit, Error>>,
    answers: Receiver<Result<Unit, Error>>,
}

impl<Unit: Send> Clerk<Unit> {
    /// Does `work`, and then waits for its units. Their failure is told rather than the work's,
    /// which came later.
    pub fn run(
        mut settle: impl FnMut(&mut Unit) -> Result<(), Error> + Send,
        work: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let ((inbox, units), (answer, answers)) = (channel::<Result<Unit, Error>>(), channel());
        thread::scope(|scope| {
            scope.spawn(move || {
                let stopped = units.iter().try_for_each(|unit| {
                    let mut unit = unit?;
                    settle(&mut unit).map(|()| drop(answer.send(Ok(unit))))
                });
                let _ = stopped.map_err(|error| answer.send(Err(error)));
            });
            let clerk = Self { inbox, answers };
            let worked = work(&clerk);
            drop(clerk.inbox);
            clerk.answers.iter().try_for_each(|answer| answer.map(drop)).and(worked)
        })
    }

    /// Waits for the oldest unit to be settled.
    pub fn settled(&self) -> Result<Unit, Error> {
        self.answers.recv().expect("the clerk says why it stops")
    }
}
