//! MQOPEN and MQCLOSE, and the MQOD.

use client::{CloseOptions, Open, OpenOptions, Queue, Text};
use libmqm_sys::{self as mq, MQHCONN, MQHOBJ, MQLONG, MQOD};
use zerocopy::transmute;

use crate::connections::{self, Entry};
use crate::memory::Pointer;
use crate::outcome::{Failure, Outcome, UNSUPPORTED, require, warn};
use crate::structure::{Structure, Versioned};
use crate::subscribe::{read_string, write_string};

pub fn open(
    connection: MQHCONN,
    object: Structure<MQOD>,
    options: MQLONG,
    handle: Pointer<MQHOBJ>,
) -> Outcome {
    handle.write(mq::MQHO_UNUSABLE_HOBJ);
    let entry = connections::find(connection)?;
    let object = object.read()?;
    handle.require(mq::MQRC_HOBJ_ERROR)?;
    let selector = read_string(&object, |it| &it.SelectionString, mq::MQRC_SELECTION_STRING_ERROR)?;
    let request = request(&entry, &object, OpenOptions(options))?.selector(&selector);
    let (opened, topic) = entry.call(|it| {
        let opened = it.open_with(&request)?;
        Ok((opened, it.topic_of(opened.queue).map(str::to_owned)))
    })?;
    handle.write(opened.queue.number());
    if let Some(topic) = topic {
        write_resolved_topic(&object, &topic);
    } else if object.ObjectType == mq::MQOT_Q {
        if opened.name.trimmed() != field(object.ObjectName).trimmed() {
            object.set(|it| &it.ObjectName, transmute!(opened.name));
            object.set(|it| &it.ObjectQMgrName, transmute!(entry.queue_manager()));
        }
        write_resolved(&object, opened.resolved_name, opened.resolved_queue_manager);
    }
    Ok(None)
}

/// What an MQOD asks for, apart from its selection string.
pub fn request(
    entry: &Entry,
    object: &Versioned<MQOD>,
    options: OpenOptions,
) -> Result<Open, Failure> {
    require(object.RecsPresent >= 0, mq::MQRC_RECS_PRESENT_ERROR)?;
    let name = field(object.ObjectName).to_string();
    let request = match object.ObjectType {
        _ if object.RecsPresent > 0 => return Err(UNSUPPORTED),
        mq::MQOT_Q => {
            Open::new(&name, options).dynamic_name(&field(object.DynamicQName).to_string())
        }
        mq::MQOT_Q_MGR if name.is_empty() || name.as_bytes() == entry.queue_manager().trimmed() => {
            Open::queue_manager(options)
        }
        mq::MQOT_NAMELIST => Open::namelist(&name, options),
        mq::MQOT_PROCESS => Open::process(&name, options),
        mq::MQOT_Q_MGR => {
            return Err(Failure(mq::MQRC_UNKNOWN_OBJECT_NAME));
        }
        mq::MQOT_TOPIC => {
            let string = read_string(object, |it| &it.ObjectString, mq::MQRC_OBJECT_STRING_ERROR)?;
            Open::topic(&name, &string, options)
        }
        _ => return Err(Failure(mq::MQRC_OBJECT_TYPE_ERROR)),
    };
    let alternate_user: Text<12> = transmute!(object.AlternateUserId);
    let request = request.alternate_user(&alternate_user.to_string());
    Ok(request.on_queue_manager(&field(object.ObjectQMgrName).to_string()))
}

/// Tells the caller which queue its MQOD led to.
pub fn write_resolved(object: &Versioned<MQOD>, queue: Text<48>, queue_manager: Text<48>) {
    object.set(|it| &it.KnownDestCount, 1);
    object.set(|it| &it.UnknownDestCount, 0);
    object.set(|it| &it.InvalidDestCount, 0);
    object.set(|it| &it.ResolvedQName, transmute!(queue));
    object.set(|it| &it.ResolvedQMgrName, transmute!(queue_manager));
    object.set(|it| &it.ResolvedType, mq::MQOT_Q);
}

pub fn write_resolved_topic(object: &Versioned<MQOD>, topic: &str) {
    write_resolved(object, Text::BLANK, Text::BLANK);
    object.set(|it| &it.ResolvedType, mq::MQOT_TOPIC);
    write_string(object, |it| &it.ResObjectString, topic);
}

pub fn close(connection: MQHCONN, handle: Pointer<MQHOBJ>, options: MQLONG) -> Outcome {
    let entry = connections::find(connection)?;
    let queue = queue(handle.read(mq::MQRC_HOBJ_ERROR)?)?;
    match entry.call(|it| it.close_with(queue, CloseOptions(options))).map_err(Failure::from) {
        // The handle stays open, for the messages that were read ahead.
        Err(Failure(mq::MQRC_READ_AHEAD_MSGS)) => warn(mq::MQRC_READ_AHEAD_MSGS),
        outcome => outcome.inspect(|_| handle.write(mq::MQHO_UNUSABLE_HOBJ)),
    }
}

pub fn queue(handle: MQHOBJ) -> Result<Queue, Failure> {
    require(handle > 0, mq::MQRC_HOBJ_ERROR).map(|()| Queue::from_number(handle))
}

fn field(name: mq::MQCHAR48) -> Text<48> {
    transmute!(name)
}
