//! No frame or byte is lost, doubled or torn.

use loom::thread;

use super::memory::ModelRing;
use crate::ring::{Consumer, Producer, StreamReader, StreamWriter};

/// In a ring of 16 bytes, the third wraps and reuses the room of the first.
const FRAMES: [&[u8]; 3] = [b"abc", b"de", b"fgh"];

fn take(consumer: &mut Consumer<ModelRing>) -> Option<Vec<u8>> {
    let mut frame = Vec::new();
    consumer.peek(&mut frame).then(|| consumer.advance())?;
    Some(frame)
}

#[test]
fn frames_arrive_whole_and_in_order() {
    loom::model(|| {
        let ring = ModelRing::new(16);
        let mut producer = Producer::over(ring.clone());
        let mut consumer = Consumer::over(ring.clone());
        let pushing =
            thread::spawn(move || FRAMES.iter().take_while(|frame| producer.push(frame)).count());
        let mut frames: Vec<_> = (0..3).filter_map(|_| take(&mut consumer)).collect();
        let pushed = pushing.join().unwrap();

        let mut successor = Consumer::over(ring);
        frames.extend(std::iter::from_fn(|| take(&mut successor)));
        assert!(pushed >= 2);
        assert_eq!(frames, FRAMES[..pushed]);
    });
}

#[test]
fn a_stream_keeps_its_bytes_in_order() {
    const TEXT: &[u8] = b"abcdefghi";
    loom::model(|| {
        let ring = ModelRing::new(4);
        let mut writer = StreamWriter::over(ring.clone());
        let mut reader = StreamReader::over(ring);
        let writing = thread::spawn(move || {
            (0..3).fold(0, |sent, _| sent + writer.write(&[&TEXT[sent..][..3]]).unwrap())
        });
        let mut bytes = Vec::new();
        for _ in 0..2 {
            reader.read(&mut bytes, 2).unwrap();
        }
        let sent = writing.join().unwrap();
        reader.read(&mut bytes, usize::MAX).unwrap();
        assert!(sent >= 4);
        assert_eq!(bytes, TEXT[..sent]);
    });
}
