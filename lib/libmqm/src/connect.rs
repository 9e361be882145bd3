//! MQCONN, MQCONNX and MQDISC.

use std::sync::Arc;

use client::{Connect, Reason, Text};
use libmqm_sys::{self as mq, MQCNO, MQHCONN, MQLONG};
use zerocopy::transmute;

use crate::connections::{self, Entry, Sharing};
use crate::destination::{Destination, Refusal};
use crate::memory::{Name, Pointer};
use crate::outcome::{Failure, Outcome, check_options, require, warn};
use crate::structure::{Structure, Versioned};

/// The options of which at most one may be given. The connection tags of z/OS are not among them.
const OPTION_GROUPS: [MQLONG; 10] = [
    mq::MQCNO_FASTPATH_BINDING | mq::MQCNO_SHARED_BINDING | mq::MQCNO_ISOLATED_BINDING,
    mq::MQCNO_LOCAL_BINDING | mq::MQCNO_CLIENT_BINDING,
    mq::MQCNO_HANDLE_SHARE_NONE | mq::MQCNO_HANDLE_SHARE_BLOCK | mq::MQCNO_HANDLE_SHARE_NO_BLOCK,
    mq::MQCNO_ACCOUNTING_MQI_ENABLED | mq::MQCNO_ACCOUNTING_MQI_DISABLED,
    mq::MQCNO_ACCOUNTING_Q_ENABLED | mq::MQCNO_ACCOUNTING_Q_DISABLED,
    mq::MQCNO_NO_CONV_SHARING | mq::MQCNO_ALL_CONVS_SHARE,
    mq::MQCNO_CD_FOR_OUTPUT_ONLY | mq::MQCNO_USE_CD_SELECTION,
    mq::MQCNO_RECONNECT | mq::MQCNO_RECONNECT_DISABLED | mq::MQCNO_RECONNECT_Q_MGR,
    mq::MQCNO_ACTIVITY_TRACE_ENABLED | mq::MQCNO_ACTIVITY_TRACE_DISABLED,
    mq::MQCNO_GENERATE_CONN_TAG,
];

pub fn connect(name: Name, handle: Pointer<MQHCONN>) -> Outcome {
    logged(name, handle, |name| connect_as(name, None, handle))
}

pub fn connect_with(name: Name, options: Structure<MQCNO>, handle: Pointer<MQHCONN>) -> Outcome {
    logged(name, handle, |name| connect_as(name, Some(&options.read()?), handle))
}

/// A reason code seldom says enough of a failed connect, so its cause goes to the client's log.
fn logged(
    name: Name,
    handle: Pointer<MQHCONN>,
    connect: impl FnOnce(Text<48>) -> Result<Option<Reason>, Refusal>,
) -> Outcome {
    handle.write(mq::MQHC_UNUSABLE_HCONN);
    handle.require(mq::MQRC_HCONN_ERROR)?;
    let name = name.read(mq::MQRC_Q_MGR_NAME_ERROR)?;
    connect(name).map_err(|Refusal(reason, cause)| {
        ccdt::Environment::of_process().log(&format!("MQCONN to {name:?} ended with {cause}"));
        Failure(reason)
    })
}

fn connect_as(
    name: Text<48>,
    options: Option<&Versioned<MQCNO>>,
    handle: Pointer<MQHCONN>,
) -> Result<Option<Reason>, Refusal> {
    check_options(options.map_or(mq::MQCNO_NONE, |it| it.Options), &OPTION_GROUPS)?;
    let destination = options.map(Destination::read).transpose()?.unwrap_or_default();
    let sharing = if destination.has(mq::MQCNO_HANDLE_SHARE_BLOCK) {
        Sharing::Block
    } else if destination.has(mq::MQCNO_HANDLE_SHARE_NO_BLOCK) {
        Sharing::NoBlock
    } else {
        Sharing::None
    };
    if sharing == Sharing::None
        && let Some(own) = already_connected(name, &destination)?
    {
        handle.write(own);
        return Ok(warn(mq::MQRC_ALREADY_CONNECTED)?);
    }
    let application: Text<28> = options.map_or(Text::BLANK, |it| transmute!(it.ApplName));
    let (queue_manager, application) = (name.to_string(), application.to_string());
    let mut request = destination.apply(Connect::new(&queue_manager));
    if !application.is_empty() {
        request = request.application(&application);
    }
    let connection = request.connect()?;
    destination.report(connection.channel());
    if let Some(options) = options {
        options.set(|it| &it.ConnectionId, connection.public_id().0);
    }
    handle.write(connections::add(connection, name, sharing));
    Ok(None)
}

/// A thread has one unshared connection to each queue manager, and no local one beside a local one.
fn already_connected(
    name: Text<48>,
    destination: &Destination,
) -> Result<Option<MQHCONN>, Failure> {
    let (broken, live): (Vec<_>, Vec<_>) =
        connections::own().into_iter().partition(|own| own.is_broken());
    // Programs often connect again after 2009 without an MQDISC.
    broken.iter().for_each(|own| connections::remove(own.handle));
    let is_same = |own: &&Arc<Entry>| {
        let is_elsewhere = destination.channel.as_ref().is_some_and(|wanted| {
            own.channel.as_ref().is_none_or(|used| used.addresses != wanted.addresses)
        });
        !is_elsewhere && [Text::BLANK, own.asked_for, own.queue_manager()].contains(&name)
    };
    if let Some(own) = live.iter().find(is_same) {
        let is_group = name.trimmed().starts_with(b"*");
        let selects = is_group && destination.has(mq::MQCNO_USE_CD_SELECTION);
        require(!selects, mq::MQRC_Q_MGR_NAME_ERROR)?;
        return Ok(Some(own.handle));
    }
    let has_local = live.iter().any(|own| own.channel.is_none());
    let is_remote = destination.is_remote() || name.trimmed().starts_with(b"*");
    require(is_remote || !has_local, mq::MQRC_ANOTHER_Q_MGR_CONNECTED).map(|()| None)
}

pub fn disconnect(handle: Pointer<MQHCONN>) -> Outcome {
    let number = handle.read(mq::MQRC_HCONN_ERROR)?;
    // A handle that was zeroed and never connected must not end the thread's real connection.
    require(number != mq::MQHC_DEF_HCONN, mq::MQRC_HCONN_ERROR)?;
    let entry = connections::find(number)?;
    // `disconnect` waits for a call in progress, which a non-blocking handle must not.
    let is_busy = |error: client::Error| error.reason().0 == mq::MQRC_CALL_IN_PROGRESS;
    let is_busy = entry.connection.lock(entry.blocking()).is_err_and(is_busy);
    require(!is_busy, mq::MQRC_CALL_IN_PROGRESS)?;
    let result = entry.connection.disconnect().map_err(Failure::from);
    // A callback cannot end its own connection, which therefore stays.
    require(result != Err(Failure(mq::MQRC_CALL_IN_PROGRESS)), mq::MQRC_CALL_IN_PROGRESS)?;
    connections::remove(number);
    handle.write(mq::MQHC_UNUSABLE_HCONN);
    match result {
        Err(Failure(mq::MQRC_BACKED_OUT)) => warn(mq::MQRC_BACKED_OUT),
        result => result.map(|()| None),
    }
}
