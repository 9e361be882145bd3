//! What a new queue manager, and a new or altered object, starts with.

use mqi::{QueueManagerName, QueueName, Text};
use mqsc::{Attributes, Changes, Command, Namespace, ObjectType, Value};
use protocol::stored::Key;

use crate::state::object::Object;
use crate::stored;

const SYSTEM_OBJECTS: &str = include_str!("system_objects.mqsc");

/// The queue that a definition of this type takes its other attributes from.
pub fn default_queue(object_type: ObjectType) -> QueueName {
    object_type.default_object().parse().expect("the name is valid")
}

/// The journal entries of a new queue manager. `random` is where its numbers start, so that one
/// made again under the same name does not repeat its MsgIds.
pub fn new_queue_manager(
    name: QueueManagerName,
    changes: Option<&Changes>,
    port: Option<u16>,
    unix_ms: i64,
    random: u64,
) -> Vec<(Key, Vec<u8>)> {
    let stamped = |mut attributes: Attributes| {
        stamp(&mut attributes, CREATED, unix_ms);
        stamp(&mut attributes, ALTERED, unix_ms);
        attributes
    };
    let mut manager = stamped(Attributes::new(ObjectType::QueueManager));
    manager.set("CONNAUTH", ObjectType::OsAuthInfo.default_object().into());
    if let Some(changes) = changes {
        manager.apply(changes);
    }
    // Containers make namesakes in one second, and a client must not ask one about another's commit.
    let (date, time) = (manager.text("CRDATE"), manager.text("CRTIME"));
    let id = format!("{name:.19}_{date}_{time}_{:08X}", random >> 32);
    manager.set("QMID", Value::Text(id));
    let mut number = (random >> 2) | 1 << 32;
    let mut entries = vec![(Key::MANAGER, stored::object(name.field(), &manager))];
    let objects = default_objects().chain(system_objects()).chain(port.map(first_listener));
    for (name, attributes) in objects.chain(internal_records()) {
        number += 1;
        let attributes = stamped(attributes);
        entries.push(match attributes.object_type().namespace() {
            Namespace::Queue => {
                (Key::queue(number), stored::object(Text::truncating(&name), &attributes))
            }
            _ => (Key::object(number), stored::named_object(&Object { name, attributes })),
        });
    }
    entries.push((Key::COUNTER, stored::counter(number)));
    entries
}

fn default_objects() -> impl Iterator<Item = (String, Attributes)> {
    let types = ObjectType::ALL.iter().filter(|it| !it.default_object().is_empty());
    types.map(|&it| (it.default_object().to_owned(), Attributes::new(it)))
}

fn first_listener(port: u16) -> (String, Attributes) {
    let mut attributes = Attributes::new(ObjectType::Listener);
    attributes.set("PORT", Value::Integer(port.into()));
    attributes.set("CONTROL", "QMGR".into());
    ("SYSTEM.LISTENER.TCP.1".to_owned(), attributes)
}

fn system_objects() -> impl Iterator<Item = (String, Attributes)> {
    SYSTEM_OBJECTS.lines().filter(|line| !line.starts_with('*')).map(|line| {
        let (object_type, name, changes) = match mqsc::parse(line) {
            Ok(Command::DefineQueue { object_type, name, changes, .. }) => {
                (object_type, name.to_string(), changes)
            }
            Ok(Command::DefineObject { object_type, name, changes, .. }) => {
                (object_type, name, changes)
            }
            other => panic!("{line} is not a definition: {other:?}"),
        };
        let mut attributes = Attributes::new(object_type);
        attributes.apply(&changes);
        (name, attributes)
    })
}

/// What a new queue manager starts with that no DEFINE makes.
fn internal_records() -> Vec<(String, Attributes)> {
    security::default_rules().into()
}

pub const CREATED: [&str; 2] = ["CRDATE", "CRTIME"];
pub const ALTERED: [&str; 2] = ["ALTDATE", "ALTTIME"];

/// Sets a date and a time, in UTC, if this type of object has them.
pub fn stamp(attributes: &mut Attributes, keywords: [&str; 2], unix_ms: i64) {
    for (keyword, layout) in keywords.into_iter().zip(LAYOUTS) {
        if attributes.get(keyword).is_some() {
            attributes.set(keyword, formatted(layout, unix_ms));
        }
    }
}

/// The value of STARTDA or STARTTI in a status.
pub fn start_time(keyword: &str, unix_ms: i64) -> Option<Value> {
    let (_, layout) = ["STARTDA", "STARTTI"].into_iter().zip(LAYOUTS).find(|it| it.0 == keyword)?;
    Some(formatted(layout, unix_ms))
}

const LAYOUTS: [&str; 2] = ["%Y-%m-%d", "%H.%M.%S"];

fn formatted(layout: &str, unix_ms: i64) -> Value {
    let moment = jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    Value::Text(moment.strftime(layout).to_string())
}
