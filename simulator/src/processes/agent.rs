//! A model of an agent: it passes calls on, moves bodies, and sends again after a takeover.

use mqi::Reason;
use protocol::controller::{Again, Attachment, Call, FromController, Grant, Reply, ToController};
use protocol::ids::{ArenaId, LinkId, ProcessId, SyncId};

use super::leases::{Leases, Placing};
use super::link::{Link, ToAgent, ToClient};
use crate::requests::{self, Request};
use crate::shared::Shared;

pub struct Agent {
    pub id: ProcessId,
    epoch: u64,
    leases: Leases,
    links: Vec<Served>,
}

enum Stage {
    Idle,
    Attaching(ToController),
    Calling(Request, Call),
    Over,
}

/// Why an attach or a call is not with the controller.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    ForLease(ArenaId),
    ForAMoment,
}

struct Served {
    agent: ProcessId,
    id: LinkId,
    link: Link,
    stage: Stage,
    held: Option<Held>,
    sync: SyncId,
    /// Where the last put went. The controller corrects a wrong guess.
    hint: Option<ArenaId>,
    /// The controller has named the arena for the put in hand.
    is_arena_certain: bool,
}

impl Agent {
    pub fn start(port: u16, shared: &mut Shared) -> Self {
        let id = shared.launch(port);
        Self { id, epoch: shared.board.epoch, leases: Leases::new(id), links: Vec::new() }
    }

    pub fn accept(&mut self, id: LinkId, link: Link) {
        let (stage, sync) = (Stage::Idle, SyncId::default());
        self.links.push(Served {
            agent: self.id,
            id,
            link,
            stage,
            held: None,
            sync,
            hint: None,
            is_arena_certain: false,
        });
    }

    pub fn step(&mut self, shared: &mut Shared) {
        if std::mem::replace(&mut self.epoch, shared.board.epoch) != self.epoch {
            self.leases.ask_again(shared);
            self.links.iter().for_each(|link| link.resend(shared));
        }
        while !shared.one_in(8)
            && let Some(message) = shared.board.receive(self.id)
        {
            self.hear(message, shared);
        }
        for link in &mut self.links {
            if link.held == Some(Held::ForAMoment) && shared.one_in(4) {
                link.send(&mut self.leases, shared);
            }
            if link.link.is_cut() && shared.one_in(4) {
                link.stage = Stage::Over;
            }
            link.read(&mut self.leases, shared);
        }
        for link in self.links.extract_if(.., |link| matches!(link.stage, Stage::Over)) {
            shared.board.send(self.id, ToController::Detach { link: link.id });
        }
        self.leases.give_back(!self.links.is_empty(), shared);
    }

    fn hear(&mut self, message: FromController, shared: &mut Shared) {
        let (links, leases) = (self.links.iter_mut(), &mut self.leases);
        match message {
            FromController::Reply { link, sync, reply } => links
                .filter(|it| (it.id, it.sync) == (link, sync))
                .for_each(|it| it.replied(&reply, shared)),
            FromController::Again { link, sync, when } => links
                .filter(|it| (it.id, it.sync) == (link, sync))
                .for_each(|it| it.again(when, leases, shared)),
            FromController::Attached { link, result } => {
                links.filter(|it| it.id == link).for_each(|it| it.attached(&result));
            }
            FromController::Leased { request, result } => {
                if let Some(arena) = leases.answered(request, result, shared) {
                    links
                        .filter(|it| it.held == Some(Held::ForLease(arena)))
                        .for_each(|it| it.lease_answered(result, leases, shared));
                }
            }
            other => panic!("an agent was told {other:?}"),
        }
    }
}

impl Served {
    fn read(&mut self, leases: &mut Leases, shared: &mut Shared) {
        let Stage::Idle = self.stage else { return };
        let Some(frame) = self.link.to_agent.borrow_mut().pop_front() else { return };
        let link = self.id;
        (self.sync, self.stage) = match frame {
            ToAgent::Acknowledge(sync) => {
                return shared.board.send(self.agent, ToController::Acknowledge { link, sync });
            }
            ToAgent::Attach { may_create, unanswered } => {
                (unanswered, Stage::Attaching(requests::attach(link, may_create, unanswered)))
            }
            ToAgent::Request(sync, request) => (sync, Stage::Calling(request, request.call(None))),
        };
        self.send(leases, shared);
    }

