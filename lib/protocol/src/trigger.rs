//! A trigger message. It has no body in any arena: the agent makes it on delivery.

use mqi::{Context, MessageDescriptor, PutOptions, Text};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

messages! {
    pub struct Trigger {
        pub data: TriggerData,
        pub unix_ms: i64,
        /// It is sent even if the put that caused it is backed out.
        pub survives_backout: bool,
    }

    /// An MQTM.
    #[derive(FromBytes, IntoBytes, Immutable)]
    #[repr(C)]
    pub struct TriggerData {
        pub id: [u8; 4],
        pub version: i32,
        pub queue: Text<48>,
        pub process: Text<48>,
        pub trigger_data: Text<64>,
        pub application_type: i32,
        pub application: Text<256>,
        pub environment_data: Text<128>,
        pub user_data: Text<128>,
    }
}

impl TriggerData {
    pub const ID: [u8; 4] = *b"TM  ";
    pub const VERSION: i32 = 1;
    pub const BYTES: u32 = 684;
    pub const FORMAT: Text<8> = Text(*b"MQTRIG  ");
}

const _: () = assert!(size_of::<TriggerData>() == TriggerData::BYTES as usize);

impl Trigger {
    /// The descriptor, but for the fields that every delivery sets.
    pub fn descriptor(&self, context: &Context) -> MessageDescriptor {
        const PUT_BY_QUEUE_MANAGER: i32 = 7;
        const UTF8: i32 = 1208;
        let mut descriptor = MessageDescriptor {
            format: TriggerData::FORMAT,
            coded_char_set_id: UTF8,
            ..MessageDescriptor::default()
        };
        let application = Text::truncating(&context.queue_manager.to_string());
        let sender = Context { user: Text::BLANK, application, ..*context };
        sender.resolve(&mut descriptor);
        sender.stamp(&mut descriptor, PutOptions::NONE, self.unix_ms);
        MessageDescriptor { put_appl_type: PUT_BY_QUEUE_MANAGER, ..descriptor }
    }
}
