//! The stored form of attributes. The golden bytes are in users' journals: never change them.

use pairmq_mqsc::{Attributes, ObjectType, StoredError, Value};

const GOLDEN: &[u8] = b"\x01\x01\
    \x05DESCR\x01\x03\x00n\xc3\xa9\
    \x08MAXDEPTH\x00\xa0\x86\x01\x00\x00\x00\x00\x00\
    \x05SHARE\x02\
    \x07TRIGGER\x03";

fn queue() -> Attributes {
    let mut queue = Attributes::new(ObjectType::LocalQueue);
    queue.set("TRIGGER", Value::Flag(true));
    queue.set("MAXDEPTH", Value::Integer(1));
    queue.set("MAXDEPTH", Value::Integer(100_000));
    queue.set("DESCR", "né".into());
    queue.set("SHARE", Value::Flag(false));
    queue
}

fn read(bytes: &[u8]) -> Result<Attributes, StoredError> {
    Attributes::from_stored(bytes)
}

#[test]
fn the_layout_is_fixed() {
    assert_eq!(queue().to_stored(), GOLDEN);
    assert_eq!(read(GOLDEN), Ok(queue()));
    for (tag, &object_type) in (0..).zip(ObjectType::ALL) {
        assert_eq!(Attributes::new(object_type).to_stored(), [1, tag]);
        assert_eq!(read(&[1, tag]), Ok(Attributes::new(object_type)));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    assert_eq!(read(b""), Err(StoredError::Damaged { offset: 0 }));
    assert_eq!(read(b"\x02"), Err(StoredError::Version(2)));
    assert_eq!(read(b"\x01"), Err(StoredError::Damaged { offset: 1 }));
    assert_eq!(read(b"\x01\xff"), Err(StoredError::ObjectType(255)));
    assert_eq!(read(&GOLDEN[..20]), Err(StoredError::Damaged { offset: 14 }));
    assert_eq!(read(b"\x01\x01\x05SHARE\x04"), Err(StoredError::Damaged { offset: 2 }));
    assert_eq!(read(b"\x01\x01\x03NEW\x03"), Err(StoredError::Unknown("NEW".into())));
    assert_eq!(read(b"\x01\x01\x08MAXDEPTH\x03"), Err(StoredError::Unknown("MAXDEPTH".into())));
}

#[test]
fn serde_keeps_the_type_and_the_values() {
    let json = serde_json::to_string(&queue()).unwrap();
    assert_eq!(serde_json::from_str::<Attributes>(&json).unwrap(), queue());
}
