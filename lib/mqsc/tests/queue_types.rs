//! Alias and model queues beside local ones.

use pairmq_mqsc::{Attributes, Command, ObjectType, parse};

fn define(command: &str) -> Attributes {
    let Ok(Command::DefineQueue { object_type, changes, .. }) = parse(command) else {
        panic!("{command}")
    };
    let mut attributes = Attributes::new(object_type);
    attributes.apply(&changes);
    attributes
}

/// What a command shows of a local queue L, an alias A and a model M, without headings.
fn shown(command: &str) -> String {
    let Ok(Command::DisplayQueues(display) | Command::DisplayQueueStatus(display)) = parse(command)
    else {
        panic!("{command}")
    };
    let queues = [("L", "DEF QL(L)"), ("A", "DEF QA(A) TARGQ(L)"), ("M", "DEF QM(M)")];
    let blocks = queues
        .iter()
        .filter_map(|(name, definition)| display.render(name, &define(definition), &|_| None));
    let text: String = blocks.collect();
    text.lines()
        .filter(|line| line.starts_with(' '))
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_type_shows_its_own_attributes() {
    assert_eq!(
        shown("DIS Q(*) TARGQ DEFTYPE SHARE"),
        "QUEUE(L) TYPE(QLOCAL) DEFTYPE(PREDEFINED) SHARE QUEUE(A) TYPE(QALIAS) TARGET(L) \
         QUEUE(M) TYPE(QMODEL) DEFTYPE(TEMPDYN) NOSHARE"
    );
}

#[test]
fn a_type_that_was_not_asked_for_is_left_out() {
    for (command, expected) in [
        ("DIS QL(*)", "QUEUE(L) TYPE(QLOCAL)"),
        ("DIS QA(*) TYPE(ALL)", "QUEUE(A) TYPE(QALIAS)"),
        ("DIS Q(*) TYPE(QMODEL)", "QUEUE(M) TYPE(QMODEL)"),
        ("DIS QM(*) TYPE(QALIAS)", ""),
        ("DIS Q(*) WHERE(TARGQ NE X)", "QUEUE(A) TYPE(QALIAS) TARGET(L)"),
        ("DIS QS(*)", "QUEUE(L) TYPE(QUEUE) CURDEPTH(0)"),
    ] {
        assert_eq!(shown(command), expected, "{command}");
    }
}

#[test]
fn a_dynamic_queue_takes_even_the_defaults_of_its_model() {
    let mut model = define("DEF QM(M) MAXDEPTH(7)");
    model.set("CRDATE", "2020-01-01".into());
    let queue = model.dynamic_queue();
    assert_eq!(queue.object_type(), ObjectType::LocalQueue);
    assert_eq!((queue.integer("MAXDEPTH"), queue.flag("SHARE")), (7, false));
    assert_eq!(
        ["DEFTYPE", "DEFSOPT", "CRDATE"].map(|keyword| queue.text(keyword)),
        ["TEMPDYN", "EXCL", ""]
    );
    assert_eq!(define("DEF QM(M) DEFTYPE(PERMDYN)").dynamic_queue().text("DEFTYPE"), "PERMDYN");
}
