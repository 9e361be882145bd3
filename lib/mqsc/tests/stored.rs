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
}

#[test]
fn each_type_keeps_its_tag() {
    let tags: &[(ObjectType, u8)] = &[
        (ObjectType::QueueManager, 0),
        (ObjectType::LocalQueue, 1),
        (ObjectType::AliasQueue, 2),
        (ObjectType::ModelQueue, 3),
        (ObjectType::RemoteQueue, 4),
        (ObjectType::SenderChannel, 5),
        (ObjectType::ServerChannel, 6),
        (ObjectType::ReceiverChannel, 7),
        (ObjectType::RequesterChannel, 8),
        (ObjectType::ClientConnectionChannel, 9),
        (ObjectType::ServerConnectionChannel, 10),
        (ObjectType::ClusterReceiverChannel, 11),
        (ObjectType::ClusterSenderChannel, 12),
        (ObjectType::AmqpChannel, 13),
        (ObjectType::OsAuthInfo, 14),
        (ObjectType::LdapAuthInfo, 15),
        (ObjectType::OcspAuthInfo, 16),
        (ObjectType::CrlAuthInfo, 17),
        (ObjectType::Listener, 18),
        (ObjectType::Namelist, 19),
        (ObjectType::Process, 20),
        (ObjectType::Service, 21),
        (ObjectType::Topic, 22),
        (ObjectType::Subscription, 23),
        (ObjectType::UserBlock, 40),
        (ObjectType::AddressBlock, 41),
        (ObjectType::AddressMap, 42),
        (ObjectType::UserMap, 43),
        (ObjectType::QueueManagerMap, 44),
        (ObjectType::PeerMap, 45),
        (ObjectType::AuthorityRecord, 46),
        (ObjectType::ClusterQueue, 60),
        (ObjectType::StoppedChannel, 80),
    ];
    for &(object_type, tag) in tags {
        assert_eq!(Attributes::new(object_type).to_stored(), [1, tag]);
        assert_eq!(read(&[1, tag]), Ok(Attributes::new(object_type)));
    }
    // So that a new type must be listed too.
    assert_eq!((0..=u8::MAX).filter(|&tag| read(&[1, tag]).is_ok()).count(), tags.len());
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
