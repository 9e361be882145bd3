//! MQCB and MQCTL, and the MQCBD and MQCTLO.

mod routine;

use std::sync::atomic::Ordering;

use client::callbacks::{Callback, Consumer, Context};
use client::{ConnectionGuard, MessageDescriptor};
use libmqm_sys::{self as mq, MQCBD, MQCTLO, MQGMO, MQHCONN, MQHOBJ, MQLONG};

use self::routine::{Forms, Routine};
use crate::connections::{self, Entry};
use crate::descriptor::Descriptor;
use crate::outcome::{Failure, Outcome, require};
use crate::structure::{Structure, Versioned};
use crate::{get, open, properties};

const DESCRIPTION_OPTIONS: MQLONG = mq::MQCBDO_START_CALL
    | mq::MQCBDO_STOP_CALL
    | mq::MQCBDO_REGISTER_CALL
    | mq::MQCBDO_DEREGISTER_CALL
    | mq::MQCBDO_EVENT_CALL
    | mq::MQCBDO_MC_EVENT_CALL
    | mq::MQCBDO_FAIL_IF_QUIESCING;

const CONTROL_OPTIONS: MQLONG = mq::MQCTLO_THREAD_AFFINITY | mq::MQCTLO_FAIL_IF_QUIESCING;

const REGISTER_SUSPENDED: MQLONG = mq::MQOP_REGISTER | mq::MQOP_SUSPEND;
const REGISTER_RESUMED: MQLONG = mq::MQOP_REGISTER | mq::MQOP_RESUME;

/// MQCB
pub fn manage(
    connection: MQHCONN,
    operation: MQLONG,
    description: Structure<MQCBD>,
    object: MQHOBJ,
    descriptor: Structure<Descriptor>,
    options: Structure<MQGMO>,
) -> Outcome {
    let entry = connections::find(connection)?;
    let description = description.read_optional()?;
    let callback = || match description.as_ref().map(|it| it.CallbackType) {
        Some(mq::MQCBT_EVENT_HANDLER) => Ok(Callback::EventHandler),
        None if object == mq::MQHO_NONE => Ok(Callback::EventHandler),
        Some(mq::MQCBT_MESSAGE_CONSUMER) | None => open::queue(object).map(Callback::Consumer),
        Some(_) => Err(Failure(mq::MQRC_CALLBACK_TYPE_ERROR)),
    };
    let mut guard = entry.connection.lock(entry.blocking())?;
    match operation {
        mq::MQOP_REGISTER | REGISTER_SUSPENDED | REGISTER_RESUMED => {
            let description = description.as_ref().ok_or(Failure(mq::MQRC_CBD_ERROR))?;
            let callback = callback()?;
            register(&entry, &mut guard, callback, description, descriptor, options)
                // A failed replacement deregisters, and there may be nothing to deregister.
                .inspect_err(|_| drop(guard.deregister(callback)))?;
            if operation == REGISTER_SUSPENDED {
                guard.suspend_callback(callback)?;
            }
        }
        mq::MQOP_DEREGISTER => guard.deregister(callback()?)?,
        mq::MQOP_SUSPEND => guard.suspend_callback(callback()?)?,
        mq::MQOP_RESUME => guard.resume_callback(callback()?)?,
        _ => return Err(Failure(mq::MQRC_OPERATION_ERROR)),
    }
    Ok(None)
}

fn register(
    entry: &Entry,
    guard: &mut ConnectionGuard<'_>,
    callback: Callback,
    description: &Versioned<MQCBD>,
    descriptor: Structure<Descriptor>,
    options: Structure<MQGMO>,
) -> Result<(), Failure> {
    require(description.Options & !DESCRIPTION_OPTIONS == 0, mq::MQRC_CBD_OPTIONS_ERROR)?;
    let mut routine = Routine::new(entry, description)?;
    if description.Options & mq::MQCBDO_FAIL_IF_QUIESCING != 0 {
        guard.fail_if_quiescing()?;
    }
    let Callback::Consumer(queue) = callback else {
        return Ok(guard.register_event_handler(move |context, call| routine.call(context, call))?);
    };
    let buffer_bytes = match description.MaxMsgLength {
        mq::MQCBD_FULL_MSG_LENGTH => usize::MAX,
        bytes => usize::try_from(bytes).map_err(|_| Failure(mq::MQRC_MAX_MSG_LENGTH_ERROR))?,
    };
    let options = *options.read()?;
    let descriptor = match descriptor.read_optional()? {
        Some(given) => *given,
        None => Descriptor::new(MessageDescriptor::default()),
    };
    let handle = properties::find_optional(entry, options.MsgHandle)?;
    let request = get::request(&options, &descriptor.complete(), descriptor.has_groups())?;
    routine.consume_with(Forms { descriptor, options, handle, buffer_bytes });
    let function = move |context: &Context<'_>, call| routine.call(context, call);
    let mut consumer = Consumer::new(queue, request.buffer_length(buffer_bytes), function);
    if options.Options & mq::MQGMO_WAIT != 0 && options.WaitInterval == 0 {
        consumer = consumer.tell_when_empty();
    }
    Ok(guard.register(consumer)?)
}

/// MQCTL. One thread makes all the calls between a start and a stop, so affinity needs nothing.
pub fn control(connection: MQHCONN, operation: MQLONG, options: Structure<MQCTLO>) -> Outcome {
    let entry = connections::find(connection)?;
    let options = options.read()?;
    require(options.Options & !CONTROL_OPTIONS == 0, mq::MQRC_OPTIONS_ERROR)?;
    let shared = &entry.connection;
    let is_in_callback = connections::is_in_callback();
    require(operation != mq::MQOP_START_WAIT || !is_in_callback, mq::MQRC_ENVIRONMENT_ERROR)?;
    // Neither another call nor an ending queue manager is a reason to refuse a stop or a suspension.
    let fails_if_quiescing = options.Options & mq::MQCTLO_FAIL_IF_QUIESCING != 0;
    if matches!(operation, mq::MQOP_START | mq::MQOP_START_WAIT | mq::MQOP_RESUME)
        && (fails_if_quiescing || entry.blocking() == client::Blocking::Fail)
    {
        match shared.lock(entry.blocking()) {
            Ok(mut guard) if fails_if_quiescing => guard.fail_if_quiescing()?,
            Err(error) if error.reason() == client::Reason::CALL_IN_PROGRESS => {
                return Err(error.into());
            }
            _ => {}
        }
    }
    if matches!(operation, mq::MQOP_START | mq::MQOP_START_WAIT) && shared.is_stopped() {
        entry.connection_area.store(options.ConnectionArea, Ordering::Relaxed);
    }
    let result = match operation {
        mq::MQOP_START => shared.start().map(|()| None),
        mq::MQOP_START_WAIT => shared.start_and_wait(),
        mq::MQOP_STOP => shared.stop().map(|()| None),
        mq::MQOP_SUSPEND => shared.suspend().map(|()| None),
        mq::MQOP_RESUME => shared.resume(),
        _ => return Err(Failure(mq::MQRC_OPERATION_ERROR)),
    };
    Ok(result.inspect_err(|error| entry.note_told(error.reason()))?)
}
