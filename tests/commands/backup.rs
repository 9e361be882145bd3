//! `pairmq backup`, `restore` and `verify`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use checker::Plan;
use client::Id;
use journal::disk::RealDisk;
use journal::store::{Batch, Key, Opening, Options, Store};
use protocol::stored::Kind;

use crate::fixture::*;

const WINDOW: u64 = 20;

/// Every file under a folder, with its permissions.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(tree(&path));
        }
        let mode = fs::metadata(&path).unwrap().mode() & 0o777;
        files.insert(path.clone(), (mode, fs::read(path).unwrap_or_default()));
    }
    files
}

fn pairmq(scratch: &Scratch, verb: &str, path: &Path) -> Ended {
    Running::start(scratch.prepare(&format!("pairmq {verb}")).arg(path), b"").finish()
}

fn restored(file: &Path) -> Scratch {
    let copy = empty_home();
    pairmq(&copy, "restore", file).expect(0, &["'QM1' restored"]);
    copy.shell("pairmq verify QM1").expect(0, &["is sound"]);
    copy
}

fn change_store(folder: &Path, change: impl FnOnce(&Store<RealDisk>, &mut Batch)) {
    let store =
        Store::open(RealDisk::new(folder), Options::small(), Opening::Cold, Box::new(|_| {}));
    let (mut store, mut batch) = (store.unwrap(), Batch::new());
    change(&store, &mut batch);
    store.write(&mut batch).unwrap();
}

/// Each unit of work puts the next number and takes the oldest, so every instant has `WINDOW` in a row.
fn slide(scratch: &Scratch, committed: &AtomicU64, is_over: &AtomicBool) {
    let mut connection = scratch.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED).unwrap();
    for number in (1_u64..).take_while(|_| !is_over.load(SeqCst)) {
        let (mut descriptor, body) = (Default::default(), number.to_le_bytes().repeat(20_000));
        connection.put(queue, &mut descriptor, PutOptions::SYNCPOINT, &body).unwrap();
        if number > WINDOW {
            connection.get(queue, &Get::new(GetOptions::SYNCPOINT)).unwrap();
        }
        connection.commit().unwrap();
        committed.store(number, SeqCst);
    }
}

fn window(scratch: &Scratch) -> Vec<u64> {
    let mut connection = scratch.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::INPUT_SHARED).unwrap();
    let messages =
        (0..).map_while(|_| connection.get(queue, &Get::new(GetOptions::SYNCPOINT)).ok());
    messages.map(|message| u64::from_le_bytes(*message.data.last_chunk().unwrap())).collect()
}

fn segments(scratch: &Scratch) -> BTreeSet<u32> {
    let names = fs::read_dir(scratch.folder().journal()).unwrap().map(|it| it.unwrap().file_name());
    names.filter_map(|name| name.to_str()?.strip_prefix("segment-")?.parse().ok()).collect()
}

/// Ends the traffic even if an assertion fails.
struct RaiseOnDrop<'a>(&'a AtomicBool);

