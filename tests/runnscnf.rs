//! `runnscnf`, through its executable.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use checker::{Scratch, wait_until};

/// As IBM's manual prints it.
const MANUAL: &str = "class QueuePattern;
object myBigQueuePattern;
set pattern myBigQu*;
set IgnoreNPMsgLossErrorOnMQGET T;
";
const MANUAL_LISTED: &str = "class QueuePattern;
  object myBigQueuePattern;
    set pattern myBigQu*;
    set IgnoreNPMsgLossErrorOnMQGET T;
";
const NOTHING: &str = "# Nothing is set.\n";

struct Fixture(Scratch);

#[derive(Debug)]
struct Ran {
    code: i32,
    printed: String,
    errors: String,
}

impl Fixture {
    fn new() -> Self {
        let executables = Path::new(env!("CARGO_BIN_EXE_runnscnf")).parent().unwrap();
        let scratch = Scratch::new(executables).unwrap();
        scratch.create(&[]).unwrap();
        Self(scratch)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command("runnscnf");
        command.args(arguments).current_dir(self.0.home());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, script: impl AsRef<[u8]>) -> Ran {
        finish(self.command(&["QM1"]).spawn().unwrap(), script)
    }

    fn accept(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!((ran.code, ran.errors.as_str()), (0, ""), "{script}");
        ran.printed
    }

    fn list(&self) -> String {
        self.accept("list;")
    }

