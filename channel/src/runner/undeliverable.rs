//! Putting a message that has crossed a channel, and what becomes of one that cannot be put.

use client::{Connection, Open, OpenOptions, Put, PutOptions};
use content::Transit;
use libmqm_sys as mq;
use mqi::{Context, Id, MessageDescriptor, Reason, Text};
use protocol::channel::{Answer, Ending, Request};
use protocol::message::Report;

use super::fault::{Fault, Outcome};
use super::frame::Parcel;
use super::session::Session;

/// These say nothing about the message, so they must not send it to the dead-letter queue.
const FATAL: [Reason; 6] = [
    Reason::CONNECTION_BROKEN,
    Reason::BACKED_OUT,
    Reason::Q_MGR_QUIESCING,
    Reason::Q_MGR_STOPPING,
    Reason::SYNCPOINT_LIMIT_REACHED,
    Reason::UNEXPECTED_ERROR,
];

/// In the unit of work, and with its context as it came.
pub fn put(
    manager: &mut Connection,
    parcel: &Parcel,
    options: PutOptions,
) -> Outcome<Option<Reason>> {
    let open = Open::new(&parcel.to.queue.to_string(), OpenOptions::OUTPUT)
        .on_queue_manager(&parcel.to.queue_manager.to_string());
    let put = Put::new(options | PutOptions::SYNCPOINT | PutOptions::SET_ALL_CONTEXT);
    match manager.put1_with(&open, &mut { parcel.descriptor }, &put, parcel.data()) {
        Ok(_) => Ok(None),
        Err(error) if FATAL.contains(&error.reason()) => Err(error.into()),
        Err(error) => Ok(Some(error.reason())),
    }
}

/// Buries or discards it as it asks, and sends any exception report. It fails if that would lose
/// a message, which then stays on its transmission queue.
pub fn dispose(session: &mut Session, parcel: &Parcel, reason: Reason) -> Outcome {
    bury(session, parcel, reason)?;
    let Some(report) = exception_report(session, parcel, reason) else { return Ok(()) };
    match put(session.manager, &report, PutOptions::NONE)? {
        Some(reason) => dispose(session, &report, reason),
        None => Ok(()),
    }
}

/// The same without the report.
pub fn bury(session: &mut Session, parcel: &Parcel, reason: Reason) -> Outcome {
    if parcel.descriptor.report & mq::MQRO_DISCARD_MSG != 0 {
        return Ok(());
    }
    let (channel, own_name) = (session.terms.channel, session.terms.queue_manager.field());
    let Transit { queue, queue_manager } = parcel.to;
    let problem = format!("a message for {queue:?} at {queue_manager:?} met with {reason}");
    let obstacle = match session.call(&Request::DeadLetterQueue)? {
        _ if !session.terms.uses_dead_letter_queue => "the channel has USEDLQ(NO)".to_owned(),
        Answer::Queue(Some(name)) => {
            let by = Context {
                queue_manager: own_name,
                user: Text::BLANK,
                application: Text::truncating("runmqchl"),
                coded_char_set_id: session.terms.coded_char_set_id,
            };
            let mut descriptor = parcel.descriptor;
            let mut bytes =
                parcel.to.wrap_dead(&mut descriptor, reason, &by, ipc::clock::unix_ms());
            bytes.extend_from_slice(parcel.data());
            let to = Transit { queue: name.field(), queue_manager: own_name };
            let letter = Parcel { to, descriptor, bytes, data_offset: 0 };
            let Some(reason) = put(session.manager, &letter, PutOptions::NONE)? else {
                tracing::warn!("AMQ9544E: On channel '{channel}', {problem}, and goes to {name}.");
                return Ok(());
            };
            format!("the dead-letter queue {name} refuses it with {reason}")
        }
        _ => "the queue manager has no local DEADQ".to_owned(),
    };
    let is_persistent = parcel.descriptor.persistence == MessageDescriptor::PERSISTENT;
    if is_persistent || !session.terms.may_drop_non_persistent {
        let cause = format!("AMQ9511E: Messages cannot be put: {problem}, and {obstacle}.");
        return Err(Fault(Ending::Rejected(cause)));
    }
    tracing::warn!(
        "AMQ9544E: On channel '{channel}', {problem}, and {obstacle}. It is not persistent and the \
         channel has NPMSPEED(FAST), so it is discarded."
    );
    Ok(())
}

fn exception_report(session: &Session, original: &Parcel, reason: Reason) -> Option<Parcel> {
    let (mut descriptor, data) = (original.descriptor, original.data());
    let asks = |option: i32| original.descriptor.report & option == option;
    let measure = content::measure(&descriptor, data).unwrap_or_default();
    let data_bytes = match () {
        () if asks(mq::MQRO_EXCEPTION_WITH_FULL_DATA) => data.len(),
        () if asks(mq::MQRO_EXCEPTION_WITH_DATA) => {
            data.len().min((measure.header_bytes + Report::SAMPLE_BYTES) as usize)
        }
        () if asks(mq::MQRO_EXCEPTION) => 0,
        () => return None,
    };
    let to = Transit { queue: descriptor.reply_to_q, queue_manager: descriptor.reply_to_q_mgr };
    content::into_report(
        &mut descriptor,
        reason.0,
        u32::try_from(data.len()).ok()? - measure.property_bytes,
        data_bytes > 0,
        session.terms.queue_manager.field(),
        ipc::clock::unix_ms(),
    );
    if !asks(mq::MQRO_PASS_CORREL_ID) {
        descriptor.correl_id = descriptor.msg_id;
    }
    if !asks(mq::MQRO_PASS_MSG_ID) {
        descriptor.msg_id = Id::NONE;
    }
    Some(Parcel { to, descriptor, bytes: data[..data_bytes].to_vec(), data_offset: 0 })
}
