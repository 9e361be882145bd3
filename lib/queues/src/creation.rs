//! What a new queue manager, and a new or altered object, starts with.

use mqi::{QueueManagerName, QueueName};
use mqsc::{Attributes, Changes, ObjectType, Value};
use protocol::stored::Key;

use crate::stored;

/// The queue that a definition of this type takes its other attributes from.
pub fn default_queue(object_type: ObjectType) -> QueueName {
    object_type.default_object().parse().expect("the name is valid")
}

/// The journal entries of a new queue manager. `random` is where its numbers start, so that one
/// made again under the same name does not repeat its MsgIds.
pub fn new_queue_manager(
    name: QueueManagerName,
    changes: Option<&Changes>,
    unix_ms: i64,
    random: u64,
) -> Vec<(Key, Vec<u8>)> {
    let new = |object_type: ObjectType| {
        let mut attributes = Attributes::new(object_type);
        stamp(&mut attributes, CREATED, unix_ms);
        stamp(&mut attributes, ALTERED, unix_ms);
        attributes
    };
    let mut manager = new(ObjectType::QueueManager);
    if let Some(changes) = changes {
        manager.apply(changes);
    }
    let id = format!("{name:.28}_{}_{}", manager.text("CRDATE"), manager.text("CRTIME"));
    manager.set("QMID", Value::Text(id));
    let mut number = (random >> 2) | 1 << 32;
    let mut entries = vec![(Key::MANAGER, stored::object(name.field(), &manager))];
    for &object_type in ObjectType::QUEUES {
        number += 1;
        entries.push((
            Key::queue(number),
            stored::object(default_queue(object_type).field(), &new(object_type)),
        ));
    }
    entries.push((Key::COUNTER, stored::counter(number)));
    entries
}

pub const CREATED: [&str; 2] = ["CRDATE", "CRTIME"];
pub const ALTERED: [&str; 2] = ["ALTDATE", "ALTTIME"];

/// Sets a date and a time, in UTC, if this type of object has them.
pub fn stamp(attributes: &mut Attributes, keywords: [&str; 2], unix_ms: i64) {
    let moment = jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    for (keyword, layout) in keywords.into_iter().zip(["%Y-%m-%d", "%H.%M.%S"]) {
        if attributes.get(keyword).is_some() {
            attributes.set(keyword, Value::Text(moment.strftime(layout).to_string()));
        }
    }
}
