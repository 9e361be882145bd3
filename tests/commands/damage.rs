//! A start that finds the journal damaged.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::fixture::*;

fn journal(scratch: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(scratch.folder().journal()).unwrap().map(|file| file.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn damage_stops_the_start_names_the_place_and_changes_nothing() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "first\nprecious\nlast\n").expect(0, &[]);
    scratch.end("-w").unwrap();
    let segment = scratch.folder().journal().join("segment-0000000001");
    let sound = fs::read(&segment).unwrap();
    let at = sound.windows(8).position(|bytes| bytes == b"precious").unwrap();
    let mut flipped = sound.clone();
    flipped[at] ^= 1;
    fs::write(&segment, flipped).unwrap();

    let before = journal(&scratch);
    let complaint = format!("{} is damaged at offset ", segment.display());
    for line in ["strmqm QM1", "amqcchsv QM1"] {
        let text = scratch.shell(line).expect(71, &[&complaint]);
        let offset: usize = values(&text, &complaint, ":")[0].parse().unwrap();
        assert_eq!(offset / 4096, at / 4096);
        assert_eq!(scratch.processes(), [0; 0]);
        expect_state(&scratch, "Ended unexpectedly");
    }
    assert!(scratch.log().contains(&complaint));
    assert!(journal(&scratch) == before);

    fs::write(&segment, sound).unwrap();
    scratch.start().unwrap();
    assert_eq!(drain(&scratch), ["first", "precious", "last"]);
}
