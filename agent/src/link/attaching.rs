//! A link's first frame, and its answer.

use std::time::{Duration, Instant};

use mqi::{Reason, Text};
use process::Port;
use protocol::controller::{Attachment, ToController};
use protocol::link::{Attached, Kind};
use protocol::network::ADMISSION_TIME;
use zerocopy::IntoBytes;

use super::{Held, Link, Stage};
use crate::bodies::Bodies;
use crate::carrier::Carrier;
use crate::peer::{Attaching, Peer};
use crate::seals::Sealer;

impl Link {
    pub(super) fn begin_attaching(&mut self, attaching: &Attaching) {
        let attach = &attaching.attach;
        (self.id, self.context.application) = (attaching.link(), attach.application);
        if let Peer::Remote { heartbeat_s, message_bytes, .. } = &mut self.peer {
            let limits = [*message_bytes, attach.message_bytes];
            self.message_bytes = limits.into_iter().filter(|&it| it > 0).min().unwrap_or(u32::MAX);
            // As in IBM MQ, the longer interval wins.
            if *heartbeat_s > 0 {
                *heartbeat_s = attach.heartbeat_s.max(*heartbeat_s);
            }
        }
        if matches!(self.peer, Peer::Local { .. }) {
            self.probation = None;
        }
        // It held a password.
        self.input.fill(0);
        self.enter(Stage::Checking);
    }

    pub fn is_being_checked(&self) -> bool {
        matches!(self.stage, Stage::Checking)
    }

    pub fn send_attach(&mut self, message: ToController, port: &mut Port) {
        self.stage = Stage::Attaching(message);
        self.resend(port);
    }

    pub fn attached(&mut self, result: Attachment, port: &mut Port, bodies: &mut Bodies) {
        match (result, &self.stage) {
            (_, Stage::New | Stage::Checking | Stage::Refusing(..) | Stage::Over) => {}
            // Its client makes another link, and so learns what became of its request.
            (Attachment::Refused(Reason::CONNECTION_BROKEN), Stage::Idle | Stage::Calling(_))
                if self.carrier.is_tcp() =>
            {
                self.enter(Stage::Over);
            }
            (Attachment::Refused(reason), _) => {
                self.frames().write(Kind::REFUSED, reason.as_bytes(), &[]);
                self.enter(Stage::Over);
            }
            (_, Stage::Idle | Stage::Calling(_)) => {}
            (Attachment::RefusedLater { reason, delay_s }, _) => {
                let delay = Duration::from_secs(delay_s.into()).min(ADMISSION_TIME / 2);
                self.enter(Stage::Refusing(reason, Instant::now() + delay));
            }
            (Attachment::NotYet, _) => self.held = Some(Held::ForAMoment),
            (
                Attachment::Linked { number, coded_char_set_id, user, queue_manager_id, secret },
                _,
            ) => {
                self.sealer = secret.map(|secret| Sealer::new(&secret, self.id.connection));
                self.context.coded_char_set_id = coded_char_set_id;
                self.context.user = Text::truncating(&user);
                let public_id = self.id.connection.public_id(self.context.queue_manager, number);
                self.admit(Text::truncating(&queue_manager_id), public_id);
                self.ask_for_notifications(port);
            }
            (ended, _) => {
                if let Attachment::Outcome(reply) = ended {
                    self.frames().reply(&reply, 0, bodies);
                }
                self.frames().write(Kind::GONE, &[], &[]);
                self.enter(Stage::Over);
            }
        }
    }

    pub(super) fn release_refusal(&mut self, now: Instant) {
        if let Stage::Refusing(reason, due) = self.stage
            && now >= due
        {
            self.frames().write(Kind::REFUSED, reason.as_bytes(), &[]);
            self.enter(Stage::Over);
        }
    }

    fn admit(&mut self, queue_manager_id: Text<48>, public_id: mqi::Id) {
        let mut attached = Attached {
            context: self.context,
            queue_manager_id,
            heartbeat_s: 0,
            message_bytes: 0,
            public_id,
        };
        if let (Peer::Remote { heartbeat_s, .. }, Carrier::Tcp(tcp)) =
            (&self.peer, &mut self.carrier)
        {
            tcp.heartbeat = Duration::from_secs((*heartbeat_s).into());
            (attached.heartbeat_s, attached.message_bytes) = (*heartbeat_s, self.message_bytes);
        }
        self.probation = None;
        self.frames().write(Kind::ATTACHED, attached.as_bytes(), &[]);
        self.enter(Stage::Idle);
    }
}
