//! The message that an MQPMO's OriginalMsgHandle, NewMsgHandle and Action describe.

use std::sync::Arc;

use client::{Id, MessageDescriptor, Text};
use content::{Properties, Value};
use libmqm_sys::{self as mq, MQLONG, MQPMO};

use super::contents::is_descriptor_field;
use super::{MessageHandle, find_optional};
use crate::connections::Entry;
use crate::descriptor::Grouping;
use crate::outcome::{Failure, require};

pub struct Composed {
    /// For a put that has no MQMD, or has one for output only.
    pub descriptor: MessageDescriptor,
    pub properties: Properties,
    new: Option<Arc<MessageHandle>>,
}

impl Composed {
    /// None if `options` have no handle.
    pub fn from_handles(entry: &Entry, options: &MQPMO) -> Result<Option<Box<Self>>, Failure> {
        let inherited = match options.Action {
            mq::MQACTP_NEW => None,
            mq::MQACTP_FORWARD => Some(mq::MQCOPY_FORWARD),
            mq::MQACTP_REPLY => Some(mq::MQCOPY_REPLY),
            mq::MQACTP_REPORT => Some(mq::MQCOPY_REPORT),
            _ => return Err(Failure(mq::MQRC_ACTION_ERROR)),
        };
        let original = find_optional(entry, options.OriginalMsgHandle)?;
        let new = find_optional(entry, options.NewMsgHandle)?;
        require(original.is_some() || inherited.is_none(), mq::MQRC_HMSG_ERROR)?;
        if original.is_none() && new.is_none() {
            return Ok(None);
        }

        let (mut descriptor, mut properties) = (None, Properties::new());
        if let Some(original) = original {
            let original = original.lock()?;
            let fields = original.laid_over(original.received.unwrap_or_default());
            descriptor = Some(match options.Action {
                mq::MQACTP_REPLY => answer_to(&fields, mq::MQMT_REPLY),
                mq::MQACTP_REPORT => answer_to(&fields, mq::MQMT_REPORT),
                _ => fields,
            });
            properties.clone_from(&original.properties);
            if let Some(kind) = inherited {
                properties.retain(|it| it.descriptor.copy_options & (kind | mq::MQCOPY_ALL) != 0);
            }
        }
        if let Some(new) = &new {
            let new = new.lock()?;
            descriptor = Some(new.laid_over(descriptor.or(new.received).unwrap_or_default()));
            // A null value cancels an inherited property.
            let mut added = new.properties.clone();
            added.retain(|it| *it.value != Value::Null || properties.remove(it.path).is_none());
            properties.merge(&added);
        }
        properties.retain(|property| !is_descriptor_field(&property));
        Ok(Some(Box::new(Self { descriptor: descriptor.unwrap_or_default(), properties, new })))
    }

    /// Lets the program ask the new handle for the MsgId and the other outputs of the put.
    pub fn record(&self, descriptor: &MessageDescriptor) {
        if let Some(Ok(mut new)) = self.new.as_ref().map(|new| new.lock()) {
            new.placed = Some(*descriptor);
        }
    }
}

/// The descriptor of a reply or a report, by the request's report options.
fn answer_to(request: &MessageDescriptor, msg_type: MQLONG) -> MessageDescriptor {
    let asks = |option| request.report & option != 0;
    let mut answer = MessageDescriptor {
        report: mq::MQRO_NONE,
        msg_type,
        expiry: MessageDescriptor::EXPIRY_UNLIMITED,
        feedback: mq::MQFB_NONE,
        msg_id: if asks(mq::MQRO_PASS_MSG_ID) { request.msg_id } else { Id::NONE },
        correl_id: if asks(mq::MQRO_PASS_CORREL_ID) { request.correl_id } else { request.msg_id },
        backout_count: 0,
        reply_to_q: Text::BLANK,
        reply_to_q_mgr: Text::BLANK,
        ..*request
    };
    if asks(mq::MQRO_PASS_DISCARD_AND_EXPIRY) {
        (answer.report, answer.expiry) = (request.report & mq::MQRO_DISCARD_MSG, request.expiry);
    }
    if msg_type == mq::MQMT_REPLY {
        Grouping::NONE.apply(&mut answer);
    }
    answer
}
