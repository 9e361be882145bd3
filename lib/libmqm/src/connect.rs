//! MQCONN, MQCONNX and MQDISC.

use client::{Connect, Text};
use libmqm_sys::{self as mq, MQCNO, MQHCONN, MQLONG};
use zerocopy::transmute;

use crate::connections::{self, Sharing};
use crate::memory::{Name, Pointer};
use crate::outcome::{Failure, Outcome, UNSUPPORTED, check_options, require, warn};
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
    handle.write(mq::MQHC_UNUSABLE_HCONN);
    connect_as(name, Text::BLANK, Sharing::None, handle)
}

pub fn connect_with(name: Name, options: Structure<MQCNO>, handle: Pointer<MQHCONN>) -> Outcome {
    handle.write(mq::MQHC_UNUSABLE_HCONN);
    let options = options.read()?;
    check_options(options.Options, &OPTION_GROUPS)?;
    check_credentials(&options)?;
    if asks_for_network(&options) {
        return Err(UNSUPPORTED);
    }
    let sharing = if options.Options & mq::MQCNO_HANDLE_SHARE_BLOCK != 0 {
        Sharing::Block
    } else if options.Options & mq::MQCNO_HANDLE_SHARE_NO_BLOCK != 0 {
        Sharing::NoBlock
    } else {
        Sharing::None
    };
    connect_as(name, transmute!(options.ApplName), sharing, handle)
}

fn asks_for_network(options: &MQCNO) -> bool {
    let has_channel = !options.ClientConnPtr.is_null() || options.ClientConnOffset != 0;
    let has_table = options.CCDTUrlLength != 0;
    options.Options & mq::MQCNO_CLIENT_BINDING != 0
        || (options.Options & mq::MQCNO_LOCAL_BINDING == 0 && (has_channel || has_table))
}

/// Only the form is checked. The kernel says who is connecting, and only the owner may.
fn check_credentials(options: &Versioned<MQCNO>) -> Result<(), Failure> {
    let credentials = options.linked(|it| (it.SecurityParmsPtr, it.SecurityParmsOffset));
    let Some(credentials) = credentials.read_optional()? else { return Ok(()) };
    let kinds = mq::MQCSP_AUTH_NONE..=mq::MQCSP_AUTH_ID_TOKEN;
    require(kinds.contains(&credentials.AuthenticationType), mq::MQRC_CSP_ERROR)
}

fn connect_as(
    name: Name,
    application: Text<28>,
    sharing: Sharing,
    handle: Pointer<MQHCONN>,
) -> Outcome {
    handle.require(mq::MQRC_HCONN_ERROR)?;
    let name = name.read(mq::MQRC_Q_MGR_NAME_ERROR)?;
    if sharing == Sharing::None
        && let Ok(own) = connections::find(mq::MQHC_DEF_HCONN)
    {
        if !own.is_broken() {
            let is_same = name == Text::BLANK || name == own.queue_manager;
            require(is_same, mq::MQRC_ANOTHER_Q_MGR_CONNECTED)?;
            handle.write(own.handle);
            return warn(mq::MQRC_ALREADY_CONNECTED);
        }
        // Programs often connect again after 2009 without an MQDISC.
        connections::remove(own.handle);
    }
    let (name, application) = (name.to_string(), application.to_string());
    let mut request = Connect::new(&name);
    if !application.is_empty() {
        request = request.application(&application);
    }
    handle.write(connections::add(request.connect()?, sharing));
    Ok(None)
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
