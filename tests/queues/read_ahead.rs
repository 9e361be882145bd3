//! Non-persistent messages that a client fetches before they are asked for.

use crate::fixture::*;

/// Puts "a", "b" and "c", and returns a reader that has got the first and holds the others.
fn ahead_by_two(manager: &Manager) -> Application {
    let mut reader = manager.opening(ANY_USE | OpenOptions::READ_AHEAD).unwrap();
    for (number, data) in (1..).zip(["a", "b", "c"]) {
        reader.put(MessageDescriptor { correl_id: id(number), ..non_persistent() }, data);
    }
    assert_eq!(text(reader.get(GetOptions::NONE)), "a");
    eventually("the rest to be read ahead", || manager.count("CURDEPTH") == 0);
    reader
}

#[test]
fn order_is_kept_and_persistent_messages_stay_on_the_queue() {
    let manager = Manager::with_queue("DEFREADA(YES)");
    let mut reader = manager.application();
    let sent: Vec<_> = (0..300).map(|number| number.to_string()).collect();
    for (number, data) in sent.iter().enumerate() {
        reader.put(if number % 70 == 10 { persistent() } else { non_persistent() }, data);
    }
    assert_eq!(text(reader.get(GetOptions::NONE)), "0");
    eventually("nine to be read ahead", || manager.count("CURDEPTH") == 290);
    assert_eq!(reader.drain(), sent[1..]);
}

#[test]
fn held_messages_are_truncated_and_matched_like_any_other() {
    let manager = Manager::with_queue("");
    let mut reader = ahead_by_two(&manager);
    let error = reader.get_with(Get::default().buffer_length(0)).unwrap_err();
    assert_eq!((error.reason().0, error.truncated().unwrap().data_length), (2080, 1));
    assert_eq!(reason(reader.get(GetOptions::SYNCPOINT)), 2457);
    let accepting = Get::new(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(0).correl_id(id(3));
    let got = reader.get_with(accepting).unwrap();
    assert_eq!((got.data.len(), got.data_length, got.warning.unwrap().0), (0, 1, 2079));
    assert_eq!(reader.drain(), ["b"]);
}

#[test]
fn a_get_that_wants_held_properties_in_another_form_is_refused() {
    let manager = Manager::with_queue("DEFREADA(YES)");
    let (mut reader, red) = (manager.application(), colour("red"));
    (0..4).for_each(|_| reader.put_properties(non_persistent(), &red, "data"));
    assert_eq!(text(reader.get(GetOptions::NO_PROPERTIES)), "data");
    assert_eq!(reason(reader.get_with(Get::default().with_handle())), 2457);
    assert_eq!(reader.gather(Get::new(GetOptions::NO_PROPERTIES)), ["data"; 3]);
}

#[test]
fn a_quiescing_close_leaves_what_is_held_and_takes_no_more() {
    let manager = Manager::with_queue("");
    let mut reader = ahead_by_two(&manager);
    assert_eq!(reason(reader.close(CloseOptions::QUIESCE)), 2458);
    reader.put(non_persistent(), "later");
    assert_eq!(reason(reader.get_with(Get::default().correl_id(id(9)))), 2517);
    assert_eq!([(); 2].map(|()| text(reader.get(GetOptions::NONE))), ["b", "c"]);
    assert_eq!(reason(reader.get(GetOptions::NONE)), 2518);
    reader.close(CloseOptions::QUIESCE).unwrap();
    assert_eq!(manager.application().drain(), ["later"]);
}
