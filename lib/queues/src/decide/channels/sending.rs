//! A sender's batches: into doubt, and out of it.

use std::cmp::Ordering;

use mqi::{ChannelName, Reason};
use protocol::channel::{Answer, Batch, Ending, Partner, Position};
use protocol::controller::{Operation, Reply};

use super::terms::source;
use crate::SLICE;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, ensure};
use crate::state::channel::{Doubt, End, Ledger, Run, Side, Stage, Totals};
use crate::state::message::Status;

impl Ledger {
    fn resolved(&self, is_committed: bool) -> Self {
        let mut ledger = Self { doubt: None, ..self.clone() };
        if let Some(doubt) = self.doubt.as_ref().filter(|_| is_committed) {
            ledger.note(doubt.batch, doubt.is_durable);
        }
        ledger
    }

    /// Non-persistent messages whose fate a restart has wiped out are dropped, never doubled.
    fn is_committed_at(&self, receiver: Position) -> bool {
        self.doubt.as_ref().is_some_and(|doubt| match doubt.is_durable {
            true => receiver.durable.id == doubt.batch.id,
            false => receiver.latest == doubt.batch.id || receiver.era != self.position.era,
        })
    }
}

impl Totals {
    pub(super) fn with(self, batch: Batch, bytes: u64, last_unix_ms: i64) -> Self {
        let (messages, bytes) = (self.messages + u64::from(batch.messages), self.bytes + bytes);
        Self { messages, bytes, batches: self.batches, last_unix_ms }
    }
}

impl Turn<'_> {
    pub(super) fn reconcile(
        &mut self,
        caller: Caller,
        partner: Partner,
        receiver: Position,
    ) -> Result<Answer, Reason> {
        let (state, (end, run)) = (self.state, self.instance(caller)?);
        let may_begin = end.side == Side::Sender && matches!(run.stage, Stage::Binding(_));
        let definition = state.sender_definition(end.channel).filter(|_| may_begin);
        let (queue, correl_id) =
            source(end.channel, definition.ok_or(Reason::CHANNEL_NOT_AVAILABLE)?);
        let own = end.towards(&partner);
        // Whatever was sent now would overtake that batch.
        let rival = state.channels.in_doubt.iter().find(|&&other| {
            let shares_queue = correl_id.is_none() && state.channels.ledgers[&other].queue == queue;
            other != own && (other.channel == end.channel || shares_queue)
        });
        if let Some(rival) = rival {
            return Ok(Answer::Refused(Ending::Failed(in_doubt(*rival))));
        }

        let before = Ledger { queue, ..self.open_ledger(end, &partner)? };
        let is_committed = before.is_committed_at(receiver);
        let ours = before.resolved(is_committed).position;
        let is_known = is_committed || before.doubt.as_ref().is_none_or(|it| !it.is_durable);
        let reset_to = [ours.reset_to, receiver.reset_to].into_iter().find(|&next| next > 0);
        let is_first = ours.durable.count == 0 && receiver.durable.count == 0;
        if ours.durable != receiver.durable && !(is_known && (is_first || reset_to.is_some())) {
            let cause = mismatch(end.channel, &partner, (ours, receiver), is_known);
            return Ok(Answer::Refused(Ending::Stopped(cause)));
        }
        let sequence = reset_to.map_or(ours.sequence, |next| next - 1);
        let mut after = self.settle_doubt(&before, is_committed);
        after.position = Position { sequence, reset_to: 0, ..receiver };
        let saved = self.save_ledger(own, after);
        self.unhurried.push(saved);
        let stage = Stage::Running(caller.slot);
        self.set_run(end, Run { stage, partner: Some(partner), ..run.clone() });
        Ok(Answer::Reconciled(sequence))
    }

    /// The messages leave the unit of work, so nothing but a resolution brings them back.
    pub(super) fn doubt(&mut self, caller: Caller, batch: Batch, bytes: u64) -> Handled {
        let (state, (end, run)) = (self.state, self.instance(caller)?);
        let own = end.towards(run.partner.as_ref().ok_or(Reason::CHANNEL_NOT_AVAILABLE)?);
        let ledger = state.channels.ledgers.get(&own).ok_or(Reason::CHANNEL_NOT_AVAILABLE)?;
        let unit = &state.connections.slab[caller.slot].unit;
        let is_got = |&slot| state.message(slot).status == Status::GotBy(caller.slot);
        let is_batch = unit.messages.len() <= SLICE && unit.messages.iter().all(is_got);
        let is_next = end.side == Side::Sender && ledger.doubt.is_none() && batch.id != 0;
        ensure(is_batch && is_next, Reason::UNEXPECTED_ERROR)?;

        unit.messages.iter().for_each(|&slot| self.set_status(slot, Status::InDoubt));
        let messages = unit.messages.iter().map(|&slot| state.message(slot).sequence).collect();
        let is_durable = unit.persistent > 0;
        let doubt = Some(Doubt { batch, is_durable, messages });
        let saved = self.save_ledger(own, Ledger { doubt, ..ledger.clone() });
        let totals = run.totals.with(batch, bytes, self.now.unix_ms);
        self.set_run(end, Run { totals, ..run.clone() });
        let reply = Reply::Channel(Box::new(Answer::Doubted { is_durable }));
        self.answer_when_durable(caller, is_durable.then_some(saved), reply);
        Ok(())
    }

    /// It does not wait for the disk. If a power cut undoes it, the next start does it again.
    pub(super) fn hear_outcome(
        &mut self,
        caller: Caller,
        is_committed: bool,
    ) -> Result<Answer, Reason> {
        let (end, run) = self.instance(caller)?;
        ensure(end.side == Side::Sender && run.partner.is_some(), Reason::CHANNEL_NOT_AVAILABLE)?;
        let saved = self.resolve_batch(end.channel, is_committed);
        self.unhurried.extend(saved);
        let batches = run.totals.batches + u64::from(is_committed);
        self.set_run(end, Run { totals: Totals { batches, ..run.totals }, ..run.clone() });
        Ok(self.pulse(run))
    }

    /// Returns what must go to the journal in this turn, if anything must.
    pub(super) fn resolve_batch(
        &mut self,
        channel: ChannelName,
        is_committed: bool,
    ) -> Option<Operation> {
        let (end, before) = self.state.channels.doubt_of(channel)?;
        let after = self.settle_doubt(before, is_committed);
        let saved = self.save_ledger(end, after);
        before.doubt.as_ref()?.is_durable.then_some(saved)
    }

    fn settle_doubt(&mut self, ledger: &Ledger, is_committed: bool) -> Ledger {
        let doubted = &self.state.channels.doubted;
        let sequences = ledger.doubt.iter().flat_map(|doubt| &doubt.messages);
        for &slot in sequences.filter_map(|sequence| doubted.get(sequence)) {
            if is_committed { self.discard(slot) } else { self.publish(slot) }
        }
        ledger.resolved(is_committed)
    }
}

