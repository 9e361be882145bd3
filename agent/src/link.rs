//! One link: its frames in and out, and the request that it is waiting on.

mod attaching;
mod over_tcp;
mod placing;
mod runs;

use std::collections::HashMap;
use std::time::Instant;

use content::Selector;
use mqi::{Context, Reason, Text};
use process::{Port, fault};
use protocol::controller::{Again, Call, Delivery, Reply, Target, ToController};
use protocol::ids::{ArenaId, LinkId, SyncId};
use protocol::link::{Header, Kind, MAX_ATTACH_BYTES};
use zerocopy::{FromBytes, FromZeros};

use crate::bodies::{Bodies, Size};
use crate::carrier::{Carrier, Fault};
use crate::peer::{Attaching, Peer, Probation};
use crate::replies::{self, Frames};
use crate::seals::Sealer;
use crate::{requests, topics};

/// A buffer that a long message has grown past this is given back.
const KEPT_BUFFER_BYTES: usize = 2 << 20;

enum Stage {
    New,
    /// Its attach is with an errand.
    Checking,
    Attaching(ToController),
    /// FAILDLAY holds the refusal back until then.
    Refusing(Reason, Instant),
    Idle,
    Calling(Call),
    /// It closes once its output has been written.
    Over,
}

/// Why an attach or a call is not with the controller.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    ForLease(Size),
    ForAMoment,
}

pub struct Link {
    pub id: LinkId,
    /// Never used again in this process.
    pub token: u64,
    pub carrier: Carrier,
    pub peer: Peer,
    probation: Option<Probation>,
    /// The channel's MAXMSGL, or the client's if that is less.
    message_bytes: u32,
    /// The get in hand has had its buffer cut to that.
    is_buffer_cut: bool,
    context: Context,
    sealer: Option<Sealer>,
    stage: Stage,
    held: Option<Held>,
    sync: SyncId,
    /// A private copy of one frame, which stays until it is answered.
    input: Vec<u8>,
    behind: runs::Behind,
    output: Vec<u8>,
    written_bytes: usize,
    /// The arena that each kind of put last went to. The controller corrects a wrong guess.
    hints: HashMap<(Target, i32), ArenaId>,
    /// The controller has named the arena for the put in hand, so it is more than a guess.
    is_arena_certain: bool,
    /// The last one used, with its text.
    selector: Option<(String, Selector)>,
}

impl Link {
    pub fn new(
        token: u64,
        carrier: Carrier,
        peer: Peer,
        probation: Option<Probation>,
        queue_manager: Text<48>,
    ) -> Self {
        Self {
            id: LinkId::default(),
            token,
            carrier,
            peer,
            probation,
            message_bytes: u32::MAX,
            is_buffer_cut: false,
            context: Context { queue_manager, ..Context::new_zeroed() },
            sealer: None,
            stage: Stage::New,
            held: None,
            sync: SyncId::default(),
            input: Vec::new(),
            behind: runs::Behind::default(),
            output: Vec::new(),
            written_bytes: 0,
            hints: HashMap::new(),
            is_arena_certain: false,
            selector: None,
        }
    }

    /// A client that does not read its reply is not listened to, so it holds up only itself.
    pub fn has_work(&self) -> bool {
        match self.stage {
            _ if self.has_output() => self.carrier.has_room(),
            Stage::New | Stage::Idle => !self.behind.rest().is_empty() || self.carrier.has_data(),
            Stage::Over => true,
            _ => self.carrier.can_skim(),
        }
    }

    pub fn is_calling(&self) -> bool {
        matches!(self.stage, Stage::Calling(_))
    }

