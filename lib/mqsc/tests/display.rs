//! What DISPLAY selects and prints.

use pairmq_mqsc::{Attributes, Command, Display, ObjectType, Value, parse};

fn display(command: &str) -> Display {
    match parse(command).unwrap() {
        Command::DisplayQueues(display)
        | Command::DisplayQueueStatus(display)
        | Command::DisplayQueueHandles(display)
        | Command::DisplayQueueManager(display) => display,
        other => panic!("{other:?} displays nothing"),
    }
}

/// Shows a queue that holds three messages, two of them uncommitted, and has one putter.
fn show(command: &str) -> Option<String> {
    let mut queue = Attributes::new(ObjectType::LocalQueue);
    queue.set("DESCR", "Orders that wait for the night shift".into());
    queue.set("CLUSTER", "SALES".into());
    queue.set("SHARE", Value::Flag(false));
    queue.set("MONQ", "HIGH".into());
    display(command).render("A", &queue, &|keyword| match keyword {
        "CURDEPTH" => Some(Value::Integer(3)),
        "UNCOM" => Some(Value::Integer(2)),
        "OUTPUT" => Some(Value::Flag(true)),
        "APPLTAG" => Some("put\nAMQ".into()),
        _ => None,
    })
}

#[test]
fn attributes_print_in_two_columns() {
    let expected = "\
AMQ8409I: Display Queue details.
   QUEUE(A)                                TYPE(QLOCAL)
   BOQNAME( )                              CURDEPTH(3)
   DEFPRTY(0)
   DESCR(Orders that wait for the night shift)
   NOSHARE                                 NOTRIGGER
";
    assert_eq!(show("dis ql(a) trigger share descr defprty curdepth boqname").unwrap(), expected);
}

#[test]
fn a_full_name_shows_everything_and_a_generic_one_only_what_is_asked() {
    let all = show("DIS Q(*) TYPE(QLOCAL) ALL").unwrap();
    assert!(all.contains("ACCTQ(QMGR)") && all.contains("USAGE(NORMAL)"));
    assert_eq!(show("DIS QL(A)").unwrap(), all);
    assert_eq!(show("DIS QUEUE(A*) TYPE TARGET").unwrap().lines().count(), 2);
    assert!(show("DIS QL(*) WHERE(CURDEPTH GT 0)").unwrap().ends_with("\n   CURDEPTH(3)\n"));
}

#[test]
fn names_match_exactly_or_by_their_start() {
    let matched = |command| {
        let display = display(command);
        ["A", "AB", "ab", "B"].map(|name| display.pattern().matches(name))
    };
    assert_eq!(matched("DIS QL(a)"), [true, false, false, false]);
    assert_eq!(matched("DIS QL(a*)"), [true, true, false, false]);
    assert_eq!(matched("DIS QL('a*')"), [false, false, true, false]);
    assert_eq!(matched("DIS QL(*)"), [true; 4]);
}

#[test]
fn conditions_keep_or_drop_an_object() {
    for (kept, dropped) in [
        ("QL(*) WHERE(CURDEPTH EQ 3)", "QL(*) WHERE(CURDEPTH NE 3)"),
        ("QL(*) WHERE(CURDEPTH LT 10)", "QL(*) WHERE(CURDEPTH LT 3)"),
        ("QL(*) WHERE(CURDEPTH GT 2)", "QL(*) WHERE(CURDEPTH GT 3)"),
        ("QL(*) WHERE(CURDEPTH LE 3)", "QL(*) WHERE(CURDEPTH LE 2)"),
        ("QL(*) WHERE(CURDEPTH GE 3)", "QL(*) WHERE(CURDEPTH GE 4)"),
        ("QL(*) WHERE(DESCR LK 'Ord*')", "QL(*) WHERE(DESCR LK Ord*)"),
        ("QL(*) WHERE(DESCR NL 'x*')", "QL(*) WHERE(DESCR NL 'O*')"),
        ("QL(*) WHERE(BOQNAME EQ ' ')", "QL(*) WHERE(BOQNAME NE '')"),
        ("QL(*) where(put eq enabled)", "QL(*) WHERE(PUT EQ DISABLED)"),
        ("QL(*) WHERE(SHARE EQ NO)", "QL(*) WHERE(SHARE EQ YES)"),
        ("QL(*) WHERE(MAXFSIZE EQ DEFAULT)", "QL(*) WHERE(MAXFSIZE GT 20)"),
        ("Q(*) CLUSTER(S*)", "Q(*) CLUSNL(*)"),
        ("Q(*) WHERE(INITQ NE X)", "Q(*) WHERE(RNAME NE X)"),
        ("QS(*) WHERE(UNCOM EQ YES)", "QS(*) WHERE(UNCOM EQ NO)"),
        ("QS(*) WHERE(UNCOM NE NO)", "QS(*) WHERE(UNCOM GT 2)"),
        ("QS(*) TYPE(HANDLE) OPENTYPE(OUTPUT)", "QS(*) TYPE(HANDLE) OPENTYPE(INPUT)"),
        ("QS(*) TYPE(HANDLE) WHERE(OUTPUT EQ YES)", "QS(*) TYPE(HANDLE) WHERE(BROWSE EQ YES)"),
    ] {
        assert!(show(&format!("DIS {kept}")).is_some(), "{kept}");
        assert!(show(&format!("DIS {dropped}")).is_none(), "{dropped}");
    }
}

#[test]
fn status_is_blank_where_nothing_is_monitored() {
    let expected = "\
AMQ8450I: Display queue status details.
   QUEUE(A)                                TYPE(QUEUE)
   CURDEPTH(3)                             LGETDATE( )
   LGETTIME( )                             LPUTDATE( )
   LPUTTIME( )                             MONQ(OFF)
   MSGAGE( )                               QTIME( , )
   UNCOM(2)
";
    assert_eq!(show("DIS QS(A) MONITOR UNCOM").unwrap(), expected);
    let idle =
        display("DIS QS(A)").render("A", &Attributes::new(ObjectType::LocalQueue), &|_| None);
    assert!(idle.unwrap().contains("UNCOM(NO)"));
}

#[test]
fn an_application_cannot_add_lines_to_its_handle() {
    let expected = "\
AMQ8450I: Display queue status details.
   QUEUE(A)                                TYPE(HANDLE)
   APPLTAG(put?AMQ)                        OUTPUT(YES)
";
    assert_eq!(show("DIS QS(A) TYPE(HANDLE) APPLTAG OUTPUT").unwrap(), expected);
}

#[test]
fn the_queue_manager_shows_its_constants() {
    let attributes = Attributes::new(ObjectType::QueueManager);
    let expected = "\
AMQ8408I: Display Queue Manager details.
   QMNAME(QM1)                             MAXPRTY(9)
   PLATFORM(UNIX)                          SYNCPT
";
    let block =
        display("DIS QMGR QMNAME SYNCPT PLATFORM MAXPRTY").render("QM1", &attributes, &|_| None);
    assert_eq!(block.unwrap(), expected);
}
