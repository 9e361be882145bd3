//! What commands mean, and what is said about bad ones.

use mqi::{CommandOutcome, QueueName};
use pairmq_mqsc::{Attributes, Command, MAX_COMMAND_BYTES, ObjectType, ValueRef, parse};

fn name(text: &str) -> QueueName {
    text.parse().unwrap()
}

fn queue(parameters: &str) -> Attributes {
    let Command::AlterQueue { changes, .. } = parse(&format!("ALT QL(A) {parameters}")).unwrap()
    else {
        panic!("not ALTER QLOCAL");
    };
    let mut attributes = Attributes::new(ObjectType::LocalQueue);
    attributes.apply(&changes);
    attributes
}

#[track_caller]
fn assert_answers(outcome: CommandOutcome, cases: &[(&str, &str)]) {
    for (command, cause) in cases {
        let response = parse(command).expect_err(command).response();
        assert_eq!(response.outcome, outcome, "{command}: {}", response.text);
        assert!(response.text.contains(cause), "{command}: {}", response.text);
    }
}

#[test]
fn spelling_and_spacing_do_not_matter() {
    let plain = parse("DEFINE QLOCAL(A.B) LIKE(C) MAXDEPTH(7) PUT(DISABLED) REPLACE").unwrap();
    let Command::DefineQueue { name: defined, like, replace, .. } = &plain else { panic!() };
    assert_eq!((*defined, *like, *replace), (name("A.B"), Some(name("C")), true));
    for other in [
        "def ql(a.b) replace like(c) maxdepth(007) put(disabled)",
        "\tDef\tQl ( 'A.B ' ),Like ('C' ) ,MaxDepth (7)Put(Disabled)Replace ;",
    ] {
        assert_eq!(parse(other).unwrap(), plain);
    }
}

#[test]
fn quotes_keep_case_and_punctuation() {
    assert_eq!(parse("CLEAR QL('a.b')"), Ok(Command::ClearQueue { name: name("a.b") }));
    assert_eq!(queue("DESCR(' It''s (a), é; ')").text("DESCR"), " It's (a), é;");
    assert_eq!(queue("DESCR(plain)").text("DESCR"), "PLAIN");
    for blank in ["''", "' '", " "] {
        assert_eq!(queue(&format!("BOQNAME({blank})")).text("BOQNAME"), "");
    }
}

#[test]
fn values_of_every_kind_are_applied() {
    let queue = queue("FORCE NOSHARE TRIGGER MAXDEPTH(0) MAXMSGL(104857600) MAXFSIZE(default)");
    assert!(!queue.flag("SHARE") && queue.flag("TRIGGER"));
    assert_eq!((queue.integer("MAXDEPTH"), queue.integer("MAXMSGL")), (0, 104_857_600));
    assert_eq!(queue.get("MAXFSIZE"), Some(ValueRef::Text("DEFAULT")));
    assert_eq!(queue.text("MSGDLVSQ"), "PRIORITY");
}

#[test]
fn delete_takes_its_options() {
    let delete = |purge, ignore_missing| {
        Ok(Command::DeleteQueue {
            object_type: ObjectType::LocalQueue,
            name: name("A"),
            purge,
            ignore_missing,
        })
    };
    assert_eq!(parse("DELETE QL(A) NOPURGE IGNSTATE(NO)"), delete(false, false));
    assert_eq!(parse("DELETE QL(A) PURGE AUTHREC(YES)"), delete(true, false));
    assert_eq!(parse("DELETE QL(A) IGNSTATE(YES)"), delete(false, true));
}

#[test]
fn harmless_security_settings_are_accepted() {
    let command =
        "ALTER QMGR CHLAUTH(DISABLED) CONNAUTH(' ') SSLFIPS(NO) SUITEB(NONE) CHADEXIT('')";
    let Ok(Command::AlterQueueManager { changes }) = parse(command) else { panic!() };
    assert_eq!(changes.iter().count(), 5);
}

