//! The figures in `docs/journal.md`.

use nix::fcntl::OFlag;
use pairmq_journal::disk::{AlignedBuffer, BLOCK_BYTES, RealDisk};
use pairmq_journal::store::{Batch, Key, Opening, Options, Store};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

const MESSAGES: u32 = 200_000;
const ROUND_WRITES: u32 = 2048;
const ROUNDS: u32 = 20;

fn timed<T>(action: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (action(), start.elapsed())
}

fn open(folder: &Path) -> Store<RealDisk> {
    Store::open(RealDisk::new(folder), Options::default(), Opening::Cold, Box::new(|_| {})).unwrap()
}

/// Takes turns with bare writes, so that both meet the same noise.
fn one_put_batches(folder: &Path, store: &mut Store<RealDisk>) {
    let flags = (OFlag::O_DIRECT | OFlag::O_DSYNC).bits();
    let bare = std::fs::File::options()
        .write(true)
        .create_new(true)
        .custom_flags(flags)
        .open(folder.join("bare"));
    let (bare, block) = (bare.unwrap(), AlignedBuffer::zeroed(BLOCK_BYTES));
    bare.write_all_at(&AlignedBuffer::zeroed(ROUND_WRITES as usize * BLOCK_BYTES), 0).unwrap();
    let (mut batch, mut bare_time, mut store_time) = (Batch::new(), Duration::ZERO, Duration::ZERO);
    for _ in 0..ROUNDS {
        let write_bare = |number: u32| {
            bare.write_all_at(&block, u64::from(number) * BLOCK_BYTES as u64).unwrap()
        };
        bare_time += timed(|| (0..ROUND_WRITES).for_each(write_bare)).1;
        let write_batch = |number: u32| {
            batch.clear();
            batch.put(Key { kind: 1, id: (number % 100).into() }, &[7; 1400]);
            store.write(&mut batch).unwrap();
            if store.is_behind() {
                store.maintain().unwrap();
            }
        };
        store_time += timed(|| (0..ROUND_WRITES).for_each(write_batch)).1;
    }
    let rate = |time: Duration| f64::from(ROUNDS * ROUND_WRITES) / time.as_secs_f64();
    println!(
        "one-put batches: {:.0} a second; bare writes: {:.0}",
        rate(store_time),
        rate(bare_time)
    );
}

fn main() {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if std::env::args().all(|word| word != "--bench") {
        return;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let ((), create_time) =
        timed(|| Store::create(RealDisk::new(folder.path()), Options::default()).unwrap());
    let (mut store, open_time) = timed(|| open(folder.path()));
    println!("empty store: created in {create_time:.0?}, opened in {open_time:.0?}");
    one_put_batches(folder.path(), &mut store);

    let (mut batch, mut slice_times) = (Batch::new(), Vec::new());
    for id in 0..u128::from(MESSAGES) {
        batch.put(Key { kind: 2, id }, &[1; 120]);
        batch.put(Key { kind: 3, id }, &[2; 1400]);
        if id % 5 == 4 {
            store.write(&mut batch).unwrap();
            batch.clear();
            if store.is_behind() {
                slice_times.push(timed(|| store.maintain().unwrap()).1);
            }
        }
    }
    slice_times.sort();
    println!(
        "maintain: median {:.1?}, longest {:.1?}",
        slice_times[slice_times.len() / 2],
        slice_times.last().unwrap()
    );
    drop(store);
    let (mut store, open_time) = timed(|| open(folder.path()));
    println!("{MESSAGES} messages in {} MiB: opened in {open_time:.0?}", store.disk_bytes() >> 20);
    let mut body = Vec::new();
    let read_body =
        |id: u32| assert!(store.read(Key { kind: 3, id: id.into() }, &mut body).unwrap());
    println!("their bodies: read in {:.0?}", timed(|| (0..MESSAGES).for_each(read_body)).1);
}
