//! The headers that say where a message is bound for: MQXQH and MQDLH.

use std::mem::offset_of;

use libmqm_sys as mq;
use mqi::{Context, MessageDescriptor, PutOptions, Reason, Text};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Charset, Extension, Grouping};

const VERSION_1_BYTES: usize = offset_of!(MessageDescriptor, group_id);

/// An MQXQH.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct TransmissionHeader {
    id: [u8; 4],
    version: i32,
    queue: Text<48>,
    queue_manager: Text<48>,
    descriptor_id: [u8; 4],
    descriptor_version: i32,
    descriptor: [u8; VERSION_1_BYTES],
}

/// An MQDLH.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct DeadLetterHeader {
    id: [u8; 4],
    version: i32,
    reason: Reason,
    queue: Text<48>,
    queue_manager: Text<48>,
    encoding: i32,
    coded_char_set_id: i32,
    format: Text<8>,
    put_appl_type: i32,
    put_appl_name: Text<28>,
    put_date: Text<8>,
    put_time: Text<8>,
}

const _: () = assert!(size_of::<TransmissionHeader>() == size_of::<mq::MQXQH>());
const _: () = assert!(size_of::<DeadLetterHeader>() == size_of::<mq::MQDLH>());

/// Where a message is bound for. A blank queue manager is whichever receives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transit {
    pub queue: Text<48>,
    pub queue_manager: Text<48>,
}

impl Transit {
    pub const FORMAT: Text<8> = Text(*b"MQXMIT  ");
    pub const DEAD_FORMAT: Text<8> = Text(*b"MQDEAD  ");

    /// The MQXQH, and an MQMDE if that is needed, to put before the data. `descriptor` goes into
    /// them, and then describes them.
    pub fn wrap(self, descriptor: &mut MessageDescriptor) -> Vec<u8> {
        self.wrap_as(descriptor, Extension::is_needed(descriptor))
    }

    /// The same, with or without the MQMDE.
    pub fn wrap_as(self, descriptor: &mut MessageDescriptor, is_extended: bool) -> Vec<u8> {
        let mut inner = MessageDescriptor { backout_count: 0, ..*descriptor };
        let extension = is_extended.then(|| Extension::split_from(&mut inner));
        let header = TransmissionHeader {
            id: *b"XQH ",
            version: mq::MQXQH_VERSION_1,
            queue: self.queue,
            queue_manager: self.queue_manager,
            descriptor_id: *b"MD  ",
            descriptor_version: mq::MQMD_VERSION_1,
            descriptor: *inner.as_bytes().first_chunk().expect("version 1 is the start of 2"),
        };
        describe_header(descriptor, Self::FORMAT);
        descriptor.report = mq::MQRO_NONE;
        Grouping::NONE.apply(descriptor);
        [header.as_bytes(), extension.as_ref().map_or(&[], IntoBytes::as_bytes)].concat()
    }

    /// The destination, descriptor and data inside a message from a transmission queue.
    /// None if it does not start with an MQXQH of this platform.
    pub fn unwrap<'data>(
        outer: &MessageDescriptor,
        data: &'data [u8],
    ) -> Option<(Self, MessageDescriptor, &'data [u8])> {
        let (header, rest) = TransmissionHeader::read_from_prefix(data).ok()?;
        if outer.format != Self::FORMAT
            || (header.id, header.version) != (*b"XQH ", mq::MQXQH_VERSION_1)
            || header.descriptor_id != *b"MD  "
        {
            return None;
        }
        let mut inner = MessageDescriptor::default();
        inner.as_mut_bytes()[..VERSION_1_BYTES].copy_from_slice(&header.descriptor);
        let rest = Extension::merge_into(&mut inner, rest).ok()?;
        // How it was kept here, and for how much longer, is what counts.
        (inner.persistence, inner.expiry) = (outer.persistence, outer.expiry);
        Some((Self { queue: header.queue, queue_manager: header.queue_manager }, inner, rest))
    }

    /// The MQDLH to put before the data of a message that could not get there. `descriptor` then
    /// describes the header.
    pub fn wrap_dead(
        self,
        descriptor: &mut MessageDescriptor,
        reason: Reason,
        by: &Context,
        unix_ms: i64,
    ) -> Vec<u8> {
        let mut stamped = *descriptor;
        by.stamp(&mut stamped, PutOptions::NONE, unix_ms);
        let header = DeadLetterHeader {
            id: *b"DLH ",
            version: mq::MQDLH_VERSION_1,
            reason,
            queue: self.queue,
            queue_manager: self.queue_manager,
            encoding: descriptor.encoding,
            coded_char_set_id: descriptor.coded_char_set_id,
            format: descriptor.format,
            put_appl_type: mq::MQAT_QMGR,
            put_appl_name: stamped.put_appl_name,
            put_date: stamped.put_date,
            put_time: stamped.put_time,
        };
        describe_header(descriptor, Self::DEAD_FORMAT);
        header.as_bytes().to_vec()
    }
}

fn describe_header(descriptor: &mut MessageDescriptor, format: Text<8>) {
    descriptor.format = format;
    descriptor.encoding = mq::MQENC_NATIVE;
    descriptor.coded_char_set_id = Charset::UTF8.ccsid;
}
