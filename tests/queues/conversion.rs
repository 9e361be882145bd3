//! MQGMO_CONVERT, where users have tripped over it.

use crate::fixture::*;

const LATIN_1: &[u8] = b"caf\xe9";

/// Puts four Latin-1 characters, and returns the data, CCSID and warning of a get that removes them.
fn round_trip(manager: &Manager, format: &str, get: Get) -> (Vec<u8>, i32, Option<i32>) {
    let (mut application, format) = (manager.application(), Text::truncating(format));
    application.put(MessageDescriptor { format, coded_char_set_id: 819, ..persistent() }, LATIN_1);
    let got = application.get_with(get).unwrap();
    assert_eq!((got.data_length, application.drain().len()), (got.data.len(), 0));
    (got.data, got.descriptor.coded_char_set_id, got.warning.map(|warning| warning.0))
}

fn to(ccsid: i32) -> Get {
    Get::default().convert(ccsid, mq::MQENC_NATIVE)
}

#[test]
fn text_is_converted_only_when_asked_and_when_it_then_fits() {
    let manager = Manager::with_queue("");
    for (get, data, ccsid, warning) in [
        (Get::default(), LATIN_1, 819, None),
        (to(0), "café".as_bytes(), 1208, None),
        (to(37), b"\x83\x81\x86\x51", 37, None),
        (to(1208).buffer_length(4), LATIN_1, 819, Some(2120)),
    ] {
        assert_eq!(round_trip(&manager, "MQSTR", get), (data.to_vec(), ccsid, warning), "{get:?}");
    }
}

#[test]
fn data_with_no_format_is_untouched_and_warns_if_it_is_not_as_asked() {
    let manager = Manager::with_queue("");
    let other_encoding = Get::default().convert(819, mq::MQENC_S390);
    for (get, warning) in [(to(819), None), (to(1208), Some(2110)), (other_encoding, Some(2110))] {
        assert_eq!(round_trip(&manager, "", get), (LATIN_1.to_vec(), 819, warning), "{get:?}");
    }
}
