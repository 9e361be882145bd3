use pairmq_content::{Charset, MAX_HEADERS, convert_message};

use crate::fixture::*;

const ROOMY: usize = 1 << 20;

/// Also checks that the descriptor tells the truth, and that a warning changes nothing.
fn get(
    (format, from): (&str, Charset),
    data: &[u8],
    to: Charset,
    buffer_bytes: usize,
    is_truncated: bool,
) -> Result<Vec<u8>, i32> {
    let (mut got, mut converted) = (descriptor(format, from), data.to_vec());
    let warning = convert_message(&mut got, &mut converted, to, buffer_bytes, is_truncated);
    assert_eq!(got, descriptor(format, if warning.is_some() { from } else { to }));
    assert!(warning.is_none() || converted == data);
    warning.map_or(Ok(converted), |reason| Err(reason.0))
}

#[test]
fn a_string_is_converted() {
    assert_eq!(get(("MQSTR", MAINFRAME), b"\xC1\x51", UTF8, 3, false), Ok("Aé".into()));
    assert_eq!(get(("MQSTR", UTF16_BIG), b"\0a", UTF16_LITTLE, 2, false), Ok(b"a\0".into()));
    assert_eq!(get(("MQSTR", UTF8), "€".as_bytes(), LATIN, 3, false), Ok(vec![0x1A]));
}

#[test]
fn what_needs_no_conversion_is_not_inspected() {
    let foreign = Charset { ccsid: 943, ..UTF8 };
    for format in ["", "MINE", "MQSTR", "MQHRF2", "MQADMIN"] {
        for charset in [UTF8, foreign] {
            let data = b"\xFF rubbish";
            assert_eq!(get((format, charset), data, charset, ROOMY, false), Ok(data.into()));
        }
    }
}

#[test]
fn each_obstacle_has_its_warning() {
    let foreign = Charset { ccsid: 943, ..UTF8 };
    let cases: [(&str, Charset, &[u8], Charset, i32); 11] = [
        ("", LATIN, b"a", UTF8, 2110),
        ("", Charset { encoding: 273, ..UTF8 }, b"a", UTF8, 2110),
        ("MINE", LATIN, b"a", UTF8, 2110),
        ("MQDEAD", LATIN, b"DLH ", UTF8, 2110),
        ("MQSTR", foreign, b"a", UTF8, 2111),
        ("MQDEAD", Charset { encoding: 0, ..LATIN }, b"DLH ", UTF8, 2112),
        ("MQSTR", UTF8, b"a", foreign, 2115),
        ("MQDEAD", UTF8, b"DLH ", UTF16_BIG, 2115),
        ("MQSTR", UTF8, b"\xFF", LATIN, 2119),
        ("MQSTR", UTF8, b"\xC3", LATIN, 2119),
        ("MQSTR", LATIN, b"abc\xE9", UTF8, 2120),
    ];
    for (format, from, data, to, reason) in cases {
        assert_eq!(get((format, from), data, to, 4, false), Err(reason), "{format} {data:?}");
    }
}

#[test]
fn a_truncated_message_is_converted_as_far_as_it_goes() {
    assert_eq!(get(("MQSTR", LATIN), b"\xE9\xE9\xE9", UTF8, 3, true), Ok("é".into()));
    assert_eq!(get(("MQSTR", UTF8), b"a\xC3", LATIN, 2, true), Ok(b"a".into()));
    let (whole, expected) = (chain(MAINFRAME), chain(LATIN));
    for bytes in 1..whole.len() {
        let front = get(("MQXMIT", MAINFRAME), &whole[..bytes], LATIN, bytes, true).unwrap();
        assert!(expected.starts_with(&front) && front.len() + 48 > bytes, "{bytes}");
    }
}

#[test]
fn a_chain_of_headers_is_converted_field_by_field() {
    for (from, to) in [(MAINFRAME, UTF8), (UTF8, MAINFRAME), (LATIN, UTF8)] {
        assert_eq!(get(("MQXMIT", from), &chain(from), to, ROOMY, false), Ok(chain(to)));
    }
    let data = chain(LATIN);
    assert_eq!(get(("MQXMIT", LATIN), &data, UTF8, data.len(), false), Err(2120));
}

#[test]
fn the_other_structures_are_converted() {
    type Build = fn(Charset) -> Fields;
    fn start(charset: Charset, id: &str, bytes: usize) -> Fields {
        let front = Fields::new(charset).text(id, 4).numbers(&[1, length(bytes)]);
        front.next("", charset).numbers(&[0])
    }
    let builders: [(&str, Build); 4] = [
        ("MQHRF", |charset| start(charset, "RFH", 44).text("name value", 12)),
        ("MQHEPCF", |charset| {
            let pcf = pcf(charset, "déjà");
            start(charset, "EPH", 32 + pcf.len()).bytes(&pcf)
        }),
        ("MQHWIH", |charset| {
            start(charset, "WIH", 120).text("a", 32).text("b", 8).bytes(&[0xC1; 16]).text("", 32)
        }),
        ("MQTRIG", |charset| {
            let front = Fields::new(charset).text("TM", 4).numbers(&[1]).text("Q", 48);
            let middle = front.text("P", 48).text("data", 64).numbers(&[6]).text("run", 256);
            middle.text("environment", 128).text("user", 128)
        }),
    ];
    for (format, build) in builders {
        let converted = get((format, MAINFRAME), &build(MAINFRAME).1, UTF8, ROOMY, false);
        assert_eq!(converted, Ok(build(UTF8).1), "{format}");
    }
}

#[test]
fn the_body_is_converted_behind_a_header_that_matches_already() {
    let message = |body| [rfh2(UTF8, ("MQSTR", body), 1208, &[]), encode("é", body)].concat();
    assert_eq!(get(("MQHRF2", UTF8), &message(MAINFRAME), UTF8, ROOMY, false), Ok(message(UTF8)));
}

#[test]
fn a_header_may_pass_on_its_own_ccsid() {
    let inherit = Charset { ccsid: -2, ..LATIN };
    let data = [rfh2(LATIN, ("MQSTR", inherit), 1208, &[]), vec![0xE9]].concat();
    assert!(get(("MQHRF2", LATIN), &data, UTF8, ROOMY, false).unwrap().ends_with("é".as_bytes()));
}

#[test]
fn a_name_that_outgrows_its_field_is_refused() {
    let data = Fields::new(LATIN).text("DLH", 4).numbers(&[1, 0]).text(&"é".repeat(25), 164).1;
    assert_eq!(get(("MQDEAD", LATIN), &data, UTF8, ROOMY, false), Err(2190));
}

#[test]
fn a_chain_has_a_limit() {
    let convert = |count| {
        let data = rfh2(LATIN, ("MQHRF2", LATIN), 1208, &[]).repeat(count);
        get(("MQHRF2", LATIN), &data, UTF8, ROOMY, false).err()
    };
    assert_eq!((convert(MAX_HEADERS), convert(MAX_HEADERS + 1)), (None, Some(2110)));
}

#[test]
fn pcf_strings_grow_and_shrink() {
    for format in ["MQADMIN", "MQEVENT", "MQPCF"] {
        for (from, to) in [(MAINFRAME, UTF8), (UTF8, MAINFRAME)] {
            let converted = get((format, from), &pcf(from, "déjà"), to, ROOMY, false);
            assert_eq!(converted, Ok(pcf(to, "déjà")));
        }
    }
}
