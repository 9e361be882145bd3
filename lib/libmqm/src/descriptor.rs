//! The MQMD, and the MQMDE that carries in the data what a version 1 MQMD has no room for.

use client::{Id, MessageDescriptor, Text};
use libmqm_sys::{self as mq, MQLONG};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::convert::{APPLICATION_CCSID, resolve_ccsid};
use crate::memory::long;
use crate::outcome::{Failure, require};

/// An MQMD.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    id: [u8; 4],
    version: MQLONG,
    pub fields: MessageDescriptor,
}

impl Descriptor {
    /// One of version 2.
    pub fn new(fields: MessageDescriptor) -> Self {
        Self { id: *b"MD  ", version: mq::MQMD_VERSION_2, fields }
    }

    /// Whether it has the fields of groups and segments.
    pub fn has_groups(&self) -> bool {
        self.version >= mq::MQMD_VERSION_2
    }

    /// Its fields, with defaults for those that its version lacks.
    pub fn complete(&self) -> MessageDescriptor {
        let mut fields = self.fields;
        fields.coded_char_set_id = resolve_ccsid(fields.coded_char_set_id);
        if !self.has_groups() {
            Grouping::NONE.apply(&mut fields);
        }
        fields
    }
}

/// The fields that version 2 added.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Grouping {
    group_id: Id,
    msg_seq_number: MQLONG,
    offset: MQLONG,
    msg_flags: MQLONG,
    original_length: MQLONG,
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
    version: MQLONG,
    length: MQLONG,
    encoding: MQLONG,
    coded_char_set_id: MQLONG,
    format: Text<8>,
    flags: MQLONG,
    grouping: Grouping,
}

const _: () = assert!(size_of::<Extension>() == size_of::<mq::MQMDE>());

impl Extension {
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
            length: long(size_of::<Self>()),
            encoding: descriptor.encoding,
            coded_char_set_id: descriptor.coded_char_set_id,
            format: descriptor.format,
            flags: mq::MQMDEF_NONE,
            grouping: Grouping::of(descriptor),
        };
        descriptor.encoding = mq::MQENC_NATIVE;
        descriptor.coded_char_set_id = APPLICATION_CCSID;
        descriptor.format = Self::FORMAT;
        extension
    }

    /// Moves an extension at the start of `data` into `descriptor`, and returns the rest.
    /// One from another platform or a later version is only data, and so is a second set of
    /// group fields.
    pub fn merge_into<'data>(
        descriptor: &mut MessageDescriptor,
        data: &'data [u8],
    ) -> Result<&'data [u8], Failure> {
        if descriptor.format.trimmed() != Self::FORMAT.trimmed()
            || descriptor.encoding != mq::MQENC_NATIVE
            || ![mq::MQCCSI_Q_MGR, APPLICATION_CCSID, 819].contains(&descriptor.coded_char_set_id)
            || Self::is_needed(descriptor)
        {
            return Ok(data);
        }
        let (extension, rest) =
            Self::read_from_prefix(data).map_err(|_| Failure(mq::MQRC_MDE_ERROR))?;
        require(extension.id == Self::ID, mq::MQRC_MDE_ERROR)?;
        if extension.version > mq::MQMDE_VERSION_2 {
            return Ok(data);
        }
        let shape = (extension.version, extension.length);
        require(shape == (mq::MQMDE_VERSION_2, long(size_of::<Self>())), mq::MQRC_MDE_ERROR)?;
        descriptor.encoding = extension.encoding;
        if extension.coded_char_set_id != mq::MQCCSI_INHERIT {
            descriptor.coded_char_set_id = extension.coded_char_set_id;
        }
        descriptor.format = extension.format;
        extension.grouping.apply(descriptor);
        Ok(rest)
    }
}
