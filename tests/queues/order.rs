//! Which message a get is given.

use crate::fixture::*;

fn put_priorities(application: &mut Application, priorities: &[i32]) {
    for (index, &priority) in priorities.iter().enumerate() {
        let descriptor = MessageDescriptor { priority, ..persistent() };
        application.put(descriptor, format!("{priority}{}", ["a", "b"][index % 2]));
    }
}

#[test]
fn both_persistences_share_one_order_and_only_one_survives_a_restart() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for number in 0..6 {
        application.put(either_persistence()[number % 2], number.to_string());
    }
    let browsed = application.gather(Get::new(GetOptions::BROWSE_NEXT));
    assert_eq!(browsed, ["0", "1", "2", "3", "4", "5"]);
    assert_eq!([0, 1].map(|_| text(application.get(GetOptions::NONE))), ["0", "1"]);

    manager.restart();
    let mut application = manager.application();
    application.put(non_persistent(), "6");
    assert_eq!(application.drain(), ["2", "4", "6"]);
}

#[test]
fn higher_priorities_come_first_and_equal_ones_in_order_of_arrival() {
    let manager = Manager::with_queue("");
    put_priorities(&mut manager.application(), &[0, 5, 9, 0, 5, 9]);
    let expected = ["9a", "9b", "5b", "5a", "0a", "0b"];
    assert_eq!(manager.application().gather(Get::new(GetOptions::BROWSE_NEXT)), expected);
    manager.restart();
    assert_eq!(manager.application().drain(), expected);
}

#[test]
fn a_fifo_queue_ignores_priority_but_reports_it() {
    let manager = Manager::with_queue("MSGDLVSQ(FIFO)");
    put_priorities(&mut manager.application(), &[3, 9, 0, 5]);
    assert_eq!(manager.application().get(GetOptions::NONE).unwrap().descriptor.priority, 3);
    manager.restart();
    assert_eq!(manager.application().drain(), ["9b", "0a", "5b"]);
}

#[test]
fn a_priority_above_nine_is_a_warning_and_counts_as_nine() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    put_priorities(&mut application, &[8, 9]);
    let mut descriptor = MessageDescriptor { priority: 300, ..persistent() };
    let warning = application.connection.put1("Q", &mut descriptor, PutOptions::NONE, b"300");
    assert_eq!(warning.unwrap().map(|reason| reason.0), Some(2049));
    assert_eq!(application.drain(), ["9b", "300", "8a"]);
}

#[test]
fn a_get_matches_on_either_identifier_or_both() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for (msg_id, correl_id, priority) in [(1, 7, 0), (2, 7, 0), (1, 8, 0), (2, 8, 0), (3, 7, 5)] {
        let (data, msg_id, correl_id) = (format!("{msg_id}{correl_id}"), id(msg_id), id(correl_id));
        application.put(MessageDescriptor { msg_id, correl_id, priority, ..persistent() }, data);
    }
    manager.restart();

    let (mut application, any) = (manager.application(), Get::default());
    assert_eq!(application.gather(any.msg_id(id(3)).correl_id(id(8))), NOTHING);
    assert_eq!(application.gather(any.msg_id(id(7))), NOTHING);
    assert_eq!(application.gather(any.msg_id(id(2)).correl_id(id(8))), ["28"]);
    assert_eq!(application.gather(any.correl_id(id(7))), ["37", "17", "27"]);
    assert_eq!(application.gather(any.msg_id(id(1))), ["18"]);
    assert_eq!(application.drain(), NOTHING);
}