    fn send(&mut self, leases: &mut Leases, shared: &mut Shared) {
        self.held = None;
        if let Stage::Calling(Request::Put(put), Call::Put(call)) = &mut self.stage {
            call.place = None;
            let hint = self.hint.filter(|_| call.refusal.is_none());
            match hint.map(|arena| (arena, leases.place(arena, &put.body(), shared))) {
                None => {}
                Some((_, Placing::Placed(place))) => call.place = Some(place),
                Some((arena, Placing::Asked)) => self.held = Some(Held::ForLease(arena)),
                Some((_, Placing::NoArena)) => {
                    (self.hint, self.held) = (None, Some(Held::ForAMoment))
                }
            }
        }
        self.resend(shared);
    }

    fn resend(&self, shared: &mut Shared) {
        let message = match &self.stage {
            Stage::Attaching(attach) => attach.clone(),
            Stage::Calling(_, call) => {
                ToController::Call { link: self.id, sync: self.sync, call: call.clone() }
            }
            Stage::Idle | Stage::Over => return,
        };
        if self.held.is_none() {
            shared.board.send(self.agent, message);
        }
    }

    fn attached(&mut self, result: &Attachment) {
        let stage = match (result, &self.stage) {
            (_, Stage::Over) => return,
            (Attachment::Refused(_) | Attachment::RefusedLater { .. }, _) => Stage::Over,
            (_, Stage::Idle | Stage::Calling(..)) => return,
            (Attachment::NotYet, _) => return self.held = Some(Held::ForAMoment),
            (Attachment::Linked { .. }, _) => Stage::Idle,
            (Attachment::Outcome(_) | Attachment::Gone, _) => Stage::Over,
        };
        self.answer(ToClient::Attached(result.clone()), stage);
    }

    fn replied(&mut self, reply: &Reply, shared: &mut Shared) {
        let Stage::Calling(..) = self.stage else { return };
        let mut body = Vec::new();
        if let Reply::Got(got) = reply {
            let Some(read) = shared.arenas.read(got.body) else {
                let (link, sync, arena) = (self.id, self.sync, got.body.arena);
                shared.board.send(self.agent, ToController::Unread { link, sync, arena });
                return self.held = Some(Held::ForAMoment);
            };
            body = read;
        }
        self.answer(ToClient::Reply(reply.clone(), body), Stage::Idle);
    }

    fn answer(&mut self, answer: ToClient, stage: Stage) {
        self.link.to_client.borrow_mut().push_back(answer);
        (self.stage, self.held, self.is_arena_certain) = (stage, None, false);
    }

    fn again(&mut self, when: Again, leases: &mut Leases, shared: &mut Shared) {
        match (&self.stage, when) {
            (Stage::Calling(_, Call::Put(_)), Again::Into(arena)) => {
                (self.hint, self.is_arena_certain) = (Some(arena), true);
                self.send(leases, shared);
            }
            (Stage::Calling(..), _) => self.held = Some(Held::ForAMoment),
            _ => {}
        }
    }

    fn lease_answered(&mut self, grant: Grant, leases: &mut Leases, shared: &mut Shared) {
        match grant {
            Grant::Leased { .. } => {}
            Grant::Soon => return self.held = Some(Held::ForAMoment),
            Grant::Refused(reason) if self.is_arena_certain => self.fail(reason),
            Grant::ArenaEnded | Grant::Refused(_) => self.hint = None,
        }
        self.send(leases, shared);
    }

    fn fail(&mut self, reason: Reason) {
        if let Stage::Calling(_, Call::Put(put)) = &mut self.stage {
            put.refusal = Some(reason);
        }
    }
}
