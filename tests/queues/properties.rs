//! Properties reach a getter apart from the data, in an MQRFH2 before it, or not at all.

use crate::fixture::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Apart,
    Header,
    Absent,
}
use Form::*;

fn string() -> MessageDescriptor {
    MessageDescriptor { format: MessageDescriptor::FORMAT_STRING, ..persistent() }
}

fn form(got: &Message, sent: &Properties) -> Form {
    assert_eq!(got.data_length, got.data.len());
    match (&*got.descriptor.format.to_string(), &got.data[..]) {
        ("MQSTR", b"data") if got.properties == *sent => Apart,
        ("MQSTR", b"data") if got.properties.is_empty() => Absent,
        ("MQHRF2", [b'R', b'F', b'H', .., b'd', b'a', b't', b'a']) if got.properties.is_empty() => {
            Header
        }
        _ => panic!("{got:?}"),
    }
}

#[test]
fn the_gets_options_or_else_the_queues_propctl_choose_the_form() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let mut private = Properties::new();
    private.set("bank.branch", 12).unwrap();
    for (properties, compatible) in [(colour("red"), Header), (private, Absent)] {
        application.put_properties(string(), &properties, "data");
        for (control, plain, with_handle) in [
            ("COMPAT", compatible, Apart),
            ("NONE", Absent, Apart),
            ("ALL", Header, Apart),
            ("FORCE", Header, Header),
            ("V6COMPAT", Header, Apart),
        ] {
            manager.run_mqsc(&format!("ALTER QLOCAL(Q) PROPCTL({control})"));
            let browse = |options| Get::new(GetOptions::BROWSE_FIRST | options);
            for (get, expected) in [
                (browse(GetOptions::NONE), plain),
                (browse(GetOptions::NONE).with_handle(), with_handle),
                (browse(GetOptions::PROPERTIES_IN_HANDLE).with_handle(), Apart),
                (browse(GetOptions::PROPERTIES_FORCE_MQRFH2).with_handle(), Header),
                (browse(GetOptions::NO_PROPERTIES).with_handle(), Absent),
                (browse(GetOptions::PROPERTIES_COMPATIBILITY), compatible),
            ] {
                let got = application.get_with(get).unwrap();
                assert_eq!(form(&got, &properties), expected, "{control} {get:?}");
            }
        }
        application.get(GetOptions::NONE).unwrap();
    }
}

#[test]
fn a_buffer_needs_room_only_for_the_properties_that_are_shown_in_it() {
    let manager = Manager::with_queue("");
    manager.application().put_properties(string(), &colour("red"), "data");
    manager.restart();
    let (mut application, browse) = (manager.application(), Get::new(GetOptions::BROWSE_FIRST));
    let with_header = application.get_with(browse).unwrap().data.len();
    for (get, bytes, expected) in [(browse, 4, with_header), (browse.with_handle(), 3, 4)] {
        let error = application.get_with(get.buffer_length(bytes)).unwrap_err();
        let start = error.truncated().unwrap();
        assert_eq!((start.data.len(), start.data_length), (bytes, expected));
    }
    let got = application.get_with(Get::default().with_handle().buffer_length(4)).unwrap();
    assert_eq!((form(&got, &colour("red")), got.warning), (Apart, None));
}

#[test]
fn a_header_that_a_program_puts_is_properties_unless_it_is_damaged() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put_properties(string(), &colour("red"), "data");
    let Message { descriptor, data, .. } = application.get(GetOptions::NONE).unwrap();
    assert_eq!(reason(application.put_with(descriptor, PutOptions::NONE, &data[..40])), 2334);
    application.put(descriptor, data);
    let got = application.get_with(Get::default().with_handle()).unwrap();
    assert_eq!(form(&got, &colour("red")), Apart);
}
