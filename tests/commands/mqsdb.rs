//! `pairmq dump`, `load` and `browse`.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use client::{Id, Open, Properties, Put, Text};
use rusqlite::Connection as Sqlite;
use serde_json::{Value, json};

use crate::fixture::*;

const SCHEMA: &str = "CREATE TABLE IBM_MQ_MESSAGES(Version INT, Report INT, MsgType INT, \
    Expiry INT, Feedback INT, Encoding INT, CodedCharSetId INT, Priority INT, Persistence INT, \
    BackoutCount INT, PutApplType INT, MsgSeqNumber INT, Offset INT, MsgFlags INT, \
    OriginalLength INT, Format CHAR(8), ReplyToQ CHAR(48), ReplyToQMgr CHAR(48), \
    UserIdentifier CHAR(12), ApplIdentityData CHAR(32), PutApplName CHAR(28), PutDate CHAR(8), \
    PutTime CHAR(8), ApplOriginData CHAR(4), MsgId BLOB, CorrelId BLOB, AccountingToken BLOB, \
    GroupId BLOB, Data BLOB)";

/// Commands run in the home, which is also where faults are armed. A unit of work has 10 messages.
struct Desk(Scratch);

impl Desk {
    fn new() -> Self {
        let mut scratch = running();
        scratch.set_variable("PAIRMQ_FAULTS", scratch.home().to_owned());
        for command in ["DEFINE QLOCAL(A/B) DEFPSIST(YES)", "ALTER QMGR MAXUMSGS(22)"] {
            scratch.mqsc(command).unwrap();
        }
        Self(scratch)
    }

    fn pairmq(&self, arguments: &str) -> Ended {
        let mut command = self.0.prepare(&format!("pairmq {arguments}"));
        Running::start(command.current_dir(self.0.home()), b"").finish()
    }

    fn die_at(&self, point: &str, arguments: &str) {
        fs::write(self.0.home().join(point), "").unwrap();
        let _ = self.pairmq(arguments);
        assert!(!self.0.home().join(point).exists(), "{point} was not reached");
    }

    fn fill(&self, count: usize) {
        let lines: String = numbers(count).iter().map(|number| format!("{number}\n")).collect();
        self.0.feed("amqsput Q QM1", lines).expect(0, &[]);
    }

    /// A file as another program would write it, whose rows have only data.
    fn foreign(&self, name: &str, rows: usize) -> Sqlite {
        let file = Sqlite::open(self.0.home().join(name)).unwrap();
        file.execute_batch(&format!("PRAGMA synchronous = OFF; {SCHEMA}")).unwrap();
        for number in numbers(rows) {
            file.execute("INSERT INTO IBM_MQ_MESSAGES(Data) VALUES(?)", [number]).unwrap();
        }
        file
    }

    /// Rows of 1,000 bytes. `columns` are set to `values`, in which `i` is the row's number.
    fn deep(&self, rows: usize, columns: &str, values: &str) {
        let insert = format!(
            "WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
             INSERT INTO IBM_MQ_MESSAGES({columns}, Data)
             SELECT {values}, printf('%-*d', 1000, i) FROM n"
        );
        self.foreign("file", 0).execute_batch(&insert).unwrap();
    }

    fn dumped_numbers(&self) -> Vec<String> {
        select(&self.dumped(), "SELECT trim(Data) FROM IBM_MQ_MESSAGES")
    }

    fn dumped(&self) -> PathBuf {
        let paths = fs::read_dir(self.0.home()).unwrap().map(|entry| entry.unwrap().path());
        // A kill may leave SQLite's own journal beside it.
        let is_dump = |name: &str| name.contains(".mqsdb") && !name.ends_with("-journal");
        let files = Vec::from_iter(paths.filter(|it| is_dump(&it.to_string_lossy())));
        assert_eq!(files.len(), 1, "{files:?}");
        files[0].clone()
    }

