use fastrand::Rng;
use mqi::Reason;
use pairmq_content::{
    Charset, MAX_HEADERS, MAX_PROPERTIES, Measure, Properties, PropertyDescriptor, Value, detach,
    measure,
};

use crate::fixture::*;

fn read(folders: &[&str]) -> Result<Properties, Reason> {
    detach(&mut descriptor("MQHRF2", UTF8), &mut rfh2(UTF8, ("", UTF8), 1208, folders))
}

#[test]
fn the_header_has_these_bytes() {
    let mut all = properties(&[
        ("colour", "<red> & é".into()),
        ("JMSType", "order".into()),
        ("count", 3.into()),
        ("none", Value::Null),
        ("app.size.width", 1.5.into()),
    ]);
    let treatment = PropertyDescriptor { support: 1 << 20, context: 1, copy_options: 10 };
    all.set_with("app.on", true, treatment).unwrap();
    let mut sent = descriptor("MQSTR", MAINFRAME);
    let expected: [&[u8]; 7] = [
        b"RFH \x02\0\0\0\x48\x01\0\0\x11\x03\0\0\xF4\x01\0\0MQSTR   \0\0\0\0\xB8\x04\0\0",
        b"\x64\0\0\0<usr><colour>&lt;red&gt; &amp; \xC3\xA9</colour><count dt='i4'>3</count>",
        b"<none xsi:nil='true'></none></usr>",
        b"\x20\0\0\0<mcd><Type>order</Type></mcd>   ",
        b"\x94\0\0\0<app content='properties'><size><width dt='r8'>1.5E0</width></size>",
        b"<on dt='boolean' sr='required' context='user' copy='forward,reply'>1</on></app>  ",
        b"body",
    ];
    let shown = |bytes: Vec<u8>| bytes.escape_ascii().to_string();
    assert_eq!(shown(put(&mut sent, &all, b"body")), shown(expected.concat()));
    assert_eq!(sent, descriptor("MQHRF2", UTF8));
}

fn random_value(random: &mut Rng) -> Value {
    let awkward = ['<', '>', '&', ';', '\'', '\0', '\r', '\n', ' ', ']', '\u{FEFF}', '😀', 'a'];
    let floats = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN, 5e-324];
    match random.u8(..11) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (0..random.u8(..5)).map(|_| random.u8(..)).collect::<Vec<_>>().into(),
        3 => random.i8(..).into(),
        4 => random.i16(..).into(),
        5 => random.i32(..).into(),
        6 => random.i64(..).into(),
        7 => f32::from_bits(random.u32(..)).into(),
        8 => f64::from_bits(random.u64(..)).into(),
        9 => random.choice(floats).unwrap().into(),
        _ => {
            let text = (0..random.u8(..6)).map(|_| random.choice(awkward).unwrap());
            text.collect::<String>().into()
        }
    }
}

