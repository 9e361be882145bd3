//! The descriptor of a report message.

use libmqm_sys as mq;
use mqi::{Context, MessageDescriptor, PutOptions, Text};

/// An expired message has no time left to pass on, so its report gets a minute.
const EXPIRATION_REPORT_TENTHS: i32 = 600;

/// Turns the original's descriptor into its report's. The caller sets MsgId and CorrelId.
///
/// `descriptor.expiry` is the time that the original has left.
pub fn into_report(
    descriptor: &mut MessageDescriptor,
    feedback: i32,
    original_bytes: u32,
    has_data: bool,
    queue_manager: Text<48>,
    unix_ms: i64,
) {
    let passes = descriptor.report & mq::MQRO_PASS_DISCARD_AND_EXPIRY != 0;
    descriptor.report =
        if passes { descriptor.report & mq::MQRO_DISCARD_MSG } else { mq::MQRO_NONE };
    descriptor.expiry = match (passes, feedback) {
        (false, _) => MessageDescriptor::EXPIRY_UNLIMITED,
        (true, mq::MQFB_EXPIRATION) => EXPIRATION_REPORT_TENTHS,
        (true, _) => descriptor.expiry,
    };
    descriptor.msg_type = mq::MQMT_REPORT;
    descriptor.feedback = feedback;
    descriptor.backout_count = 0;
    descriptor.reply_to_q = Text::BLANK;
    descriptor.reply_to_q_mgr = queue_manager;
    if descriptor.original_length == mq::MQOL_UNDEFINED {
        descriptor.original_length = i32::try_from(original_bytes).unwrap_or(i32::MAX);
    }
    if !has_data {
        descriptor.format = Text::BLANK;
    }
    let context = Context {
        queue_manager,
        user: descriptor.user_identifier,
        application: Text::truncating(&queue_manager.to_string()),
        coded_char_set_id: descriptor.coded_char_set_id,
    };
    // The identity stays the original's; the origin is the queue manager.
    context.stamp(descriptor, PutOptions::SET_IDENTITY_CONTEXT, unix_ms);
    descriptor.put_appl_type = mq::MQAT_QMGR;
}