impl Drop for RaiseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn under_load_and_kills_a_backup_is_one_instant_with_all_that_was_acknowledged() {
    let (mut scratch, shelf) = (running(), tempfile::tempdir().unwrap());
    scratch.set_variable("PAIRMQ_FAULTS", scratch.home().to_owned());
    let (committed, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let workload =
        scratch.workload(Plan { producers: 1, consumers: 1, ..Plan::default() }).unwrap();
    let backups = thread::scope(|scope| {
        scope.spawn(|| slide(&scratch, &committed, &is_over));
        let _ends_traffic = RaiseOnDrop(&is_over);
        eventually("a full window", || committed.load(SeqCst) > WINDOW);

        fs::write(scratch.home().join("backup.copied"), "").unwrap();
        let _ = pairmq(&scratch, "backup QM1", shelf.path());
        assert!(!scratch.home().join("backup.copied").exists());
        assert!(tree(shelf.path()).keys().all(|it| it.to_string_lossy().contains("unfinished")));
        let newest = *segments(&scratch).last().unwrap();
        eventually("a later segment to be reused", || {
            let later = segments(&scratch).split_off(&newest);
            (newest..*later.last().unwrap_or(&0)).filter(|it| !later.contains(it)).count() > 1
        });

        [("amqaudit", Role::Single), ("amqzxma0", Role::Primary)].map(|(victim, role)| {
            scratch.wait_protected().unwrap();
            let (acknowledged, file) = (committed.load(SeqCst), shelf.path().join(victim));
            let backup = Running::start(scratch.prepare("pairmq backup QM1").arg(&file), b"");
            scratch.kill(victim, role).unwrap();
            backup.finish().expect(0, &["backed up"]);
            (acknowledged, file)
        })
    });
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");

    for (acknowledged, file) in backups {
        let copy = restored(&file);
        copy.start().unwrap();
        let found = window(&copy);
        let last = *found.last().unwrap();
        assert!(last >= acknowledged, "{last} < {acknowledged}");
        assert_eq!(found, Vec::from_iter(last + 1 - WINDOW..=last));
    }
}

#[test]
fn a_copy_has_the_other_files_and_repeats_no_msg_id() {
    let (scratch, shelf) = (running(), tempfile::tempdir().unwrap());
    scratch.feed("amqsput Q QM1", "kept\n").expect(0, &[]);
    scratch.feed("pairmq user add QM1 ann", "secret\n").expect(0, &[]);
    scratch.end("-i").unwrap();
    let folder = scratch.folder().path();
    fs::create_dir_all(folder.join("ssl")).unwrap();
    fs::write(folder.join("ssl/key.pem"), "private").unwrap();
    let foreign = Key { kind: 250, id: 1 };
    Store::create(RealDisk::new(folder.join("replica/log")), Options::small()).unwrap();
    for store in ["journal", "replica/log"] {
        change_store(&folder.join(store), |_, batch| batch.put(foreign, b"foreign"));
    }
    let before = tree(folder);
    pairmq(&scratch, "backup QM1", shelf.path()).expect(0, &["QM1-", "Z.pairmq-backup"]);
    assert!(tree(folder) == before);
    let (file, (mode, _)) = tree(shelf.path()).pop_first().unwrap();
    assert_eq!(mode, 0o600);

    scratch.shell("pairmq verify QM1").expect(0, &["is sound"]);
    fs::remove_file(folder.join("replica/log/segment-0000000001")).unwrap();
    scratch.shell("pairmq verify QM1").expect(1, &["replica/log/segment-0000000001", "missing"]);
    fs::remove_dir_all(folder.join("replica")).unwrap();
    change_store(&folder.join("journal"), |_, batch| batch.delete(foreign));

    let copies = [restored(&file), restored(&file)];
    let path = copies[0].folder().path();
    assert!(tree(path).values().all(|(mode, _)| mode & 0o077 == 0));
    assert_eq!(fs::read(path.join("ssl/key.pem")).unwrap(), b"private");
    change_store(&path.join("journal"), |store, _| assert!(!store.contains(foreign)));
    assert!(!path.join("replica").exists());
    copies[0].shell("pairmq user list QM1").expect(0, &["ann"]);

    let [a, b, c]: [Id; 3] = [&scratch, &copies[0], &copies[1]].map(|each| {
        each.start().unwrap();
        assert_eq!(drain(each), ["kept"]);
        let (mut connection, mut descriptor) = (each.connect().unwrap(), Default::default());
        let queue = connection.open("Q", OpenOptions::OUTPUT).unwrap();
        connection.put(queue, &mut descriptor, PutOptions::NO_SYNCPOINT, b"").unwrap();
        descriptor.msg_id
    });
    // Ids that were merely a few numbers apart would meet with the next puts.
    for (one, other) in [(a, b), (a, c), (b, c)] {
        assert_ne!(one.0[..21], other.0[..21]);
    }
}

#[test]
fn refusals_change_nothing() {
    let (scratch, mut target, shelf) = (empty_home(), empty_home(), tempfile::tempdir().unwrap());
    let file = shelf.path().join("backup");
    pairmq(&scratch, "backup QM1", &file).expect(16, &["AMQ8118E"]);
    scratch.create(&[]).unwrap();
    fs::write(&file, "something else").unwrap();
    pairmq(&scratch, "backup QM1", &file).expect(8, &["--force"]);
    pairmq(&target, "restore", &file).expect(1, &["no PairMQ backup"]);
    pairmq(&scratch, "backup QM1", scratch.folder().path()).expect(39, &["own folder"]);
    pairmq(&scratch, "backup QM1", &shelf.path().join("absent/")).expect(71, &["absent"]);
    pairmq(&scratch, "backup QM1 --force", &file).expect(0, &[]);
    pairmq(&scratch, "restore", &file).expect(8, &["AMQ8110E"]);
    pairmq(&scratch, "restore --check", &file).expect(0, &["whole backup of 'QM1'"]);

    let sound = fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for (bytes, complaint) in
        [(&flipped[..], "damaged at offset"), (&sound[..sound.len() - 1], "cut short")]
    {
        fs::write(&file, bytes).unwrap();
        for verb in ["restore", "restore --check"] {
            pairmq(&target, verb, &file).expect(1, &[complaint]);
            assert!(tree(target.home()).is_empty());
        }
    }

    fs::write(&file, sound).unwrap();
    target.set_variable("PAIRMQ_FAULTS", shelf.path());
    fs::write(shelf.path().join("restore.unpacked"), "").unwrap();
    let _ = pairmq(&target, "restore", &file);
    assert!(!target.folder().path().exists());
    pairmq(&target, "restore", &file).expect(0, &[]);
    assert_eq!(fs::read_dir(target.home()).unwrap().count(), 1);
}

#[test]
fn verify_names_each_fault_and_changes_nothing() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "precious\nbetween\ndearest\nlast\n").expect(0, &[]);
    scratch.shell("pairmq verify QM1").expect(5, &["running"]);
    scratch.end("-w").unwrap();
    let (folder, journal) = (scratch.folder(), scratch.folder().journal());
    let verify = |code, phrases: &[&str]| {
        let before = tree(folder.path());
        scratch.shell("pairmq verify QM1").expect(code, phrases);
        assert!(tree(folder.path()) == before);
    };
    verify(0, &["is sound"]);

    change_store(&journal, |store, batch| {
        batch.delete(store.key_after(Some(Key { kind: Kind::Body as u8, id: 0 })).unwrap());
        batch.put(Key { kind: Kind::Queue as u8, id: 1 }, b"short");
        batch.put(Key { kind: 199, id: 1 }, b"");
    });
    fs::write(folder.settings(), "PAIRMQCF and rubbish").unwrap();
    fs::write(folder.users(), "pairmq-users 1\nann\n").unwrap();
    let bad = "segment-0000000001 has a bad value at offset ";
    let values = [bad, "Queue 1", bad, "body is missing", bad, "kind is 199"];
    verify(1, &[&values[..], &["settings", "checksum", "users line 2", "5 faults"]].concat());

    let segment = journal.join("segment-0000000001");
    let mut bytes = fs::read(&segment).unwrap();
    let complaints = [&b"precious"[..], b"dearest"].map(|text| {
        let at = bytes.windows(text.len()).position(|bytes| bytes == text).unwrap();
        bytes[at] ^= 1;
        format!("{} is damaged at offset {}:", segment.display(), at - at % 4096)
    });
    fs::write(&segment, bytes).unwrap();
    verify(1, &[&complaints[0], &complaints[1], "not checked", "4 faults"]);
    pairmq(&scratch, "backup QM1", scratch.home()).expect(71, &["No backup", &complaints[0]]);
}
