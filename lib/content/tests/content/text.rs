use std::io::Write;
use std::process::{Command, Stdio};

use mqi::Reason;
use pairmq_content::{Charset, convert_text, convert_text_within};

use crate::fixture::*;

const PAGES: [(i32, &str); 5] =
    [(819, "ISO-8859-1"), (1252, "CP1252"), (37, "IBM037"), (500, "IBM500"), (1047, "IBM1047")];

/// Leaves out what `iconv` cannot convert.
fn iconv(from: &str, to: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new("iconv");
    command.args(["-c", "-f", from, "-t", to]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("iconv is installed");
    let mut pipe = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(input).unwrap());
        child.wait_with_output().unwrap().stdout
    })
}

/// Converts each piece alone, and checks it against `iconv`, where a NUL ends each piece.
fn check(from: (i32, &str), to: (i32, &str), pieces: &[Vec<u8>]) {
    let output = iconv(from.1, to.1, &pieces.join(&0));
    let expected: Vec<_> = output.split(|&byte| byte == 0).collect();
    assert_eq!(expected.len(), pieces.len());
    let charset = |ccsid| Charset { ccsid, ..UTF8 };
    for (piece, expected) in pieces.iter().zip(expected) {
        let converted = convert_text(charset(from.0), charset(to.0), piece).unwrap();
        let exact = if converted.substituted { &[][..] } else { &converted.bytes };
        assert_eq!(exact, expected, "{piece:X?} from {from:?} to {to:?}");
    }
    assert_eq!(convert_text(charset(from.0), charset(to.0), &[0]).unwrap().bytes, [0]);
}

#[test]
fn every_byte_of_every_page_converts_as_iconv_does() {
    let bytes: Vec<_> = (1..=255).map(|byte| vec![byte]).collect();
    for from in PAGES {
        for to in PAGES.into_iter().chain([(1208, "UTF-8")]) {
            check(from, to, &bytes);
        }
    }
}

#[test]
fn every_character_of_the_basic_plane_converts_as_iconv_does() {
    let characters: Vec<_> = ('\u{1}'..='\u{FFFF}').map(|one| one.to_string().into()).collect();
    for to in PAGES {
        check((1208, "UTF-8"), to, &characters);
    }
}

#[test]
fn utf16_follows_the_encoding_unless_it_has_a_mark() {
    let text = "a€😀";
    for (charset, name) in [(UTF16_BIG, "UTF-16BE"), (UTF16_LITTLE, "UTF-16LE")] {
        let bytes = iconv("UTF-8", name, text.as_bytes());
        assert_eq!(encode(text, charset), bytes);
        assert_eq!(convert_text(charset, UTF8, &bytes).unwrap().bytes, text.as_bytes());
    }
    assert_eq!(convert_text(UTF16_LITTLE, UTF8, b"\xFE\xFF\0a").unwrap().bytes, b"a");
}

#[test]
fn what_the_target_lacks_becomes_its_substitute() {
    assert_eq!(encode("€", LATIN), [0x1A]);
    assert_eq!(encode("€", MAINFRAME), [0x3F]);
}

#[test]
fn an_unusable_charset_has_its_reason() {
    let (unknown, orderless) =
        (Charset { ccsid: 943, ..UTF8 }, Charset { ccsid: 1200, encoding: 0 });
    assert_eq!(convert_text(unknown, UTF8, b"a"), Err(Reason(2111)));
    assert_eq!(convert_text(orderless, UTF8, b"ab"), Err(Reason(2112)));
    assert_eq!(convert_text(UTF8, unknown, b"a"), Err(Reason(2115)));
    assert_eq!(convert_text(UTF8, orderless, b"a"), Err(Reason(2116)));
}

#[test]
fn a_short_target_takes_whole_characters() {
    let within = |bytes| convert_text_within(LATIN, UTF8, b"a\xE9", bytes).unwrap();
    assert_eq!((within(2).bytes, within(2).overflowed), (b"a".to_vec(), true));
    assert_eq!((within(3).bytes, within(3).overflowed), ("aé".into(), false));
}

#[test]
fn a_cut_character_differs_from_a_malformed_one() {
    let cases: [(Charset, &[u8], &[u8], bool); 6] = [
        (UTF8, b"a\xE2\x82", b"a", false),
        (UTF8, b"\xE2\x82a", b"\x1Aa", true),
        (UTF16_BIG, b"\0a\0", b"a", false),
        (UTF16_BIG, b"\0a\xD8\x3D", b"a", false),
        (UTF16_BIG, b"\xD8\x3D\0a", b"\x1Aa", true),
        (UTF16_BIG, b"\0a\xDE\x00", b"a\x1A", true),
    ];
    for (from, input, expected, malformed) in cases {
        let converted = convert_text(from, LATIN, input).unwrap();
        assert_eq!(converted.bytes, expected);
        assert_eq!((converted.malformed, converted.ends_inside_character), (malformed, !malformed));
    }
}
