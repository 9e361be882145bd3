//! Dialling several places so that a silent one holds up none of the others, as in RFC 8305.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use protocol::link::GRACE;

use crate::spawn_without_signals;

/// The head start of each place in a list whose order is a preference.
pub const PREFERENCE: Duration = Duration::from_millis(400);

/// How long to wait before dialling again, this far into an outage. Most are over within moments,
/// and a long one must not have every client hammering at the door.
pub fn redial_pause(outage: Duration) -> Duration {
    Duration::from_millis(match outage {
        _ if outage < Duration::from_secs(2) => 10,
        _ if outage < GRACE => 50,
        _ => 1000,
    })
}

/// Yields each dial's result as it comes, and ends once every place has given one.
///
/// A place is dialled when the one before it has had its head start, or when the caller has no use
/// for a result and asks for the next. Dials that lose run to their own end, and are then dropped.
pub struct Race<Place, Dialled> {
    dial: Arc<dyn Fn(&Place) -> Dialled + Send + Sync>,
    head_start: Duration,
    outage_began: Instant,
    untried: VecDeque<Place>,
    next_due: Instant,
    is_alone: bool,
    /// How many places have been dialled, and have yet to give their first result.
    silent: usize,
    repeats: VecDeque<(Instant, Place)>,
    finish: Sender<(Place, Dialled, Try)>,
    finished: Receiver<(Place, Dialled, Try)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Try {
    First,
    Repeat,
}

impl<Place: Clone + Send + 'static, Dialled: Send + 'static> Race<Place, Dialled> {
    /// `dial` must have a time limit of its own.
    pub fn new(
        places: impl IntoIterator<Item = Place>,
        head_start: Duration,
        outage_began: Instant,
        dial: impl Fn(&Place) -> Dialled + Send + Sync + 'static,
    ) -> Self {
        let (finish, finished) = mpsc::channel();
        let untried = VecDeque::from_iter(places);
        Self {
            dial: Arc::new(dial),
            head_start,
            outage_began,
            is_alone: untried.len() == 1,
            untried,
            next_due: Instant::now(),
            silent: 0,
            repeats: VecDeque::new(),
            finish,
            finished,
        }
    }

    /// Dials a place again after a pause, if another is still silent then.
    pub fn again(&mut self, place: Place) {
        let pause = redial_pause(self.outage_began.elapsed());
        self.repeats.push_back((Instant::now() + pause, place));
    }

    fn start(&self, place: Place, which: Try) {
        let (dial, finish) = (Arc::clone(&self.dial), self.finish.clone());
        let run = move |place: Place| {
            let dialled = dial(&place);
            // It fails if the race is over.
            let _ = finish.send((place, dialled, which));
        };

        let apart = (run.clone(), place.clone());
        if self.is_alone || spawn_without_signals("pairmq-dial", move || apart.0(apart.1)).is_err()
        {
            run(place);
        }
    }
}

impl<Place: Clone + Send + 'static, Dialled: Send + 'static> Iterator for Race<Place, Dialled> {
    type Item = (Place, Dialled);

    fn next(&mut self) -> Option<Self::Item> {
        while self.silent > 0 || !self.untried.is_empty() {
            let now = Instant::now();
            if let Some(place) = self.untried.pop_front_if(|_| self.next_due <= now) {
                self.start(place, Try::First);
                (self.silent, self.next_due) = (self.silent + 1, now + self.head_start);
            }
            while let Some((_, place)) = self.repeats.pop_front_if(|(due, _)| *due <= now) {
                self.start(place, Try::Repeat);
            }
            let dues =
                [self.untried.front().map(|_| self.next_due), self.repeats.front().map(|it| it.0)];
            let wait = dues.into_iter().flatten().min().map_or(Duration::MAX, |due| due - now);
            if let Ok((place, dialled, which)) = self.finished.recv_timeout(wait) {
                if which == Try::First {
                    (self.silent, self.next_due) = (self.silent - 1, now);
                }
                return Some((place, dialled));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    #[test]
    fn places_that_answer_are_dialled_in_order_and_only_as_needed() {
        let dials = Arc::new(AtomicU32::new(0));
        let count = Arc::clone(&dials);
        let dial = move |_: &char| count.fetch_add(1, Relaxed);
        let mut race = Race::new(['a', 'b', 'c'], FOR_EVER, Instant::now(), dial);
        assert_eq!((race.next(), dials.load(Relaxed)), (Some(('a', 0)), 1));
        assert_eq!(Vec::from_iter(race), [('b', 1), ('c', 2)]);
    }

    #[test]
    fn another_place_is_dialled_again_for_as_long_as_one_is_silent() {
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let dial = move |place: &&str| {
            if *place == "silent" {
                released.lock().unwrap().recv().unwrap();
            }
        };
        let head_start = Duration::from_millis(1);
        let mut race = Race::new(["silent", "refusing"], head_start, Instant::now(), dial);
        for _ in 0..3 {
            assert_eq!(race.next(), Some(("refusing", ())));
            race.again("refusing");
        }
        release.send(()).unwrap();
        while race.next().unwrap().0 != "silent" {}
        race.again("silent");
        assert_eq!(race.next(), None);
    }

    #[test]
    fn pauses_are_short_at_first_and_long_later() {
        let pause = |ms| redial_pause(Duration::from_millis(ms)).as_millis();
        assert_eq!([0, 1999, 2000, 4999, 5000].map(pause), [10, 10, 50, 50, 1000]);
    }
}