/// Sorted, and with floats as bits, so that NaN and -0 compare exactly.
fn exactly(properties: &Properties) -> Vec<String> {
    let lines = properties.iter().map(|property| match property.value {
        Value::Float32(number) => format!("{property:?} {}", number.to_bits()),
        Value::Float64(number) => format!("{property:?} {}", number.to_bits()),
        _ => format!("{property:?}"),
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

#[test]
fn every_value_and_descriptor_survives_the_round_trip() {
    let (long, deep) = ("n".repeat(4095), ["d"; 32].join("."));
    let names = [
        "a", "$é", "JMSType", "jms.Dlv", "x.g.h", "x.y", "x.g.i", "psc.c", "usr.g.h", &long, &deep,
    ];
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let mut sent = Properties::new();
        for _ in 0..random.u8(1..8) {
            let treatment = PropertyDescriptor {
                support: random.choice([1, 1 << 10, 1 << 20]).unwrap(),
                context: random.i32(0..2),
                copy_options: random.i32(0..32),
            };
            sent.set_with(random.choice(names).unwrap(), random_value(random), treatment).unwrap();
        }
        let charset = random.choice([UTF8, MAINFRAME, UTF16_BIG]).unwrap();
        let (original, body) = match random.choice([0, 1200, 1208]).unwrap() {
            0 => (descriptor("MQSTR", charset), b"body".to_vec()),
            ccsid => {
                let header = rfh2(MAINFRAME, ("MINE", charset), ccsid, &["<psc>kept</psc>"]);
                (descriptor("MQHRF2", MAINFRAME), [header, b"body".into()].concat())
            }
        };
        let mut carried = original;
        let mut data = put(&mut carried, &sent, &body);
        let measured = measure(&carried, &data).unwrap();
        assert_eq!(measured.header_bytes as usize, data.len() - 4, "seed {seed}");
        assert_eq!(measured.header_bytes % 4, 0, "seed {seed}");
        assert_eq!(measured.property_bytes as usize, data.len() - body.len(), "seed {seed}");
        let received = detach(&mut carried, &mut data).unwrap();
        assert_eq!(exactly(&received), exactly(&sent), "seed {seed}");
        assert_eq!((carried, data), (original, body), "seed {seed}");
    }
}

#[test]
fn the_queue_managers_ccsid_reaches_the_body() {
    let mut carried = descriptor("MQSTR", Charset { ccsid: 0, ..UTF8 });
    let mut data = put(&mut carried, &properties(&[("a", 1.into())]), b"body");
    assert_eq!(carried.coded_char_set_id, 0);
    carried.coded_char_set_id = MAINFRAME.ccsid;
    detach(&mut carried, &mut data).unwrap();
    assert_eq!(carried, descriptor("MQSTR", Charset { ccsid: 500, ..UTF8 }));
}

#[test]
fn an_applications_header_is_merged_and_the_handle_wins() {
    let supplied = rfh2(UTF8, ("MQSTR", UTF8), 1208, &["<usr><a>old</a><b>kept</b></usr>"]);
    let data = put(&mut descriptor("MQHRF2", UTF8), &properties(&[("a", "new".into())]), &supplied);
    assert_eq!(data, rfh2(UTF8, ("MQSTR", UTF8), 1208, &["<usr><a>new</a><b>kept</b></usr>"]));
}

#[test]
fn headers_that_are_left_are_linked_again() {
    let mut data = [
        rfh2(UTF8, ("MQHRF2", MAINFRAME), 1208, &["<mq_usr><a>1</a></mq_usr>"]),
        rfh2(MAINFRAME, ("MQHRF2", LATIN), 13488, &["<mine/>", "<mqps><Top>t</Top></mqps>"]),
        rfh2(LATIN, ("MQSTR", Charset { ccsid: -2, ..LATIN }), 1208, &[]),
    ]
    .concat();
    let mut carried = descriptor("MQHRF2", UTF8);
    assert!(!measure(&carried, &data).unwrap().is_compatible);
    let expected = properties(&[("mq_usr.a", "1".into()), ("mqps.Top", "t".into())]);
    assert_eq!(detach(&mut carried, &mut data), Ok(expected));
    assert_eq!(carried, descriptor("MQHRF2", MAINFRAME));
    assert_eq!(data, rfh2(MAINFRAME, ("MQSTR", LATIN), 13488, &["<mine/>"]));
}

#[test]
fn only_jms_folders_are_compatible() {
    assert_eq!(measure(&descriptor("MQSTR", UTF8), b"RFH "), Ok(Measure::default()));
    for folder in ["<mcd/>", "<jms/>", "<usr/>", "<mqext/>"] {
        let data = rfh2(UTF8, ("", UTF8), 1208, &[folder]);
        assert!(measure(&descriptor("MQHRF2", UTF8), &data).unwrap().is_compatible);
    }
}

#[test]
fn other_programs_folders_are_understood() {
    let folders = [
        "<jms><Dlv>2</Dlv><Tms>17</Tms></jms>\0<rubbish",
        "<usr>\n <n dt=\"int\"> 5 </n> <n>second</n><e/><s>&#x41;&quot;<![CDATA[<]]></s>\
         <JMSHidden>1</JMSHidden><a.b>1</a.b><!-- note --></usr>",
        "not XML",
    ];
    let expected = [
        ("JMSDeliveryMode", 2.into()),
        ("JMSTimestamp", 17i64.into()),
        ("n", 5i64.into()),
        ("e", "".into()),
        ("s", "A\"<".into()),
    ];
    assert_eq!(read(&folders), Ok(properties(&expected)));
}

#[test]
fn a_malformed_folder_is_refused() {
    let deep = format!("<usr>{}{}</usr>", "<a>".repeat(32), "</a>".repeat(32));
    let folders = [
        "<usr><a>1</a>",
        "<usr><a>1</b></usr>",
        "<usr><a dt='i1'>128</a></usr>",
        "<usr><a dt='bin.hex'>F</a></usr>",
        "<usr><a>&unknown;</a></usr>",
        "<usr><a>mixed<b/></a></usr>",
        "<usr><a/>mixed</usr>",
        &deep,
    ];
    for folder in folders {
        assert_eq!(read(&[folder]), Err(Reason(2421)), "{folder}");
    }
    let crowd = |count| read(&[&format!("<usr>{}</usr>", "<a/>".repeat(count))]).err();
    assert_eq!((crowd(MAX_PROPERTIES), crowd(MAX_PROPERTIES + 1)), (None, Some(Reason(2478))));
}

#[test]
fn a_malformed_header_is_refused() {
    let (carried, good) = (descriptor("MQHRF2", UTF8), rfh2(UTF8, ("", UTF8), 1208, &["<usr/>"]));
    for (offset, number) in
        [(0, 0), (4, 1), (8, 32), (8, 52), (8, -1), (32, 819), (36, 12), (36, -4)]
    {
        let mut data = good.clone();
        data[offset..offset + 4].copy_from_slice(&i32::to_le_bytes(number));
        assert_eq!(measure(&carried, &data), Err(Reason(2334)), "{number} at {offset}");
    }
    for bytes in 0..good.len() {
        assert_eq!(measure(&carried, &good[..bytes]), Err(Reason(2334)));
    }
    let link = rfh2(UTF8, ("MQHRF2", UTF8), 1208, &[]);
    let chained = |links| measure(&carried, &[link.repeat(links), good.clone()].concat()).err();
    assert_eq!((chained(MAX_HEADERS - 1), chained(MAX_HEADERS)), (None, Some(Reason(2334))));
}
