//! Message channels. `runmqchl` moves the messages. Here it is decided when an instance runs, and
//! what has become of each batch. `docs/channels.md` has the crash argument.

mod commands;
mod receiving;
mod runs;
mod sending;
mod status;
mod terms;

use mqi::Reason;
use protocol::channel::{Answer, Partner, Position, Request};
use protocol::controller::{Operation, Reply};
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use crate::state::Change;
use crate::state::channel::{End, Ledger, Run, Stage};
use crate::stored;

/// For all channels and partners together.
const LEDGERS_MAX: usize = 10_000;

impl<'a> Turn<'a> {
    pub(super) fn channel_call(&mut self, caller: Caller, request: Request) -> Handled {
        ensure(self.state.connection(caller.slot).application.is_worker, Reason::NOT_AUTHORIZED)?;
        let answer = match request {
            Request::Watch => return self.watch(caller),
            Request::Pulse => self.pulse(self.instance(caller)?.1),
            Request::DeadLetterQueue => Answer::Queue(self.dead_letter_queue().ok().map(|it| it.0)),
            Request::IsRouted(token) => {
                let message = self.state.messages.still(token.slot, token.sequence);
                Answer::Routed(message.is_some_and(|message| message.envelope().is_some()))
            }
            Request::Reconcile { partner, position } => {
                self.reconcile(caller, partner, position)?
            }
            Request::Doubt { batch, bytes } => return self.doubt(caller, batch, bytes),
            Request::Resolve { is_committed } => self.hear_outcome(caller, is_committed)?,
            Request::Accept { remote, partner, is_ping } => {
                return self.accept_partner(caller, remote, partner, is_ping);
            }
            Request::Commit { batch, bytes, is_durable } => {
                return self.commit_batch(caller, (batch, is_durable), bytes);
            }
            Request::End(ending) => {
                let (end, run) = self.instance(caller)?;
                self.set_run(end, Run { ending: Some(ending), ..run.clone() });
                Answer::Done
            }
        };
        self.answer(caller, Reply::Channel(Box::new(answer)));
        Ok(())
    }

    fn instance(&self, caller: Caller) -> Result<(End, &'a Run), Reason> {
        self.state.channels.held_by(caller.slot).ok_or(Reason::CHANNEL_NOT_AVAILABLE)
    }

    fn pulse(&self, run: &Run) -> Answer {
        let is_over = matches!(run.stage, Stage::Stopping(_)) || self.state.ending().is_some();
        if is_over { Answer::Finish } else { Answer::Done }
    }

    /// The ledger for a partner. A new one takes over from a RESET that found none.
    fn open_ledger(&mut self, end: End, partner: &Partner) -> Result<Ledger, Reason> {
        let (ledgers, unnamed) = (&self.state.channels.ledgers, End::new(end.channel, end.side));
        let ledger = match ledgers.get(&end.towards(partner)).or(ledgers.get(&unnamed)) {
            Some(ledger) => ledger.clone(),
            None => self.new_ledger()?,
        };
        Ok(Ledger { partner_name: Some(partner.name), ..ledger })
    }

    fn new_ledger(&mut self) -> Result<Ledger, Reason> {
        ensure(self.state.channels.ledgers.len() < LEDGERS_MAX, Reason::RESOURCE_PROBLEM)?;
        let (id, position) = (self.next_number(), Position::default());
        Ok(Ledger { id, partner_name: None, queue: None, position, doubt: None })
    }

    /// Returns what would make it durable.
    fn save_ledger(&mut self, end: End, ledger: Ledger) -> Operation {
        let unnamed = End::new(end.channel, end.side);
        let ledgers = &self.state.channels.ledgers;
        if end != unnamed && ledgers.get(&unnamed).is_some_and(|it| it.id == ledger.id) {
            self.record(Change::Ledger(unnamed, None));
        }
        let saved = Operation::Put(Key::ledger(ledger.id), stored::ledger(end, &ledger));
        self.record(Change::Ledger(end, Some(Box::new(ledger))));
        saved
    }

    pub(super) fn restore_ledger(&mut self, id: u64, value: &[u8]) -> stored::Read<()> {
        let (end, ledger) = stored::read_ledger(id, value)?;
        if ledger.doubt.is_some() {
            self.wake_sender(end.channel);
        }
        self.record(Change::Ledger(end, Some(Box::new(ledger))));
        Ok(())
    }
}
