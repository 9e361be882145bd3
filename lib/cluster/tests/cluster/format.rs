//! The bytes of a letter, and what is made of bad ones.

use mqsc::ObjectType;
use pairmq_cluster::wire::{self, LIST_BYTES_MAX, List, Unreadable};
use pairmq_cluster::{Detail, Fact, Key, Kind, Member, Repository, Stamp, Standing, advertised};

use crate::world::{name, object};

fn fact(kind: Kind, subject: &str, detail: Detail) -> Fact {
    let key = Key { kind, name: name(subject), cluster: name("C"), member: name("M") };
    Fact { key, stamp: Stamp { life: 1, version: 0x0203 }, detail }
}

fn sample() -> Vec<Fact> {
    let receiver = object(ObjectType::ClusterReceiverChannel, &[("CONNAME", "h")]);
    let member = Member {
        qmid: "ID".to_owned(),
        standing: Standing::Full,
        is_suspended: true,
        receivers: vec![("TO".parse().unwrap(), receiver)],
    };
    vec![
        fact(Kind::Queue, "Q", Detail::Object(object(ObjectType::LocalQueue, &[]))),
        fact(Kind::Queue, "R", Detail::Gone),
        fact(Kind::Member, "M", Detail::Member(member)),
        fact(Kind::Interest, "Q", Detail::Asked),
        fact(Kind::Interest, "R", Detail::Answered),
    ]
}

#[test]
fn version_1_has_these_bytes() {
    let rest = "0143014d01000000000000000302000000000000";
    let golden = [
        "504d514301".to_owned(),
        format!("000151{rest}0202000101"),
        format!("000152{rest}01"),
        format!("01014d{rest}0302494402010102544f0e00010b07434f4e4e414d4501010068"),
        format!("020151{rest}04"),
        format!("020152{rest}05"),
    ];
    let [bytes] = wire::write(&sample(), usize::MAX).try_into().unwrap();
    assert_eq!(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), golden.concat());
    assert_eq!(wire::read(&bytes), Ok(sample()));
}

#[test]
fn a_bad_letter_is_refused_by_cause_and_changes_nothing() {
    let good = wire::write(&sample(), usize::MAX).remove(0);
    let queue = |it| List::of(&fact(Kind::Queue, "Q", Detail::Object(it)));
    for (bytes, cause) in [
        (b"hello".to_vec(), Unreadable::Foreign),
        (b"PMQC\x02".to_vec(), Unreadable::Version(2)),
        (good[..12].to_vec(), Unreadable::Damaged(5)),
        ([&good[..], &[0; LIST_BYTES_MAX]].concat(), Unreadable::TooLong),
        (List::of(&fact(Kind::Removal, "M", Detail::Asked)), Unreadable::Foreign),
        (queue(object(ObjectType::Namelist, &[])), Unreadable::Foreign),
        (queue(object(ObjectType::LocalQueue, &[("CLWLRANK", "10")])), Unreadable::Foreign),
    ] {
        let mut repository = Repository::new(name("ME"), []);
        assert_eq!(repository.hear(&bytes), Err(cause));
        assert_eq!(repository.take_work().store_first, []);
    }
}

#[test]
fn what_is_read_of_a_mangled_letter_can_be_stored() {
    let good = wire::write(&sample(), usize::MAX).remove(0);
    for (at, byte) in (0..good.len()).flat_map(|at| [0, 1, 3, b'%', 0xFF].map(|byte| (at, byte))) {
        let (mut bytes, mut repository) = (good.clone(), Repository::new(name("ME"), []));
        bytes[at] = byte;
        let _ = repository.hear(&bytes);
        for fact in repository.take_work().store_first {
            assert_eq!(wire::read_one(&List::of(&fact)), Ok(fact));
        }
    }
}

#[test]
fn a_receivers_own_business_is_not_advertised() {
    let values = [("CONNAME", "h(1)"), ("MCAUSER", "mover"), ("LOCLADDR", "h")];
    let receiver = |values| object(ObjectType::ClusterReceiverChannel, values);
    assert_eq!(advertised(&receiver(&values)), receiver(&values[..1]));
}
