//! The MQMDE, which carries in the data what a version 1 MQMD has no room for.

use libmqm_sys as mq;
use mqi::{Id, MessageDescriptor, Reason, Text};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Charset;

const MALFORMED: Reason = Reason(mq::MQRC_MDE_ERROR);

/// The fields that version 2 added.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Grouping {
    group_id: Id,
    msg_seq_number: i32,
    offset: i32,
    msg_flags: i32,
    original_length: i32,
}

impl Grouping {
    pub const NONE: Self = Self {
        group_id: Id::NONE,
        msg_seq_number: 1,
        offset: 0,
        msg_flags: mq::MQMF_NONE,
        original_length: mq::MQOL_UNDEFINED,
    };

    fn of(descriptor: &MessageDescriptor) -> Self {
        let MessageDescriptor {
            group_id, msg_seq_number, offset, msg_flags, original_length, ..
        } = *descriptor;
        Self { group_id, msg_seq_number, offset, msg_flags, original_length }
    }

    pub fn apply(self, descriptor: &mut MessageDescriptor) {
        descriptor.group_id = self.group_id;
        descriptor.msg_seq_number = self.msg_seq_number;
        descriptor.offset = self.offset;
        descriptor.msg_flags = self.msg_flags;
        descriptor.original_length = self.original_length;
    }
}

/// An MQMDE.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Extension {
    id: [u8; 4],
    version: i32,
    length: i32,
    encoding: i32,
    coded_char_set_id: i32,
    format: Text<8>,
    flags: i32,
    grouping: Grouping,
}

const _: () = assert!(size_of::<Extension>() == size_of::<mq::MQMDE>());

impl Extension {
    const BYTES: i32 = 72;
    const ID: [u8; 4] = *b"MDE ";
    const FORMAT: Text<8> = Text(*b"MQHMDE  ");

    /// Whether a version 1 MQMD would lose something of `descriptor`.
    pub fn is_needed(descriptor: &MessageDescriptor) -> bool {
        Grouping::of(descriptor) != Grouping::NONE
    }

    /// The extension to put before the data, which `descriptor` then describes instead.
    pub fn split_from(descriptor: &mut MessageDescriptor) -> Self {
        let extension = Self {
            id: Self::ID,
            version: mq::MQMDE_VERSION_2,
            length: Self::BYTES,
            encoding: descriptor.encoding,
            coded_char_set_id: descriptor.coded_char_set_id,
            format: descriptor.format,
            flags: mq::MQMDEF_NONE,
            grouping: Grouping::of(descriptor),
        };
        descriptor.encoding = mq::MQENC_NATIVE;
        descriptor.coded_char_set_id = Charset::UTF8.ccsid;
        descriptor.format = Self::FORMAT;
        extension
    }

    /// Moves an extension at the start of `data` into `descriptor`, and returns the rest.
    /// One from another platform or a later version is only data, and so is a second set of
    /// group fields.
    pub fn merge_into<'data>(
        descriptor: &mut MessageDescriptor,
        data: &'data [u8],
    ) -> Result<&'data [u8], Reason> {
        if descriptor.format.trimmed() != Self::FORMAT.trimmed()
            || descriptor.encoding != mq::MQENC_NATIVE
            || ![mq::MQCCSI_Q_MGR, Charset::UTF8.ccsid, 819].contains(&descriptor.coded_char_set_id)
            || Self::is_needed(descriptor)
        {
            return Ok(data);
        }
        let (extension, rest) = Self::read_from_prefix(data).map_err(|_| MALFORMED)?;
        if extension.id != Self::ID {
            return Err(MALFORMED);
        }
        if extension.version > mq::MQMDE_VERSION_2 {
            return Ok(data);
        }
        if (extension.version, extension.length) != (mq::MQMDE_VERSION_2, Self::BYTES) {
            return Err(MALFORMED);
        }
        descriptor.encoding = extension.encoding;
        if extension.coded_char_set_id != mq::MQCCSI_INHERIT {
            descriptor.coded_char_set_id = extension.coded_char_set_id;
        }
        descriptor.format = extension.format;
        extension.grouping.apply(descriptor);
        Ok(rest)
    }
}
