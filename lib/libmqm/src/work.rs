//! MQBEGIN, MQCMIT and MQBACK, and MQSTAT, which tells how earlier work went.

use client::{Connection, Text};
use libmqm_sys::{self as mq, MQBO, MQHCONN, MQLONG, MQSTS};
use zerocopy::transmute;

use crate::connections;
use crate::memory::long;
use crate::outcome::{Failure, Outcome, check_options, codes, warn};
use crate::structure::Structure;

pub fn begin(connection: MQHCONN, options: Structure<MQBO>) -> Outcome {
    let entry = connections::find(connection)?;
    check_options(options.read_optional()?.map_or(mq::MQBO_NONE, |it| it.Options), &[])?;
    Ok(entry.call(Connection::begin)?)
}

pub fn commit(connection: MQHCONN) -> Outcome {
    connections::find(connection)?.call(Connection::commit)?;
    Ok(None)
}

pub fn backout(connection: MQHCONN) -> Outcome {
    connections::find(connection)?.call(Connection::backout)?;
    Ok(None)
}

pub fn status(connection: MQHCONN, kind: MQLONG, status: Structure<MQSTS>) -> Outcome {
    let entry = connections::find(connection)?;
    let status = status.read()?;
    let (mut first, mut queue, mut queue_manager) = (Ok(None), Text::BLANK, Text::BLANK);
    let is_reconnecting = connections::is_told_of_reconnecting(entry.handle);
    match kind {
        mq::MQSTAT_TYPE_ASYNC_ERROR => {
            let puts = entry.call(Connection::async_status)?;
            status.set(|it| &it.PutSuccessCount, long(puts.succeeded));
            status.set(|it| &it.PutWarningCount, long(puts.warned));
            status.set(|it| &it.PutFailureCount, long(puts.failed));
            if let Some((reason, name)) = puts.first {
                first = if puts.failed > 0 { Err(reason.into()) } else { warn(reason.0) };
                (queue, queue_manager) = (name, entry.queue_manager());
            }
        }
        // The reconnection holds the connection, so the handler must not wait for that.
        mq::MQSTAT_TYPE_RECONNECTION if is_reconnecting => first = warn(mq::MQRC_RECONNECTING),
        mq::MQSTAT_TYPE_RECONNECTION_ERROR if is_reconnecting => {
            first = Err(Failure(mq::MQRC_CONNECTION_BROKEN));
        }
        mq::MQSTAT_TYPE_RECONNECTION | mq::MQSTAT_TYPE_RECONNECTION_ERROR => {
            let failure = entry.call(|connection| Ok(connection.reconnection_failure()))?;
            first = failure.map_or(Ok(None), |reason| Err(reason.into()));
            queue_manager = entry.queue_manager();
        }
        _ => return Err(Failure(mq::MQRC_STAT_TYPE_ERROR)),
    }
    let (completion, reason) = codes(first);
    status.set(|it| &it.CompCode, completion);
    status.set(|it| &it.Reason, reason);
    let object_type = if kind == mq::MQSTAT_TYPE_ASYNC_ERROR { mq::MQOT_Q } else { mq::MQOT_Q_MGR };
    status.set(|it| &it.ObjectType, object_type);
    status.set(|it| &it.ObjectName, transmute!(queue));
    status.set(|it| &it.ObjectQMgrName, transmute!(queue_manager));
    status.set(|it| &it.ResolvedObjectName, transmute!(queue));
    status.set(|it| &it.ResolvedQMgrName, transmute!(queue_manager));
    status.set(|it| &it.ObjectString.VSLength, 0);
    status.set(|it| &it.SubName.VSLength, 0);
    Ok(None)
}
