//! Groups of messages, and logical order.

use crate::fixture::*;

const MEMBER: i32 = MessageDescriptor::MSG_IN_GROUP;
const LAST: i32 = MessageDescriptor::LAST_MSG_IN_GROUP;

/// "b2" is the second message of group b, and "b2." is also its last. Other text is in no group.
fn put_members(application: &mut Application, names: &[&str]) {
    for name in names {
        let descriptor = match *name.as_bytes() {
            [group, number @ b'1'..=b'9', ref end @ ..] => MessageDescriptor {
                group_id: id(group),
                msg_seq_number: (number - b'0').into(),
                ..flagged(if end.is_empty() { MEMBER } else { LAST }, persistent())
            },
            _ => persistent(),
        };
        application.put(descriptor, name);
    }
}

fn logically(options: GetOptions) -> Get {
    Get::new(options | GetOptions::LOGICAL_ORDER)
}

#[test]
fn a_logical_put_numbers_its_group_and_keeps_it_consistent() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let mut put = |descriptor, options| {
        let placed = application.put_with(descriptor, PutOptions::LOGICAL_ORDER | options, "a")?;
        Ok((placed.group_id, placed.msg_seq_number))
    };
    let (member, none) = (flagged(MEMBER, persistent()), PutOptions::NONE);
    let (group, number) = put(member, none).unwrap();
    assert!(!group.is_none() && number == 1);
    assert_eq!(reason(put(persistent(), none)), 2241);
    assert_eq!(reason(put(flagged(MEMBER, non_persistent()), none)), 2185);
    assert_eq!(reason(put(member, PutOptions::SYNCPOINT)), 2245);
    assert_eq!(put(flagged(LAST, persistent()), none).unwrap(), (group, 2));
    assert_eq!(put(persistent(), none).unwrap(), (Id::NONE, 1));
    assert_ne!(put(member, none).unwrap().0, group);
    assert_eq!(application.close(CloseOptions::NONE).unwrap(), Some(2241));
}

#[test]
fn interleaved_groups_come_one_by_one_even_after_a_restart() {
    let manager = Manager::with_queue("");
    put_members(&mut manager.application(), &["a3.", "b1", "a1", "plain", "b2.", "a2", "c2."]);
    manager.restart();
    let mut application = manager.application();
    let expected = ["b1", "b2.", "a1", "a2", "a3.", "plain"];
    assert_eq!(application.gather(logically(GetOptions::BROWSE_NEXT)), expected);
    let second_of_a = Get::new(GetOptions::BROWSE_FIRST).group_id(id(b'a')).msg_seq_number(2);
    assert_eq!(text(application.get_with(second_of_a)), "a2");
    assert_eq!(application.gather(logically(GetOptions::NONE)), expected);
    assert_eq!(application.drain(), ["c2."]);
}

#[test]
fn a_cursor_in_a_group_is_on_the_last_message_browsed_until_it_starts_again() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    put_members(&mut application, &["a3.", "a2", "a1"]);
    let next = logically(GetOptions::BROWSE_NEXT);
    assert_eq!([(); 2].map(|()| text(application.get_with(next))), ["a1", "a2"]);
    assert_eq!(text(application.get(GetOptions::BROWSE_MSG_UNDER_CURSOR)), "a2");
    let too_short = logically(GetOptions::BROWSE_FIRST).buffer_length(0);
    assert_eq!(reason(application.get_with(too_short)), 2080);
    assert_eq!([(); 2].map(|()| text(application.get_with(next))), ["a1", "a2"]);
    assert_eq!(text(application.get(GetOptions::MSG_UNDER_CURSOR)), "a2");
    assert_eq!(application.drain(), ["a3.", "a1"]);
}

#[test]
fn a_backout_returns_to_the_place_in_the_group_at_the_last_commit() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let options = PutOptions::LOGICAL_ORDER | PutOptions::SYNCPOINT;
    for (flags, data, commits) in [(MEMBER, "1", true), (LAST, "x", false), (LAST, "2", true)] {
        application.put_with(flagged(flags, persistent()), options, data).unwrap();
        if commits { application.commit() } else { application.backout() }
    }
    let get = logically(GetOptions::SYNCPOINT);
    application.get_with(get).unwrap();
    application.backout();
    assert_eq!(text(application.get_with(get)), "1");
    application.commit();
    assert_eq!(reason(application.get_with(logically(GetOptions::NONE))), 2245);
    assert_eq!(application.gather(get), ["2"]);
    application.backout();
    assert_eq!(application.gather(get), ["2"]);
}

#[test]
fn a_get_can_wait_for_a_whole_group_or_for_the_next_member() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    put_members(&mut application, &["a1", "b1", "b3."]);
    let waiter = manager.waiting(logically(GetOptions::ALL_MSGS_AVAILABLE));
    put_members(&mut application, &["a2"]);
    assert_eq!(manager.count("CURDEPTH"), 4);
    put_members(&mut application, &["b2"]);
    assert_eq!(text(waiter.join().unwrap()), "b1");

    let mut getter = manager.application();
    assert_eq!(getter.gather(logically(GetOptions::NONE)), ["a1", "a2"]);
    let waiter = manager.waiting_in(getter, logically(GetOptions::NONE));
    put_members(&mut application, &["plain", "a3."]);
    assert_eq!(text(waiter.join().unwrap()), "a3.");
}
