//! MQGET, and the MQGMO.

use std::time::Duration;

use client::{Get, GetOptions, Message, MessageDescriptor, Reason};
use libmqm_sys::{self as mq, MQGMO, MQHCONN, MQHOBJ, MQLONG};
use zerocopy::{IntoBytes, transmute};

use crate::descriptor::{Descriptor, Extension};
use crate::memory::{Area, Buffer, Pointer, long};
use crate::outcome::{Failure, Outcome, check_options, require};
use crate::structure::{Structure, Versioned};
use crate::{connections, open, properties};

const MATCH_IDS: MQLONG = mq::MQMO_MATCH_MSG_ID | mq::MQMO_MATCH_CORREL_ID;
const MATCH_GROUPING: MQLONG =
    mq::MQMO_MATCH_GROUP_ID | mq::MQMO_MATCH_MSG_SEQ_NUMBER | mq::MQMO_MATCH_OFFSET;

pub fn get(
    connection: MQHCONN,
    object: MQHOBJ,
    descriptor: Structure<Descriptor>,
    options: Structure<MQGMO>,
    buffer: Buffer,
    data_length: Pointer<MQLONG>,
) -> Outcome {
    let entry = connections::find(connection)?;
    let queue = open::queue(object)?;
    let options = options.read()?;
    if options.Options & mq::MQGMO_UNLOCK != 0 {
        check_options(options.Options, &[mq::MQGMO_UNLOCK, mq::MQGMO_NO_SYNCPOINT])?;
        return Ok(entry.call(|it| it.unlock(queue))?);
    }
    let descriptor = descriptor.read_optional()?;
    let handle = properties::find_optional(&entry, options.MsgHandle)?;
    let mut contents = handle.as_ref().map(|handle| handle.lock()).transpose()?;
    let wanted = match (&descriptor, &contents) {
        (Some(given), _) => given.complete(),
        (None, Some(contents)) => contents.laid_over(MessageDescriptor::default()),
        (None, None) => return Err(Failure(mq::MQRC_MD_ERROR)),
    };
    let has_groups = descriptor.as_ref().is_none_or(|given| given.has_groups());
    let mut buffer = buffer.check()?;
    data_length.require(mq::MQRC_DATA_LENGTH_ERROR)?;
    let request = request(&options, &wanted, has_groups)?.buffer_length(buffer.capacity());

    let mut result = entry.call(|it| it.get(queue, &request));
    let mut truncated;
    let message = match &mut result {
        Ok(message) => message,
        Err(error) => match (error.truncated(), error.reason()) {
            (Some(message), reason) => {
                truncated = message.clone();
                truncated.warning = Some(reason);
                &mut truncated
            }
            (None, reason @ Reason::SIGNAL_REQUEST_ACCEPTED) => return Ok(Some(reason)),
            (None, reason) => return Err(reason.into()),
        },
    };
    if let Some(contents) = &mut contents {
        contents.receive(message);
    }
    if !has_groups {
        extend(message, buffer.capacity(), options.Options);
    }
    deliver(message, &options, &mut buffer);
    if let Some(descriptor) = &descriptor {
        descriptor.set(|it| &it.fields, message.descriptor);
    }
    data_length.write(long(message.data_length));
    Ok(message.warning)
}

/// What an MQGMO asks for, apart from the buffer's length. `options` has zeros in the fields that
/// its version lacks, and `has_groups` says whether `wanted` came from a version 2 MQMD.
pub fn request(
    options: &MQGMO,
    wanted: &MessageDescriptor,
    has_groups: bool,
) -> Result<Get, Failure> {
    let has = |option| options.Options & option != 0;
    require(!(has(mq::MQGMO_WAIT) && has(mq::MQGMO_SET_SIGNAL)), mq::MQRC_OPTIONS_ERROR)?;
    if has(mq::MQGMO_LOGICAL_ORDER) {
        require(options.Version >= mq::MQGMO_VERSION_2, mq::MQRC_WRONG_GMO_VERSION)?;
        require(has_groups, mq::MQRC_WRONG_MD_VERSION)?;
    }
    let mut get = Get::new(GetOptions(options.Options & !mq::MQGMO_WAIT));
    if has(mq::MQGMO_WAIT | mq::MQGMO_SET_SIGNAL) {
        get = match u64::try_from(options.WaitInterval) {
            Ok(milliseconds) => get.wait(Duration::from_millis(milliseconds)),
            Err(_) if options.WaitInterval == mq::MQWI_UNLIMITED => get.wait_forever(),
            Err(_) => return Err(Failure(mq::MQRC_WAIT_INTERVAL_ERROR)),
        };
    }
    if has(mq::MQGMO_SET_SIGNAL) {
        get = get.signal(options.Signal1);
    }
    if has(mq::MQGMO_CONVERT) {
        get = get.convert(wanted.coded_char_set_id, wanted.encoding);
    }
    if options.MsgHandle != mq::MQHM_NONE {
        get = get.with_handle();
    } else {
        require(!has(mq::MQGMO_PROPERTIES_IN_HANDLE), mq::MQRC_HMSG_ERROR)?;
    }
    if has(mq::MQGMO_MSG_UNDER_CURSOR | mq::MQGMO_BROWSE_MSG_UNDER_CURSOR) {
        return Ok(get);
    }
    with_matching(get, options, wanted, has_groups)
}

