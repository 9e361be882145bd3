//! A queue manager that version 0.1 left on disk must always start.

use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use checker::Scratch;

use crate::descriptors::{every_field_set, setting_context};
use crate::topic_fixture::*;

/// The journal's files: `file NAME LENGTH`, then an offset and bytes for each row that is not zero.
const VERSION_0_1: &str = include_str!("stored-0.1.hex");
const ROW_BYTES: usize = 48;

fn unpack(stored: &str) -> Manager {
    let manager = Manager(Scratch::new(executables()).unwrap());
    let journal = manager.folder().journal();
    fs::create_dir_all(&journal).unwrap();
    let mut file = None;
    for line in stored.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["file", name, length] => {
                let file = file.insert(File::create(journal.join(name)).unwrap());
                file.set_len(length.parse().unwrap()).unwrap();
            }
            [offset, hex] => {
                let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
                let row: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
                file.as_ref().unwrap().write_all_at(&row, offset.parse().unwrap()).unwrap();
            }
            _ => panic!("bad line: {line}"),
        }
    }
    manager
}

fn pack(manager: &Manager) -> String {
    let files = fs::read_dir(manager.folder().journal()).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let mut stored = String::new();
    for path in paths {
        let bytes = fs::read(&path).unwrap();
        writeln!(stored, "file {} {}", path.file_name().unwrap().display(), bytes.len()).unwrap();
        for (number, row) in bytes.chunks(ROW_BYTES).enumerate() {
            if row.iter().any(|&byte| byte != 0) {
                let hex: String = row.iter().map(|byte| format!("{byte:02x}")).collect();
                writeln!(stored, "{} {hex}", number * ROW_BYTES).unwrap();
            }
        }
    }
    stored
}

/// Ends with a connection and a unit of work open, so that every kind of record is there.
fn make_history() -> Manager {
    let manager = Manager::with_queue("DESCR('stored') MAXDEPTH(77) DEFPSIST(YES)");
    for command in ["ALTER QMGR MAXHANDS(55)", "DEFINE QLOCAL(DELETED)", "DELETE QLOCAL(DELETED)"] {
        manager.run_mqsc(command);
    }
    let mut application = setting_context(&manager);
    for data in ["taken", "backed out", "plain"] {
        application.put_with(persistent(), PutOptions::NO_CONTEXT, data).unwrap();
    }
    application.get(GetOptions::NONE).unwrap();
    application.get(GetOptions::SYNCPOINT).unwrap();
    application.backout();
    let options = PutOptions::SET_ALL_CONTEXT | PutOptions::SYNCPOINT;
    application.put_with(every_field_set(), options, [0xA5; 300]).unwrap();
    application.commit();
    application.put_with(every_field_set(), options, "never committed").unwrap();
    manager.run_mqsc("DEFINE SUB(S) TOPICSTR('t/#') DESTCLAS(MANAGED) USERDATA('stored')");
    manager.retain("t/1", persistent(), "published");
    manager.end("-i").unwrap();
    manager
}

fn check_history(stored: &str) {
    let manager = unpack(stored);
    manager.start().unwrap();
    let queues = manager.run_mqsc("DISPLAY QLOCAL(*) DESCR MAXDEPTH DEFPSIST CURDEPTH");
    for item in ["DESCR(stored)", "MAXDEPTH(77)", "DEFPSIST(YES)", "CURDEPTH(3)"] {
        assert!(queues.contains(item), "{queues}");
    }
    assert!(!queues.contains("DELETED"));
    assert!(manager.run_mqsc("DISPLAY QMGR MAXHANDS").contains("MAXHANDS(55)"));

    let mut application = manager.application();
    application.put(persistent(), "new");
    let [first, second] = [(); 2].map(|()| application.get(GetOptions::NONE).unwrap());
    let segment = MessageDescriptor { original_length: 300, ..every_field_set() };
    assert_eq!((first.descriptor, first.data), (segment, vec![0xA5; 300]));
    assert_eq!((&second.data[..], second.descriptor.backout_count), (&b"backed out"[..], 1));
    assert_eq!(application.drain(), ["plain", "new"]);
    for subscribe in [resumed("S"), managed("t/1")] {
        assert_eq!(manager.subscriber(&subscribe).drain(), ["published"]);
    }
}

#[test]
fn what_version_0_1_stored_starts_with_its_definitions_and_messages() {
    check_history(VERSION_0_1);
}

/// With `--nocapture` this prints the file to keep for a release that changes the format.
#[test]
fn a_copy_of_the_journal_is_all_that_a_queue_manager_needs() {
    let stored = pack(&make_history());
    print!("\n{stored}");
    check_history(&stored);
}
