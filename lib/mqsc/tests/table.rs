//! The attribute table agrees with the parser and with the documentation.

use std::collections::BTreeSet;

use pairmq_mqsc::{Attributes, Command, Effect, ObjectType, ValueRef, parse};

const COMPATIBILITY: &str = include_str!("../../../docs/compatibility.md");

/// The keywords in backquotes in the page's table rows that start with `object`, under `heading`.
fn documented(heading: &str, object: ObjectType) -> BTreeSet<&'static str> {
    let row_start = format!("| {} |", object.keyword());
    let section = COMPATIBILITY.lines().skip_while(|line| *line != heading).skip(1);
    section
        .take_while(|line| !line.starts_with('#'))
        .filter_map(|line| line.strip_prefix(&row_start)?.split('|').next())
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect()
}

fn assert_documented(heading: &str, belongs: fn(Effect) -> bool) {
    for &object in ObjectType::ALL {
        let rows = object.attributes().iter().filter(|row| belongs(row.effect));
        let expected: BTreeSet<_> = rows.map(|row| row.keyword).collect();
        assert_eq!(documented(heading, object), expected, "{object:?} under {heading}");
    }
}

#[test]
fn the_compatibility_page_lists_each_keyword_under_its_effect() {
    assert_documented("### Acted on", |effect| effect == Effect::ActedOn);
    assert_documented("### Stored but ignored", |effect| effect == Effect::Ignored);
    assert_documented("### Refused", |effect| matches!(effect, Effect::Refused { .. }));
    assert_documented("### Read-only", Effect::is_read_only);
}

/// A saved configuration spells out every attribute, most of them at their defaults.
#[test]
fn every_default_can_be_set() {
    for &object in ObjectType::ALL {
        let word = object.keyword();
        let command = match object.namespace().keyword() {
            Some("CHANNEL") => format!("ALTER CHANNEL(A) CHLTYPE({word})"),
            Some("AUTHINFO") => format!("ALTER AUTHINFO(A) AUTHTYPE({word})"),
            _ if object == ObjectType::QueueManager => "ALTER QMGR".to_owned(),
            _ => format!("ALTER {word}(A)"),
        };
        for row in object.attributes().iter().filter(|row| !row.effect.is_read_only()) {
            let keyword = row.keyword;
            let parameter = match row.default {
                ValueRef::Integer(number) => format!("{keyword}({number})"),
                ValueRef::Text(text) => format!("{keyword}('{text}')"),
                ValueRef::Flag(true) => keyword.to_owned(),
                ValueRef::Flag(false) => format!("NO{keyword}"),
            };
            let (Command::AlterQueue { changes, .. }
            | Command::AlterObject { changes, .. }
            | Command::AlterQueueManager { changes }) =
                parse(&format!("{command} {parameter}")).unwrap()
            else {
                panic!("{command} changes nothing");
            };
            let mut attributes = Attributes::new(object);
            attributes.apply(&changes);
            assert_eq!(attributes.get(keyword), Some(row.default));
        }
    }
}