    fn browse(&self, queue: &str) -> Vec<Value> {
        let lines = self.pairmq(&format!("browse QM1 {queue} --json")).expect(0, &[]);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn numbers(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

fn select(file: &Path, query: &str) -> Vec<String> {
    let file = Sqlite::open(file).unwrap();
    let mut query = file.prepare(query).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_dump_follows_the_standard_and_loads_as_it_was() {
    let desk = Desk::new();
    let mut connection = desk.0.connect().unwrap();
    let queue = connection.open("A/B", OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT).unwrap();
    let full = MessageDescriptor {
        format: MessageDescriptor::FORMAT_STRING,
        correl_id: Id([7; 24]),
        user_identifier: Text::truncating("ann"),
        appl_identity_data: Text([0xE9; 32]),
        accounting_token: [3; 32],
        put_date: Text(*b"19991231"),
        group_id: Id([9; 24]),
        msg_flags: MessageDescriptor::MSG_IN_GROUP,
        msg_seq_number: 4,
        ..Default::default()
    };
    let mut properties = Properties::new();
    properties.set("colour", "blue").unwrap();
    let (plain, bare) = (Put::new(PutOptions::SET_ALL_CONTEXT), MessageDescriptor::default());
    let ebcdic = MessageDescriptor { format: full.format, coded_char_set_id: 500, ..bare };
    for (mut descriptor, put, data) in [
        (full, plain.properties(&properties), &b"one\x1b[2J"[..]),
        (bare, plain, b""),
        (bare, plain, b"\0\0"),
        (ebcdic, plain, b"\xC1\xC2"),
    ] {
        connection.put_with(queue, &mut descriptor, &put, data).unwrap();
    }

    desk.pairmq("dump QM1 A/B").expect(0, &["Copied 4 messages"]);
    let file = desk.dumped();
    let name = file.file_name().unwrap().to_str().unwrap();
    assert_eq!(name.replace(char::is_numeric, "0"), "QM0-A&B-0000_00_00.mqsdb");
    assert_eq!(select(&file, "SELECT sql FROM sqlite_schema"), [SCHEMA]);
    let query = "SELECT concat_ws(' ', Version, Report, quote(Format), quote(UserIdentifier), \
        typeof(CorrelId), quote(substr(Data, 1, 4))) FROM IBM_MQ_MESSAGES LIMIT 3";
    let rows = [
        "2 0 'MQHRF2  ' 'ann         ' blob X'52464820'",
        "2 0 NULL NULL null NULL",
        "2 0 NULL NULL null X'0000'",
    ];
    assert_eq!(select(&file, query), rows);

    desk.pairmq(&format!("load QM1 Q {name}")).expect(0, &["Loaded 4 messages"]);
    let loaded = desk.browse("Q");
    assert_eq!(loaded, desk.browse("A/B"));
    assert_eq!(loaded[0]["properties"], json!({"colour": "blue"}));
    assert_eq!(loaded[0]["descriptor"]["PutDate"], "19991231");
    assert_eq!((&loaded[2]["hex"], &loaded[3]["text"]), (&json!("0000"), &json!("AB")));
    let shown =
        ["Message 1", "ann", "colour = \"blue\"", "one?[2J", "00000000  0000 ", "3 messages"];
    desk.pairmq("browse QM1 Q --limit 3").expect(0, &shown);

    fs::write(&file, "precious").unwrap();
    desk.pairmq("dump QM1 A/B").expect(8, &[name, "--overwrite"]);
    desk.pairmq("dump QM1 A/B --remove").expect(8, &[name, "--overwrite"]);
    assert_eq!((fs::read(&file).unwrap(), desk.browse("A/B")), (b"precious".into(), loaded));
    desk.pairmq("dump QM1 A/B --overwrite").expect(0, &["Copied 4 messages"]);
}

#[test]
fn a_removal_that_is_killed_leaves_each_message_in_one_place() {
    let desk = Desk::new();
    desk.fill(45);
    let dump = "dump QM1 Q --remove";
    for point in ["dump.written", "dump.committed", "dump.written", "dump.committed"] {
        desk.die_at(point, dump);
        assert_eq!(desk.dumped().extension().unwrap(), "unfinished");
    }
    desk.die_at("dump.written", dump);
    desk.0.end("-p").and_then(|()| desk.0.start()).unwrap();
    assert_eq!(desk.browse("Q").len(), 25);
    let (file, elsewhere) = (desk.dumped(), desk.0.home().join("elsewhere"));
    fs::rename(&file, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &file).unwrap();
    desk.pairmq(dump).expect(1, &["not your own dump"]);
    fs::rename(elsewhere, file).unwrap();
    desk.die_at("dump.named", dump);
    desk.pairmq(dump).expect(8, &["An earlier dump moved 45 messages"]);
    assert_eq!(select(&desk.dumped(), "SELECT Data || '' FROM IBM_MQ_MESSAGES"), numbers(45));
    assert_eq!(drain(&desk.0), [""; 0]);
}

#[test]
fn a_load_resumes_after_a_kill_or_a_full_queue_with_no_duplicate() {
    let desk = Desk::new();
    desk.foreign("file", 45);
    let load = "load QM1 Q file";
    for point in ["load.put", "load.committed", "load.put", "load.committed"] {
        desk.die_at(point, load);
    }
    desk.0.end("-p").and_then(|()| desk.0.start()).unwrap();
    desk.0.mqsc("ALTER QLOCAL(Q) MAXDEPTH(37)").unwrap();
    desk.pairmq(load)
        .expect(1, &["after the 20 ", "file: row 38", "2053", "37 messages are loaded"]);
    assert_eq!(drain(&desk.0), numbers(37));
    desk.die_at("load.committed", load);
    desk.pairmq(load).expect(8, &["45 messages have been loaded", "--again"]);
    assert_eq!(drain(&desk.0), numbers(45)[37..]);

    desk.foreign("other", 45).execute("DELETE FROM IBM_MQ_MESSAGES WHERE rowid = 2", []).unwrap();
    desk.pairmq("load QM1 Q other").expect(8, &["starts with others"]);
    desk.0.mqsc("ALTER QLOCAL(Q) MAXDEPTH(45)").unwrap();
    desk.pairmq("load QM1 Q file --again").expect(0, &["Loaded 45 "]);
    assert_eq!(drain(&desk.0), numbers(45));
}

#[test]
fn no_death_in_the_queue_manager_shows_in_a_load_or_a_removal() {
    let desk = Desk::new();
    // Its processes then know where faults are armed.
    desk.0.end("-i").and_then(|()| desk.0.start()).unwrap();
    desk.0.mqsc("ALTER QMGR MAXUMSGS(202)").unwrap();
    desk.deep(350, "Persistence", "1");
    for (putting, getting) in [
        ("controller.put.decided", "controller.get.checkpointed"),
        ("controller.put.checkpointed", "controller.commit.consumed"),
        ("agent.put.sent", "agent.get.answered"),
        ("agent.put.answered", "agent.commit.sent"),
    ] {
        for (point, line) in
            [(putting, "load QM1 Q file --again"), (getting, "dump QM1 Q --remove --overwrite")]
        {
            desk.0.wait_protected().unwrap();
            fs::write(desk.0.home().join(point), "").unwrap();
            desk.pairmq(line).expect(0, &[" 350 messages"]);
            assert!(!desk.0.home().join(point).exists(), "{point} was not reached");
        }
        assert_eq!(desk.dumped_numbers(), numbers(350), "{putting}");
    }
    assert_eq!(desk.0.wait_protected().unwrap().incarnations, 1);
}

#[test]
fn rows_that_need_an_ordinary_put_keep_their_place_on_a_queue_that_is_not_shared() {
    let desk = Desk::new();
    for command in [
        "ALTER QLOCAL(Q) NOSHARE",
        "DEFINE QREMOTE(ALIAS) RNAME(REPLIES) RQMNAME(OTHER)",
        "DEFINE TOPIC(NEWS) TOPICSTR(news)",
        "DEFINE QALIAS(PRESS) TARGTYPE(TOPIC) TARGET(NEWS)",
        "DEFINE SUB(READER) TOPICOBJ(NEWS) DEST(Q)",
    ] {
        desk.0.mqsc(command).unwrap();
    }
    let values = "i % 7 > 0, iif(i % 13 = 0, 'ALIAS', NULL), iif(i % 17 = 0, 1, 0)";
    desk.deep(60, "Persistence, ReplyToQ, MsgFlags", values);
    desk.pairmq("load QM1 Q file").expect(0, &["Loaded 60 "]);
    desk.pairmq("dump QM1 Q --remove").expect(0, &["Moved 60 "]);
    assert_eq!(desk.dumped_numbers(), numbers(60));
    let replies = "SELECT trim(ReplyToQ) FROM IBM_MQ_MESSAGES WHERE ReplyToQ IS NOT NULL";
    assert_eq!(select(&desk.dumped(), replies), ["REPLIES"; 4]);

    desk.foreign("news", 25);
    desk.pairmq("load QM1 PRESS news").expect(0, &["Loaded 25 "]);
    assert_eq!(drain(&desk.0), numbers(25));
}

#[test]
fn a_removal_reads_its_note_only_when_both_earlier_connections_have_gone() {
    /// The FNV-1a of `Q`.
    const JOB: u128 = 0xD228_CB69_5F1A_8CAF_7891_2B70_4E4A_75B4;
    let desk = Desk::new();
    let mut earlier = desk.0.connect().unwrap();
    let first_lock = format!("SYSTEM.MQSDB.{JOB:032X}");
    let lock = Open::new("SYSTEM.DEFAULT.MODEL.QUEUE", OpenOptions::INPUT_EXCLUSIVE);
    earlier.open_with(&lock.dynamic_name(&format!("{first_lock}.2"))).unwrap();
    let mut command = desk.0.prepare("pairmq dump QM1 Q --remove");
    let removal = Running::start(command.current_dir(desk.0.home()), b"");
    eventually("the first lock", || desk.0.mqsc(&format!("DISPLAY QLOCAL({first_lock})")).is_ok());

    let mut descriptor = MessageDescriptor::default();
    descriptor.correl_id.0.copy_from_slice(&[&b"REMOVE  "[..], &JOB.to_be_bytes()].concat());
    let note = b"\x01\0\0\0\0\0\0\0\x07\0\0\0\0\0\0\0/gone";
    earlier.put1("SYSTEM.MQSDB.PROGRESS.QUEUE", &mut descriptor, PutOptions::NONE, note).unwrap();
    earlier.disconnect().unwrap();
    removal.finish().expect(0, &["Only its first 7 rows"]);
}

#[test]
fn other_programs_files_are_read_by_name() {
    let desk = Desk::new();
    let columns = SCHEMA.split_once('(').unwrap().1.strip_suffix(')').unwrap().to_lowercase();
    let backwards = Vec::from_iter(columns.rsplit(", ")).join(", ");
    let script = format!(
        "PRAGMA encoding = 'UTF-16'; CREATE TABLE sources(name);
         CREATE TABLE ibm_mq_messages(source, {backwards});
         INSERT INTO ibm_mq_messages(source, version, format, replytoq, putapplname, msgid, data)
         VALUES('x', 1, 'MQSTR', printf('%-60s', 'REPLIES'), 'app', X'AB', 'typed')"
    );
    Sqlite::open(desk.0.home().join(":memory:")).unwrap().execute_batch(&script).unwrap();
    desk.pairmq("load QM1 Q :memory:").expect(0, &["Loaded 1 "]);
    let shown = ["MQSTR\n", "REPLIES\n", "app\n", &format!("AB{}\n", "00".repeat(23)), "typed"];
    desk.pairmq("browse QM1 Q").expect(0, &shown);
}

#[test]
fn a_bad_file_is_named_with_its_row_and_column() {
    let desk = Desk::new();
    fs::write(desk.0.home().join("text"), "MsgId,Data\r\n".repeat(99)).unwrap();
    desk.pairmq("load QM1 Q text").expect(1, &["text: it is not an SQLite database"]);
    desk.pairmq("load QM1 Q missing").expect(1, &["missing: No such file"]);
    for (name, change, words) in [
        ("a", "RENAME TO other", "a: it has no table IBM_MQ_MESSAGES"),
        ("b", "DROP COLUMN GroupId", "b: its table IBM_MQ_MESSAGES has no column GroupId"),
    ] {
        desk.foreign(name, 1)
            .execute(&format!("ALTER TABLE IBM_MQ_MESSAGES {change}"), [])
            .unwrap();
        desk.pairmq(&format!("load QM1 Q {name}")).expect(1, &[words]);
    }

    let file = desk.foreign("file", 8);
    let flaws = [
        ("Version", "3"),
        ("Priority", "'high'"),
        ("Report", "4294967296"),
        ("Expiry", "0"),
        ("Format", "'NINE CHARS'"),
        ("MsgId", "printf('%25s', 'x')"),
        ("GroupId", "1.5"),
    ];
    for (row, (column, value)) in (2..).zip(flaws) {
        let set =
            |value| format!("UPDATE IBM_MQ_MESSAGES SET {column} = {value} WHERE rowid = {row}");
        file.execute(&set(value), []).unwrap();
        let (place, count) =
            (format!("file: row {row}, column {column}"), format!("{} messages", row - 1));
        desk.pairmq("load QM1 Q file").expect(1, &[&place, &count]);
        file.execute(&set("NULL"), []).unwrap();
    }
    desk.pairmq("load QM1 Q file").expect(0, &["Loaded 8 "]);
    assert_eq!(drain(&desk.0), numbers(8));
}

#[test]
fn a_deep_queue_keeps_its_order_and_a_terminal_shows_a_bar() {
    let desk = Desk::new();
    desk.0.mqsc("ALTER QMGR MAXUMSGS(10000)").unwrap();
    desk.deep(1500, "Persistence", "i % 400 > 0");
    for line in ["load QM1 Q file", "dump QM1 Q", "dump QM1 Q --remove --overwrite"] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = desk.0.prepare(&format!("pairmq {line}"));
        command.current_dir(desk.0.home()).env("TERM", "xterm").stderr(terminal.slave);
        let child = command.stdout(std::process::Stdio::null()).spawn();
        drop(command);
        let mut shown = Vec::new();
        // A terminal ends with an error, not with an end of file.
        let _ = fs::File::from(terminal.master).read_to_end(&mut shown);
        let shown = String::from_utf8_lossy(&shown);
        assert!(child.unwrap().wait().unwrap().success(), "{shown}");
        assert!(shown.contains("/1,500 messages"), "{shown}");
        if line.starts_with("dump") {
            assert_eq!(desk.dumped_numbers(), numbers(1500));
        }
    }
    assert_eq!(drain(&desk.0), [""; 0]);
}
