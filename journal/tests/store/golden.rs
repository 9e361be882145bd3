//! Format 1, byte for byte. The golden bytes must always open; a change of layout needs a new version.

use crate::fixture::*;
use pairmq_journal::disk::{Disk, FakeDisk};
use pairmq_journal::store::{Error, Key};

/// Each line has a file, an offset and the bytes there. All other bytes are zero.
const GOLDEN: &str = include_str!("format-1.hex");

fn dump(disk: &FakeDisk) -> String {
    let mut lines = String::new();
    for name in disk.names() {
        for (number, row) in disk.contents(&name).chunks(32).enumerate() {
            if number == 0 || row.iter().any(|&byte| byte != 0) {
                let hex: String = row.iter().map(|byte| format!("{byte:02x}")).collect();
                lines += &format!("{name} {} {hex}\n", number * 32);
            }
        }
    }
    lines
}

fn golden_disk() -> FakeDisk {
    let mut disk = FakeDisk::new(0);
    for line in GOLDEN.lines() {
        let [name, offset, hex] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("bad line: {line}")
        };
        if offset == "0" {
            disk.create(name, if name == "store" { BLOCK_BYTES } else { SEGMENT_BYTES } as u64)
                .unwrap();
        }
        let bytes: Vec<_> = (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect();
        disk.misplace(name, offset.parse().unwrap(), &bytes);
    }
    disk
}

/// Leaves every kind of record on the disk, a value in pieces and a batch in two segments among them.
fn golden_history() -> Fixture {
    let text = |id, text: &str| (Key { kind: 7, id }, Some(text.as_bytes().into()));
    let zeros = |id, length| (key(id), Some(vec![0; length].into()));
    let mut fixture = Fixture::seeded(0x0123_4567_89ab_cdef);
    fixture.write(&[text(1, "deleted"), text(2, "overwritten"), zeros(1, 20_000)]);
    for round in 0..4 {
        fixture.write(&[zeros(2, 240_000)]);
        if round == 1 {
            fixture.write(&[(Key { kind: 7, id: 1 }, None), text(2, "kept"), text(u128::MAX, "")]);
        }
    }
    fixture.write(&[delete(2)]);
    fixture.settle();
    fixture
}

#[test]
fn the_same_history_gives_the_golden_bytes() {
    let found = dump(&golden_history().disk);
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/format-1.hex");
    std::fs::write(path, &found).unwrap();
    assert!(found == GOLDEN, "the bytes have changed: see {path}");
}

#[test]
fn the_golden_bytes_open() {
    assert!(contents_of(&mut open_cold(golden_disk()).unwrap()) == golden_history().acknowledged);
}

#[test]
fn an_unknown_version_is_refused() {
    let disk = golden_disk();
    disk.misplace("store", 8, &2_u32.to_le_bytes());
    let error = open_cold(disk).err().unwrap();
    assert!(matches!(error, Error::UnknownVersion { version: 2, .. }) && error.is_permanent());
    assert_eq!(
        error.to_string(),
        "fake-disk/store has journal format 2, and this program reads only format 1"
    );
}
