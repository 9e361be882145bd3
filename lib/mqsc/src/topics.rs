//! The commands of publish and subscribe, apart from those on TOPIC objects.

use crate::error::reject;
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::{topic, topic_status};
use crate::view::{OBJECT, View};
use crate::{
    Changes, Command, Display, Kind, NamePattern, Namespace, ObjectType, SyntaxError, Value,
};

/// A command on subscriptions or the topic tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TopicsCommand {
    Define {
        name: String,
        like: Option<String>,
        replace: bool,
        changes: Changes,
    },
    Alter {
        which: WhichSubscription,
        changes: Changes,
    },
    Delete {
        which: WhichSubscription,
        ignore_missing: bool,
    },
    /// With `as_defined`, TOPICSTR leaves out the part that TOPICOBJ gives.
    Display {
        display: Display,
        id: Option<String>,
        as_defined: bool,
    },
    DisplayStatus {
        display: Display,
        id: Option<String>,
    },
    /// `topic` may have wildcards.
    DisplayTopicStatus {
        display: Display,
        topic: String,
        of: TopicStatus,
    },
    DisplayEngine(Display),
    ClearRetained {
        topic: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WhichSubscription {
    Named(String),
    /// By SUBID, in hexadecimal.
    Identified(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopicStatus {
    Nodes,
    Subscribers,
    Publishers,
}

const SUBSCRIPTION: View = View {
    heading: "AMQ8096I: IBM MQ subscription inquired.",
    name_keyword: "SUB",
    rows: topic::SUBSCRIPTION,
    always: &["SUBID"],
    groups: &[("SUMMARY", "DEST DESTQMGR DURABLE SUBTYPE TOPICSTR")],
    ..OBJECT
};

const SUBSCRIPTION_STATUS: View = View {
    heading: "AMQ8099I: IBM MQ subscription status inquired.",
    rows: topic_status::SUBSCRIPTION,
    groups: &[],
    ..SUBSCRIPTION
};

const NODES: View = View {
    heading: "AMQ8754I: Display topic status details.",
    name_keyword: "TOPICSTR",
    rows: topic_status::NODE,
    brief_when_generic: false,
    missing: Some("AMQ8147E: IBM MQ object not found. No topic in use matches."),
    ..OBJECT
};
const SUBSCRIBERS: View = View { rows: topic_status::SUBSCRIBER, always: &["SUBID"], ..NODES };
const PUBLISHERS: View = View { rows: topic_status::PUBLISHER, ..NODES };

const ENGINE: View = View {
    heading: "AMQ8723I: Display pub/sub status details.",
    name_keyword: "QMNAME",
    rows: topic_status::ENGINE,
    always: &["TYPE"],
    brief_when_generic: false,
    missing: Some("AMQ8147E: IBM MQ object not found. There is no hierarchy."),
    ..OBJECT
};

type Read = Result<Command, SyntaxError>;

pub(crate) fn define(object: &Parameter, mut rest: Parameters) -> Read {
    let name = object.object_name(Namespace::Subscription)?;
    let like = rest.take("LIKE").map(|it| it.object_name(Namespace::Subscription)).transpose()?;
    let replace = rest.take_switch("REPLACE", "NOREPLACE")?;
    let changes = Changes::read(ObjectType::Subscription, rest)?;
    Ok(Command::Topics(TopicsCommand::Define { name, like, replace, changes }))
}

pub(crate) fn alter(object: &Parameter, mut rest: Parameters) -> Read {
    let which = which(object, &mut rest)?;
    let changes = Changes::read(ObjectType::Subscription, rest)?;
    Ok(Command::Topics(TopicsCommand::Alter { which, changes }))
}

pub(crate) fn delete(object: &Parameter, mut rest: Parameters) -> Read {
    let which = which(object, &mut rest)?;
    let ignore_missing = rest.take_choice("IGNSTATE", &["YES", "NO"])? == Some("YES");
    rest.finish()?;
    Ok(Command::Topics(TopicsCommand::Delete { which, ignore_missing }))
}

pub(crate) fn display(object: &Parameter, mut rest: Parameters) -> Read {
    let as_defined = rest.take_type("DISTYPE", &["RESOLVED", "DEFINED"])? == Some("DEFINED");
    let (display, id) = select(&SUBSCRIPTION, object, rest)?;
    Ok(Command::Topics(TopicsCommand::Display { display, id, as_defined }))
}

pub(crate) fn display_status(object: &Parameter, rest: Parameters) -> Read {
    let (display, id) = select(&SUBSCRIPTION_STATUS, object, rest)?;
    Ok(Command::Topics(TopicsCommand::DisplayStatus { display, id }))
}

pub(crate) fn display_topic_status(object: &Parameter, mut rest: Parameters) -> Read {
    let (view, of) = match rest.take_choice("TYPE", &["TOPIC", "SUB", "PUB"])? {
        Some("SUB") => (&SUBSCRIBERS, TopicStatus::Subscribers),
        Some("PUB") => (&PUBLISHERS, TopicStatus::Publishers),
        _ => (&NODES, TopicStatus::Nodes),
    };
    let (topic, display) = (topic_string(object)?, Display::read(view, NamePattern::any(), rest)?);
    Ok(Command::Topics(TopicsCommand::DisplayTopicStatus { display, topic, of }))
}

pub(crate) fn display_engine(object: &Parameter, mut rest: Parameters) -> Read {
    object.bare()?;
    let only = rest.take_type("TYPE", &["ALL", "LOCAL", "PARENT", "CHILD"])?;
    let mut display = Display::read(&ENGINE, NamePattern::any(), rest)?;
    if matches!(only, Some("PARENT" | "CHILD")) {
        display.omit_where("TYPE", "LOCAL");
    }
    Ok(Command::Topics(TopicsCommand::DisplayEngine(display)))
}

pub(crate) fn clear(object: &Parameter, mut rest: Parameters) -> Read {
    rest.take_choice("CLTRTYPE", &["RETAINED"])?;
    rest.take_choice("CLRTYPE", &["RETAINED"])?;
    rest.take_choice("SCOPE", &["LOCAL"])?;
    rest.finish()?;
    Ok(Command::Topics(TopicsCommand::ClearRetained { topic: topic_string(object)? }))
}

fn topic_string(object: &Parameter) -> Result<String, SyntaxError> {
    let word =
        object.only_word().ok_or_else(|| object.needs("a topic string, in single quotes"))?;
    Ok(word.trimmed().to_owned())
}

fn which(object: &Parameter, rest: &mut Parameters) -> Result<WhichSubscription, SyntaxError> {
    if object.words.is_some() {
        return object.object_name(Namespace::Subscription).map(WhichSubscription::Named);
    }
    match rest.take("SUBID").map(|id| id.value(Kind::Hex { bytes: 24 })).transpose()? {
        Some(Value::Text(id)) => Ok(WhichSubscription::Identified(id)),
        _ => reject!("{} needs a name in parentheses, or SUBID", object.keyword),
    }
}

fn select(
    view: &'static View,
    object: &Parameter,
    mut rest: Parameters,
) -> Result<(Display, Option<String>), SyntaxError> {
    let (pattern, id) = match which(object, &mut rest)? {
        WhichSubscription::Named(name) => (NamePattern::new(&name), None),
        WhichSubscription::Identified(id) => (NamePattern::exact(&id), Some(id)),
    };
    let mut choose = |keyword, words| match rest
        .rest()
        .iter()
        .any(|it| it.keyword == keyword && it.words.is_some())
    {
        true => rest.take_choice(keyword, words),
        false => Ok(None),
    };
    let durable = choose("DURABLE", &["ALL", "YES", "NO"][..])?;
    let kind = choose("SUBTYPE", &["ALL", "USER", "ADMIN", "API", "PROXY"])?;
    let mut display = Display::read(view, pattern, rest)?;
    if id.is_some() {
        display.keep_names(NamePattern::any());
    }
    for (keyword, chosen, words) in
        [("DURABLE", durable, ["YES", "NO"]), ("SUBTYPE", kind, ["ADMIN", "API"])]
    {
        let chosen = chosen.filter(|chosen| !["ALL", "USER"].contains(chosen));
        for word in words.into_iter().filter(|word| chosen.is_some_and(|it| it != *word)) {
            display.omit_where(keyword, word);
        }
    }
    Ok((display, id))
}
