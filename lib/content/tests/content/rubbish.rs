//! Damaged input must fail cleanly, or else keep every promise that good input gets.

use fastrand::Rng;
use pairmq_content::{Selector, convert_message, detach, measure};

use crate::fixture::*;

fn damage(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut data = original.to_vec();
    for _ in 0..random.u8(1..4) {
        let at = random.usize(..data.len() - 4);
        match random.u8(..3) {
            0 => data[at] = random.u8(..),
            1 => data[at] = *random.choice(b"<>/&;'= \0").unwrap(),
            _ => {
                let number = random.choice([0, 1, -1, 36, 1200, i32::MAX, i32::MIN]).unwrap();
                data[at & !3..][..4].copy_from_slice(&number.to_le_bytes());
            }
        }
    }
    if random.u8(..4) == 0 {
        data.truncate(random.usize(..data.len()));
    }
    data
}

#[test]
fn measure_foretells_detach() {
    let folders =
        ["<usr><a dt='i4'>1</a><b>&lt;</b></usr>", "<x content='properties'><g><h/></g></x>"];
    let second = rfh2(UTF8, ("MQSTR", UTF8), 1200, &["<psc/>", folders[0]]);
    let original = [rfh2(UTF8, ("MQHRF2", UTF8), 1208, &folders), second].concat();
    let extra = properties(&[("extra", 1.into())]);
    let selector = Selector::parse("extra = 1").unwrap();
    for seed in 0..30_000 {
        let stored = damage(&mut Rng::with_seed(seed), &original);
        let (mut carried, mut data) = (descriptor("MQHRF2", UTF8), stored.clone());
        let measured = measure(&carried, &data).map(|measured| measured.property_bytes as usize);
        let detached = detach(&mut carried, &mut data).map(|_| stored.len() - data.len());
        assert_eq!(measured, detached, "seed {seed}");
        let mut sent = descriptor("MQHRF2", UTF8);
        if detached.is_ok() {
            let merged = put(&mut sent, &extra, &stored);
            assert!(selector.selects(&sent, &merged), "seed {seed}");
        } else {
            assert!(!selector.selects(&sent, &stored), "seed {seed}");
            assert_eq!((carried, data), (sent, stored), "seed {seed}");
        }
    }
}

#[test]
fn conversion_fits_the_buffer_or_changes_nothing() {
    let originals = [("MQXMIT", chain(UTF8)), ("MQADMIN", pcf(UTF8, "déjà"))];
    for seed in 0..30_000 {
        let random = &mut Rng::with_seed(seed);
        let (format, original) = random.choice(&originals).unwrap();
        let stored = damage(random, original);
        let (mut carried, mut data) = (descriptor(format, UTF8), stored.clone());
        let to = random.choice([UTF8, LATIN, MAINFRAME]).unwrap();
        match convert_message(&mut carried, &mut data, to, stored.len(), random.bool()) {
            None => assert!(data.len() <= stored.len(), "seed {seed}"),
            Some(_) => assert_eq!((carried, data), (descriptor(format, UTF8), stored)),
        }
    }
}

#[test]
fn a_jumble_of_words_is_refused_or_is_a_condition() {
    let words =
        "a é 1 0x 1e9 . ' '%' \" ( ) , - / = < NOT AND OR IS NULL IN LIKE ESCAPE BETWEEN TRUE";
    let words: Vec<_> = words.split(' ').collect();
    let mut carried = descriptor("", UTF8);
    let data = put(&mut carried, &properties(&[("a", 1.into())]), b"");
    let mut accepted = 0;
    for seed in 0..50_000 {
        let random = &mut Rng::with_seed(seed);
        let text: Vec<_> = (0..random.u8(1..7)).map(|_| *random.choice(&words).unwrap()).collect();
        let text = text.join(if random.bool() { " " } else { "" });
        if let Ok(selector) = Selector::parse(&text) {
            let opposite = Selector::parse(&format!("NOT ({text})")).expect(&text);
            assert!(!(selector.selects(&carried, &data) && opposite.selects(&carried, &data)));
            accepted += 1;
        }
    }
    assert!(accepted > 500, "{accepted}");
}
