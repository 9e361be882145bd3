//! The rules for gets: which message, how long a wait, and one 2208 for each lost message.

use mqi::{GetOptions, Reason};
use protocol::controller::{DESCRIPTOR_BYTES, Delivery, Reply};
use protocol::ids::ConnectionId;
use queues::Now;

use super::calls::Decided;
use super::contents::{Message, Presence, Rank, Status};
use super::durable::Effect;
use super::{Handle, Model, Progress};
use crate::Event;
use crate::requests::{Get, QUEUES, Queue, Request};
use crate::shared::Arenas;

/// What a get or a signal is looking for.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub get: Get,
    pub queue: Queue,
    pub deadline_us: Option<u64>,
    cursor: Option<Rank>,
}

impl Search {
    pub fn wants(&self, message: &Message) -> bool {
        let Get { options, msg_id, correl_id, .. } = self.get;
        if message.status != Status::Visible || message.put.queue != self.queue {
            return false;
        }
        if options.is_under_cursor() {
            return self.cursor == Some(message.rank);
        }
        (!options.has(GetOptions::BROWSE_NEXT) || Some(message.rank) > self.cursor)
            && (msg_id.is_none() || msg_id == message.msg_id)
            && (correl_id.is_none() || correl_id == message.put.correl_id)
    }

    pub fn is_overdue(&self, now_us: u64) -> bool {
        self.deadline_us.is_some_and(|deadline_us| deadline_us <= now_us)
    }
}

impl Model {
    fn handle(&mut self, id: ConnectionId, get: Get) -> &mut Handle {
        self.connection(id).handles.get_mut(&get.handle).expect("the workload uses open handles")
    }

    pub(super) fn begin_get(&mut self, id: ConnectionId, get: Get, reply: Option<&Reply>) {
        let would_wait = get.options.has(GetOptions::SET_SIGNAL) || get.wait_ms != Some(0);
        let is_refused = reply == Some(&Reply::Failed(Reason::SIGNAL_OUTSTANDING));
        assert_eq!(
            is_refused,
            would_wait && self.is_armed(id, get.handle),
            "2069 for {id}'s {get:?}"
        );
        if is_refused {
            return;
        }
        let deadline_us = get.wait_ms.map(|wait_ms| self.now_us + u64::from(wait_ms) * 1000);
        let handle = self.handle(id, get);
        handle.cursor.take_if(|_| get.options.has(GetOptions::BROWSE_FIRST));
        let Handle { queue, cursor } = *handle;
        self.call(id).search = Some(Search { get, queue, deadline_us, cursor });
    }

    pub(super) fn wanted(
        &self,
        search: Search,
        presence: Presence,
    ) -> impl Iterator<Item = &Message> {
        self.on(search.queue).filter(move |it| search.wants(it) && self.presence(it) == presence)
    }

    pub(super) fn get(&mut self, decided: Decided, get: Get, arenas: &Arenas) {
        let Decided { id, reply, .. } = decided;
        let Some(search) = self.call(id).search else { return };
        if self.attributes(search.queue).get_inhibited {
            return assert_eq!(*reply, Reply::Failed(Reason::GET_INHIBITED), "{id}'s {get:?}");
        }
        let first = self.wanted(search, Presence::Sure).min_by_key(|it| it.rank).cloned();
        let is_before_first =
            |it: &&Message| first.as_ref().is_none_or(|first| it.rank < first.rank);
        let doubtful = self.wanted(search, Presence::Doubtful).filter(is_before_first);
        let choices: Vec<_> = doubtful.chain(&first).cloned().collect();
        let ghost = self.wanted(search, Presence::Ghost).find(is_before_first);
        if let Some(is_lost) = ghost.map(|ghost| self.is_lost(ghost)) {
            self.reached.note(if is_lost { Event::LossSkipped } else { Event::ExpiredSkipped });
        }
        let (is_empty, options) = (first.is_none(), get.options);
        let has_waited = self.call(id).progress == Progress::Waiting;
        let signals = options.has(GetOptions::SET_SIGNAL);
        match *reply {
            Reply::Got(ref delivery) => {
                let tag = arenas.tag_at(delivery.body);
                let Some(message) = choices.iter().find(|it| it.put.tag == tag) else {
                    panic!("{id}'s {get:?} is given message {tag}, instead of {choices:?}")
                };
                self.deliver(decided, get, message, delivery);
                has_waited.then(|| self.reached.note(Event::WaitEndedByMessage));
            }
            Reply::Failed(Reason::FILE_SYSTEM_ERROR) => {
                let Some(lost) = first.filter(|first| self.is_lost(first)) else {
                    panic!("{id}'s {get:?} is told of a loss, instead of {choices:?}")
                };
                self.contents.remove(lost.put.tag);
                self.reached.note(Event::LossReported);
            }
            Reply::Failed(Reason::SYNCPOINT_LIMIT_REACHED)
                if self.is_unit_full(id) && choices.iter().any(|it| joins_unit(get, it)) => {}
            Reply::Failed(Reason::NO_MSG_UNDER_CURSOR) if is_empty && options.is_under_cursor() => {
            }
            Reply::Failed(Reason::SIGNAL_REQUEST_ACCEPTED) if is_empty && signals => {
                self.arm(decided, search);
            }
            Reply::Failed(Reason::NO_MSG_AVAILABLE)
                if is_empty && !signals && search.is_overdue(self.now_us) =>
            {
                has_waited.then(|| self.reached.note(Event::WaitEndedByDeadline));
            }
            _ => panic!("{id} is told {reply:?} of {search:?}, with the choice of {choices:?}"),
        }
    }