fn with_matching(
    mut get: Get,
    options: &MQGMO,
    wanted: &MessageDescriptor,
    has_groups: bool,
) -> Result<Get, Failure> {
    let matching =
        if options.Version == mq::MQGMO_VERSION_1 { MATCH_IDS } else { options.MatchOptions };
    let by = |option| matching & option != 0;
    let known = MATCH_IDS | MATCH_GROUPING | mq::MQMO_MATCH_MSG_TOKEN;
    require(!by(!known), mq::MQRC_MATCH_OPTIONS_ERROR)?;
    require(has_groups || !by(MATCH_GROUPING), mq::MQRC_WRONG_MD_VERSION)?;
    if by(mq::MQMO_MATCH_MSG_ID) {
        get = get.msg_id(wanted.msg_id);
    }
    if by(mq::MQMO_MATCH_CORREL_ID) {
        get = get.correl_id(wanted.correl_id);
    }
    if by(mq::MQMO_MATCH_GROUP_ID) {
        get = get.group_id(wanted.group_id);
    }
    if by(mq::MQMO_MATCH_MSG_SEQ_NUMBER) {
        get = get.msg_seq_number(wanted.msg_seq_number);
    }
    if by(mq::MQMO_MATCH_OFFSET) {
        get = get.offset(wanted.offset);
    }
    if by(mq::MQMO_MATCH_MSG_TOKEN) {
        require(options.Version >= mq::MQGMO_VERSION_3, mq::MQRC_WRONG_GMO_VERSION)?;
        get = get.token(options.MsgToken);
    }
    Ok(get)
}

/// Puts an MQMDE before the data, if a version 1 MQMD cannot describe the message.
pub fn extend(message: &mut Message, buffer_bytes: usize, options: MQLONG) {
    if !Extension::is_needed(&message.descriptor) {
        return;
    }
    let extended_bytes = message.data_length + size_of::<Extension>();
    if extended_bytes > buffer_bytes && message.warning != Some(Reason::TRUNCATED_MSG_FAILED) {
        if options & mq::MQGMO_ACCEPT_TRUNCATED_MSG == 0 {
            // The get has happened, and it is better to lose the extension than some of the data.
            return;
        }
        message.warning = Some(Reason::TRUNCATED_MSG_ACCEPTED);
    }
    let extension = Extension::split_from(&mut message.descriptor);
    message.data.splice(..0, extension.as_bytes().iter().copied());
    message.data.truncate(buffer_bytes);
    message.data_length = extended_bytes;
}

/// Fills in the output fields of a whole MQGMO.
pub fn describe(message: &Message, options: &mut MQGMO) {
    let status = |cases: &[(MQLONG, u8)]| {
        let case = cases.iter().find(|(flag, _)| message.descriptor.msg_flags & flag != 0);
        transmute!(case.map_or(b' ', |&(_, status)| status))
    };
    options.GroupStatus = status(&[
        (mq::MQMF_LAST_MSG_IN_GROUP, mq::MQGS_LAST_MSG_IN_GROUP),
        (mq::MQMF_MSG_IN_GROUP, mq::MQGS_MSG_IN_GROUP),
    ]);
    options.SegmentStatus = status(&[
        (mq::MQMF_LAST_SEGMENT, mq::MQSS_LAST_SEGMENT),
        (mq::MQMF_SEGMENT, mq::MQSS_SEGMENT),
    ]);
    options.Segmentation = status(&[(mq::MQMF_SEGMENTATION_ALLOWED, mq::MQSEG_ALLOWED)]);
    options.ResolvedQName = transmute!(message.resolved_name);
    options.MsgToken = message.token;
    options.ReturnedLength = long(message.data.len());
}

fn deliver(message: &Message, options: &Versioned<MQGMO>, buffer: &mut Area) {
    buffer.write_at(0, &message.data);
    let mut results = **options;
    describe(message, &mut results);
    options.set(|it| &it.ResolvedQName, results.ResolvedQName);
    options.set(|it| &it.GroupStatus, results.GroupStatus);
    options.set(|it| &it.SegmentStatus, results.SegmentStatus);
    options.set(|it| &it.Segmentation, results.Segmentation);
    options.set(|it| &it.MsgToken, results.MsgToken);
    options.set(|it| &it.ReturnedLength, results.ReturnedLength);
}
