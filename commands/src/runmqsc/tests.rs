use std::io::{self, BufReader, ErrorKind, Write};

use mqsc::{Command, Response};

use super::run::{Exit, Run};
use crate::input::{Event, Input, MAX_LINE_BYTES, Reader};
use crate::output::Output;

/// A queue manager that has every queue but MISSING, and dies when asked to clear FATAL.
fn answer(text: &str) -> Result<Response, String> {
    match mqsc::parse(text).expect("only valid commands are sent") {
        Command::ClearQueue { name } => match name.as_str() {
            "FATAL" => Err("the queue manager ended".to_owned()),
            "MISSING" => Ok(Response::not_found("MISSING")),
            _ => Ok(Response::queue_cleared(name)),
        },
        _ => Ok(Response::pinged()),
    }
}

/// The exit and the commands that reached the queue manager.
fn run_to(output: &mut dyn Write, input: &mut dyn Input) -> (io::Result<Exit>, Vec<String>) {
    let mut sent = Vec::new();
    let mut execute = |text: &str| {
        sent.push(text.to_owned());
        answer(text)
    };
    (Run::new(output, true, Some(&mut execute)).script(input), sent)
}

fn run(script: &[u8]) -> (Exit, String) {
    let mut report = Vec::new();
    // The smallest buffer splits every CRLF.
    let (exit, _) = run_to(&mut report, &mut Reader::new(BufReader::with_capacity(1, script)));
    (exit.unwrap(), String::from_utf8(report).unwrap())
}

struct Failing(ErrorKind);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Err(self.0.into())
    }
}

#[test]
fn a_good_script_is_echoed_and_counted_up_to_end() {
    let report = "     1 : clear ql(a)
AMQ8022I: IBM MQ queue cleared. [A]
One MQSC command read.
No commands have a syntax error.
All valid MQSC commands were processed.
";
    assert_eq!(run(b"* note\nclear +\n  ql(a)\nend\nping qmgr\n"), (Exit::Success, report.into()));
}

#[test]
fn bad_commands_name_their_line_and_the_script_goes_on() {
    let script = b"\nalter ql(a) +\n put(no)\nclear ql(missing)\narchive log\nclear ql(a)";
    let report = "     1 : alter ql(a) put(no)
AMQ8405I: Syntax error detected: PUT(NO) is not valid: use ENABLED or DISABLED. (line 2)
     2 : clear ql(missing)
AMQ8147E: IBM MQ object MISSING not found. (line 4)
     3 : archive log
AMQ8101S: Command refused: ARCHIVE LOG is not supported. (line 5)
     4 : clear ql(a)
AMQ8022I: IBM MQ queue cleared. [A]
4 MQSC commands read.
One command has a syntax error.
2 valid MQSC commands could not be processed.
";
    assert_eq!(run(script), (Exit::SomeFailed, report.into()));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = run(b"* cafe\nclear +\n ql(a)\nclear ql(missing)\n");
    assert!(clean.1.contains("not found. (line 4)"));
    for saved in [
        &b"\xef\xbb\xbf* cafe\r\nclear +\r\n ql(a)\r\nclear ql(missing)\r\n"[..],
        b"* cafe\rclear +\r ql(a)\rclear ql(missing)\r",
        b"* caf\xe9\nclear\t+\t\n\tql(a) \nclear ql(missing)",
    ] {
        assert_eq!(run(saved), clean);
    }
}

#[test]
fn latin_1_in_a_value_is_refused_with_its_line() {
    let (exit, report) = run(b"ping qmgr\nalter qmgr descr('caf\xe9')\n");
    assert_eq!(exit, Exit::SomeFailed);
    assert!(
        report.contains("DESCR holds bytes that are not UTF-8; save the script as UTF-8. (line 2)")
    );
}

#[test]
fn control_characters_never_reach_the_report() {
    let (exit, report) = run(b"alter qmgr descr('\x1b[2J')\n");
    assert_eq!(exit, Exit::SomeFailed);
    assert!(!report.contains('\x1b'));
}

#[test]
fn verifying_reports_only_what_is_wrong() {
    let mut report = Vec::new();
    let mut input = Reader::new(&b"clear ql(missing)\nping\nclear ql(a) +\n"[..]);
    let exit = Run::new(&mut report, false, None).script(&mut input).unwrap();
    let expected = "\
AMQ8405I: Syntax error detected: PING needs an object type: CHANNEL or QMGR. (line 2)
AMQ8405I: Syntax error detected: the command is continued with +, but the input ends there. (line 3)
3 MQSC commands read.
2 commands have a syntax error.
All valid MQSC commands were processed.
";
    assert_eq!((exit, str::from_utf8(&report)), (Exit::SomeFailed, Ok(expected)));
}

#[test]
fn a_broken_connection_stops_the_script() {
    let (exit, report) = run(b"ping qmgr\nclear ql(fatal); clear ql(a)\nclear ql(b)\n");
    assert_eq!(exit, Exit::NotRun);
    assert!(report.contains("AMQ8145E: Connection broken. (line 2)\nthe queue manager ended\n"));
    assert!(report.contains("2 MQSC commands read."));
}

#[test]
fn a_closed_pipe_does_not_stop_the_script_but_a_full_disk_does() {
    let script = || Reader::new(&b"clear ql(a)\nclear ql(b)\n"[..]);
    let (exit, sent) = run_to(&mut Output(Failing(ErrorKind::BrokenPipe)), &mut script());
    assert_eq!((exit.unwrap(), sent.len()), (Exit::Success, 2));

    let (exit, sent) = run_to(&mut Output(Failing(ErrorKind::StorageFull)), &mut script());
    assert!(exit.unwrap_err().to_string().starts_with("cannot write the report"));
    assert!(sent.is_empty());
}

#[test]
fn an_endless_line_is_refused() {
    let (exit, _) = run_to(&mut io::sink(), &mut Reader::new(BufReader::new(io::repeat(b'x'))));
    let cause =
        format!("cannot read line 1: it is longer than the limit of {MAX_LINE_BYTES} bytes");
    assert_eq!(exit.unwrap_err().to_string(), cause);
}

#[test]
fn cancelling_drops_the_command_being_typed() {
    struct Typed(std::vec::IntoIter<Event>);
    impl Input for Typed {
        fn next(&mut self, _: bool) -> io::Result<Event> {
            Ok(self.0.next().unwrap_or(Event::End))
        }
    }
    let line = |text: &str| Event::Line(text.to_owned());
    let typed = vec![line("delete ql(a) +"), Event::Cancel, line("ping qmgr")];
    let (exit, sent) = run_to(&mut io::sink(), &mut Typed(typed.into_iter()));
    assert_eq!((exit.unwrap(), sent), (Exit::Success, vec!["ping qmgr".to_owned()]));
}