pub(super) fn in_doubt(End { channel, partner, .. }: End) -> String {
    format!(
        "AMQ9507E: Channel '{channel}' is currently in-doubt with queue manager '{partner}'. Start \
         it towards that one, or if that has gone for good, use RESOLVE CHANNEL({channel})."
    )
}

fn mismatch(
    channel: ChannelName,
    partner: &Partner,
    (sender, receiver): (Position, Position),
    is_known: bool,
) -> String {
    let (name, sent, received) = (partner.name, sender.durable.count, receiver.durable.count);
    let consequence = match sent.cmp(&received) {
        Ordering::Greater => format!(
            "The receiver, {name}, is behind: it was restored from an old copy, or its channel was \
             defined again. Messages delivered since may be missing there."
        ),
        Ordering::Less => format!(
            "The sender is behind: it was restored from an old copy, or its channel was defined \
             again. Messages on its transmission queue may have reached {name} already."
        ),
        Ordering::Equal => {
            "One end was restored from an old copy, defined again, or resolved wrongly.".to_owned()
        }
    };
    let resolve = format!("RESOLVE CHANNEL({channel}) ACTION(COMMIT or BACKOUT), ");
    format!(
        "AMQ9526E: Message sequence number error for channel '{channel}'. The sender has counted \
         {sent} persistent batches and the receiver {received}, and the last differs. {consequence} \
         The channel is stopped. Check the queues at both ends, then run at the sender: {}RESET \
         CHANNEL({channel}) and START CHANNEL({channel}).",
        if is_known { "" } else { &resolve }
    )
}