#[test]
fn a_mistake_names_the_word_and_what_is_valid() {
    let long_name = format!("DEF QL({})", "A".repeat(49));
    let long_text = format!("ALTER QMGR DESCR('{}')", "é".repeat(33));
    let long_command = " ".repeat(MAX_COMMAND_BYTES + 1);
    assert_answers(
        CommandOutcome::SyntaxError,
        &[
            ("", "empty"),
            ("DEFI QL(A)", "DEFI is not an MQSC verb; use ALTER,"),
            ("DEL QL(A)", "DEL is not an MQSC verb"),
            ("CLEAR QMGR", "QMGR is not an object type of CLEAR; use QLOCAL or TOPICSTR"),
            ("DEF(X) QL(A)", "DEF takes no value"),
            ("DEF QL", "QL needs a value in parentheses"),
            ("DEF QL(A-B)", "QL(A-B) is not valid: use a name of 1 to 48"),
            ("DEF QL(A*)", "QL(A*) is not valid"),
            (&long_name, "1 to 48"),
            (&long_text, "at most 64 bytes"),
            (&long_command, "32768"),
            ("DEF QL(A) MAXDEPHT(1)", "MAXDEPHT is not a keyword of DEFINE QLOCAL"),
            ("DEF QL(A) MAXDEPHT(1)", "perhaps you meant MAXDEPTH."),
            ("DEF QA(A) MAXDEPTH(1)", "MAXDEPTH is not a keyword of DEFINE QALIAS"),
            ("DEF QA(A) TARGET(B) TARGQ(C)", "TARGET is given twice"),
            ("DEF QM(A) DEFTYPE(PREDEFINED)", "use TEMPDYN or PERMDYN"),
            ("DEF QL(A) DEFTYPE(PERMDYN)", "DEFTYPE is read-only"),
            ("DELETE QM(A) PURGE", "PURGE is not a keyword of DELETE QMODEL"),
            ("DEF QL(A) NOPUT", "NOPUT is not a keyword"),
            ("ALT QL(A) REPLACE", "REPLACE is not a keyword of ALTER QLOCAL"),
            ("DELETE QL(A) FORCE", "use AUTHREC, IGNSTATE, NOPURGE or PURGE"),
            ("PING QMGR NOW", "nothing more belongs here"),
            ("DEF QL(A) MAXDEPTH(-1)", "from 0 to 999999999"),
            ("DEF QL(A) MAXDEPTH(1,000)", "MAXDEPTH(1 000) is not valid"),
            ("DEF QL(A) MAXDEPTH(99999999999999999999)", "from 0 to 999999999"),
            ("DEF QL(A) MAXMSGL(104857601)", "from 0 to 104857600"),
            ("ALTER QMGR MAXMSGL(32767)", "from 32768 to 104857600"),
            ("ALTER QMGR MARKINT(NEVER)", "999999999 or NOLIMIT"),
            ("ALTER QMGR(QM1)", "QMGR takes no value"),
            ("DEF QL(A) GET(YES)", "use ENABLED or DISABLED"),
            ("DEF QL(A) SHARE(YES)", "SHARE takes no value"),
            ("DEF QL(A) CURDEPTH(1)", "CURDEPTH is read-only"),
            ("DEF QL(A) DEFPRTY(1) defprty(1)", "DEFPRTY is given twice"),
            ("DEF QL(A) NOSHARE SHARE", "SHARE and NOSHARE contradict"),
            ("DEF QL(A) REPLACE NOREPLACE", "REPLACE and NOREPLACE contradict"),
            ("DEF QL(A) DESCR(two words)", "in single quotes"),
            ("DEF QL(A) DESCR(\"x\")", "in single quotes"),
            ("DEF QL(A) DESCR('x'')", "DESCR has no closing quote"),
            ("DEF QL(A", "QL has no closing parenthesis"),
            ("DEF QL(A))", "a keyword is expected at )"),
            ("PING QMGR; PING QMGR", "a keyword is expected at PING"),
            ("DEF QL(A) DESCR('a\nb')", "control character U+000A"),
            ("DEF QL(A) NPMCLASS(HIGH) GET(X)", "GET(X)"),
            ("DEF CHL(A)", "CHLTYPE is needed"),
            ("DEF CHL(A) CHLTYPE(SDR) CONNAME('h')", "needs XMITQ, or LIKE"),
            ("DEF CHL(A) CHLTYPE(SVRCONN) XMITQ(B)", "XMITQ is not a keyword"),
            ("DEF CHL(A23456789012345678901) CHLTYPE(RCVR)", "1 to 20 characters"),
            ("DIS NL(*) WHERE(NAMES EQ A)", "CT, EX, CTG or EXG with NAMES"),
            ("DIS QL(*A)", "one final *"),
            ("DIS QL(A) MAXDEPTH(1)", "MAXDEPTH takes no value"),
            ("DIS QL(*) WHERE(CURDEPTH > 0)", "EQ, NE, LT, GT, LE or GE with CURDEPTH"),
            ("DIS QL(*) WHERE(PUT GT ENABLED)", "use EQ or NE with PUT"),
            ("DIS QL(*) WHERE(DESCR LK '*a*')", "one * only"),
            ("DIS QL(*) WHERE(CURDEPTH GT)", "one keyword, operator and value"),
            ("DIS QL(*) WHERE(DEPTH GT 0)", "DEPTH is not a keyword that WHERE can test"),
            ("DIS QS(*) OPENTYPE(INPUT)", "needs TYPE(HANDLE)"),
            ("DIS QMGR WHERE(CCSID EQ 1)", "WHERE is not a keyword of DISPLAY QMGR"),
        ],
    );
}

#[test]
fn what_we_lack_fails_without_being_a_syntax_error() {
    assert_answers(
        CommandOutcome::Failed,
        &[
            ("def comminfo(c.+QMNAME+) grpaddr('h(1)')", "DEFINE COMMINFO is not supported"),
            ("SET POLICY(A) SIGNALG(SHA256)", "SET POLICY is not supported"),
            ("DEF CHL(A) CHLTYPE(SVRCONN) SCYEXIT('a(b)')", ": SCYEXIT is not supported: exits"),
            ("ALTER CHL(A) CHLTYPE(SDR) PASSWORD('secret')", ": PASSWORD is not supported"),
            ("DEF CHL(A) CHLTYPE(RCVR) MSGEXIT('a(b)','c(d)')", ": MSGEXIT is not supported"),
            ("DEF CHL(A) CHLTYPE(RCVR) PUTAUT(CTX)", "PUTAUT(CTX) is not supported"),
            ("DEF AUTHINFO(A) AUTHTYPE(OCSP) OCSPURL('http://a')", "OCSPURL is not supported"),
            ("DEF LISTENER(A) TRPTYPE(LU62)", "TCP is the only transport"),
            ("DEF QL(A) NPMCLASS(HIGH)", "NPMCLASS(HIGH) is not supported: non-persistent"),
            ("DEF QL(A) STREAMQ(B) STRMQOS(MUSTDUP)", "STRMQOS(MUSTDUP) is not supported"),
            ("ALTER QMGR SUITEB(128_BIT,192_BIT)", "is not supported"),
            ("ALTER QMGR KEYRPWD('secret')", ": KEYRPWD is not supported"),
        ],
    );
}
