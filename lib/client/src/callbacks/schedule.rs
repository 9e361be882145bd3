//! What the runner does next. It is all worked out from the state, so nothing is queued.

use std::time::Instant;

use super::Callback;
use super::control::{Control, Runner, State};
use super::registration::{Activity, Delivery, Registration, Stage, is_final};
use crate::signals::{News, Watch};
use crate::{Error, Get, Message, Queue, Reason};

#[expect(clippy::large_enum_variant, reason = "a step is carried out at once, and never stored")]
pub enum Step {
    Call(Delivery),
    Get(Queue, Get),
    /// Cancel this consumer's signal, so that another getter is told of the next message.
    Withdraw(Queue),
    /// The state has changed.
    Announce,
    Sleep(Option<Instant>),
}

impl Control {
    pub(super) fn next_step(&mut self, news: &mut News, now: Instant) -> Step {
        if let Some(event) = self.next_outage_event(news) {
            return Step::Call(event);
        }
        if let Some(queue) = self.needless_signal(news) {
            return Step::Withdraw(queue);
        }
        if let Some(call) = self.next_control_call().or_else(|| self.next_handler_event(news)) {
            return Step::Call(call);
        }
        self.state = match self.state {
            State::Suspending(runner) => State::Suspended(runner),
            State::Stopping(..) => State::Stopped,
            State::Started(runner) => {
                if let Some(event) = self.next_consumer_event(news) {
                    return Step::Call(event);
                }
                match self.reason_to_stop(runner, news) {
                    Some(reason) => State::Stopping(runner, reason),
                    // A get would only wait, and keep the events from the handler.
                    None if news.is_reconnecting() => return Step::Sleep(None),
                    None => return self.next_consumer(news, now),
                }
            }
            _ => return Step::Sleep(None),
        };
        Step::Announce
    }

    /// What the result of a [`Step::Get`] calls for.
    pub(super) fn conclude(
        &mut self,
        queue: Queue,
        result: Result<Message, Error>,
        news: &mut News,
    ) -> Option<Delivery> {
        let consumer = self.find(Callback::Consumer(queue)).ok()?;
        // A get may learn of an end before the lifeline does. Then it is told as the lifeline's is.
        if let Err(reason) = result.as_ref().map_err(Error::reason)
            && (is_final(reason) || reason == Reason::Q_MGR_QUIESCING)
        {
            news.add_event(reason);
            if consumer.events_told < news.events().len() {
                return None;
            }
        }
        consumer.conclude(result, Instant::now())
    }

    fn needless_signal(&self, news: &News) -> Option<Queue> {
        let is_started = matches!(self.state, State::Started(_));
        (self.registrations.iter())
            .filter(|it| !(is_started && it.is_consuming()))
            .find_map(|it| it.queue().filter(|&queue| news.watch(queue).is_some()))
    }

    fn next_control_call(&mut self) -> Option<Delivery> {
        let (index, stage) = (self.registrations.iter().enumerate())
            .find_map(|(index, it)| Some((index, it.next_stage(self.state.is_started())?)))?;
        let reason =
            if let State::Stopping(_, reason) = self.state { reason } else { Reason::NONE };
        let call = self.registrations[index].enter(stage, reason);
        if stage == Stage::Gone {
            self.registrations.remove(index);
        }
        Some(call)
    }

    /// Those that nobody is there to hear are dropped.
    fn next_outage_event(&mut self, news: &mut News) -> Option<Delivery> {
        let is_listening = |handler: &&mut Registration| {
            handler.activity == Activity::Active && handler.next_stage(false).is_none()
        };
        let handler = self.find(Callback::EventHandler).ok().filter(is_listening);
        while let Some((event, reconnecting)) = news.take_outage_event() {
            if let Some(handler) = &handler {
                return Some(handler.tell_of_outage(event, reconnecting));
            }
        }
        None
    }

    fn next_handler_event(&mut self, news: &News) -> Option<Delivery> {
        let handler = self.find(Callback::EventHandler).ok()?;
        if handler.activity == Activity::Active { handler.next_event(news.events()) } else { None }
    }

    /// Consumers hear nothing after the event that stops them.
    fn next_consumer_event(&mut self, news: &News) -> Option<Delivery> {
        let events = news.events().split_inclusive(|&event| is_final(event)).next()?;
        (self.registrations.iter_mut())
            .filter(|it| it.queue().is_some())
            .find_map(|it| it.next_event(events))
    }

    fn reason_to_stop(&self, runner: Runner, news: &News) -> Option<Reason> {
        let waits_in_vain =
            runner != Runner::Library && !self.registrations.iter().any(|it| it.is_consuming());
        let last_event = news.events().iter().copied().find(|&event| is_final(event));
        last_event.or(waits_in_vain.then_some(Reason::NO_CALLBACKS_ACTIVE))
    }

    /// Serves the consumer that has waited longest among those with something to do.
    fn next_consumer(&mut self, news: &News, now: Instant) -> Step {
        let mut earliest = None;
        for (index, consumer) in self.registrations.iter_mut().enumerate() {
            let Some(queue) = consumer.queue().filter(|_| consumer.is_consuming()) else {
                continue;
            };
            let is_armed = news.watch(queue) == Some(Watch::Armed);
            let due = match consumer.activity {
                _ if is_armed => consumer.end_of_lull(now),
                Activity::HeldUp(_, retry) => Some(retry),
                _ => Some(now),
            };
            if due.is_none_or(|due| due > now) {
                earliest = earliest.into_iter().chain(due).min();
                continue;
            }
            let step = if is_armed {
                Step::Call(consumer.tell_of_lull())
            } else {
                Step::Get(queue, consumer.request())
            };
            self.registrations[index..].rotate_left(1);
            return step;
        }
        Step::Sleep(earliest)
    }
}
