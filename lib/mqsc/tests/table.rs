//! The attribute table agrees with the parser and with the documentation.

use std::collections::BTreeMap;

use pairmq_mqsc::{Attributes, Command, Effect, ObjectType, TopicsCommand, ValueRef, parse};

const COMPATIBILITY: &str = include_str!("../../../docs/compatibility.md");

/// The rows of the table under `heading`, after its two lines of header.
fn documented(heading: &str) -> Vec<&'static str> {
    let section = COMPATIBILITY.lines().skip_while(|line| *line != heading).skip(1);
    let lines = section.take_while(|line| !line.starts_with('#'));
    lines.filter(|line| line.starts_with('|')).skip(2).collect()
}

/// A row for each set of related types that share keywords. `note` gives what follows those, and
/// None for an attribute that belongs elsewhere.
fn expected(note: fn(Effect) -> Option<String>) -> Vec<String> {
    let mut owners = BTreeMap::<_, Vec<usize>>::new();
    for (index, object) in ObjectType::ALL.iter().enumerate() {
        for row in object.attributes() {
            let family = object.namespace().keyword().or((index == 0).then_some("QMGR"));
            let Some(note) = note(row.effect) else { continue };
            owners.entry((family, row.keyword, note)).or_default().push(index);
        }
    }
    let mut rows = BTreeMap::<_, Vec<String>>::new();
    for ((_, keyword, note), types) in owners {
        rows.entry((types, note)).or_default().push(format!("`{keyword}`"));
    }
    let lines = rows.into_iter().map(|((types, note), keywords)| {
        let types = Vec::from_iter(types.iter().map(|&index| ObjectType::ALL[index].keyword()));
        format!("| {} | {} |{note}", types.join(", "), keywords.join(", "))
    });
    lines.collect()
}

#[test]
fn the_compatibility_page_lists_each_keyword_under_its_effect() {
    let sections = [
        ("### Acted on", expected(|it| (it == Effect::ActedOn).then(String::new))),
        ("### Stored but ignored", expected(|it| (it == Effect::Ignored).then(String::new))),
        (
            "### Refused",
            expected(|it| match it {
                Effect::Refused { because } => Some(format!(" {because} |")),
                _ => None,
            }),
        ),
        ("### Read-only", expected(|it| it.is_read_only().then(String::new))),
    ];
    let stale = sections.iter().filter(|(heading, rows)| documented(heading) != *rows);
    let wanted = String::from_iter(stale.map(|(it, rows)| format!("{it}\n{}\n", rows.join("\n"))));
    assert!(wanted.is_empty(), "docs/compatibility.md needs these rows:\n{wanted}");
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
            | Command::Topics(TopicsCommand::Alter { changes, .. })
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
