//! A model of the client library: number, keep, resend. It shows the model all that it is told.

use mqi::Reason;
use protocol::controller::{Attachment, Reply, SignalId};
use protocol::ids::{ConnectionId, LinkId, SyncId};

use super::agent::Agent;
use super::link::{Link, ToAgent, ToClient};
use crate::requests::Request;
use crate::shared::Shared;
use crate::workload::Workload;

pub struct Client {
    pub id: ConnectionId,
    pub has_ended: bool,
    workload: Workload,
    link: Option<Link>,
    link_number: u32,
    was_attached: bool,
    sync: SyncId,
    unanswered: Option<Request>,
    lifeline: Vec<(SignalId, Reason)>,
}

impl Client {
    pub fn new(workload: Workload, shared: &mut Shared) -> Self {
        let id = ConnectionId([shared.random.u64(..), 0]);
        shared.model.connect(id);
        Self {
            id,
            has_ended: false,
            workload,
            link: None,
            link_number: 0,
            was_attached: false,
            sync: SyncId::default(),
            unanswered: None,
            lifeline: Vec::new(),
        }
    }

    pub fn cut_link(&mut self) {
        self.link = None;
    }

    pub fn notify(&mut self, signal: SignalId, reason: Reason) {
        self.lifeline.push((signal, reason));
    }

    pub fn step(&mut self, agents: &mut [Agent], shared: &mut Shared) {
        if let Some(link) = &self.link {
            let frame = link.to_client.borrow_mut().pop_front();
            match frame {
                Some(frame) => self.hear(frame, shared),
                None if link.is_cut() => self.link = None,
                None => {}
            }
        }
        if self.was_attached && self.unanswered.is_none() && !self.has_ended {
            for (signal, reason) in self.lifeline.drain(..) {
                shared.model.notified(signal, reason);
            }
            if let Some(request) = self.workload.next(self.id, shared) {
                self.begin(request, shared);
            }
        }
        // An idle client does not notice that its link has gone.
        if self.link.is_none() && (self.unanswered.is_some() || !self.was_attached) {
            let agent = &mut agents[shared.random.usize(..agents.len())];
            self.dial(agent);
        }
    }

    fn begin(&mut self, request: Request, shared: &mut Shared) {
        (self.sync, self.unanswered) = (self.sync.next(), Some(request));
        trace!(shared, "client {} asks {}: {request:?}", self.id, self.sync.0);
        shared.model.asked(self.id, self.sync, request);
        self.write(ToAgent::Request(self.sync, request));
    }

    fn dial(&mut self, agent: &mut Agent) {
        self.link_number += 1;
        let link = self.link.insert(Link::default());
        agent.accept(LinkId { connection: self.id, number: self.link_number }, link.clone());
        self.write(ToAgent::Attach { may_create: !self.was_attached, unanswered: self.sync });
        if let Some(request) = self.unanswered {
            self.write(ToAgent::Request(self.sync, request));
        }
    }

    fn write(&self, frame: ToAgent) {
        if let Some(link) = &self.link {
            link.to_agent.borrow_mut().push_back(frame);
        }
    }

    fn hear(&mut self, frame: ToClient, shared: &mut Shared) {
        match frame {
            ToClient::Attached(Attachment::Linked { .. }) => self.was_attached = true,
            ToClient::Attached(ending) => {
                trace!(shared, "client {} ends: {ending:?}", self.id);
                shared.model.ended(self.id, &ending);
                self.has_ended = true;
            }
            ToClient::Reply(reply, body) => {
                trace!(shared, "client {} hears {reply:?}", self.id);
                shared.model.received(self.id, &reply, &body);
                let request = self.unanswered.take().expect("only a request is answered");
                self.has_ended = matches!(request, Request::Disconnect);
                self.workload.hear(&request, &reply);
                if matches!(reply, Reply::Got(_)) && shared.one_in(4) {
                    self.write(ToAgent::Acknowledge(self.sync));
                }
            }
        }
    }
}
