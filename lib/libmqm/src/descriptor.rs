//! The MQMD.

use client::MessageDescriptor;
pub use content::{Extension, Grouping};
use libmqm_sys::{self as mq, MQLONG};

use crate::convert::resolve_ccsid;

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