    pub fn has_output(&self) -> bool {
        !self.output.is_empty() || self.carrier.has_unflushed()
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over) && !self.has_output()
    }

    pub fn is_held_for_a_moment(&self) -> bool {
        self.held == Some(Held::ForAMoment)
    }

    pub fn write_output(&mut self) -> Result<(), Fault> {
        if self.has_output() {
            self.written_bytes += self.carrier.write(&self.output[self.written_bytes..])?;
            if self.written_bytes == self.output.len() {
                self.written_bytes = 0;
                empty(&mut self.output);
            }
        }
        Ok(())
    }

    /// Reads what has come, up to the end of one frame, and acts on a whole one. An attach is the
    /// caller's to pass on.
    pub fn read_input(
        &mut self,
        port: &mut Port,
        bodies: &mut Bodies,
    ) -> Result<Option<Attaching>, Fault> {
        let most = match self.stage {
            _ if self.has_output() => return Ok(None),
            Stage::New => MAX_ATTACH_BYTES,
            Stage::Idle => self.payload_bytes_max(),
            Stage::Over => return Ok(None),
            _ => return self.carrier.skim().map(|()| None),
        };
        while let missing @ 1.. = Header::missing_bytes(&self.input, most).ok_or(Fault::Rubbish)? {
            let missing = missing - self.behind.read(&mut self.input, missing);
            if missing > 0 && self.carrier.read(&mut self.input, missing)? < missing {
                return Ok(None);
            }
        }
        let (header, payload) = self.input.split_at_mut(Header::BYTES);
        let Header { kind, sync, .. } =
            Header::read_from_bytes(header).map_err(|_| Fault::Rubbish)?;
        self.sync = sync;
        let is_tcp = self.carrier.is_tcp();
        let next = match (&self.stage, kind) {
            (Stage::New, Kind::ATTACH) => {
                let attaching = Attaching::read(payload, sync, &self.peer).ok_or(Fault::Rubbish)?;
                self.begin_attaching(&attaching);
                return Ok(Some(attaching));
            }
            (Stage::New, _) => return Err(Fault::Rubbish),
            (_, Kind::HEARTBEAT) if is_tcp => Stage::Idle,
            (_, Kind::GOODBYE) if is_tcp => {
                port.send(&ToController::Goodbye { link: self.id });
                Stage::Over
            }
            (_, Kind::ACKNOWLEDGE) => {
                port.send(&ToController::Acknowledge { link: self.id, sync });
                Stage::Idle
            }
            (_, Kind::TOO_LONG) => {
                let (_, bytes) = u32::read_from_suffix(payload).map_err(|_| Fault::Rubbish)?;
                let Some(Call::Put(mut put)) = requests::read(Kind::PUT, payload, &self.context)
                else {
                    return Err(Fault::Rubbish);
                };
                put.refusal = Some(self.refuse_length(bytes));
                Stage::Calling(Call::Put(put))
            }
            (_, Kind::PUT_BATCH) if !is_tcp => {
                let refuse = |options, put: &[u8]| self.sealer.as_ref()?.refusal(options, put);
                let call = requests::read_batch(payload, &self.context, refuse);
                Stage::Calling(call.ok_or(Fault::Rubbish)?)
            }
            _ => {
                let mut call =
                    requests::read(kind, payload, &self.context).ok_or(Fault::Rubbish)?;
                if let (Call::Put(put), Some(sealer)) = (&mut call, &self.sealer) {
                    put.refusal = put.refusal.or_else(|| sealer.refusal(put.options, payload));
                }
                Stage::Calling(self.fit_to_channel(call))
            }
        };
        if matches!(next, Stage::Calling(_)) {
            self.stage = next;
            self.gather_run()?;
            fault::stage(self.kill_point(), "read");
            self.send(port, bodies);
        } else {
            self.enter(next);
        }
        Ok(None)
    }

    /// Sends the attach or the call in hand, after writing a put's body.
    pub fn send(&mut self, port: &mut Port, bodies: &mut Bodies) {
        self.held = None;
        self.place_bodies(port, bodies);
        self.resend(port);
    }

    /// Sends once more what is with the controller.
    pub fn resend(&self, port: &mut Port) {
        match &self.stage {
            _ if self.held.is_some() => {}
            Stage::Attaching(attach) => port.send(attach),
            Stage::Calling(call) => {
                port.send(&ToController::Call {
                    link: self.id,
                    sync: self.sync,
                    call: call.clone(),
                });
                fault::stage(self.kill_point(), "sent");
            }
            _ => {}
        }
    }

    fn frames(&mut self) -> Frames<'_> {
        let is_browse = matches!(&self.stage,
            Stage::Calling(Call::Get(get) | Call::ReadAhead(get)) if get.options.is_browse());
        let sealer = self.sealer.as_ref().filter(|_| !is_browse);
        Frames { output: &mut self.output, sync: self.sync, context: &self.context, sealer }
    }

    pub fn replied(&mut self, sync: SyncId, reply: &Reply, port: &mut Port, bodies: &mut Bodies) {
        let buffer_bytes = match self.stage {
            _ if sync != self.sync => return,
            Stage::Calling(Call::Get(get)) => get.buffer_bytes,
            Stage::Calling(_) => 0,
            _ => return,
        };
        fault::stage(self.kill_point(), "answered");
        if let Reply::PutRun { followers } = *reply {
            return self.answer_run(followers);
        }
        let refusal = self.refuse_long_message(reply);
        let reply = refusal.as_ref().unwrap_or(reply);
        if self.frames().reply(reply, buffer_bytes, bodies).is_some() {
            self.enter(Stage::Idle);
        } else if let Some(arena) = reply.arena() {
            port.send(&ToController::Unread { link: self.id, sync, arena });
            self.held = Some(Held::ForAMoment);
        }
    }

    /// Tells the controller whether a selector takes a message.
    pub fn examine(
        &mut self,
        sync: SyncId,
        (text, message): (&str, &Delivery),
        port: &mut Port,
        bodies: &mut Bodies,
    ) {
        if sync != self.sync || !matches!(self.stage, Stage::Calling(_)) {
            return;
        }
        let Some(arena) = bodies.touch(message.body.arena, message.body.bytes) else {
            return self.held = Some(Held::ForAMoment);
        };
        if self.selector.as_ref().is_none_or(|(parsed, _)| parsed != text) {
            self.selector = Selector::parse(text).ok().map(|selector| (text.to_owned(), selector));
        }
        let is_selected = (self.selector.as_ref()).is_some_and(|(_, selector)| {
            replies::is_selected(selector, message, arena, &self.context)
        });
        port.send(&ToController::Examined {
            link: self.id,
            sync,
            sequence: message.token.sequence,
            is_selected,
        });
    }

    /// Tells the controller which subscriptions' selectors take a publication.
    pub fn sift(
        &mut self,
        (sync, question): (SyncId, u32),
        (selectors, message): (&[(u64, String)], &Delivery),
        port: &mut Port,
        bodies: &mut Bodies,
    ) {
        if sync != self.sync || !self.is_calling() || fault::is_set("agent.never_sifts") {
            return;
        }
        fault::point("agent.sifting");
        let Some(arena) = bodies.touch(message.body.arena, message.body.bytes) else {
            return self.held = Some(Held::ForAMoment);
        };
        let verdicts = topics::sift(selectors, replies::selectable(message, arena, &self.context));
        let (link, original) = (self.id, message.token.sequence);
        port.send(&ToController::Sifted { link, sync, question, original, verdicts });
    }

    pub fn again(&mut self, sync: SyncId, when: Again, port: &mut Port, bodies: &mut Bodies) {
        if sync == self.sync {
            self.cut_run();
        }
        match (&self.stage, when) {
            (Stage::Calling(_), Again::Into(arena)) if sync == self.sync => {
                self.learn_arena(arena);
                self.send(port, bodies);
            }
            (Stage::Calling(Call::Put(_)), Again::ReplyingTo(queue, manager))
                if sync == self.sync =>
            {
                let payload = &mut self.input[Header::BYTES..];
                if let Some(put) = requests::replying_to((queue, manager), payload, &self.context) {
                    self.stage = Stage::Calling(put);
                }
                self.send(port, bodies);
            }
            (Stage::Calling(_), Again::Now) if sync == self.sync => self.resend(port),
            (Stage::Calling(_), _) if sync == self.sync => self.held = Some(Held::ForAMoment),
            _ => {}
        }
    }

    fn enter(&mut self, stage: Stage) {
        (self.stage, self.held, self.is_arena_certain) = (stage, None, false);
        empty(&mut self.input);
    }

    fn kill_point(&self) -> Option<&'static str> {
        match self.stage {
            Stage::Calling(Call::Put(_) | Call::PutBatch(_) | Call::PutRun(_)) => Some("agent.put"),
            Stage::Calling(Call::Get(_)) => Some("agent.get"),
            Stage::Calling(Call::Commit) => Some("agent.commit"),
            Stage::Calling(Call::Channel(_)) => Some("agent.channel"),
            _ => None,
        }
    }
}

fn empty(buffer: &mut Vec<u8>) {
    if buffer.capacity() > KEPT_BUFFER_BYTES {
        *buffer = Vec::new();
    }
    buffer.clear();
}
