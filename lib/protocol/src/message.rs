//! What few messages have: a place in a group, a wish for reports, being a report, or a
//! destination. The controller needs these, and the journal stores them in these layouts.

use mqi::{Id, MessageDescriptor as Md, Reason, Text};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::ids::Sequence;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extras {
    /// Never stored, since a trigger message is not persistent.
    pub trigger: Option<std::sync::Arc<crate::trigger::Trigger>>,
    pub group: Option<Group>,
    pub wanted_reports: Option<WantedReports>,
    pub report: Option<Report>,
    pub envelope: Option<Envelope>,
    pub copy: Option<Copied>,
}

macro_rules! layouts {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        $item
    )*};
}

layouts! {
    pub struct Group {
        pub id: Id,
        pub number: i32,
        pub offset: i32,
        pub flags: i32,
        /// What a segment adds to the offset.
        pub data_bytes: u32,
    }

    pub struct WantedReports {
        /// The MQMD's Report.
        pub options: i32,
        /// The headers in front of the data, which a report with data keeps whole.
        pub header_bytes: u32,
        pub reply_to: Text<48>,
        pub reply_to_manager: Text<48>,
    }

    /// A subscriber's message, whose body is that of the publication's original.
    pub struct Copied {
        pub original: Sequence,
        /// What its subscription adds to it, or 0.
        pub stamp: u64,
        pub flags: u64,
    }

    /// A report's body is the start of its original's, and is made into a report on delivery.
    pub struct Report {
        pub feedback: i32,
        pub original_bytes: u32,
        pub unix_ms: i64,
    }

    /// Where a message on a transmission queue or the dead-letter queue is, or was, bound for.
    pub struct Envelope {
        pub queue: Text<48>,
        /// Blank for whichever receives it.
        pub queue_manager: Text<48>,
        /// The application's. A transmission queue knows the message by another.
        pub correl_id: Id,
        pub unix_ms: i64,
        /// Why it could not get there. None while it is on its way.
        pub dead_reason: Reason,
        /// How a cluster may choose for it again. 0 is not at all.
        pub binding: u32,
        /// The headers that a get sees in front of the data.
        pub header_bytes: u32,
        pub reserved: u32,
    }
}

impl Report {
    /// What a report "with data" has of the original's, after its headers.
    pub const SAMPLE_BYTES: u32 = 100;
}

impl Envelope {
    /// An MQXQH.
    pub const PLAIN_BYTES: u32 = 428;
    /// An MQXQH and an MQMDE.
    pub const EXTENDED_BYTES: u32 = Self::PLAIN_BYTES + 72;
    /// An MQDLH.
    pub const DEAD_BYTES: u32 = 172;

    pub fn is_dead(&self) -> bool {
        self.dead_reason != Reason::NONE
    }
}

impl Copied {
    /// It is the one that keeps the publication for later subscribers.
    pub const RETAINS: u64 = 1;
    pub const WAS_RETAINED: u64 = 2;
    /// PSPROP(NONE)
    pub const WITHOUT_PROPERTIES: u64 = 4;
    pub const WITHOUT_REPLY_TO: u64 = 8;

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }
}

impl Group {
    pub fn is_in_group(&self) -> bool {
        self.flags & (Md::MSG_IN_GROUP | Md::LAST_MSG_IN_GROUP) != 0
    }

    pub fn ends_group(&self) -> bool {
        !self.is_in_group() || self.flags & Md::LAST_MSG_IN_GROUP != 0
    }

    pub fn is_segment(&self) -> bool {
        self.flags & (Md::SEGMENT | Md::LAST_SEGMENT) != 0
    }

    pub fn ends_message(&self) -> bool {
        !self.is_segment() || self.flags & Md::LAST_SEGMENT != 0
    }
}
