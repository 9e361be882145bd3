use std::sync::atomic::Ordering::Relaxed;

use pairmq_ipc::Region;
use pairmq_ipc::ring::{self, Corrupt, StreamReader, StreamWriter};

use crate::fixture::random;

const CAPACITY: usize = 16;
const WRITTEN: usize = 0;
const CONSUMED: usize = 64;

fn region() -> Region {
    Region::create("stream", ring::bytes(CAPACITY)).unwrap()
}

fn ends(region: &Region) -> (StreamWriter, StreamReader) {
    (StreamWriter::attach(region, 0, CAPACITY), StreamReader::attach(region, 0, CAPACITY))
}

#[test]
fn the_layout_matches_its_golden_bytes() {
    let region = region();
    let (mut writer, mut reader) = ends(&region);
    assert_eq!(writer.write(&[b"abcdef", b"", b"ghijkl"]), Ok(12));
    assert_eq!(reader.read(&mut Vec::new(), 5), Ok(5));
    assert_eq!(writer.write(&[b"mnopqr", b"stuvwx"]), Ok(9));
    assert!(!writer.has_room());

    let golden =
        [&21_u64.to_ne_bytes()[..], &[0; 56], &5_u64.to_ne_bytes(), &[0; 56], b"qrstufghijklmnop"];
    let mut bytes = Vec::new();
    region.append_to(0, region.len(), &mut bytes);
    assert_eq!(bytes, golden.concat());
}

#[test]
fn bytes_keep_their_order_as_the_positions_wrap() {
    let (region, mut random) = (region(), random());
    region.word64(WRITTEN).store(u64::MAX - 100, Relaxed);
    region.word64(CONSUMED).store(u64::MAX - 100, Relaxed);
    let (mut writer, mut reader) = ends(&region);
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    for _ in 0..1000 {
        let bytes: Vec<u8> = (0..random.usize(..24)).map(|_| random.u8(..)).collect();
        let (head, tail) = bytes.split_at(random.usize(..=bytes.len()));
        sent.extend_from_slice(&bytes[..writer.write(&[head, tail]).unwrap()]);
        reader.read(&mut received, random.usize(..24)).unwrap();
        assert_eq!(reader.has_data(), received.len() < sent.len());
    }
    reader.read(&mut received, usize::MAX).unwrap();
    assert!(sent.len() > 1000);
    assert_eq!(received, sent);
}

#[test]
fn an_impossible_position_is_reported() {
    for (written, consumed) in [(CAPACITY as u64 + 1, 1), (u64::MAX, u64::MAX - 16)] {
        let region = region();
        let (mut writer, mut reader) = ends(&region);
        region.word64(WRITTEN).store(written, Relaxed);
        region.word64(CONSUMED).store(consumed, Relaxed);
        assert!(reader.has_data() && writer.has_room());
        assert_eq!(reader.read(&mut Vec::new(), 1), Err(Corrupt));
        assert_eq!(writer.write(&[b"x"]), Err(Corrupt));
    }
}

#[test]
fn scribbled_positions_never_move_more_than_the_capacity() {
    let (region, mut random) = (region(), random());
    let (mut writer, mut reader) = ends(&region);
    for _ in 0..100_000 {
        let word = region.word64(if random.bool() { WRITTEN } else { CONSUMED });
        match random.u8(..20) {
            0 => word.store(random.u64(..), Relaxed),
            1 | 2 => (writer, reader) = ends(&region),
            3..6 => word.store(region.word64(WRITTEN).load(Relaxed), Relaxed),
            _ => _ = word.fetch_add(random.i64(-20..20).cast_unsigned(), Relaxed),
        }
        assert!(writer.write(&[&[1; 40][..random.usize(..40)]]).unwrap_or(0) <= CAPACITY);
        assert!(reader.read(&mut Vec::new(), random.usize(..40)).unwrap_or(0) <= CAPACITY);
    }
}