    fn deliver(&mut self, decided: Decided, get: Get, message: &Message, delivery: &Delivery) {
        let (id, put) = (decided.id, message.put);
        let warning = match get.options.has(GetOptions::ACCEPT_TRUNCATED_MSG) {
            _ if put.data_bytes <= get.buffer_bytes => Reason::NONE,
            true => Reason::TRUNCATED_MSG_ACCEPTED,
            false => Reason::TRUNCATED_MSG_FAILED,
        };
        let takings = self.takings.get(&put.tag).copied().unwrap_or_default();
        // Nobody waits for a backout count to be durable.
        let least_backouts = if message.is_restored { 0 } else { takings };
        let is_right = !self.is_lost(message)
            && delivery.warning == warning
            && delivery.body.bytes == DESCRIPTOR_BYTES + put.data_bytes
            && (delivery.msg_id, delivery.correl_id) == (message.msg_id, put.correl_id)
            && (delivery.priority, delivery.persistent) == (put.priority, put.persistent)
            && (delivery.expiry > 0) == put.expiry_tenths.is_some()
            && (least_backouts..=takings).contains(&delivery.backout_count);
        assert!(is_right, "{id} is given {delivery:?} for {message:?}, got {takings} times");
        self.call(id).delivered = Some(put);

        if warning == Reason::TRUNCATED_MSG_FAILED {
            return self.reached.note(Event::Truncation);
        }
        if get.options.is_browse() {
            self.handle(id, get).cursor = Some(message.rank);
            return self.reached.note(Event::Browse);
        }
        self.reached.note(Event::Get);
        if joins_unit(get, message) {
            assert!(!self.is_unit_full(id), "{id}'s unit of work is past its limit");
            self.takings.insert(put.tag, takings + 1);
            self.contents.find(put.tag).expect("it was chosen").status = Status::GotBy(id);
        } else {
            self.contents.remove(put.tag);
            if put.persistent {
                let taken = Effect::Set(put.tag, Status::Taken(id, decided.sync));
                self.durable.write(decided, [taken]);
            }
        }
    }

    /// A reply may change only if its body was lost before the client had it. The get then reports
    /// the loss, unless another has or none should, and in that case starts again.
    pub(super) fn take_back_reply(&mut self, id: ConnectionId, new: Option<&Reply>) {
        let call = self.call(id);
        let (Request::Get(get), Some(Reply::Got(old)), Some(put), Progress::Answered) =
            (call.request, call.reply.clone(), call.delivered, call.progress)
        else {
            panic!("{id}'s reply has become {new:?}, after {call:?}")
        };
        let is_lost =
            !put.persistent && old.body.arena.generation < self.cache_generation(put.queue);
        assert!(is_lost, "{id}'s reply has become {new:?}, though {put:?} is not lost");
        let has_removed = !get.options.is_browse() && old.warning != Reason::TRUNCATED_MSG_FAILED;
        let now_us = self.now_us;
        let left = self.contents.find(put.tag).filter(|it| it.status == Status::Visible);
        let has_expired =
            left.as_ref().is_some_and(|it| it.expires_us.is_some_and(|at| at <= now_us));
        let is_own_loss = has_removed || left.is_some();
        if is_own_loss {
            self.contents.remove(put.tag);
        }
        let reports = is_own_loss && !QUEUES[put.queue].1.ignore_loss;
        let is_right = match new {
            Some(new) => reports && *new == Reply::Failed(Reason::FILE_SYSTEM_ERROR),
            None => !reports || has_expired,
        };
        assert!(is_right, "{id}'s reply has become {new:?}: not one 2208 for {put:?}");
        let call = self.call(id);
        (call.reply, call.delivered) = (new.cloned(), None);
        if new.is_none() {
            (call.progress, call.search) = (Progress::Asked, None);
        }
        self.reached.note(Event::LossAfterReply);
    }

    pub fn waits_without_limit(&self, id: ConnectionId) -> bool {
        self.waiters().any(|(waiter, search)| waiter == id && search.deadline_us.is_none())
    }

    fn waiters(&self) -> impl Iterator<Item = (ConnectionId, Search)> {
        let waiting = self.open_calls().filter(|(_, call)| call.progress == Progress::Waiting);
        waiting.filter_map(|(id, call)| Some((id, call.search?)))
    }

    /// For when the controller has nothing urgent left to do.
    pub fn check_nobody_hangs(&mut self, now: Now) {
        self.now_us = now.steady_us;
        if self.is_releasing() {
            return;
        }
        for (id, search) in self.waiters() {
            let wanted = self.wanted(search, Presence::Sure).next();
            let is_over =
                search.is_overdue(self.now_us) || self.attributes(search.queue).get_inhibited;
            assert!(wanted.is_none() && !is_over, "{id} hangs in {search:?}, beside {wanted:?}");
        }
        self.check_no_signal_hangs();
    }
}

fn joins_unit(get: Get, message: &Message) -> bool {
    get.options.has(GetOptions::SYNCPOINT)
        || (get.options.has(GetOptions::SYNCPOINT_IF_PERSISTENT) && message.put.persistent)
}
