//! Report messages: confirm on arrival, confirm on delivery, and expiry.
//!
//! A report is made in the decision that causes it, so it is as certain and as single as that is.
//! Its body is the start of its original's, so no body has to be written.

use std::sync::Arc;

use libmqm_sys as mq;
use mqi::{QueueManagerName, QueueName, Reason};
use protocol::controller::{DESCRIPTOR_BYTES, Extent, Operation};
use protocol::ids::Sequence;
use protocol::message::{Extras, Report, WantedReports};

use super::Turn;
use super::calls::Refusal;
use super::routing::Asker;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::administration::Fate;
use crate::state::message::{Message, NEVER, Status};

#[derive(Clone, Copy, Debug)]
pub(super) enum Occasion {
    Arrival,
    Delivery,
    Expiry,
}

impl Occasion {
    /// The feedback code, and the options that ask for a report, with data and with all the data.
    fn codes(self) -> (i32, [i32; 3]) {
        match self {
            Self::Arrival => {
                (mq::MQFB_COA, [mq::MQRO_COA, mq::MQRO_COA_WITH_DATA, mq::MQRO_COA_WITH_FULL_DATA])
            }
            Self::Delivery => {
                (mq::MQFB_COD, [mq::MQRO_COD, mq::MQRO_COD_WITH_DATA, mq::MQRO_COD_WITH_FULL_DATA])
            }
            Self::Expiry => (
                mq::MQFB_EXPIRATION,
                [
                    mq::MQRO_EXPIRATION,
                    mq::MQRO_EXPIRATION_WITH_DATA,
                    mq::MQRO_EXPIRATION_WITH_FULL_DATA,
                ],
            ),
        }
    }
}

impl Turn<'_> {
    /// Queues the report that `original` asks for, held as `held` says or else visible. Returns its
    /// slot, and the writes that a persistent one needs now.
    pub(super) fn report(
        &mut self,
        occasion: Occasion,
        original: &Message,
        body: Extent,
        held: Option<Status>,
    ) -> Option<(Slot, Vec<Operation>)> {
        let mut report = self.compose(occasion, original)?;
        report.sequence = Sequence(self.next_number());
        report.status = held.unwrap_or_else(|| self.arrive(&report));
        // An arriving original has taken the first.
        let taken_slots = usize::from(matches!(occasion, Occasion::Arrival));
        let slot = self.state.messages.slab.free_slots().nth(taken_slots)?;
        let writes = self.first_writes(&report, Extent { bytes: report.body_bytes, ..body });
        self.record(Change::Message(slot, Some(report)));
        Some((slot, writes))
    }

    /// Removes a stale message. If it asked for a report, it becomes that report, since its body
    /// may be only on the disk.
    pub(super) fn expire(&mut self, slot: Slot) {
        let original = self.state.message(slot);
        let is_there = !self.state.is_lost(original);
        let Some(report) = is_there.then(|| self.compose(Occasion::Expiry, original)).flatten()
        else {
            let has_expired = original.expires_us <= self.now.steady_us;
            return self.drop_message(slot, if has_expired { Fate::Expired } else { Fate::Lost });
        };
        if report.persistent {
            self.unhurried.push(self.store(&report));
        }
        let status = self.arrive(&report);
        self.record(Change::Message(slot, Some(Message { status, ..report })));
        self.record(Change::Fate(original.queue, Fate::Reported, 1));
    }

    fn compose(&mut self, occasion: Occasion, original: &Message) -> Option<Message> {
        let wanted = original.extras.as_ref()?.wanted_reports?;
        // A message that is on its way, or is dead, has neither arrived nor been delivered.
        if original.envelope().is_some() && !matches!(occasion, Occasion::Expiry) {
            return None;
        }
        let asks = |option: i32| wanted.options & option == option;
        let (feedback, [plain, with_data, with_all_data]) = occasion.codes();
        let original_bytes = original.body_bytes - DESCRIPTOR_BYTES;
        let data_bytes = match () {
            () if asks(with_all_data) => original_bytes,
            () if asks(with_data) => original_bytes.min(wanted.header_bytes + Report::SAMPLE_BYTES),
            () if asks(plain) => 0,
            () => return None,
        };
        let passes_expiry = asks(mq::MQRO_PASS_DISCARD_AND_EXPIRY) && original.expires_us != NEVER;
        let number = self.next_number();
        let original_bytes = original_bytes - original.property_bytes;
        let report = Some(Report { feedback, original_bytes, unix_ms: self.now.unix_ms });
        let mut report = Message {
            msg_id: if asks(mq::MQRO_PASS_MSG_ID) {
                original.msg_id
            } else {
                self.unique_id(number)
            },
            correl_id: if asks(mq::MQRO_PASS_CORREL_ID) {
                original.own_correl_id()
            } else {
                original.msg_id
            },
            expires_us: match occasion {
                _ if !passes_expiry => NEVER,
                Occasion::Expiry => self.now.after(std::time::Duration::from_secs(60)),
                _ => original.expires_us,
            },
            body_bytes: DESCRIPTOR_BYTES + data_bytes,
            property_bytes: original.property_bytes.min(data_bytes),
            backout_count: 0,
            extras: Some(Arc::new(Extras { report, ..Extras::default() })),
            ..*original
        };
        let Err(reason) = self.address_reply(&mut report, &wanted) else { return Some(report) };
        let WantedReports { reply_to, reply_to_manager, .. } = wanted;
        if asks(mq::MQRO_PASS_DISCARD_AND_EXPIRY | mq::MQRO_DISCARD_MSG) {
            return None;
        }
        let buried = self.dead_letter(&mut report, reason, reply_to, reply_to_manager);
        if let Err(dead_reason) = buried {
            self.decision.warnings.push(format!(
                "dropped a report of {occasion:?} for {reply_to:?}: {reason}; DEADQ: {dead_reason}"
            ));
        }
        buried.ok().map(|()| report)
    }

    fn address_reply(&mut self, report: &mut Message, to: &WantedReports) -> Result<(), Reason> {
        let queue = QueueName::from_field(&to.reply_to).map_err(|_| Reason::UNKNOWN_OBJECT_NAME)?;
        let manager = QueueManagerName::from_field(&to.reply_to_manager)
            .map_err(|_| Reason::UNKNOWN_REMOTE_Q_MGR)?;
        let route =
            self.resolve(Asker::QueueManager, queue, Some(manager)).map_err(Refusal::reason)?;
        self.check_puttable(&route, report.body_bytes - DESCRIPTOR_BYTES, report.persistent)?;
        self.address(report, &route);
        Ok(())
    }
}