    fn start(&self) {
        self.0.start().unwrap();
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.home().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

impl Ran {
    #[track_caller]
    fn failed(&self, code: i32, parts: &[&str]) {
        assert!(
            self.code == code && parts.iter().all(|part| self.errors.contains(part)),
            "{self:?}"
        );
    }
}

fn finish(mut child: Child, script: impl AsRef<[u8]>) -> Ran {
    // A refusal may come before all of it is read.
    let _ = child.stdin.take().unwrap().write_all(script.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap(),
        printed: text(output.stdout),
        errors: text(output.stderr),
    }
}

#[test]
fn the_manuals_script_works_however_it_was_saved() {
    let fixture = Fixture::new();
    for script in [
        MANUAL.to_owned(),
        format!("\u{feff}{}", MANUAL.replace('\n', "\r\n\r\n")),
        MANUAL.replace('\n', "\r"),
        MANUAL.replace('\n', " # why; not\n").replace(" T;", "\n\tt;"),
        MANUAL.replace("class QueuePattern", "CLASS queuepattern").replace("set p", "Set P"),
        MANUAL.trim_end_matches([';', '\n']).to_owned(),
    ] {
        fixture.accept("reset all;");
        fixture.accept(&script);
        assert_eq!(fixture.list(), MANUAL_LISTED, "{script}");
    }
}

#[test]
fn the_queue_manager_and_the_file_may_be_given_either_way() {
    let fixture = Fixture::new();
    fixture.write("a.cnf", &format!("{MANUAL}list;reset all;"));
    for line in ["QM1 a.cnf", "-m QM1 a.cnf", "-f a.cnf QM1", "-m QM1 -f a.cnf"] {
        let arguments: Vec<_> = line.split(' ').collect();
        let ran = finish(fixture.command(&arguments).spawn().unwrap(), "");
        assert!(ran.code == 0 && ran.printed.starts_with(MANUAL_LISTED), "{line}: {ran:?}");
    }
    finish(fixture.command(&["QM2"]).spawn().unwrap(), "").failed(20, &["no 'QM2'"]);
    finish(fixture.command(&["QM1", "b.cnf"]).spawn().unwrap(), "").failed(20, &["open b.cnf"]);
}

#[test]
fn an_error_gives_its_line_its_cause_and_the_choices_and_nothing_is_saved() {
    let fixture = Fixture::new();
    let cache = "class CacheManager; object C;";
    for (script, parts) in [
        ("class Queue;", ["no class 'Queue'", "SetSignalManager, QueuePattern"]),
        ("set Colour red;", ["no property 'Colour'", "pattern, Ignore"]),
        ("set IgnoreNPMsgLossErrorOnMQGET yes;", ["'yes'", "T or F"]),
        ("set pattern A*B;", ["'A*B'", "one final *"]),
        ("set CacheManager fast;", ["'fast'", "choose from DEFAULT"]),
        ("set pattern A\nlist;", ["'A list'", "semicolon"]),
        ("set pattern \"A;", ["quotation mark", "not closed"]),
        ("reset pattern;", ["has no pattern", "reset object"]),
        ("show;", ["no command 'show'", "list, obey"]),
        ("obey absent;", ["cannot open absent", "No such file"]),
        ("class Processes; object X;", ["no object 'X'", "EC"]),
        ("class Processes; set PrimaryCPU -1;", ["no object is selected", "object NAME"]),
        (&format!("{cache} set PrimaryCPU 1024;"), ["'1024'", "this machine's CPUs ("]),
        (&format!("{cache} set Priority 200;"), ["'200'", "1 to 199"]),
        (&format!("{cache} set MemoryLimit 1023K;"), ["'1023K'", "1MB to 1TB"]),
        (&format!("{cache} set MemoryLimit 16777217T;"), ["'16777217T'", "1MB to 1TB"]),
        (
            "object twin; set pattern myBigQu*; set IgnoreNPMsgLossErrorOnMQGET F;",
            ["'myBigQueuePattern' and 'twin'", "to T and to F"],
        ),
    ] {
        fixture.run(format!("{MANUAL}{script}")).failed(10, &[&parts[..], &["line 5: "]].concat());
        assert_eq!(fixture.list(), NOTHING, "{script}");
    }
    fixture.run("a;\nb;\n").failed(10, &["line 1: ", "line 2: "]);
    fixture.run(b"\xff\xfel\0i\0s\0t\0").failed(10, &["line 1: ", "UTF-8"]);
}

#[test]
fn checkpointing_needs_a_backup() {
    let fixture = Fixture::new();
    let affinity = nix::sched::sched_getaffinity(nix::unistd::Pid::this()).unwrap();
    let cpu = (0..).find(|&cpu| affinity.is_set(cpu).unwrap()).unwrap();
    let cache = "class CacheManager; object C;";
    fixture.accept(&format!("{cache} set CPU {cpu}; set BackupCPU {cpu};"));
    fixture.run(format!("{cache}\nset CheckpointData T;")).failed(10, &["line 2: ", "no backup"]);
}

#[test]
fn an_instance_may_follow_its_pattern_but_not_leave_before_it() {
    let fixture = Fixture::new();
    let cache = "class CacheManager; object fast;";
    fixture.accept(&format!("{MANUAL}set CacheManager fast; {cache} set PrimaryCPU -1;"));
    let before = fixture.list();
    for removal in ["PrimaryCPU", "object", "class"] {
        fixture.run(format!("{cache}\nreset {removal};")).failed(10, &["line 2: ", "'fast'"]);
    }
    assert_eq!(fixture.list(), before);
    fixture.accept(&format!("{cache} reset object; {MANUAL} reset CacheManager;"));
    assert_eq!(fixture.list(), MANUAL_LISTED);
}

#[test]
fn a_list_can_be_fed_back_in() {
    let fixture = Fixture::new();
    fixture.accept(&format!(
        "{MANUAL}set CacheManager '#a; b';
         class CacheManager; object '#a; b'; set MemoryLimit 2048 MiB; set ProcessName $C1;"
    ));
    let listed = fixture.list();
    assert!(
        listed.contains("set MemoryLimit 2GB;\n    set ProcessName $C1;  # ignored\n"),
        "{listed}"
    );
    fixture.accept(&format!("reset all; {listed}"));
    assert_eq!(fixture.list(), listed);
    assert!(!fixture.accept("class QueuePattern; list class;").contains("MemoryLimit"));
}

#[test]
fn a_list_marks_what_awaits_a_restart() {
    let fixture = Fixture::new();
    fixture.accept(MANUAL);
    fixture.start();
    assert_eq!(fixture.list(), MANUAL_LISTED);
    fixture.accept(&format!(
        "{MANUAL}set pattern B*; reset IgnoreNPMsgLossErrorOnMQGET; set CacheManager DEFAULT;"
    ));
    let pending = "class QueuePattern;
  object myBigQueuePattern;
    set pattern B*;  # awaits a restart; running with myBigQu*
    reset IgnoreNPMsgLossErrorOnMQGET;  # awaits a restart; running with T
    set CacheManager DEFAULT;  # awaits a restart; running without it
";
    assert_eq!(fixture.list(), pending);
    fixture.accept(pending);
    assert_eq!(fixture.list(), pending);
    fixture.0.end("-i").unwrap();
    let settled = fixture.list();
    assert!(settled.contains("B*") && !settled.contains('#'), "{settled}");
    fixture.start();
    assert_eq!(fixture.list(), settled);
}

#[test]
fn obey_nests_ten_deep_beside_the_obeying_file() {
    let fixture = Fixture::new();
    for depth in 0..10 {
        fixture.write(&format!("in/{depth}"), &format!("O {};", depth + 1));
    }
    fixture.write("in/10", &format!("{MANUAL}exit; never read"));
    assert!(fixture.accept("obey in/1; list;").starts_with(MANUAL_LISTED));
    fixture.run("obey in/0;").failed(20, &["in/9, line 1: ", "10 deep"]);
    fixture.write("in/10", "reset all;\nclass Wrong;");
    fixture.run("obey in/9;").failed(10, &["in/10, line 2: "]);
    assert_eq!(fixture.list(), MANUAL_LISTED);
}

#[test]
fn input_past_a_limit_is_refused() {
    let fixture = Fixture::new();
    fixture.run(format!("{MANUAL}{}", "\n".repeat(4 << 20))).failed(20, &["4194304 bytes"]);
    fixture.run("x ".repeat(5000)).failed(10, &["line 1: ", "8192 bytes"]);
    fixture.run("obey /dev/zero;").failed(20, &["/dev/zero, line 1: ", "1048576 bytes"]);
    assert_eq!(fixture.list(), NOTHING);
}

#[test]
fn editors_at_once_lose_nothing() {
    let fixture = Fixture::new();
    let mut editors: Vec<_> = (0..16).map(|_| fixture.command(&["QM1"]).spawn().unwrap()).collect();
    for (number, editor) in editors.iter().enumerate() {
        let script = format!("class QueuePattern; object P{number}; set pattern Q{number};");
        editor.stdin.as_ref().unwrap().write_all(script.as_bytes()).unwrap();
    }
    editors.iter_mut().for_each(|editor| drop(editor.stdin.take()));
    assert!(editors.iter_mut().all(|editor| editor.wait().unwrap().success()));
    assert_eq!(fixture.list().matches("set pattern").count(), 16);
}

#[test]
fn an_unreadable_file_is_named_and_there_is_a_way_out() {
    let fixture = Fixture::new();
    let path = fixture.0.folder().settings();
    fixture.accept(MANUAL);
    let mut flipped = fs::read(&path).unwrap();
    flipped[20] ^= 1;
    for (bytes, cause) in
        [(&flipped[..], "checksum"), (b"PAIRMQCF\x02\x00\xc8\x43\xda\x68", "version 2")]
    {
        fs::write(&path, bytes).unwrap();
        for script in ["list;", MANUAL] {
            fixture.run(script).failed(20, &[path.to_str().unwrap(), cause, "reset all;"]);
        }
        fixture.accept(&format!("reset all; {MANUAL}"));
        assert_eq!(fixture.list(), MANUAL_LISTED);
        assert_eq!(fs::read(path.with_extension("unreadable")).unwrap(), bytes);
    }
}

#[test]
fn a_closed_output_does_not_stop_a_script() {
    let fixture = Fixture::new();
    let (_, unread) = io::pipe().unwrap();
    let child = fixture.command(&["QM1"]).stdout(unread).spawn().unwrap();
    assert_eq!(finish(child, format!("help; list; {MANUAL}")).code, 0);
    assert_eq!(fixture.list(), MANUAL_LISTED);
}

#[test]
fn on_a_terminal_each_sound_command_is_saved_at_once() {
    let fixture = Fixture::new();
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut command = fixture.command(&["QM1"]);
    command.env("TERM", "dumb").stdin(terminal.slave.try_clone().unwrap()).stdout(terminal.slave);
    let (child, mut keyboard) = (command.spawn().unwrap(), fs::File::from(terminal.master));
    keyboard.write_all(MANUAL.replace("*;", "*\nset CacheManager absent").as_bytes()).unwrap();
    wait_until("the save", || (fixture.list() == MANUAL_LISTED).then_some(())).unwrap();
    keyboard.write_all(b"exit\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(10));
    assert!(String::from_utf8_lossy(&output.stderr).contains("'absent'"));
}

#[test]
fn the_manual_has_every_property_that_help_has() {
    let fixture = Fixture::new();
    let help = fixture.accept("help;");
    let (_, classes) = help.split_once("properties:").unwrap();
    for name in classes.split([' ', ',', '\n']).filter(|name| !name.is_empty()) {
        assert!(include_str!("../docs/settings.md").contains(&format!("`{name}`")), "{name}");
    }
    assert!(fixture.accept("help cachemanager;").contains("1 to 199"));
}
