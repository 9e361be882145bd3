//! A receiver: admitting its partner, and committing a batch together with its identity.

use mqi::{ChannelName, Reason, Text};
use protocol::channel::{Answer, Batch, Partner};
use protocol::controller::{Again, Operation, Reply};
use protocol::network::{Applicant, Credentials, Origin, Remote};

use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, ensure};
use crate::slab::Slot;
use crate::state::channel::{End, Run, Side, Stage, Totals};
use crate::state::connection::{CallState, Connection, Verdict};

impl Turn<'_> {
    pub(super) fn accept_partner(
        &mut self,
        caller: Caller,
        remote: Remote,
        partner: Partner,
        is_ping: bool,
    ) -> Handled {
        let state = self.state;
        self.check_ending(true)?;
        let is_sound = self.instance(caller).is_err() && partner.id != Text::BLANK;
        ensure(is_sound, Reason::UNEXPECTED_ERROR)?;
        let channel: ChannelName =
            remote.channel.parse().map_err(|_| Reason::UNKNOWN_CHANNEL_NAME)?;
        let terms = state.receiver_definition(channel).and_then(|it| state.terms(channel, it));
        let terms = Box::new(terms.ok_or(Reason::UNKNOWN_CHANNEL_NAME)?);
        ensure(!state.is_channel_stopped(channel.as_str()), Reason::CHANNEL_NOT_AVAILABLE)?;
        let (origin, credentials) = (Origin::Remote(remote), Credentials::None);
        let identity = self.admit(&Applicant { origin, user: String::new(), credentials })?;
        if is_ping {
            let accepted = Answer::Accepted(terms, Default::default());
            self.answer(caller, Reply::Channel(Box::new(accepted)));
            return Ok(());
        }

        let end = End::new(channel, Side::Receiver).towards(&partner);
        // The position is final only once the last instance has closed, with any commit synced.
        if let Some(last) = state.channels.runs.get(&end).and_then(Run::holder) {
            self.end_connection(last);
            self.poke_channels();
            return Err(Again::Soon.into());
        }
        let mut ledger = self.open_ledger(end, &partner)?;
        if ledger.position.era == 0 {
            ledger.position.era = self.next_number();
        }
        // A first mark of its own tells this ledger from one that is made in its place.
        if ledger.position.durable.id == 0 {
            ledger.position.durable.id = self.next_number();
        }
        let accepted = Reply::Channel(Box::new(Answer::Accepted(terms, ledger.position)));
        let saved = self.save_ledger(end, ledger);
        let mut connection = state.connection(caller.slot).clone();
        connection.application.user = identity.user().to_owned();
        self.update_connection(caller, Connection { identity, ..connection });
        let run = Run::new(Stage::Running(caller.slot), self.now.unix_ms);
        self.set_run(end, Run { partner: Some(partner), ..run });
        // A replica that has been replaced has an old position, and can sync nothing.
        self.answer_when_durable(caller, [saved], accepted);
        Ok(())
    }

    pub(super) fn commit_batch(
        &mut self,
        caller: Caller,
        (batch, is_durable): (Batch, bool),
        bytes: u64,
    ) -> Handled {
        let (end, run) = self.instance(caller)?;
        ensure(end.side == Side::Receiver, Reason::UNEXPECTED_ERROR)?;
        let entry = &self.state.connections.slab[caller.slot];
        if entry.connection.is_unit_spoilt {
            self.back_out(caller, Verdict::Spoilt);
            return Ok(());
        }
        let totals = run.totals.with(batch, bytes, self.now.unix_ms);
        let mut run =
            Run { totals: Totals { batches: totals.batches + 1, ..totals }, ..run.clone() };
        if is_durable || entry.unit.persistent > 0 {
            run.committing = Some((batch, is_durable));
            self.set_call(caller, CallState::Staging(0));
        } else {
            self.note_batch(end, batch, false);
            self.settle(caller, Verdict::Commit);
        }
        self.set_run(end, run);
        Ok(())
    }

    /// What a receiver's commit stores with the last of its messages.
    pub(crate) fn staged_batch(&mut self, connection: Slot) -> Option<Operation> {
        let (end, run) = self.state.channels.held_by(connection)?;
        let (batch, is_durable) = run.committing?;
        self.set_run(end, Run { committing: None, ..run.clone() });
        Some(self.note_batch(end, batch, is_durable))
    }

    fn note_batch(&mut self, end: End, batch: Batch, is_durable: bool) -> Operation {
        let mut ledger = self.state.channels.ledgers[&end].clone();
        ledger.note(batch, is_durable);
        let was_reset = std::mem::take(&mut ledger.position.reset_to) > 0;
        let saved = self.save_ledger(end, ledger);
        if was_reset && !is_durable {
            self.unhurried.push(saved.clone());
        }
        saved
    }
}
